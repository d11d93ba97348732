"""What became of each prompt of a conversation: whether it reached the model, and if not, why."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from claude_canary.host.requests import Request, texts
from claude_canary.host.session import Event
from claude_canary.host.stream import Stream
from claude_canary.system.redaction import head

Fate = Literal["answered", "local command", "blocked", "unknown command", "failed command"]

_COMMAND = re.compile(r"/([\w:.-]+)(?:\s|$)")
_PROMPT_EVENTS = ("UserPromptSubmit", "UserPromptExpansion")
_BLOCKING_OUTPUT = re.compile(r'"decision"\s*:\s*"block"|"continue"\s*:\s*false')
# Up to 2.1.358 nothing but its words tells these from a command's own output.
_UNKNOWN = re.compile(
    r"Unknown (?:slash )?(?:command|skill)|/\S+ isn't available in this environment"
)
_BLOCKED = re.compile(r"\w+ operation blocked by hook|Operation stopped by hook")
_COMMAND_ERROR = re.compile(r"(?s)<local-command-stderr>(.*?)</local-command-stderr>")
_SHOWN = 2000


class Turn(NamedTuple):
    prompt: str
    fate: Fate
    said: str  # by Claude Code or a hook, in place of the model


@dataclass
class _Signs:
    """What the events of one turn showed."""

    answered: bool = False
    without_the_model: bool = False
    compacted: bool = False
    blocked_with: str | None = None
    command_error: str | None = None
    result: str = ""


def turns(prompts: Sequence[str | None], stream: Stream, requests: Sequence[Request]) -> list[Turn]:
    """One for each prompt whose turn ended. `requests` is empty where they are not seen.

    A None among the prompts stands for a result that answers none.
    """
    found = []
    for prompt, signs in zip(prompts, _signs_by_turn(stream)):
        if prompt is None:
            continue
        command = _command(prompt)
        if signs.answered and command and _passed_on_as_text(command, prompt, stream, requests):
            found.append(Turn(prompt, "unknown command", "Claude Code passed it on as plain text"))
        elif signs.answered:
            found.append(Turn(prompt, "answered", ""))
        else:
            found.append(_unanswered(prompt, signs))
    return found


def _unanswered(prompt: str, signs: _Signs) -> Turn:
    if _UNKNOWN.match(signs.result):
        return Turn(prompt, "unknown command", signs.result)
    if signs.blocked_with is not None or _BLOCKED.match(signs.result):
        return Turn(prompt, "blocked", signs.result or signs.blocked_with or "")
    if not prompt.lstrip().startswith("/"):
        if signs.without_the_model:  # as after a prompt hook, which is not reported
            return Turn(prompt, "blocked", signs.result)
        return Turn(prompt, "answered", "")
    if signs.command_error is not None and not signs.compacted:  # a compaction replays older ones
        return Turn(prompt, "failed command", signs.command_error)
    return Turn(prompt, "local command", signs.result)


def _command(prompt: str) -> str | None:
    found = _COMMAND.match(prompt)
    if not found or os.path.exists(f"/{found[1]}"):  # "/tmp is full"
        return None
    return found[1]


def _passed_on_as_text(
    command: str, prompt: str, stream: Stream, requests: Sequence[Request]
) -> bool:
    """2.1.358 hands an unknown command to the model. A known one is replaced by its text."""
    known = stream.init.get("slash_commands")
    if known and command in known:
        return False
    if requests:
        sent = (text for request in requests for text in texts(request.messages))
        return any(text.strip() == prompt.strip() for text in sent)
    return bool(known)


def _signs_by_turn(stream: Stream) -> Iterator[_Signs]:
    signs = _Signs()
    for event in stream.events():
        if event.get("type") != "result":
            _note(event, signs)
            continue
        # A background agent's end starts a turn of its own.
        if "task-notification" not in str(event.get("origin")):
            signs.result = head(str(event.get("result") or ""), _SHOWN)
            signs.answered = signs.answered or event.get("subtype", "success") != "success"
            signs.without_the_model = _without_the_model(event)
            yield signs
        signs = _Signs()


def _without_the_model(result: Event) -> bool:
    if result.get("num_turns") == 0:
        return True
    # 2.1.113 counts a turn for every message, and gives a reason only for the model's.
    return result.get("stop_reason", "") is None and not result.get("result")


def _note(event: Event, signs: _Signs) -> None:
    message = event.get("message")
    if not isinstance(message, dict):
        message = {}
    if event.get("type") == "assistant" and message.get("model") != "<synthetic>":
        signs.answered = True
    if event.get("subtype") == "compact_boundary":
        signs.compacted = True
    if event.get("subtype") == "hook_response" and event.get("hook_event") in _PROMPT_EVENTS:
        output = str(event.get("output") or "")
        if event.get("exit_code") == 2 or _BLOCKING_OUTPUT.search(output):
            signs.blocked_with = head(output.strip(), _SHOWN)
    local = event.get("local_command_source") or message.get("content")
    if isinstance(local, str) and (error := _COMMAND_ERROR.match(local)):
        signs.command_error = head(error[1], _SHOWN)
