"""What the stereo cameras share. The driver's process imports this, so it imports nothing."""

MOST_DISPARITY = 126  # pixels that the matcher searches
