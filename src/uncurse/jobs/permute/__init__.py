"""Permutation tests of many outcomes at once."""
