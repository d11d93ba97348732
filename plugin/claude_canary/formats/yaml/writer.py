"""Writing values as block YAML that people can read and edit."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

from claude_canary.formats.yaml import scalars
from claude_canary.formats.yaml.reader import LONGEST_KEY
from claude_canary.system import lazy

# YAML 1.1, which many other tools still read, takes these for booleans, dates and numbers.
_OLDER_TYPES = lazy.pattern(r"(?i)y|n|yes|no|on|off|<<|=|[-+.0-9][-+.:_0-9btz ]*")


def dump(value: Any) -> str:
    """Takes what JSON can hold, and keeps the order of keys."""
    return "".join(line + "\n" for line in _lines(value))


def _lines(value: Any) -> Iterator[str]:
    if not _is_block(value):
        yield _inline(value)
    elif isinstance(value, Mapping):
        for key, item in value.items():
            name = _inline(key)
            if len(name) > LONGEST_KEY:
                yield f"? {name}"
                name = ""
            yield from _entry(f"{name}:", item)
    else:
        for item in value:
            yield from _entry("-", item)


def _entry(lead: str, value: Any) -> Iterator[str]:
    if isinstance(value, str) and _fits_literal(value):
        if value.endswith("\n"):
            yield f"{lead} |"
        else:
            yield f"{lead} |-"
        lines = iter(value.removesuffix("\n").split("\n"))
    elif _is_block(value) and lead != "-":
        yield lead
        lines = _lines(value)
    else:
        lines = _lines(value)
        yield f"{lead} {next(lines)}"
    for line in lines:
        yield line and f"  {line}"


def _is_block(value: Any) -> bool:
    return isinstance(value, (Mapping, list, tuple)) and len(value) > 0


def _fits_literal(text: str) -> bool:
    """Blanks at the end of a line are left to quotes, where an editor cannot trim them."""
    lines = text.removesuffix("\n").split("\n")
    visible = all(line.replace("\t", "").isprintable() and line == line.rstrip() for line in lines)
    return "\n" in text and visible and not text[0].isspace() and lines[-1] != ""


def _inline(value: Any) -> str:
    if isinstance(value, str) and _fits_plain(value):
        return value
    if isinstance(value, str):
        return _double_quoted(value)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value).replace("inf", ".inf").replace("nan", ".nan")
    if isinstance(value, Mapping):
        return "{}"
    return json.dumps(value)


def _fits_plain(text: str) -> bool:
    if not text or not text.isprintable() or text != text.strip():
        return False
    followed = f"{text} "
    if text[0] in scalars.INDICATORS or followed.startswith(("- ", "? ", "---", "...")):
        return False
    if scalars.PLAIN_END.search(followed):
        return False
    return scalars.means_text(text) and not _OLDER_TYPES.fullmatch(text)


def _double_quoted(text: str) -> str:
    spelled = json.dumps(text, ensure_ascii=False)
    return "".join(map(_printable, spelled))


def _printable(char: str) -> str:
    if char.isprintable():
        return char
    return ascii(char)[1:-1]
