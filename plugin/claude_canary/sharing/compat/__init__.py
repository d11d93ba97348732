"""Claims that a component works on a Claude Code release, each tied to the hash of its evidence."""
