"""Text as Claude Code hands it to the model: cleaned, cut, and made into a tool's name."""

from __future__ import annotations

import json
import re
import unicodedata
from typing import Any

from claude_canary.host.setup.components import tool_prefix

_REMOVED_CATEGORIES = ("Cf", "Co", "Cn")
# Letters and marks that draw nothing, and the plane of tags, in which whole sentences can hide.
_BLANK = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2028\u2029\u3164\ufe00-\ufe0f\uffa0"
    r"\U000e0000-\U000e0fff]"
)
_NOT_PLAIN = re.compile(r"[^\t\n -~]")
# Emoji and several scripts need these: one selector after a symbol, one joiner between two.
_NEEDED = re.compile(
    r"(?<=[0-9#*])\ufe0f(?=\u20e3)"
    r"|(?<=[^\x00-\x7f])(?<![\ufe0e\ufe0f])[\ufe0e\ufe0f]"
    r"|(?<=[^\x00-\x7f])(?<![\u200c\u200d])[\u200c\u200d](?=[^\x00-\x7f])"
    r"|\r(?=\n)"
)


def cleaned(value: Any) -> Any:
    """Claude Code normalizes every text and key of a tool, and strips some invisible characters."""
    if isinstance(value, dict):
        return {cleaned(key): cleaned(item) for key, item in value.items()}
    if isinstance(value, list):
        return [cleaned(item) for item in value]
    if not isinstance(value, str) or value.isascii():
        return value
    normal = unicodedata.normalize("NFKC", value)
    return "".join(one for one in normal if unicodedata.category(one) not in _REMOVED_CATEGORIES)


def length(text: str) -> int:
    """As JavaScript counts, in which an emoji is two."""
    return len(text.encode("utf-16-le", errors="surrogatepass")) // 2


def name_for_model(server: str, tool: str) -> str:
    def underscores(match: re.Match[str]) -> str:
        return "_" * length(match[0])

    return tool_prefix(server) + re.sub(r"[^A-Za-z0-9_-]", underscores, cleaned(tool))


def invisible_in(text: str) -> list[str]:
    """The characters that a reader of the text would not see, less those that its script needs."""
    if not _NOT_PLAIN.search(text):
        return []
    return [one for one in _NOT_PLAIN.findall(_NEEDED.sub("", text)) if _is_invisible(one)]


def escaped(text: str) -> str:
    """With invisible characters spelled out, as `\\u200b`."""

    def spell(match: re.Match[str]) -> str:
        if _is_invisible(match[0]):
            return ascii(match[0])[1:-1]
        return match[0]

    return _NOT_PLAIN.sub(spell, text)


def escaped_json(text: str) -> str:
    """The same for a JSON text, whose value stays as it is."""

    def spell(match: re.Match[str]) -> str:
        if _is_invisible(match[0]):
            return json.dumps(match[0])[1:-1]
        return match[0]

    return _NOT_PLAIN.sub(spell, text)


def _is_invisible(character: str) -> bool:
    return unicodedata.category(character) in ("Cc", "Cf", "Co") or bool(_BLANK.match(character))
