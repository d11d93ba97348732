"""What a scenario is, how it is read and written, and what its patterns mean."""
