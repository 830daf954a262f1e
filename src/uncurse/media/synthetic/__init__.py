"""Simulated businesses whose truth is known. They share no code with the model."""
