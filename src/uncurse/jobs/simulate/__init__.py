"""Simulations in which the truth is known."""
