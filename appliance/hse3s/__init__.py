"""Hierarchical SE(3) sampling: a learned sequence of gazes (Gualtieri and Platt, CoRL 2018)."""

TRIALS = 100
MOST_TRIALS = 2000
