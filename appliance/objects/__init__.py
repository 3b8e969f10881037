"""What is on the table: each object's points, class, pose and size."""
