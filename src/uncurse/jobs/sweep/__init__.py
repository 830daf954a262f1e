"""What the best trial of a search will score on fresh data."""
