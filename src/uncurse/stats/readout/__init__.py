"""The mathematics of reading out a randomised test."""
