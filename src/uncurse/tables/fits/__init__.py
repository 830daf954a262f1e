"""What other tools saved of their fits, read without those tools and without unpickling."""
