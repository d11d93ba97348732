"""JavaScript's regular expressions, rewritten to mean the same in Python."""

from __future__ import annotations

import re
import string
from collections.abc import Iterator

FLAGS = "dgimsuvy"

_TOKEN = re.compile(
    r"(?s)\[(?:\\.|[^\]\\])*\]"  # a class
    r"|\(\?<(?![=!])"  # the start of a named group
    r"|\{,\d*\}"  # which is a repeat only in Python
    r"|\\(?:k<\w+>|u\{\w+\}|u\w{4}|c[A-Za-z]|.)"
    r"|."
)
_IN_CLASS = re.compile(r"(?s)\\(?:u\{\w+\}|c[A-Za-z]|.)|.")
_PLAIN_LOOKBEHIND = re.compile(r"(?<!\\)\(\?<([=!])((?:\\[^|]|[^()\[\\])*)\)")
_HIGH = r"\\u([dD][89abAB]\w\w)"
_LOW = r"\\u([dD]\w{3})"
_HALVES = re.compile(rf"(?:{_HIGH}|\[{_HIGH}-{_HIGH}\])(?:{_LOW}|\[{_LOW}-{_LOW}\])")
_ANY_HALF = re.compile(r"(?i)\[\\ud800-\\ud[bf]ff\]")
_SAME_ESCAPES = "bdfnrstuvwxBDSW"
_ASCII_RANGES = {r"\d": "0-9", r"\w": "0-9A-Za-z_"}


def translate(pattern: str, flags: str) -> str:
    """A Python pattern with its flags. Raises ValueError or re.error for what has no equal."""
    pattern = with_whole_characters(pattern)
    tokens = _TOKEN.findall(_PLAIN_LOOKBEHIND.sub(_lookbehinds, pattern))
    translated = "".join(_token(token, flags) for token in tokens)
    if "y" in flags:
        translated = rf"\A(?:{translated})"
    if inline := "".join(flag for flag in "ims" if flag in flags):
        translated = f"(?{inline}){translated}"
    re.compile(translated)
    return translated


def with_whole_characters(pattern: str) -> str:
    """JavaScript sees an emoji as two halves, and its patterns name ranges of those."""
    return _ANY_HALF.sub("[\U00010000-\U0010ffff]", _HALVES.sub(_joined, pattern))


def _joined(halves: re.Match[str]) -> str:
    highs = [int(one, 16) - 0xD800 for one in halves.groups()[:3] if one]
    lows = [max(int(one, 16) - 0xDC00, 0) for one in halves.groups()[3:] if one]
    starts = (0x10000 + high * 0x400 for high in range(highs[0], highs[-1] + 1))
    ranges = (f"{chr(start + lows[0])}-{chr(start + lows[-1])}" for start in starts)
    return f"[{''.join(ranges)}]"


def _lookbehinds(match: re.Match[str]) -> str:
    """Python wants one width in a lookbehind, so each alternative gets its own."""
    sign, alternatives = match.groups()
    each = [f"(?<{sign}{alternative})" for alternative in alternatives.split("|")]
    if sign == "=":
        return f"(?:{'|'.join(each)})"
    return f"(?:{''.join(each)})"


def _token(token: str, flags: str) -> str:
    if token in (r"\b", r"\B", r"\d", r"\D", r"\w", r"\W"):
        return f"(?a:{token})"
    if token.startswith(r"\k<"):
        return f"(?P={token[3:-1]})"
    if token.startswith("\\"):
        return _escape(token, flags)
    if token.startswith("{,"):
        return re.escape(token)
    fixed = {"[]": "(?!)", "[^]": "(?s:.)", "(?<": "(?P<", "$": r"\Z"}
    if "m" in flags:
        fixed |= {"^": r"(?<![^\r\n])", "$": r"(?![^\r\n])"}
    if "s" not in flags:
        fixed["."] = r"[^\r\n]"
    if token.startswith("[") and token.endswith("]") and token not in fixed:
        return f"[{''.join(_members(token[1:-1], flags))}]"
    return fixed.get(token, token)


def _members(inside: str, flags: str) -> Iterator[str]:
    tokens = _IN_CLASS.findall(inside)
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""]):
        beside_a_set = {before.lower(), after.lower()} & {r"\d", r"\s", r"\w"}
        if token in "[&~|" or (token == "-" and (beside_a_set or before == "-")):
            yield f"\\{token}"
        elif token.startswith("\\"):
            yield _ASCII_RANGES.get(token) or _escape(token, flags)
        else:
            yield token


def _escape(token: str, flags: str) -> str:
    letter = token[1:2]
    if letter in ("p", "P") and {"u", "v"} & set(flags):
        raise ValueError(r"Canary cannot read \p{...}, so list the characters instead")
    if token.startswith(r"\u{"):
        return re.escape(chr(int(token[3:-1], 16)))
    if letter == "c" and token[2:]:
        return re.escape(chr(ord(token[2]) % 32))
    if letter and letter in string.ascii_letters and letter not in _SAME_ESCAPES:
        return letter
    return token
