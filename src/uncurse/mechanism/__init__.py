"""What makes a job a function and a command, and runs it."""
