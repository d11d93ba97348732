"""What Claude Code is known to drop, cut or rewrite, found without running it."""
