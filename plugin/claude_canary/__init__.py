"""Canary tells you when Claude Code stops doing what you rely on."""

__version__ = "0.1.0"
