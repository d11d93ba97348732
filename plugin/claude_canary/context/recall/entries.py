"""What a record says, and who says it. The kind of record decides that, never its wording."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from claude_canary.context import channels, events, marks, transcript
from claude_canary.context.recall.query import composed

if TYPE_CHECKING:
    from claude_canary.context.transcript import Record

Role = Literal["user", "assistant", "call", "output"]

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_REMINDER_OPEN = "<system-reminder>"
_REMINDER_CLOSE = "</system-reminder>"
_OWN_COMMAND = re.compile(r"""canary["']?\s+context\s+(?:recall|status|audit|check)\b""")
_MACHINE_OUTPUT = re.compile(
    r"\s*<(?:(?:task|agent|bash|shell)-notification|bash-std|(?:teammate|agent)-message"
    r"|local-command-std(?:out|err)>(?!\W*(?:2m)?Compacted))"
)
_SHELL_INPUT = "<bash-input>"
_PLAN = "Implement the following plan:\n"
_IN_PLACE_OF_OUTPUT = (channels.REFUSAL, channels.ANSWER, channels.CHOICE)
_SUBJECTS = ("command", "file_path", "pattern", "url", "query")
_LONGEST_OCCASION = 300
_CALL_REACHES = (16 * 1024, 1024 * 1024)  # bytes before its output in which a call is looked for


class Entry(NamedTuple):
    role: Role
    text: str
    via: str = ""  # the call behind an output, or how the user said it if not in a prompt
    occasion: str = ""  # the call or question that it answers, whose words help to find it


def entries_of(record: Record, path: str, offset: int) -> list[Entry]:
    """Nothing for summaries, thinking, a subagent's records, and Canary's own blocks and calls."""
    if any(map(record.get, ("isSidechain", "isCompactSummary", "isMeta", "isApiErrorMessage"))):
        return []
    if record.get("type") == "assistant":
        found = list(_of_reply(record))
    else:
        said = _said_in(record, path, offset)
        found = list(map(_of_the_user, said))
        if not any(each.channel in _IN_PLACE_OF_OUTPUT for each in said):
            found += _of_machines(record, path, offset)
    tidied = [entry._replace(text=_tidy(entry.text)) for entry in found]
    return [entry for entry in tidied if entry.text.strip()]


def _is_our_own(call: Record) -> bool:
    """A search would otherwise find itself first, and then every earlier search."""
    given = transcript.part(call, "input")
    if call.get("name") == "Skill":
        return given.get("skill") == marks.RECALL_SKILL
    return bool(_OWN_COMMAND.search(str(given.get("command", ""))))


def _call_text(call: Record) -> str:
    lines = [str(call.get("name"))]
    lines += _fields(transcript.part(call, "input"))
    return "\n".join(lines)


def _fields(value: object, name: str = "") -> Iterator[str]:
    """Strings stay as they were written, which in JSON they would not."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _fields(item, name)
    elif isinstance(value, str):
        yield f"{name}: {value}"
    else:
        yield f"{name}: {json.dumps(value)}"


def _of_reply(record: Record) -> Iterator[Entry]:
    blocks = transcript.blocks(record)
    yield Entry("assistant", transcript.text_of(blocks))
    for block in blocks:
        if block.get("type") == "tool_use" and not _is_our_own(block):
            yield Entry("call", _call_text(block))


def _said_in(record: Record, path: str, offset: int) -> list[channels.Said]:
    if record.get("operation") == "enqueue":
        return channels.queued(record.get("content"))
    event = marks.pick(record, path, offset)
    if isinstance(event, events.Pinned):
        return [channels.Said(marks.PIN_COMMAND, event.text)]
    return channels.said_in(record, path, offset)


def _of_the_user(said: channels.Said) -> Entry:
    text = said.text
    if "<" in text:
        from claude_canary.context.pastes import without_wrappers  # slow to load

        text = without_wrappers(text)
    if said.channel == channels.PROMPT:
        return Entry("user", text)
    if said.about:
        return Entry("user", text, f"{said.channel}, on Claude's: {said.about}", said.about)
    return Entry("user", text, said.channel)


def _of_machines(record: Record, path: str, offset: int) -> Iterator[Entry]:
    """Claude Code records all of these as if the user had sent them."""
    blocks = transcript.blocks(record)
    attachment = transcript.part(record, "attachment")
    if attachment.get("type") == "queued_command":
        blocks = transcript.content_blocks(attachment.get("prompt"))
    for block in blocks:
        if block.get("type") == "tool_result":
            yield from _of_result(block, path, offset)
    text = transcript.text_of(blocks)
    if _MACHINE_OUTPUT.match(text):
        yield Entry("output", text)
    elif text.startswith(_SHELL_INPUT):
        yield Entry("call", text, "shell")
    elif text.startswith(_PLAN):
        yield Entry("assistant", text, "plan")


def _of_result(result: Record, path: str, offset: int) -> Iterator[Entry]:
    call_id = str(result.get("tool_use_id"))
    call = _call_before(path, offset, call_id)
    if _is_our_own(call):
        return
    given = transcript.part(call, "input")
    subject = next((given[key] for key in _SUBJECTS if key in given), "")
    text = transcript.text_of(transcript.content_blocks(result.get("content")))
    via = f"{call.get('name', '')} {subject}"
    yield Entry("output", text, via, f"{via[:_LONGEST_OCCASION]} {given.get('description', '')}")


def _call_before(path: str, offset: int, call_id: str) -> Record:
    """Empty if it is not near. Only a line that names it is parsed."""
    name = json.dumps(call_id).encode()
    with open(path, "rb") as file:
        for reach in _CALL_REACHES:
            file.seek(max(0, offset - reach))
            before = file.read(min(offset, reach))
            end = len(before)
            while (at := before.rfind(name, 0, end)) >= 0:
                end = before.rfind(b"\n", 0, at) + 1
                line = before[end : before.find(b"\n", at)]
                for block in transcript.blocks(transcript.parse(line)):
                    if block.get("type") == "tool_use" and block.get("id") == call_id:
                        return block
    return {}


def _tidy(text: str) -> str:
    """Without colours, or the reminders that Claude Code appends to a message."""
    text = text.strip("\n")
    while text.endswith(_REMINDER_CLOSE) and _REMINDER_OPEN in text:
        text = text[: text.rindex(_REMINDER_OPEN)].rstrip()
    return composed(_COLOUR.sub("", text))
