"""Discovering the surface of a plugin or of a whole setup, and generating scenarios for it."""
