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
    """Note the kind of error and its place. Most messages are left out, as they can quote the conversation."""
    frame, place = error.__traceback__, ""
    while frame:
        source = frame.tb_frame.f_code.co_filename
        if os.path.dirname(source) == os.path.dirname(__file__):
            place = f"{os.path.basename(source)}:{frame.tb_lineno}"
        frame = frame.tb_next
    detail = f": {error}" if isinstance(error, OSError) else ""
    line = f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())} {place} {type(error).__name__}{detail}"
    try:
        places.write(path(), "\n".join([*read(), line][-KEPT_LINES:]) + "\n")
    except OSError:
        pass  # a read-only home leaves nowhere to say so
