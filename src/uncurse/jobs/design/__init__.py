"""What a planned study or search will be worth."""
