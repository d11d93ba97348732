"""Agent teams: observing one in a terminal, judging its structure, and comparing two."""
