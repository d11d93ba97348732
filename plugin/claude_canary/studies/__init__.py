"""Functions that run Claude Code as often as a question needs, and return a Report."""
