"""Users' regular expressions. They run in another process, as that is the only way to stop one that backtracks."""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Iterable

from claude_canary.errors import CanaryError
from claude_canary.system import processes

SECONDS = 10

_SEARCH = """
LINE_LIMIT = 5000
import json, re, signal, sys
if hasattr(signal, "alarm"):
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(int(sys.argv[1]))
pattern = re.compile(*json.loads(sys.stdin.readline()))
for index, line in enumerate(sys.stdin):
    if match := pattern.search(json.loads(line)):
        text, at = match.string, match.start()
        print(json.dumps([index, text[text.rfind("\\n", 0, at) + 1 :].partition("\\n")[0][:LINE_LIMIT]]))
"""


def search(pattern: str, texts: Iterable[str], flags: int = 0) -> dict[int, str]:
    """For the position of each text that matches, the line of its first match. Raises if that takes too long."""
    with tempfile.TemporaryFile() as file:
        file.write(json.dumps([pattern, flags]).encode() + b"\n")
        file.writelines(json.dumps(text).encode() + b"\n" for text in texts)
        file.seek(0)
        argv = [
            sys.executable,
            "-I",
            "-S",
            "-c",
            _SEARCH,
            str(int(SECONDS) + 2),
        ]  # it ends itself if we are killed
        done = processes.run(argv, timeout=SECONDS, stdin=file, limit=sys.maxsize)
    if done.code is None:
        message = f"the regular expression did not finish in {SECONDS} s"
        raise CanaryError(
            "SLOW_PATTERN", message, hint="avoid nested repeats such as (a+)+", unmeasured=True
        )
    if done.code:
        reason = done.stderr.strip().rpartition("\n")[2]
        raise CanaryError(
            "BAD_PATTERN", f"the regular expression failed: {reason}", unmeasured=True
        )
    return dict(map(json.loads, done.stdout.splitlines()))
