"""Assertions about a tool's result, such as `$.items[0].state == "ok"` and `duration < 3000ms`."""

from __future__ import annotations

import json
import operator as operators
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.formats import documents, pattern_slips
from claude_canary.formats.tree import quoted
from claude_canary.mcp.policy import matches
from claude_canary.mcp.schemas.keywords import are_equal, is_number
from claude_canary.mcp.wire import Json, mapping, sequence
from claude_canary.system import patterns
from claude_canary.system.redaction import redact

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_IN_BRACKETS = rf"(?P<index>-?[0-9]{{1,9}})|(?P<quoted>{_QUOTED})"
_STEP = re.compile(rf"\.(?P<key>[\w$@-]+)|\[\s*(?:{_IN_BRACKETS})\s*\]")
_OPERATOR = r"==|!=|[<>]=?|(?:exists|contains|matches)\b"
_CLAIM = re.compile(rf"(?s)\s*(?P<operator>{_OPERATOR})\s*(?P<operand>.*)")
_AMOUNT = r"[0-9]{1,9}(?:\.[0-9]{1,9})?"
_DURATION = re.compile(
    rf"duration\s*(?P<order>[<>]=?)\s*(?P<amount>{_AMOUNT})\s*(?P<unit>ms|[smh])"
)
_MILLISECONDS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000}
_ORDERS = {"<": operators.lt, "<=": operators.le, ">": operators.gt, ">=": operators.ge}
SHELL_HINT = "; in a shell, use single quotes"
_CLAIMS = '== VALUE, != VALUE, < NUMBER, > NUMBER, exists, contains VALUE or matches "REGEX"'
_FORMS = f"write $.path followed by {_CLAIMS}, or duration < 3000ms"
_NAME_SOME = r"name some, write a plain | as \|, or use exists"
_LOOKS_BACK = re.compile(r"(?<!\[)\^|\\[AbB]|\(\?<")
_WORD = r"\w{2,}(?:[ -]\w{2,})*"
# An escape, words in brackets that are not repeated, or any other class.
_BRACKETS = re.compile(
    rf"(?s)\\.|\[(?P<words>{_WORD}(?: *[|,] *{_WORD})+)\](?![*+?{{])|\[(?:\\.|[^\]\\])*\]"
)
# As in "Error: no disk" and "[error] no disk".
_LABEL = re.compile(r"(?s)\[?(?P<label>[a-z]+(?: [a-z]+)*)(?::|\]| -)\s(?P<rest>.*)")
_EMPTY: tuple[Any, ...] = ("", [], {})
_SAYING_WELL = {
    *("ok", "up", "healthy", "ready", "running", "alive", "active", "available", "reachable"),
    *("connected", "operational", "stable", "valid", "verified", "authenticated", "authorized"),
    *("success", "successful", "complete", "completed", "synced", "enabled", "responsive"),
}
# Up to such a word's first letter. A capital after a small letter starts a word, as in "isReady".
_UNSAYING = re.compile(r"(?:(?i:\b(?:not|non)[ _-]?\w)|[A-Za-z][a-z]|[A-Z][A-Z])\Z")
_AGAIN = re.compile(r"(?i)\b(?:re|auto)\w\Z")  # as in "reconnected"
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_LONGEST_LEAD = 5
_SAYING_NO = ("", "false", "no", "off", "none", "null", "0")


@dataclass(frozen=True)
class Assertion:
    text: str
    operator: str
    path: Sequence[str | int] = ()
    operand: Any = None
    needs_result: bool = True  # False: it is about the duration


@dataclass(frozen=True)
class Absent:
    """What a path leads to when it leads to no value."""

    reason: str


def parse(text: str) -> Assertion:
    written = text.strip()
    if duration := _DURATION.fullmatch(written):
        limit = float(duration["amount"]) * _MILLISECONDS[duration["unit"]]
        return Assertion(text, duration["order"], (), limit, needs_result=False)
    if written.startswith("duration"):
        raise _invalid(text, _FORMS)
    if not written.startswith("$"):
        raise _invalid(text, _FORMS + SHELL_HINT)
    path: list[str | int] = []
    position = 1
    while step := _STEP.match(written, position):
        if step["index"]:
            path.append(int(step["index"]))
        else:
            path.append(step["key"] or _unquoted(text, step["quoted"]))
        position = step.end()
    claim = _CLAIM.fullmatch(written, position)
    if not claim or (claim["operator"] == "exists") == bool(claim["operand"]):
        raise _invalid(text, _FORMS)
    operand = _operand(text, claim["operator"], claim["operand"])
    return Assertion(text, claim["operator"], tuple(path), operand)


def parse_new(text: str) -> Assertion:
    """As `parse`, but one that holds of any text is refused. One that is stored already gets a `weakness`."""
    assertion = parse(text)
    if _holds_of_any_text(assertion):
        raise _too_weak(text)
    return assertion


def weakness(text: str) -> str | None:
    if _holds_of_any_text(parse(text)):
        return str(_too_weak(text))
    return None


def _too_weak(text: str) -> CanaryError:
    return CanaryError(
        "INVALID_ASSERTION", f"the assertion {quoted(text)} holds of any text", hint=_NAME_SOME
    )


def _holds_of_any_text(assertion: Assertion) -> bool:
    if assertion.operator == "matches":
        return _matches_any_text(assertion.operand)
    return assertion.operator == "contains" and assertion.operand == ""


def _matches_any_text(pattern: str) -> bool:
    """What matches the empty text without looking back also matches at the end of any other."""
    if pattern_slips.matches_any_text(pattern):
        return True
    return not _LOOKS_BACK.search(pattern) and _matches("", pattern)


def subject(result: Json) -> Any:
    """What `$` stands for. A text that is not JSON stands for itself."""
    if result.get("structuredContent") is not None:
        return result["structuredContent"]
    text = first_text(result)
    if text is None and "structuredContent" in result:
        return None
    if text is None:
        return Absent("the result has no structuredContent and no text")
    try:
        return json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return text


def first_text(result: Json) -> str | None:
    for block in map(mapping, sequence(result.get("content"))):
        if block.get("type") == "text":
            return str(block.get("text", ""))
    return None


def judge(assertion: Assertion, root: Any, duration_ms: int) -> tuple[bool, str]:
    """Whether it holds, and what was found. Nothing holds of an absent value, not even `!=`."""
    if not assertion.needs_result:
        return _holds(assertion.operator, duration_ms, assertion.operand), f"{duration_ms}ms"
    if isinstance(root, Absent):
        return False, root.reason
    value = _follow(root, assertion.path)
    if isinstance(value, Absent):
        return False, value.reason
    try:
        return _holds(assertion.operator, value, assertion.operand), _shown(value, assertion.path)
    except CanaryError as error:  # a regular expression that ran out of time
        return False, error.message


def _shown(value: Any, path: Sequence[str | int]) -> str:
    """Some secrets can be told only by their key."""
    shown = _json(value)
    key = next((step for step in reversed(path) if isinstance(step, str)), "")
    if not isinstance(value, str) or redact(shown) != shown:
        return shown
    lead = f"{_json(key)}: "
    return redact(lead + shown).removeprefix(lead)


def _operand(text: str, operator: str, written: str) -> Any:
    if operator == "exists":
        return None
    if operator == "matches":
        return _pattern(text, written)
    if operator in _ORDERS:
        return _number(text, written)
    if re.fullmatch(_QUOTED, written):
        return _unquoted(text, written)
    try:
        return documents.parse(written, "the value", "json").plain()
    except CanaryError:
        raise _invalid(text, 'the value must be JSON, so text goes in quotes: "ok"') from None


def _number(text: str, written: str) -> Any:
    with suppress(CanaryError):
        value = documents.parse(written, "the value", "json").plain()
        if is_number(value):
            return value
    raise _invalid(text, "< and > compare numbers, which take no quotes and no unit")


def _unquoted(text: str, written: str) -> str:
    if written.startswith("'"):
        return re.sub(r"\\(['\\])", r"\1", written[1:-1])
    try:
        return str(json.loads(written))
    except ValueError:
        raise _invalid(text, r"in double quotes, write a backslash as \\") from None


def _pattern(text: str, written: str) -> str:
    r"""Both `"\d"` and JSON's `"\\d"` mean a digit, and `"\b"` is no backspace."""
    if not re.fullmatch(_QUOTED, written):
        raise _invalid(text, "put the regular expression in quotes")
    pattern = written[1:-1].replace("\\\\", "\\")
    if re.search(r"\[:[a-z]+:\]", pattern):
        raise _invalid(
            text, r"Python has no classes such as [:digit:]; write \d, \s, \w or a range"
        )
    if re.fullmatch(r"\w{2,}\*", pattern):  # a glob, which here would not even need its last letter
        pattern = f"^{pattern[:-1]}"
    if as_in_javascript := re.fullmatch(r"/([^/]+)/i", pattern):
        pattern = f"(?i:{as_in_javascript[1]})"
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise _invalid(text, f"its regular expression is invalid: {error}") from None
    pattern = _BRACKETS.sub(_group_if_words, pattern)
    if pattern.startswith("(?!"):  # a search would go on past the word that it forbids
        pattern = f"^{pattern}"
    return pattern_slips.with_literal_labels(pattern)


def _group_if_words(found: re.Match[str]) -> str:
    """As a class, `[ok|healthy]` would match the o of "down"."""
    if not found["words"]:
        return found[0]
    return f"(?:{re.sub(' *[|,] *', '|', found['words'])})"


def _follow(value: Any, path: Sequence[str | int]) -> Any:
    for step in path:
        if not _has(value, step):
            return Absent(f"no [{_json(step)}] in {_json(value)}")
        value = value[step]
    return value


def _has(value: Any, step: str | int) -> bool:
    if isinstance(step, int):
        return isinstance(value, list) and -len(value) <= step < len(value)
    return isinstance(value, dict) and step in value


def _holds(operator: str, value: Any, operand: Any) -> bool:
    if operator == "exists":
        return True
    if operator == "==":
        return are_equal(value, operand)
    if operator == "!=":
        if isinstance(operand, bool) and not isinstance(value, (list, dict)):
            return _as_boolean(value) != operand
        return not _may_mean(operand, value)
    if operator in _ORDERS:
        return is_number(value) and bool(_ORDERS[operator](value, operand))
    if operator == "matches":
        return _matches(value, operand)
    if isinstance(value, list):
        return any(are_equal(element, operand) for element in value)
    return isinstance(value, str) and isinstance(operand, str) and _says(value, operand)


def _says(text: str, part: str) -> bool:
    """Not where the text says the opposite, as "unhealthy" does, or "broken" of "ok"."""
    if part.casefold() not in _SAYING_WELL:
        return part in text
    text = _COLOUR.sub("", text)
    starts = [found.start() for found in re.finditer(re.escape(part), text)]
    leads = (text[max(0, start - _LONGEST_LEAD) : start + 1] for start in starts)
    return any(_AGAIN.search(lead) or not _UNSAYING.search(lead) for lead in leads)


def _as_boolean(value: Any) -> bool:
    """A field such as "error" holds false, or else what went wrong."""
    if isinstance(value, str):
        return value.strip().casefold() not in _SAYING_NO
    return bool(value)


def _may_mean(operand: Any, value: Any) -> bool:
    """With a slip of type or case, `!=` could never fail."""
    if are_equal(value, operand):
        return True
    if value is None and is_number(operand):
        return bool(operand == 0)
    if operand in _EMPTY:
        return value is None or value in _EMPTY
    if isinstance(value, (list, dict)) and isinstance(operand, (str, int, float)):
        return _may_describe(operand, value)
    if isinstance(operand, list) and not isinstance(value, (list, dict)):
        return any(_may_mean(element, value) for element in operand)
    if isinstance(operand, str) and isinstance(value, str):
        return _may_spell(operand, value)
    if isinstance(operand, str) and value is not None and _may_spell(operand, _json(value)):
        return True
    return bool(_without_quotes(operand) == _without_quotes(value))  # for Python, 0 is also false


def _may_spell(operand: str, text: str) -> bool:
    """Also as a label, as a glob, or as one of several in `a|b`. A lone `*` is a value, as in an origin."""
    text = text.strip().casefold()
    operand = operand.casefold()
    names = [text]
    if (labelled := _LABEL.match(text)) and _as_boolean(labelled["rest"]):
        names.append(labelled["label"])
    bare = re.sub(r"^/([^/]+)/i?$", r"\1", operand)
    for spelling in (operand, *re.split(r"\||(?<=[a-z]),(?=[a-z])", bare)):
        glob = spelling.strip().replace(".*", "*")
        if spelling.strip() in names or (glob.strip("*") and matches(glob, text)):
            return True
    return False


def _may_describe(operand: str | float, collection: list[Any] | Json) -> bool:
    """A collection equals no text or number, so its size or something in it was meant."""
    plain = _without_quotes(operand)
    if plain == collection:
        return True
    if is_number(plain) and plain == len(collection):
        return True
    if operand is True:  # as in `$.errors != true`
        return any(collection.values() if isinstance(collection, dict) else collection)
    if isinstance(operand, (str, bool)):
        return _is_within(operand, collection)
    return isinstance(collection, list) and any(
        _may_mean(operand, element) for element in collection
    )


def _is_within(operand: str | bool, value: Any) -> bool:
    """At any depth, and also as a key that is set, as in {"error": "no disk"}."""
    if isinstance(value, list):
        return any(_is_within(operand, element) for element in value)
    if isinstance(value, dict):
        set_keys = [key for key, inner in value.items() if inner]
        return _is_within(operand, [*set_keys, *value.values()])
    return _may_mean(operand, value)


def _without_quotes(value: Any) -> Any:
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value.lower())
    return value


def _matches(value: Any, pattern: str) -> bool:
    if isinstance(value, (int, float)):
        value = _json(value)
    return isinstance(value, str) and bool(patterns.search(pattern, [value]))


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _invalid(text: str, hint: str) -> CanaryError:
    return CanaryError("INVALID_ASSERTION", f"cannot read the assertion {quoted(text)}", hint=hint)
