"""Bringing an event about in a scripted conversation, with stand-ins for all that could do harm."""
