"""Seal a test set, and spend it once."""
