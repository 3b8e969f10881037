"""The grasping experiment of Gualtieri and Platt (CoRL 2018), as their code, mgualti/DeepRLManip, runs it."""
