"""Many regressions on shared columns, and one test of them all."""
