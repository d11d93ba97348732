"""Keeping secrets out of results, logs and reports."""

from __future__ import annotations

import json
import re
import string
from binascii import b2a_base64
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from claude_canary.system import lazy

MASK = "[redacted]"
SHORTEST_VALUE = 6  # masking "1" or "true" everywhere would ruin the evidence and hide nothing
_SHORTEST_LINE = 12
_WORD = string.ascii_letters + string.digits + "_-+/=.~%"
_SECRET_NAME = lazy.pattern(
    r"(?i)(?:key|token|secret|passw(?:or)?d|passphrase|credentials?|auth|cookie|headers)(?:$|_)"
    r"|(?:_pass|pgpass|_pw|_pat|_creds?|_dsn|(?:db|sql)_pwd|webhook(?:_url)?)$"
)
# The start of a word, also just after JSON's \n, a colour code or a URL's %20.
_START = r"(?:(?<!\w)|(?<=\\[nrt])|(?<=\dm)|(?<=%[0-9A-F]{2}))"

# A password ends with its word, or with the `:*)` or `)` that closes a permission rule. A variable or a flag is none.
_PASSWORD = r"""(?P<secret>(?![-$\[<:*])(?:(?!(?::\*)?\)(?![\w)]|[!@#%^&*+=-]))[^\s"'\\]){4,200})"""
_WORD_OF_A_COMMAND = r"""(?P<secret>(?![-$\[])(?:[^\s'"\\`:*()&;|,\[\]]|[:)](?=\w))+)"""
_NAME = (
    r"(?:(?:api|access|secret|private)[_-]?key|secret|token|passw(?:or)?d|passphrase"
    r"|(?-i:_PASS|PGPASS|_PW))"
)
_VALUE = r"(?P<secret>(?=[\w.~+/-]{0,64}\d)[\w.~+/-]{8,}=*)"
_QUOTE = r"(?:\\?[\"'])?"
_COLOURS = r"(?:(?:\x1b|\\u001b)\[[\d;]{0,20}[mK]){0,4}"
_PLACEHOLDER = lazy.pattern(r"\*+|<[\w -]+>|\$\{?[A-Z_]+\}?|\{\{?[\w.]+\}\}?")
_CONNECTION = r"(?:server|host|data source|database|dsn|driver|uid|user id|accountname)"
_ITS_SECRET = r"(?:pwd|password|accountkey)="
_BEFORE_A_SECRET = (
    r"""(?i:(?:token|key|secret|passw(?:or)?d)=['"]?)""",
    r"""(?i:(?<!\S)--?[\w-]{0,30}(?:token|key|secret|passw(?:or)?d|auth) +['"]?)""",
    r"""(?i:(?:authorization: *(?:bearer|basic|token)|-(?:key|token):) *)""",
    r"""(?<!\S)(?:-u|--user)[ =]?['"]?[\w.@-]+:""",
    r"\b(?:mysql|mariadb|sshpass)[^\n;|&]{0,200}? -p ?",
    r"[?&][\w-]+=",
    r"https?://[^\s/]+/(?:[^\s/]+/){0,8}?(?:services|webhooks?|hooks?)/|https?://[^\s/]+/bot\d+:",
)


class _Shape(NamedTuple):
    # in lower case. A text with none cannot match, which spares compiling the pattern
    cues: tuple[str, ...]
    pattern: str  # its group "secret" is what gets masked
    in_commands_only: bool = False  # in other text it would hit too much that is no secret


_SHAPES = {
    "private key": _Shape(
        ("private key",),
        r"(?s)(?P<secret>-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,9}-----.*?(?:-----END[A-Z -]*|\Z))",
    ),
    "API key": _Shape(
        ("sk-", "k_live_", "k_test_", "whsec_", "aiza"),
        r"(?=[srwA])" + _START + r"(?P<secret>(?:sk-|[sr]k_(?:live|test)_|whsec_|AIza)[\w-]{20,})",
    ),
    "access token": _Shape(
        (
            "ghp_",
            "gho_",
            "ghu_",
            "ghs_",
            "ghr_",
            "github_pat_",
            "glpat-",
            "npm_",
            "hf_",
            "xox",
            "pypi-age",
        ),
        r"(?=[gnhxp])"
        + _START
        + r"(?P<secret>(?:gh[pousr]_|github_pat_|glpat-|npm_|hf_|xox[abprs]-|pypi-AgE)[A-Za-z0-9][\w-]{19,})",
    ),
    "AWS key": _Shape(
        ("akia", "asia"), r"(?=A)" + _START + r"(?P<secret>(?:AKIA|ASIA)[0-9A-Z]{16})\b"
    ),
    "JSON web token": _Shape(
        (".eyj",),
        r"(?:(?<![\w-])|(?<=\\[nrt]))(?P<secret>eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+)",
    ),
    "authorization": _Shape(
        ("bearer ", "authorization"),
        r"(?i)(?=[ab])"
        + _START
        + r"(?:bearer|authorization(?:\\?[\"'])?[:=] ?(?:\\?[\"'])?(?:basic|token)) (?P<secret>[\w.~+/=-]{16,})",
    ),
    "URL password": _Shape(("://",), r"://[^\s/:@\"]{0,200}:(?P<secret>[^\s/@\[\"]{1,200})@"),
    "password in a command": _Shape(
        ("curl ", "mysql", "mariadb", "sshpass"),
        r"(?:curl (?:[^\n|;&]{0,300}? )?(?:-[a-zA-Z]*u ?|--user[ =])[\"']?[^\s:]{1,100}:"
        r"|(?:mysql|mariadb)[\w-]* (?:[^\n|;&]{0,300}? )?-p[\"']?|sshpass -p ?[\"']?)" + _PASSWORD,
    ),
    "webhook": _Shape(("hooks.slack.com",), r"hooks\.slack\.com/services/(?P<secret>[\w/]{20,})"),
    "session cookie": _Shape(
        ("cookie:",),
        r"(?i)cookie:[^\n]{0,300}?(?:sess|sid|auth)[\w.-]{0,30}=(?P<secret>[\w.~+/%-]{16,}=*)",
    ),
    "registry login": _Shape(
        ('"auth',),
        r'"auth\\?": ?\\?"(?P<secret>(?=[a-z]*[A-Z\d])(?:[A-Za-z0-9+/]{4}){4,}[A-Za-z0-9+/]{0,3}=*)\\?"',
    ),
    "npm login": _Shape(
        ("_auth=", "_password="),
        r"(?:(?<![\w.])|(?<=\\n)|(?<=(?i:npm_config_)))_(?:auth|password)=(?:\\?\")?"
        r"(?P<secret>(?=[a-z]*[A-Z\d])[A-Za-z0-9+/]{8,}=*)(?![\w.(])",
    ),
    "connection string": _Shape(
        ("pwd=", "password=", "accountkey="),
        rf"(?i)(?:{_CONNECTION}=[^\n]{{0,300}}?; ?{_ITS_SECRET}|{_ITS_SECRET}(?=[^\n]{{1,300}}?; ?{_CONNECTION}=))"
        r"(?P<secret>(?![/$%{<\[*])[^\s;\"'\\]{4,200})",
    ),
    "assigned secret": _Shape(
        ("key", "secret", "token", "pass", "_pw"),
        rf"(?i){_NAME}{_QUOTE}{_COLOURS} {{0,20}}[:=]{_COLOURS} {{0,20}}{_COLOURS}{_QUOTE}{_VALUE}",
    ),
    # As a HAR file, Kubernetes and .NET write one.
    "value of a secret name": _Shape(
        ("value",),
        rf"(?i)(?:{_NAME}|authorization){_QUOTE},?(?:\s|\\n){{0,40}}{_QUOTE}value{_QUOTE} ?[:=] ?"
        rf"{_QUOTE}(?:(?:basic|bearer|token) )?{_VALUE}",
    ),
    "secret in an element": _Shape(("</",), rf"(?i){_NAME}>{_VALUE}</"),
    "password after its keyword": _Shape(
        ("password", "identified by"),
        r"""(?i)(?:login \S{1,100}\s{1,20}password |(?:password|identified by) (?=')|password\\?["'], ?(?=\\?["']))"""
        rf"{_QUOTE}{_VALUE}",
    ),
    "signature in a URL": _Shape(
        ("sig=", "signature="), r"(?i)[?&](?:sig|(?:x-\w+-)?signature)=(?P<secret>[\w%+/=-]{20,})"
    ),
    "secret after a flag": _Shape(
        ("-key ", "secret ", "token ", "password "),
        r"(?i)--[\w-]{0,30}?(?:api-key|secret|token|password) (?:\\?[\"'])?"
        r"(?P<secret>(?=[\w.~+/-]{0,64}\d)[a-z\d][\w.~+/-]{7,}=*)",
    ),
    "secret in a command": _Shape(
        ("",),
        f"(?:{'|'.join(_BEFORE_A_SECRET)}){_WORD_OF_A_COMMAND}",
        in_commands_only=True,
    ),
}


def secret_names(environment: Mapping[str, str]) -> list[str]:
    """The variables whose names say that they are secret."""
    return [name for name in environment if _SECRET_NAME.search(name)]


def secret_values(environment: Mapping[str, str]) -> list[str]:
    return [environment[name] for name in secret_names(environment)]


def redact(text: str, values: Iterable[str] = (), *, is_command: bool = False) -> str:
    """Mask the given values, in each of their spellings, and whatever looks like a secret.

    Where the text `is_command`, or a rule about one, any value in a secret's place is taken for one.
    """
    for spelling in sorted(
        {spelling for value in values for spelling in spellings(value)}, key=len, reverse=True
    ):
        text = text.replace(spelling, MASK)
    for _, pattern in _cued(text, is_command):
        text = pattern.sub(_masked, text)
    return text


def with_places(text: str, names: Mapping[Path, str]) -> str:
    """With each of these folders called by its name, so that no path of this machine or this run is left."""
    for place in sorted(names, key=lambda place: -len(str(place))):
        if place == place.parent:
            continue  # as a home, the root would be in every path
        for spelling in {str(place), place.as_posix()}:
            if spelling in text:
                text = re.sub(rf"{re.escape(spelling)}(?![\w-])", names[place], text)
    return text


def find(text: str, variables: Mapping[str, str]) -> Iterator[tuple[str, int]]:
    """Each kind of secret that `redact` would mask, and an offset at which it is. Placeholders are none."""
    for name, value in variables.items():
        offsets = [offset for offset in map(text.find, spellings(value)) if offset >= 0]
        if offsets:
            yield f"the value of {name}", min(offsets)
    for kind, pattern in _cued(text):
        for match in pattern.finditer(text):
            if not _PLACEHOLDER.fullmatch(match["secret"]):
                yield kind, match.start("secret")
                break


def spellings(value: str) -> set[str]:
    """A value as it is, and as JSON, a URL or base64 would spell it. One that is too short to mask has none."""
    value = value.strip()
    if len(value) < SHORTEST_VALUE:
        return set()
    in_url = quote(value, safe="", errors="replace")
    in_json = (json.dumps(value, ensure_ascii=escaped)[1:-1] for escaped in (True, False))
    encoded = {
        *in_json,
        in_url,
        in_url.replace("%20", "+"),
        *_in_base64(value.encode(errors="replace")),
    }
    return {value, *_telling_lines(value), *encoded}


def _telling_lines(value: str) -> list[str]:
    """A log prefixes each line of a value. A PEM's first and last lines stay, as other keys are known by them."""
    lines = map(str.strip, value.splitlines())
    return [line for line in lines if len(line) >= _SHORTEST_LINE and not line.startswith("-----")]


def _in_base64(value: bytes) -> Iterator[str]:
    """Base64 spells three bytes at a time, so inside a longer text the value has three spellings, less their ends."""
    for skipped in range(3):
        whole = (len(value) - skipped) // 3 * 3
        if whole >= SHORTEST_VALUE:
            yield b2a_base64(value[skipped : skipped + whole], newline=False).decode()


def _cued(text: str, is_command: bool = False) -> Iterator[tuple[str, re.Pattern[str]]]:
    lower = text.lower()
    for kind, shape in _SHAPES.items():
        if (is_command or not shape.in_commands_only) and any(cue in lower for cue in shape.cues):
            yield kind, re.compile(shape.pattern)


def head(text: str, limit: int) -> str:
    """The start of a text that is yet to be redacted. A word that is cut goes too: half a secret matches nothing."""
    if len(text) <= limit:
        return text
    return text[:limit].rstrip(_WORD) + "[...]"


def tail(text: str, limit: int) -> str:
    """Likewise, its end."""
    if len(text) <= limit:
        return text
    return "[...]" + text[-limit:].lstrip(_WORD)


def _masked(match: re.Match[str]) -> str:
    whole = match.string
    return (
        whole[match.start() : match.start("secret")]
        + MASK
        + whole[match.end("secret") : match.end()]
    )
