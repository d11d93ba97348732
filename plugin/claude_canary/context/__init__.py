"""Context health inside a conversation. Imports nothing else of Canary."""
