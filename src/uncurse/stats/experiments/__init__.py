"""Seeded simulations of what searching does to results, where the truth is known."""
