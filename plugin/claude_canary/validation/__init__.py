"""Telling which kind a file is, and checking it without running it."""
