"""Whether a shell can read a command. The shell itself is asked, and only parses it."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Collection, Iterator
from functools import lru_cache

from claude_canary.doctor.findings import Lack
from claude_canary.errors import CanaryError
from claude_canary.system import processes

_SECONDS = 20
_FILLED_IN_FIRST = re.compile(r"\$\{\w+\.[\w.]+\}")  # such as ${user_config.name}
_OF_BASH = (
    "[[",
    "source",
    "declare",
    "typeset",
    "let",
    "shopt",
    "pushd",
    "popd",
    "mapfile",
    "disown",
)
_USE_BASH = "that is bash's syntax; move it into a script that starts with #!/usr/bin/env bash"


def hook_shell() -> str | None:
    """On Linux /bin/sh runs a hook, even one that says "shell": "bash" (2.1.113, 2.1.358)."""
    return shutil.which("/bin/sh") or shutil.which("sh")


def unparsed(line: str, shell: str | None) -> Lack | None:
    complaint = shell and _complaint(_FILLED_IN_FIRST.sub("x", line), shell)
    if not complaint:
        return None
    fix = "correct its quotes, brackets or keywords"
    bash = shutil.which("bash")
    if bash and not _complaint(_FILLED_IN_FIRST.sub("x", line), bash):
        fix = _USE_BASH
    return Lack("fail", f"{shell} cannot parse the command: {complaint}", fix)


def unknown_builtins(programs: Collection[str], shell: str | None) -> Iterator[Lack]:
    for name in lacking(programs, shell):
        yield Lack(
            "warning", f"{shell} has no {name}, so that part of the command fails", _USE_BASH
        )


def lacking(programs: Collection[str], shell: str | None) -> list[str]:
    """Those that bash has built in, and this shell has not."""
    return [name for name in _OF_BASH if shell and name in programs and _lacks_builtin(name, shell)]


@lru_cache(maxsize=1024)
def _complaint(line: str, shell: str) -> str:
    done = _asked(shell, "-n", "-c", "--", line)
    if done is None or not done.code:
        return ""
    # Bash goes on to quote the whole line, which may hold a secret.
    first_line = done.stderr.strip().partition("\n")[0]
    return first_line.removeprefix(f"{shell}: ").removeprefix("-c: ")[:200] or "it is not valid"


@lru_cache(maxsize=64)
def _lacks_builtin(name: str, shell: str) -> bool:
    done = _asked(shell, "-c", f"command -v '{name}'")
    return done is not None and bool(done.code)


def _asked(*argv: str) -> processes.Finished | None:
    try:
        return processes.run(argv, timeout=_SECONDS, env={"PATH": os.defpath, "LC_ALL": "C"})
    except (CanaryError, OSError, ValueError):  # such as a command that is too long to hand over
        return None
