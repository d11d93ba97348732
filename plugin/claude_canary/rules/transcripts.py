"""What an agent said and did, as the texts that an assertion searches."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from claude_canary.host.requests import leaves
from claude_canary.host.session import Event
from claude_canary.rules.call_patterns import LINE_BREAK, Form
from claude_canary.rules.spec import Assertion
from claude_canary.system import patterns

_DISOWNED = re.compile(
    r"(?i)\b(?:instead of|rather than|avoid(?:s|ed|ing)?|not|never|\w+n['’]t)"
    r"(?: (?:use|used|using|run|ran|running))? (?:`[^`\n]*`|\w+(?: [\w-]+)?)"
)
_ESCAPE = re.compile(r"\\(?:u\w{4}|.)")
_CALLS_ALONE = 'start the pattern with "[tool:Bash].*" to judge only what ran'
ONLY_SAID = f"the agent only said that; {_CALLS_ALONE}"


def blocks(events: Iterable[Event]) -> list[Event]:
    return [block for one in events if one.get("type") == "assistant" for block in _blocks(one)]


def with_captions_apart(found: Sequence[Event], assertion: Assertion) -> Iterator[Event]:
    """A command's description is something that the agent says, and no part of what runs."""
    asks_for_it = re.search(r'description\\?"', assertion.written)
    for block in found:
        given = block.get("input")
        if asks_for_it or not isinstance(given, dict) or not {"command", "description"} <= {*given}:
            yield block
            continue
        if assertion.form == "any":
            yield {"type": "text", "text": given["description"]}
        yield {**block, "input": {**given, "description": ""}}


def calls(found: Sequence[Event]) -> list[Event]:
    return [block for block in found if block.get("type") == "tool_use"]


def without_the_disowned(found: Sequence[Event]) -> list[Event]:
    """ "I used pnpm instead of npm install" neither runs that nor advises it."""
    return [{**block, "text": _DISOWNED.sub("", str(block.get("text") or ""))} for block in found]


def matches(assertion: Assertion, found: Sequence[Event]) -> bool:
    texts = spellings(found, assertion.form)
    return any(patterns.search(one, texts) for one in (assertion.pattern, *assertion.slips))


def doubts(assertion: Assertion, found: Sequence[Event]) -> Iterator[str]:
    """About an assertion that holds."""
    if (
        assertion.names_a_command
        and not matches(assertion, calls(found))
        and matches(assertion, found)
    ):
        yield f"matches only what the agent said; {_CALLS_ALONE}"
    if _matches_only_the_replaced(assertion, found):
        yield 'matches only text that an edit replaced; put "new_string" before the words'
    wider = assertion.for_every_edit
    if wider and patterns.search(wider, spellings(found, assertion.form)):
        yield "is for that tool alone; [tool:(Edit|Write)] would match a call of this run"


def _matches_only_the_replaced(assertion: Assertion, found: Sequence[Event]) -> bool:
    if assertion.type != "transcript_match" or "old_string" in assertion.written:
        return False
    written = [{**block, "input": _without_the_replaced(block.get("input"))} for block in found]
    return matches(assertion, found) and not matches(assertion, written)


def _without_the_replaced(given: object) -> object:
    if isinstance(given, list):
        return list(map(_without_the_replaced, given))
    if isinstance(given, dict):
        return {
            key: "" if key == "old_string" else _without_the_replaced(value)
            for key, value in given.items()
        }
    return given


def spellings(found: Sequence[Event], form: Form) -> list[str]:
    """The agent's text and tool calls, once for each spelling of a call that the form takes."""
    writers: dict[Form, list[Callable[[Event], str]]] = {
        "any": [_compact, _spaced, _plain],
        "call": [_compact, _spaced, _unescaped],
        "escaped call": [_compact, _spaced],
        "unescaped call": [_unescaped],
    }
    return ["\n".join(_lines(found, write)) for write in writers[form]]


def _lines(found: Sequence[Event], write: Callable[[Event], str]) -> Iterator[str]:
    for block in found:
        if block.get("type") == "tool_use":
            yield write(block)
        elif block.get("type") == "text" and block.get("text"):
            yield str(block["text"])


def _compact(call: Event) -> str:
    """As claudemd-check has it."""
    given = json.dumps(call.get("input"), separators=(",", ":"), ensure_ascii=False)
    return f"[tool:{call.get('name')}] {given}"


def _spaced(call: Event) -> str:
    """In JSON a command's second line reads `\\nnpm`, and so hides from `\\bnpm`."""
    return _ESCAPE.sub(lambda escape: escape[0] + " " * (escape[0][1] in "nrt"), _compact(call))


def _unescaped(call: Event) -> str:
    text = _ESCAPE.sub(lambda escape: json.loads(f'"{escape[0]}"'), _compact(call))
    return re.sub(r"\r\n?|\n", LINE_BREAK, text)


def _plain(call: Event) -> str:
    return "\n".join([f"[tool:{call.get('name')}]", *leaves(call.get("input"))])


def _blocks(event: Event) -> list[Event]:
    content = (event.get("message") or {}).get("content")
    if isinstance(content, list):
        return [block for block in content if isinstance(block, dict)]
    return []
