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
    r"|\\(?:k<\w+>|u\{\w+\}|u\w{4}(?:\\u[dD][c-fC-F]\w\w)?|c[A-Za-z]|.)"
    r"|."
)
_IN_CLASS = re.compile(r"(?s)\\(?:u\{\w+\}|c[A-Za-z]|.)|.")
_PLAIN_LOOKBEHIND = re.compile(r"(?<!\\)\(\?<([=!])((?:\\[^|]|[^()\[\\])*)\)")
_SAME_ESCAPES = "bdfnrstuvwxBDSW"
_ASCII_RANGES = {r"\d": "0-9", r"\w": "0-9A-Za-z_"}


def translate(pattern: str, flags: str) -> str:
    """A Python pattern with its flags. Raises ValueError or re.error for what has no equal."""
    tokens = _TOKEN.findall(_PLAIN_LOOKBEHIND.sub(_lookbehinds, pattern))
    translated = "".join(_token(token, flags) for token in tokens)
    if "y" in flags:
        translated = rf"\A(?:{translated})"
    if inline := "".join(flag for flag in "ims" if flag in flags):
        translated = f"(?{inline}){translated}"
    re.compile(translated)
    return translated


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
    if token.count(r"\u") == 2:  # a surrogate pair
        return re.escape(bytes.fromhex(token.replace(r"\u", "")).decode("utf-16-be"))
    if letter == "c" and token[2:]:
        return re.escape(chr(ord(token[2]) % 32))
    if letter and letter in string.ascii_letters and letter not in _SAME_ESCAPES:
        return letter
    return token
