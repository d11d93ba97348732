"""What another release of Claude Code changes for a setup, found with generated probes."""
