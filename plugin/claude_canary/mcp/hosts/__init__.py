"""Asking the real Claude Code what it makes of a server."""
