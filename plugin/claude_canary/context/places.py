"""Where Claude Code and Canary keep their files."""

import os


def claude_folder() -> str:
    return os.environ.get("CLAUDE_CONFIG_DIR") or os.path.join(os.path.expanduser("~"), ".claude")


def home() -> str:
    """Canary's own folder, for the user's eyes alone. hooks/python.sh spells out the same rule."""
    return os.environ.get("CANARY_HOME") or os.path.join(claude_folder(), "canary")
