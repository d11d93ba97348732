"""Self-hosted monitors of MCP servers: their store, schedule, incidents, webhooks and HTTP API."""
