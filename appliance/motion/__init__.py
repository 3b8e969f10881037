"""Kinematics, collisions, and routes that the arm can follow."""
