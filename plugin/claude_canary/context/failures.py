"""The small log of what went wrong in hooks, which may not show it themselves."""

import os
import time

from claude_canary.context import places

KEPT_LINES = 100


def path() -> str:
    return os.path.join(places.home(), "failures.log")


def read() -> list[str]:
    try:
        with open(path(), encoding="utf-8", errors="replace") as file:
            return file.read().splitlines()
    except OSError:
        return []


def record(error: Exception) -> None:
    """Note the kind of error and its place. Most messages could quote the conversation."""
    place = ""
    frame = error.__traceback__
    while frame:
        source = frame.tb_frame.f_code.co_filename
        if source.startswith(os.path.dirname(__file__)):
            place = f"{os.path.basename(source)}:{frame.tb_lineno}"
        frame = frame.tb_next
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    line = f"{now} {place} {type(error).__name__}"
    if isinstance(error, OSError):
        line += f": {error}"
    try:
        places.write(path(), "\n".join([*read(), line][-KEPT_LINES:]) + "\n")
    except OSError:
        pass  # a read-only home leaves nowhere to say so
