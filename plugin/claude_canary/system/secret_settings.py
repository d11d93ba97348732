"""The secrets that a server's own configuration spells out, in its arguments, variables or URL."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from claude_canary.system import lazy

_ENDING = r".*(?:(?:api|access).?key|token|secret|password)"
SECRET_NAME = lazy.pattern(rf"(?i){_ENDING}|key|auth|sig|signature")
# These name settings too, as in `--sort-key created_at`.
_DOUBTFUL_NAME = lazy.pattern(
    r"(?i).*(?:key|auth|authorization|bearer|cookie|credentials?|passwd|passphrase)"
    r"|(?:.*[_.-])?(?:pass|pwd?|pat|dsn)|[kpt]"
)
_LIKE_A_KEY = lazy.pattern(r"(?=.*[A-Za-z])(?=.*\d)[^/.~].{7,}|[A-Za-z]{20,}")
# Within one argument, which may be a line for a shell, a header, a URL or JSON.
_NAMED = lazy.pattern(
    r"""(?<![\w.-])(?:(-[\w.-]+) +|([\w.-]+)["']? *[=:] *)"""
    r"""(?=["']?(?:(?i:bearer|basic|token) +)?([^\s"'&,;]+))"""
)
_URL_PASSWORD = lazy.pattern(r"://[^\s/:@]*:([^\s/@]+)@")
_URL = lazy.pattern(r"https?://[^\s/]+(/[^\s?#]*)")
_TOKEN = lazy.pattern(r"(?i)(?=.*\d)(?:.*[a-z\d]{20}.*|[\da-f-]{36})")


def in_words(words: Sequence[str]) -> Iterator[str]:
    for name, value in _named(words):
        bare = name.lstrip("-")
        is_likely = _DOUBTFUL_NAME.fullmatch(bare) and _LIKE_A_KEY.fullmatch(value)
        if (SECRET_NAME.fullmatch(bare) or is_likely) and not value.startswith(("-", "$")):
            yield value
    for word in words:
        for password in _URL_PASSWORD.findall(word):
            yield from (password, unquote(password))
        yield from in_paths(word)


def in_paths(text: str) -> Iterator[str]:
    """Some services put the key into the path of a URL."""
    for path in _URL.findall(text):
        yield from filter(_TOKEN.fullmatch, path.split("/"))


def _named(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    for flag, value in zip(words, words[1:]):
        if re.fullmatch(r"-[\w.-]+", flag):
            yield flag, value
    for word in words:
        if whole := re.fullmatch(r"(?s)([\w.-]+)=(.+)", word):
            yield whole[1], whole[2]
        for flag, name, value in _NAMED.findall(word):
            yield flag or name, value
