"""Where the camera sits on the flange: measuring it, proving it on a first run, and noticing a bump."""
