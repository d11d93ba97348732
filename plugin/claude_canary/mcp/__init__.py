"""MCP: a client for every revision, and contracts that know what breaks a caller."""
