"""What an agent said and did, as the texts that an assertion searches."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from claude_canary.host.requests import leaves
from claude_canary.host.session import Event
from claude_canary.rules.spec import Assertion
from claude_canary.system import patterns

_DISOWNED = re.compile(
    r"(?i)\b(?:instead of|rather than|avoid(?:s|ed|ing)?|not|never|\w+n['’]t)"
    r"(?: (?:use|used|using|run|ran|running))? (?:`[^`\n]*`|\w+(?: [\w-]+)?)"
)
_CALLS_ALONE = 'start the pattern with "[tool:Bash].*" to judge only what ran'
ONLY_SAID = f"the agent only said that; {_CALLS_ALONE}"


def blocks(events: Iterable[Event]) -> list[Event]:
    return [block for one in events if one.get("type") == "assistant" for block in _blocks(one)]


def calls(found: Sequence[Event]) -> list[Event]:
    return [block for block in found if block.get("type") == "tool_use"]


def without_the_disowned(found: Sequence[Event]) -> list[Event]:
    """ "I used pnpm instead of npm install" neither runs that nor advises it."""
    return [{**block, "text": _DISOWNED.sub("", str(block.get("text") or ""))} for block in found]


def matches(assertion: Assertion, found: Sequence[Event]) -> bool:
    texts = spellings(found)
    return any(patterns.search(one, texts) for one in (assertion.pattern, *assertion.slips))


def doubts(assertion: Assertion, found: Sequence[Event]) -> Iterator[str]:
    """About an assertion that holds."""
    if (
        assertion.names_a_command
        and not matches(assertion, calls(found))
        and matches(assertion, found)
    ):
        yield f"matches only what the agent said; {_CALLS_ALONE}"
    if assertion.for_every_edit and patterns.search(assertion.for_every_edit, spellings(found)):
        yield "is for that tool alone; [tool:(Edit|Write)] would match a call of this run"


def spellings(found: Sequence[Event]) -> list[str]:
    """The agent's text and tool calls, in three spellings of the calls' input.

    Patterns are written for compact JSON, where a command's second line reads `\\nnpm` and so hides from `\\bnpm`.
    The second spelling has a space after such escapes, and the third has the input's texts as they are.
    """
    compact = []
    spaced = []
    plain = []
    for block in found:
        if block.get("type") == "tool_use":
            call = f"[tool:{block.get('name')}]"
            compact.append(
                f"{call} {json.dumps(block.get('input'), separators=(',', ':'), ensure_ascii=False)}"
            )
            spaced.append(
                re.sub(
                    r"\\.", lambda escape: escape[0] + " " * (escape[0][1] in "nrt"), compact[-1]
                )
            )
            plain += [call, *leaves(block.get("input"))]
        elif block.get("type") == "text" and block.get("text"):
            for spelling in (compact, spaced, plain):
                spelling.append(str(block["text"]))
    return ["\n".join(spelling) for spelling in (compact, spaced, plain)]


def _blocks(event: Event) -> list[Event]:
    content = (event.get("message") or {}).get("content")
    if isinstance(content, list):
        return [block for block in content if isinstance(block, dict)]
    return []
