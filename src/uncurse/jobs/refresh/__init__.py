"""What a data refresh moved."""
