"""Standard corrections for many tests."""
