"""A virtual cell: a UR controller, a Robotiq and a RealSense in front of one MuJoCo scene."""
