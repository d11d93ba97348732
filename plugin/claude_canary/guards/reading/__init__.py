"""What Claude Code itself makes of a setup, for guard-check and for doctor."""
