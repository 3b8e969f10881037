"""The arm, the gripper and the camera."""
