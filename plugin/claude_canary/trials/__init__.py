"""One scenario, run once."""
