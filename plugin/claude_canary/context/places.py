"""Where Claude Code and Canary keep their files."""

import os
import time

_REPLACE_TRIES = 25


def claude_folder() -> str:
    return os.environ.get("CLAUDE_CONFIG_DIR") or os.path.join(os.path.expanduser("~"), ".claude")


def home() -> str:
    """Canary's own folder, for the user's eyes alone. The launchers spell out the same rule."""
    return os.environ.get("CANARY_HOME") or os.path.join(claude_folder(), "canary")


def write(path: str, text: str, mode: int = 0o600) -> None:
    """Replace a file in one step."""
    folder = os.path.dirname(path)
    if not os.path.isdir(folder):
        os.makedirs(home(), 0o700, exist_ok=True)  # only the last folder gets the mode
        os.makedirs(folder, 0o700, exist_ok=True)
    draft = f"{path}.{os.getpid()}.tmp"
    try:
        with open(draft, "wb", opener=_open_privately) as file:
            file.write(text.encode(errors="backslashreplace"))
        os.chmod(draft, mode)
        _replace(draft, path)
    except OSError:
        if os.path.exists(draft):
            os.remove(draft)
        raise


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _replace(draft: str, path: str) -> None:
    """Windows refuses while the file is being read, which takes the status line a moment."""
    for _ in range(_REPLACE_TRIES):
        try:
            os.replace(draft, path)
            return
        except PermissionError:
            time.sleep(0.02)
    os.replace(draft, path)
