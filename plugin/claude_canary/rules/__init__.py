"""How often the rules of a CLAUDE.md are followed."""
