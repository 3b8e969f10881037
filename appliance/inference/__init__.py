"""Runs the networks of a bundle."""
