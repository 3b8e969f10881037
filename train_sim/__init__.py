"""The simulator, and the trainer that learns in it."""
