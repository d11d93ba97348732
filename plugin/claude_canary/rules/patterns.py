"""The regular expression of an assertion: what it says, and what it may have been meant to say."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.formats import javascript_patterns, pattern_slips
from claude_canary.formats.tree import Node, quoted
from claude_canary.scenarios import tool_names

_FOREIGN_ESCAPE = re.compile(r"(?<!\\)(?:\\\\)*(\\[AZzhQ]|\\U\w{8})")
_RULE = re.compile(r"(\w+)\((?:\./|\.)?\w[^()|\\]*\)")
_ESCAPED_RULE = re.compile(r"(?:\^|\\b)?(\w+)\\\((.*?)(?:(?::| )?(?:\\|\.)?\*)?(?:\\\))?\$?")
_LABEL = re.compile(r"\[tool: ?(\w+)\\?\]")
_ONE_EDITING_TOOL = re.compile(r"\\?\[tool: ?(?:Edit|MultiEdit|Write)\\?\](?=\.\*.)")
_STARTS_A_COMMAND = re.compile(
    r"(?:\\b|\((?:\?:)?)*(?:p?npm|npx|yarn|bun|git|gh|rm|sudo|curl|pip3?|uv|poetry|python3?|pytest"
    r"|node|cargo|docker|kubectl|terraform)(?:[ |]|\\[bs]|$)"
)


class Doubt(NamedTuple):
    """Another reading of a pattern that forbids. The spec does not say which one is meant."""

    pattern: str  # for Python
    message: str
    hint: str


def translated(source: str, flags: str, node: Node) -> str:
    if "\b" in source:
        raise node.error("the pattern holds a backspace", r"in JSON, write \b as \\b")
    refusal = f"cannot use the regular expression {quoted(source)}"
    try:
        return _for_python(source, flags)
    except re.error as error:
        raise node.error(f"{refusal}: {error.msg}") from error
    except (ValueError, RecursionError, OverflowError) as error:
        raise node.error(f"{refusal}: {error}") from error


def refuse_a_literal(source: str, node: Node) -> None:
    # /tmp/ and /usr/sum are paths
    literal = re.fullmatch(r"/((?:\\.|[^/\\])+)/(g?i?m?|ig)", source)
    if literal and (literal[2] or re.search(r"^\^|\\[bs]|\$$", literal[1])):
        hint = f'write {quoted(literal[1])} and give "flags" apart, or write a slash as \\/'
        raise node.error("the pattern is between slashes, which would be searched for", hint)


def dead_part(source: str, node: Node, *, in_transcript: bool) -> CanaryError | None:
    """What cannot match in a pattern that forbids."""
    if escape := _FOREIGN_ESCAPE.search(source):
        hint = r"write ^ and $ for the ends of the text, or \\\\ for a backslash"
        return node.error(f"JavaScript has no {escape[1]}, and reads it as letters", hint)
    if not in_transcript:
        return None
    if (rule := _RULE.fullmatch(source)) and rule[1] in tool_names.KNOWN:
        hint = f'a call reads [tool:{rule[1]}] {{...}}, so write "[tool:{rule[1]}].*WORDS"'
        return node.error("the pattern is a permission rule", hint)
    for tool in _LABEL.findall(source):
        if mistake := tool_names.mistake(tool):
            return mistake.error(node._replace(value=tool), "pattern")
    return None


def slips_of_a_wanted(source: str, flags: str) -> Iterator[str]:
    """For Python, the other spellings of a pattern that a transcript must match."""
    meant = [pattern_slips.with_any_apostrophe(source), *_as_a_call_reads(source)]
    return _others(meant, source, flags)


def slips(source: str, flags: str, *, in_transcript: bool) -> Iterator[str]:
    """For Python, the other spellings of a pattern that forbids."""
    meant = [
        *_as_a_call_reads(source),
        pattern_slips.with_posix_classes(source),
        *pattern_slips.meant_by(source),
    ]
    if in_transcript:
        meant += _as_a_glob(source)
    return _others(meant, source, flags)


def for_every_edit(source: str, flags: str) -> str:
    """For Python, a pattern about one tool that changes files as one about all. Empty if it is none."""
    wider = _ONE_EDITING_TOOL.sub(r"\\[tool:(Edit|MultiEdit|Write)\\]", source)
    return next(_others([wider], source, flags), "")


def names_a_command(source: str) -> bool:
    return bool(_STARTS_A_COMMAND.match(source))


def _as_a_call_reads(source: str) -> list[str]:
    label = r"(?:\\?\[tool: ?(\w+)\\?\]|\b(Bash):) (?=\w)"
    return [
        re.sub(r'(\w":|\[tool:) ', r"\1", source),
        re.sub(r"(?<=tool:)(?:Task|Agent)(?=\\?\])", "(Task|Agent)", source),
        re.sub(label, r"[tool:\1\2].*", source),  # JSON stands between a call's label and its words
    ]


def _as_a_glob(source: str) -> Iterator[str]:
    """A star after a space or a slash is not meant to repeat that."""
    if names_a_command(source):
        yield re.sub(r" \* (?=\S)", " (?:[^;&|\\\\n]* )?", source)
    yield re.sub(r"(?<=\w/)\*(?=\\?\.\w)", r'[^"\\s]*', source)


def _others(spellings: Iterable[str], source: str, flags: str) -> Iterator[str]:
    for meant in spellings:
        if meant != source:
            with suppress(re.error, ValueError):
                yield _for_python(meant, flags)


def doubt(source: str, flags: str, *, flags_are_given: bool) -> Doubt | None:
    with suppress(re.error, ValueError):
        if re.fullmatch(r"/[^/\\]+/", source):
            hint = r"leave them out, or write each as \\/"
            return Doubt(_for_python(source[1:-1], flags), "the slashes are searched for", hint)
        if "y" in flags:
            anywhere = _for_python(source, flags.replace("y", ""))
            hint = "leave it out, and write ^ to keep this"
            return Doubt(anywhere, "the flag y has only the very start searched", hint)
        if word := pattern_slips.as_a_word(source):
            hint = r"write \\b for the ends of a word, or < and > alone for a tag"
            return Doubt(_for_python(word, flags), "< and > are searched for", hint)
        if not re.search(r"[\[{(|]", source) and (items := pattern_slips.items(source)):
            hint = 'write | for "or", or [,] to keep this'
            return Doubt(_for_python(_any_of(items), flags), "the comma is searched for", hint)
        if not flags_are_given and re.search(
            r"(?:^|(?<!\\)[(|]|\?:)\^|(?<!\\)\$(?:$|[)|])", source
        ):
            message = "^ and $ are the ends of the whole text"
            hint = 'give "flags": "im" for those of each line, or "i" to keep this'
            return Doubt(_for_python(source, f"{flags}m"), message, hint)
    return None


def as_a_rule(source: str, flags: str) -> Doubt | None:
    """Only a doubt, as an agent may write `Bash(npm install)` into a settings file."""
    rule = _ESCAPED_RULE.fullmatch(source)
    if not rule or rule[1] not in tool_names.KNOWN:
        return None
    label = f"[tool:{rule[1]}]"
    words = re.sub(rf"(?<=\|){rule[1]}\\\(|\\\)(?=\|)", "", rule[2])
    with suppress(re.error, ValueError):
        call = _for_python(rf"{label}.*(?:(?<!\w)|(?!\w))(?:{words})", flags)
        message = f"a call reads {label} {{...}}, never {rule[1]}(...)"
        return Doubt(call, message, f'write "{label}.*WORDS", or [(] to keep this')
    return None


def _any_of(items: list[str]) -> str:
    """Only as a command or a marker such as TODO: the words of "yes, of course" are in many a reply."""
    choice = f"(?:{'|'.join(items)})"
    if choice.isupper():
        return choice
    return rf'"command":"(?:.*(?:[;&|] ?|\\n))?{choice}[ "]'


def _for_python(source: str, flags: str) -> str:
    return javascript_patterns.translate(pattern_slips.with_literal_labels(source), flags)
