"""One door for each outside thing."""
