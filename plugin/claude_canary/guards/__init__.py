"""Asking the real Claude Code whether a user's permission rules and hooks stop ordinary accidents."""
