"""Objects: procedural families to train on, and other people's meshes to test on."""
