"""Where Claude Code and Canary keep their files."""

import os


def claude_folder() -> str:
    return os.environ.get("CLAUDE_CONFIG_DIR") or os.path.join(os.path.expanduser("~"), ".claude")


def home() -> str:
    """Canary's own folder, for the user's eyes alone. hooks/python.sh spells out the same rule."""
    return os.environ.get("CANARY_HOME") or os.path.join(claude_folder(), "canary")


def write(path: str, text: str, mode: int = 0o600) -> None:
    """Replace a file in one step."""
    folder = os.path.dirname(path)
    if not os.path.isdir(folder):
        os.makedirs(home(), 0o700, exist_ok=True)  # makedirs gives the mode to the last folder alone
        os.makedirs(folder, 0o700, exist_ok=True)
    draft = f"{path}.{os.getpid()}.tmp"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(text.encode(errors="backslashreplace"))
        os.chmod(draft, mode)
        os.replace(draft, path)
    except OSError:
        if os.path.exists(draft):
            os.remove(draft)
        raise
