"""Trains and measures the networks that find objects."""
