"""Why the outcome changed between any two periods, from a saved media mix model."""
