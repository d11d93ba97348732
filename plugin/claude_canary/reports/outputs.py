"""An output flag replaces only an earlier output of its own kind, so that a slip cannot destroy a user's file."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError

_OPENING = 256 * 1024


class Kind(NamedTuple):
    name: str
    opening: str  # a regular expression for how such a file begins


def json_with(name: str, *keys: str) -> Kind:
    """A JSON object that has one of these keys."""
    return Kind(name, rf'\{{.*"(?:{"|".join(keys)})"\s*:')


JUNIT = Kind("JUnit XML", r"(?:<\?xml[^>]*>\s*)?<testsuites?\b")
SARIF = Kind("SARIF", r'\{(?=.*"runs"\s*:).*(?:"driver"\s*:|sarif-(?:schema-)?2)')
MARKDOWN = Kind("a Markdown report of Canary's", r"## \S+ (?:pass|fail|error): `")
PAGE = Kind(
    "a page of Canary's",
    r"(?i:<!doctype html>).*(?:default-src 'none'; style-src 'unsafe-inline'|Claude Code Canary)",
)
BADGE = Kind("a badge", r'<svg\b[^>]*\brole="img"')
RESULT = Kind("a result", r'\{(?=.*"schemaVersion"\s*:).*"passed"\s*:')


def check_replaceable(path: Path, kind: Kind) -> None:
    """Call it before the work, while nothing is paid for. An empty file, a pipe and a device are all free."""
    if not path.is_file():
        return
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            opening = file.read(_OPENING).lstrip()
    except OSError as error:
        raise CanaryError("USAGE", f"cannot tell what {path} holds: {error.strerror}") from error
    if opening and not re.match(kind.opening, opening, re.DOTALL):
        message = f"{path} is not {kind.name}, so it is not replaced"
        raise CanaryError(
            "FILE_EXISTS", message, hint="name another file for the output, or remove that one"
        )
