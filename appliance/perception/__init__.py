"""From depth images and files to a scene on a table."""
