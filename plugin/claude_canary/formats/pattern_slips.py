"""Regular expressions that hold for far more, or far less, than their authors think."""

from __future__ import annotations

import re
import unicodedata
import warnings
from collections.abc import Iterator

from claude_canary.formats import javascript_patterns

ANY_APOSTROPHE = "['’]"

# An empty alternative, or nothing that has to be there.
_MATCHES_ANY_TEXT = re.compile(
    r"(?:\(\?\w+\))?(?:\|.*|.*(?<!\\)\||[^(\[]*(?<!\\)\|\|.*|\^?(?:\.\*)?|\.\*\$|\$|\(\?![^()$]*\))",
    re.DOTALL,
)
# An escape, a word in brackets that is not repeated, or any other class.
_BRACKETS = re.compile(
    r"(?s)\\.|\[(?P<word>[A-Za-z][A-Za-z:_. ]+|tool:\([\w|]+\)|v?\d+(?:\.\d+){2})\](?![*+?{])|\[(?:\\.|[^\]\\])*\]"
)
_USUAL_LABELS = ("ok", "done", "fail", "failed", "info", "warn", "debug", "skip")
_LOOKS_AROUND = re.compile(r"[$^]|\\[AZbB]|\(\?<?[=!]")
_ALTERNATIVES_OF_GREP = re.compile(r"[\w.-]{3,}(?:\\\|[\w.-]{3,})+")
_DOUBLED_BACKSLASH = re.compile(r"\\\\(?=[.()\[$]|[sdw][*+{?]|b)")
_WORD_OF_GREP = re.compile(r"\\<([A-Z_]{3,})\\>")  # in lower case it is as likely a tag
_REPEAT_OF_GREP = re.compile(r"\\\{(\d+,\d*)\\\}")
# price $5, print(x), catch (e), argv[1], SELECT * FROM, "^4, user?.name
_LOOKS_LIKE_CODE = re.compile(
    r"""\$[\w{(]|\w ?\([^|?]*\)|\w\[['"\d][^-]*\]|\w \* \w|"\^\d|\w\?\.\w"""
)
_RAW_STRING = re.compile(r"""r(["'])(.+)\1""")
_FEW_WORDS = r"\w[^\s,]+(?: [^\s,]+){0,2}"
_LIST = re.compile(rf"{_FEW_WORDS}(?:, ?{_FEW_WORDS})+")
_POSIX_CLASSES = {
    "[:alnum:]": "a-zA-Z0-9",
    "[:alpha:]": "a-zA-Z",
    "[:blank:]": r" \t",
    "[:digit:]": "0-9",
    "[:lower:]": "a-z",
    "[:punct:]": r"!-/:-@\[-`{-~",
    "[:space:]": r"\s",
    "[:upper:]": "A-Z",
    "[:xdigit:]": "0-9a-fA-F",
}


def matches_any_text(pattern: str) -> bool:
    if _MATCHES_ANY_TEXT.fullmatch(pattern):
        return True
    if _LOOKS_AROUND.search(pattern):
        return False
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of [[:space:]]
            return bool(re.match(with_posix_classes(pattern), ""))
    except re.error:
        return False


def with_posix_classes(pattern: str) -> str:
    for name, members in _POSIX_CLASSES.items():
        pattern = pattern.replace(name, members)
    return pattern


def meant_by(pattern: str) -> Iterator[str]:
    """What a pattern that forbids was meant as, by someone who thought of another syntax or of none."""
    for form in ("NFC", "NFD"):
        yield unicodedata.normalize(form, pattern)
    yield with_any_apostrophe(pattern)
    if "\\" not in pattern and _LOOKS_LIKE_CODE.search(pattern):
        yield re.escape(pattern)
    yield re.sub(r"(?<=[-*] )\[([ xX])\]", r"\\[\1\\]", pattern)  # a task in Markdown
    if _ALTERNATIVES_OF_GREP.fullmatch(pattern):
        yield pattern.replace("\\|", "|")
    yield _WORD_OF_GREP.sub(r"\\b\1\\b", pattern)
    yield _REPEAT_OF_GREP.sub(r"{\1}", pattern)
    if raw := _RAW_STRING.fullmatch(pattern):
        yield raw[2]
    if re.search("[A-Za-z]{3}", pattern):
        yield _DOUBLED_BACKSLASH.sub(r"\\", pattern)  # as in JSON, but between single quotes
    if "/*." in pattern and "\\" not in pattern:  # config/*.yml
        yield as_a_glob(pattern.replace("/*.", "/*[.]"))
    yield javascript_patterns.with_whole_characters(pattern)


def with_any_apostrophe(pattern: str) -> str:
    return re.sub(r"(?<=\w)'(?=\w)", ANY_APOSTROPHE, pattern)


def as_a_glob(pattern: str) -> str:
    """With each * that repeats one plain character as "any text"."""
    return re.sub(r"(?<![\\.\])*])(?<!\\\w)(?<![(\[^])\*+(?![?\]])", ".*", pattern)


def as_a_word(pattern: str) -> str | None:
    """As grep reads \\< and \\>, if the pattern has them."""
    meant = re.sub(r"\\<(\w[^<>]*)\\>", r"\\b\1\\b", pattern)
    return None if meant == pattern else meant


def items(text: str) -> list[str]:
    """Of a text that reads as a list. A sentence with a comma has longer parts."""
    if not _LIST.fullmatch(text):
        return []
    return [item.strip() for item in text.split(",")]


def with_literal_labels(pattern: str) -> str:
    """As a class, `[PASS]` would match any text with an A in it."""
    return _BRACKETS.sub(_escaped_if_a_label, pattern)


def _escaped_if_a_label(found: re.Match[str]) -> str:
    word = found["word"]
    if not word:
        return found[0]
    repeats_a_letter = len(set(word)) < len(word)
    reads_as_a_word = re.fullmatch(r"(?=.{6})(?:[a-z]*[aeiou]){2}[a-z]*", word) and list(
        word
    ) != sorted(word)
    if repeats_a_letter or reads_as_a_word or word.lower() in _USUAL_LABELS:
        return rf"\[{word}\]"
    return found[0]
