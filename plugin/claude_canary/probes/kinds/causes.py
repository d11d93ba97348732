"""The causes that several kinds of probe can show, so that their shifts make one entry."""

TOOL_GONE = "tool-gone"
TOOL_ADDED = "tool-added"
MODEL = "model"
ENVIRONMENT = "environment"
CACHE_MARKER = "cache-marker"
PERMISSION_MODE = "permission-mode"


def not_loaded(kind: str) -> str:
    """For a kind of subject."""
    return f"not-loaded {kind}"
