"""Driving the real Claude Code."""
