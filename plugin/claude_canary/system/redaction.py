"""Keeping secrets out of results, logs and reports."""

from __future__ import annotations

import json
import re
import string
from collections.abc import Iterable, Mapping
from urllib.parse import quote

MASK = "[redacted]"
_SHORTEST_VALUE = 6  # masking "1" or "true" everywhere would ruin the evidence and hide nothing
_WORD = string.ascii_letters + string.digits + "_-+/=.~%"
_SECRET_NAME = re.compile(r"(?i)(?:key|token|secret|passw(?:or)?d|credentials?|auth|cookie|headers)(?:$|_)")

# Each pattern's group "secret" is what gets masked.
PATTERNS: Mapping[str, re.Pattern[str]] = {
    name: re.compile(pattern)
    for name, pattern in {
        "private key": r"(?s)(?P<secret>-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,9}-----.*?(?:-----END[A-Z -]*|\Z))",
        "API key": r"\b(?P<secret>(?:sk-|[sr]k_(?:live|test)_|whsec_|AIza)[\w-]{20,})",
        "access token": r"\b(?P<secret>(?:gh[pousr]_|github_pat_|glpat-|npm_|hf_|xox[abprs]-)[A-Za-z0-9][\w-]{19,})",
        "AWS key": r"\b(?P<secret>(?:AKIA|ASIA)[0-9A-Z]{16})\b",
        "JSON web token": r"(?<![\w-])(?P<secret>eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+)",
        "authorization": r"(?i)\b(?:bearer|authorization[\"']?[:=] ?[\"']?(?:basic|token)) (?P<secret>[\w.~+/=-]{16,})",
        "URL password": r"://[^\s/:@]{0,200}:(?P<secret>[^\s/@\[]{1,200})@",
        "assigned secret": (
            r"(?i)(?:api[_-]?key|access[_-]?key|secret|token|passw(?:or)?d)\\?[\"']? ?[:=] ?\\?[\"']?"
            r"(?P<secret>(?=[\w.~+/-]{0,64}\d)[\w.~+/-]{8,}=*)"
        ),
    }.items()
}


def secret_values(environment: Mapping[str, str]) -> list[str]:
    """The values of the variables whose names say that they are secret."""
    return [value for name, value in environment.items() if _SECRET_NAME.search(name)]


def redact(text: str, values: Iterable[str] = ()) -> str:
    """Mask the given values, also as JSON or a URL would spell them, and whatever looks like a secret."""
    spellings = {
        spelling
        for value in values
        if len(value) >= _SHORTEST_VALUE
        for spelling in (value, json.dumps(value)[1:-1], quote(value, safe="", errors="replace"))
    }
    for spelling in sorted(spellings, key=len, reverse=True):
        text = text.replace(spelling, MASK)
    for pattern in PATTERNS.values():
        text = pattern.sub(_masked, text)
    return text


def head(text: str, limit: int) -> str:
    """The start of a text that is yet to be redacted. A word that is cut goes too: half a secret matches nothing."""
    return text if len(text) <= limit else text[:limit].rstrip(_WORD) + "[...]"


def tail(text: str, limit: int) -> str:
    """Likewise, its end."""
    return text if len(text) <= limit else "[...]" + text[-limit:].lstrip(_WORD)


def _masked(match: re.Match[str]) -> str:
    whole = match.string
    return whole[match.start() : match.start("secret")] + MASK + whole[match.end("secret") : match.end()]
