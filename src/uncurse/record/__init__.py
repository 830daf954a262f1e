"""What is kept on disk: plans and saved results."""
