"""Which conversation came before a cleared one, and whether accepting a plan cleared it.

Claude Code does not say either. It runs SessionEnd and then SessionStart from one process, so the
first leaves a note under that process's id for the second.
"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from claude_canary.context import places, transcript

if TYPE_CHECKING:
    from claude_canary.context.transcript import Record

_NOTE_SECONDS = 60  # an older note was left by another process that had the same id
_DIALOG_SECONDS = 10  # from the plan's dialog to SessionEnd; 0.3 on an idle machine
_INTERRUPTION = "[Request interrupted by user for tool use]"
_REACH = 8 * transcript.PIECE


class Ending(NamedTuple):
    session: str
    transcript: str
    time: float
    prompt: str  # the id of the prompt that was running, where the release gives it


def note_the_end(given: Record) -> None:
    prompt = given.get("prompt_id") or ""
    ending = Ending(given["session_id"], given["transcript_path"], time.time(), prompt)
    places.write(_note_path(), json.dumps({"version": 1, **ending._asdict()}))


def take_the_note() -> Ending | None:
    path = _note_path()
    note = _read(path)
    if not note:
        return None
    os.remove(path)
    if not 0 <= time.time() - note["time"] < _NOTE_SECONDS:
        return None
    return Ending(note["session"], note["transcript"], note["time"], note["prompt"])


def link(session: str, previous: str) -> None:
    places.write(_link_path(session), json.dumps({"version": 1, "previous": previous}))


def previous_of(session: str) -> str:
    """The transcript of the conversation that was cleared to make way for this one, if any."""
    return str(_read(_link_path(session)).get("previous", ""))


def accepted_a_plan(ending: Ending) -> bool:
    """Accepting is recorded exactly as Esc is (2.1.113 to 2.1.358), so look for a typed /clear."""
    records = _conversation_backward(ending)
    last = next(records, {})
    if transcript.text_of(transcript.blocks(last)) != _INTERRUPTION:
        return False
    reply = next((record for record in records if record["type"] == "assistant"), {})
    if not any(block.get("name") == "ExitPlanMode" for block in transcript.blocks(reply)):
        return False
    if ending.prompt and last.get("promptId", ending.prompt) != ending.prompt:
        return False
    try:
        answered = datetime.fromisoformat(str(last.get("timestamp")).replace("Z", "+00:00"))
    except ValueError:
        return False
    if ending.time - answered.timestamp() > _DIALOG_SECONDS:
        return False
    return not _typed_since(ending.session, answered.timestamp())


def _conversation_backward(ending: Ending) -> Iterator[Record]:
    size = os.path.getsize(ending.transcript)
    for record in transcript.backward(ending.transcript, size, _REACH):
        if record.get("type") in ("user", "assistant") and not record.get("isSidechain"):
            yield record


def _typed_since(session: str, since: float) -> bool:
    """By Claude Code's history of prompts, of which only the times and ids are looked at."""
    path = os.path.join(places.claude_folder(), "history.jsonl")
    if not os.path.isfile(path):
        return False
    for entry in transcript.backward(path, os.path.getsize(path), transcript.PIECE):
        typed = entry.get("timestamp")
        if entry.get("sessionId") == session and isinstance(typed, int):
            return typed / 1000 > since
    return False


def _read(path: str) -> Record:
    try:
        with open(path, "rb") as file:
            stored = transcript.parse(file.read())
    except FileNotFoundError:
        return {}
    return stored if stored.get("version") == 1 else {}


def _note_path() -> str:
    process = os.environ.get("CANARY_HOST_PID") or os.environ.get("CLAUDE_PID") or os.getppid()
    return _path(f"process-{process}")


def _link_path(session: str) -> str:
    return _path(f"before-{session}")


def _path(name: str) -> str:
    """Beside the conversations' state, and pruned with it."""
    return os.path.join(places.home(), "sessions", os.path.basename(name))
