"""The ways in which the user's words reach a transcript, and the machine text that arrives by the same ways."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from claude_canary.context import marks, transcript

if TYPE_CHECKING:
    from claude_canary.context.transcript import Record

_REFUSAL = re.compile(
    r"The user doesn't want to proceed with this tool use\.[^\n]{0,200}?"
    r"(?:the user said:\n|The user provided the following reason for the rejection: ?)"
)
_REFUSAL_FOOTER = "\n\nNote: The user's next message may contain"
_NOT_TYPED = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "planContent", "sourceToolUseID")
_MACHINE_MESSAGE = re.compile(
    r"\s*(?:<(?:task-notification|(?:agent|bash|shell)-notification|local-command-|bash-|command-|canary-"
    r"|teammate-message|agent-message|cross-session-message|user-prompt-submit-hook|scheduled-task|channel\b|tick>)"
    r"|\[Request interrupted|\[SYSTEM NOTIFICATION|Operation stopped by hook|\w+ hook (?:feedback|error):"
    r"|\w+ operation blocked by hook|This session is being continued from|Caveat: The messages below"
    r"|Base directory for this skill|Implement the following plan:\n|Continue from where you left off\.\s*$"
    r"|Unknown (?:skill|command|slash command):|Another Claude session sent|Tool loaded\.\s*$"
    r"|The user (?:wants to clarify these questions|has indicated they))"
)
# Their arguments set up Claude Code and were never said to the model.
_SETUP_COMMAND = re.compile(
    r"/(?:canary:.*|add-dir|agents|branch|btw|bug|cd|clear|color|config|context|copy|effort|export|fast|feedback|hooks"
    r"|ide|login|mcp|memory|model|output-style|permissions|plugins?|rename|resume|rewind|sandbox|statusline|theme)"
)
_QUEUED_COMMAND = re.compile(r"(/[\w:-]+)(?:\s+|$)")


def said_in(record: Record, path: str, offset: int) -> tuple[str, str] | None:
    """The channel and the text, if this record holds words of the user's."""
    if record.get("type") == "attachment":
        attachment = transcript.part(record, "attachment")
        prompt = attachment.get("type") == "queued_command" and attachment.get("commandMode", "prompt") == "prompt"
        return queued(attachment.get("prompt")) if prompt and _from_a_person(attachment) else None
    if record.get("type") != "user" or not _from_a_person(record):
        return None
    blocks = transcript.blocks(record)
    results = [block for block in blocks if block.get("type") == "tool_result"]
    if results:
        return _refusal(record, results[0], path, offset) or _answers(record, results[0], path, offset)
    text = _typed(blocks)
    if command := marks.command(transcript.text_of(blocks)):
        return _arguments(*command)
    return ("prompt", text) if text else None


def queued(content: object) -> tuple[str, str] | None:
    text = _typed(transcript.content_blocks(content))
    if command := _QUEUED_COMMAND.match(text):
        return _arguments(command[1], text[command.end() :])
    return ("prompt", text) if text else None


def _typed(blocks: list[Record]) -> str:
    return transcript.text_of([block for block in blocks if not _MACHINE_MESSAGE.match(str(block.get("text", "")))])


def _arguments(name: str, text: str) -> tuple[str, str] | None:
    return (name, text) if text and _QUEUED_COMMAND.fullmatch(name) and not _SETUP_COMMAND.fullmatch(name) else None


def _from_a_person(record: Record) -> bool:
    origin = transcript.part(record, "origin").get("kind", "human")
    return origin == "human" and record.get("promptSource") != "system" and not any(map(record.get, _NOT_TYPED))


def _refusal(record: Record, result: Record, path: str, offset: int) -> tuple[str, str] | None:
    """Tool output can copy the wording, but a failed command starts with its exit code and a read is no error."""
    text = transcript.text_of(transcript.content_blocks(result.get("content")))
    match = _REFUSAL.match(text)
    if not match or not result.get("is_error") or not isinstance(record.get("toolUseResult", ""), str):
        return None
    if "toolDenialKind" in record or "permissionDecision" in record:
        genuine = record.get("toolDenialKind") == "user-rejected"
    else:  # older releases record an MCP server's own error exactly as they do a refusal
        genuine = not _tool_name(result, path, offset).startswith("mcp__")
    reason = text[match.end() :].partition(_REFUSAL_FOOTER)[0]
    return ("refusal", reason) if genuine and not _MACHINE_MESSAGE.match(reason) else None


def _answers(record: Record, result: Record, path: str, offset: int) -> tuple[str, str] | None:
    """The questions are the model's words, so they stay out."""
    outcome = transcript.part(record, "toolUseResult")
    answers = list(transcript.part(outcome, "answers").values())
    if not answers or result.get("is_error") or _tool_name(result, path, offset) != "AskUserQuestion":
        return None
    annotations = transcript.part(outcome, "annotations")
    notes = [transcript.part(annotations, question).get("notes") for question in annotations]
    return "answer", "\n".join(dict.fromkeys(text for text in answers + notes if isinstance(text, str)))


def _tool_name(result: Record, path: str, offset: int) -> str:
    for record in transcript.backward(path, offset, reach=8 * transcript.PIECE):
        for block in transcript.blocks(record):
            if block.get("type") == "tool_use" and block.get("id") == result.get("tool_use_id"):
                return str(block.get("name"))
    return ""
