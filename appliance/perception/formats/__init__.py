"""One reader for each kind of file. `files.read_cloud` chooses among them, and judges what they return."""
