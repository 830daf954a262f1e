"""Budget advice from a saved media mix model."""
