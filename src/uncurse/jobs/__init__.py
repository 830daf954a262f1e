"""What a user can do: a package for each job."""
