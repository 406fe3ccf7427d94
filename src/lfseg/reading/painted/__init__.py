"""Labels from pictures that a user has painted."""
