"""The ways in which the user's words reach a transcript, and the machine text that comes too."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from claude_canary.context import marks, transcript

if TYPE_CHECKING:
    from claude_canary.context.transcript import Record

# The channels. That of a slash command's arguments is the command's name.
PROMPT = "prompt"
REFUSAL = "refusal"
ANSWER = "answer"
CHOICE = "choice"  # an answer in the model's words, picked from its options
NOTE = "note"  # given with the approval of a call
PLAN = "plan"  # the approval of a plan, with or without feedback

_REFUSAL = re.compile(
    r"The user doesn't want to proceed with this tool use\.[^\n]{0,200}?"
    r"(?:the user said:\n|The user provided the following reason for the rejection: ?)"
)
_REFUSAL_FOOTER = "\n\nNote: The user's next message may contain"
_PLAN_FEEDBACK = "\n\nUser feedback on this plan: "
_NOT_TYPED = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "sourceToolUseID")
_MACHINE_MESSAGE = re.compile(
    r"\s*(?:<(?:task-notification|(?:agent|bash|shell)-notification|local-command-|bash-|command-"
    r"|canary-|teammate-message|agent-message|cross-session-message|user-prompt-submit-hook"
    r"|scheduled-task|channel\b|tick>)"
    r"|\[Request interrupted|\[SYSTEM NOTIFICATION|Operation stopped by hook"
    r"|\w+ hook (?:feedback|error):|\w+ operation blocked by hook"
    r"|This session is being continued from|Caveat: The messages below"
    r"|Base directory for this skill|Implement the following plan:\n"
    r"|Continue from where you left off\.\s*$|Unknown (?:skill|command|slash command):"
    r"|Another Claude session sent|Tool loaded\.\s*$|\{\s*\"task_id\":"
    r"|The user (?:wants to clarify these questions|has indicated they))"
)
# Their arguments set up Claude Code, or steer one summary, and are not said to the model.
_SETUP_COMMAND = re.compile(
    r"/(?:canary:.*|add-dir|agents|autocompact|branch|btw|bug|cd|clear|color|compact|config"
    r"|context|copy|effort|export|fast|feedback|hooks|ide|login|mcp|memory|model|output-style"
    r"|permissions|plugins?|rename|resume|rewind|sandbox|statusline|theme)"
)
_QUEUED_COMMAND = re.compile(r"(/[\w:-]+)(?:\s+|$)")
# The argument that tells one call of a tool from another.
_TELLING_ARGUMENTS = ("command", "file_path", "notebook_path", "url", "skill", "description")
_REACH = 8 * transcript.PIECE


class Said(NamedTuple):
    channel: str
    text: str
    about: str = ""  # the model's question or call that this answers; never the user's words


def said_in(record: Record, path: str, offset: int) -> list[Said]:
    """The words of the user's that this record holds."""
    if record.get("type") == "attachment":
        attachment = transcript.part(record, "attachment")
        if attachment.get("type") != "queued_command" or not _from_a_person(attachment):
            return []
        if attachment.get("commandMode", "prompt") != "prompt":
            return []
        return queued(attachment.get("prompt"))
    if record.get("type") != "user":
        return []
    blocks = transcript.blocks(record)
    if plan := record.get("planContent"):
        return _plan_feedback(transcript.text_of(blocks), str(plan))
    if not _from_a_person(record):
        return []
    for block in blocks:
        if block.get("type") == "tool_result":
            return _with_a_result(record, block, path, offset)
    if command := marks.command(transcript.text_of(blocks)):
        return _arguments(*command)
    return _prompt(_typed(blocks))


def queued(content: object) -> list[Said]:
    text = _typed(transcript.content_blocks(content))
    if command := _QUEUED_COMMAND.match(text):
        return _arguments(command[1], text[command.end() :])
    return _prompt(text)


def queued_pin(content: object) -> str:
    """Claude Code holds a slash command back until the turn is over."""
    name, *argument = str(content).split(None, 1) or [""]
    return "".join(argument).strip() if name == marks.PIN_COMMAND else ""


def opens_a_turn(record: Record) -> bool:
    if record.get("type") != "user" or record.get("isMeta"):
        return False
    return all(block.get("type") != "tool_result" for block in transcript.blocks(record))


def last_words_of_the_model(path: str, offset: int) -> str:
    """The last line of the reply before a prompt: what a bare "yes" answers."""
    for record in transcript.backward(path, offset, _REACH):
        if record.get("type") == "assistant" and not record.get("isSidechain"):
            return transcript.text_of(transcript.blocks(record)).strip().rpartition("\n")[2]
    return ""


def _prompt(text: str) -> list[Said]:
    return [Said(PROMPT, text)] if text else []


def _typed(blocks: list[Record]) -> str:
    typed = [block for block in blocks if not _MACHINE_MESSAGE.match(str(block.get("text", "")))]
    return transcript.text_of(typed)


def _arguments(name: str, text: str) -> list[Said]:
    if text and _QUEUED_COMMAND.fullmatch(name) and not _SETUP_COMMAND.fullmatch(name):
        return [Said(name, text)]
    return []


def _from_a_person(record: Record) -> bool:
    if transcript.part(record, "origin").get("kind", "human") != "human":
        return False
    return record.get("promptSource") != "system" and not any(map(record.get, _NOT_TYPED))


def _plan_feedback(prompt: str, plan: str) -> list[Said]:
    """Where a plan is accepted with a cleared context. The plan itself could copy the wording."""
    feedback = prompt.partition(plan)[2].partition(_PLAN_FEEDBACK)[2]
    return [Said(PLAN, feedback)] if feedback else []


def _with_a_result(record: Record, result: Record, path: str, offset: int) -> list[Said]:
    """What was typed into a dialog comes inside the call's result, or in a block after it."""
    outcome = transcript.part(record, "toolUseResult")
    reason = _reason_for_refusing(record, result)
    note = _note(record)
    if not (reason or note or "answers" in outcome or "plan" in outcome):
        return []
    call = _call(result, path, offset)
    name = str(call.get("name", ""))
    if reason:
        # Older releases record an MCP server's own error exactly as they do a refusal.
        if "toolDenialKind" not in record and name.startswith("mcp__"):
            return []
        return [Said(REFUSAL, reason, _described(call))]
    if name == "AskUserQuestion" and not result.get("is_error"):
        return _answers(outcome, call)
    if name == "ExitPlanMode" and not result.get("is_error"):
        return [Said(PLAN, note)]
    return [Said(NOTE, note, _described(call))] if note else []


def _reason_for_refusing(record: Record, result: Record) -> str:
    """Output can copy the wording, but a failed command starts with its exit code."""
    if not result.get("is_error") or not isinstance(record.get("toolUseResult", ""), str):
        return ""
    says_who = "toolDenialKind" in record or "permissionDecision" in record
    if says_who and record.get("toolDenialKind") != "user-rejected":
        return ""
    text = transcript.text_of(transcript.content_blocks(result.get("content")))
    match = _REFUSAL.match(text)
    if not match:
        return ""
    reason = text[match.end() :].partition(_REFUSAL_FOOTER)[0]
    return "" if _MACHINE_MESSAGE.match(reason) else reason


def _note(record: Record) -> str:
    """A tool's own text stays inside its result, so only Claude Code can put a block beside it."""
    approver = str(transcript.part(record, "permissionDecision").get("source", "user"))
    return _typed(transcript.blocks(record)) if approver.startswith("user") else ""


def _answers(outcome: Record, call: Record) -> list[Said]:
    options = _options(call)
    annotations = transcript.part(outcome, "annotations")
    said = []
    for question, answer in transcript.part(outcome, "answers").items():
        if isinstance(answer, str) and answer:
            picked = answer in options or set(answer.split(", ")) <= options
            said.append(Said(CHOICE if picked else ANSWER, answer, question))
        note = transcript.part(annotations, question).get("notes")
        if isinstance(note, str) and note and note != answer:
            said.append(Said(ANSWER, note, question))
    return said


def _options(call: Record) -> set[str]:
    labels: set[str] = set()
    for question in transcript.parts(transcript.part(call, "input"), "questions"):
        labels.update(str(option.get("label")) for option in transcript.parts(question, "options"))
    return labels


def _call(result: Record, path: str, offset: int) -> Record:
    for record in transcript.backward(path, offset, _REACH):
        for block in transcript.blocks(record):
            if block.get("type") == "tool_use" and block.get("id") == result.get("tool_use_id"):
                return block
    return {}


def _described(call: Record) -> str:
    arguments = transcript.part(call, "input")
    telling = [arguments[key] for key in _TELLING_ARGUMENTS if key in arguments]
    if call.get("name") == "AskUserQuestion":
        telling = [each.get("question") for each in transcript.parts(arguments, "questions")]
    if not telling and call.get("name") != "ExitPlanMode":
        telling = [" ".join(f"{key}={value}" for key, value in arguments.items())]
    return " ".join(map(str, [call.get("name", ""), *telling[:1]])).strip()
