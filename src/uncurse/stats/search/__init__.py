"""What the best trial of a search is worth. Higher scores are better throughout."""
