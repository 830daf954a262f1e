"""Channels that feed other channels, as TV feeds paid search."""
