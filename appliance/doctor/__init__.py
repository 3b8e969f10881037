"""`gazepick doctor`: what stands between this cell and its first pick. Nothing in here moves anything."""
