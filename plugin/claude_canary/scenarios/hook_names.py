"""Hooks by name: an event such as PreToolUse, or with its subject, as PreToolUse:Bash."""

from __future__ import annotations

import re
from typing import NamedTuple

from claude_canary.formats import globs
from claude_canary.formats.fields import did_you_mean
from claude_canary.formats.tree import Mistake
from claude_canary.scenarios import tool_names
from claude_canary.system import lazy

OF_A_TOOL = (
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "PermissionRequest",
    "PermissionDenied",
)
_WITH_NO_SUBJECT = (
    *("UserPromptSubmit", "UserPromptExpansion", "PostToolBatch", "MessageDisplay"),
    *("Stop", "SubagentStop", "TeammateIdle", "TaskCreated", "TaskCompleted"),
)
_SESSION_SOURCES = ("startup", "resume", "clear", "compact", "fork")

# The events whose hooks show in Claude Code's stream. Up to 2.1.358 the others run unseen.
REPORTED = (*OF_A_TOOL, *_WITH_NO_SUBJECT, "SessionStart", "Setup", "SubagentStart")
IN_EVERY_RUN = ("SessionEnd", "InstructionsLoaded")
OF_A_COMPACTION = ("PreCompact", "PostCompact")
UNREPORTED = (
    *IN_EVERY_RUN,
    *OF_A_COMPACTION,
    *("Notification", "StopFailure", "Elicitation", "ElicitationResult", "ConfigChange"),
    *("WorktreeCreate", "WorktreeRemove", "CwdChanged", "FileChanged"),
)
EVENTS = (*REPORTED, *UNREPORTED)

_PARTS = lazy.pattern(r"(?s)((?:[@+?!]\([^)]*\)|[^:(/])*)(?:[:/](.*)|\((.*)\)\s*)?")
_ALTERNATIVE = lazy.pattern(r"(?:\{[^}]*\}|\([^)]*\)|[^|,])+")


class HookName(NamedTuple):
    events: list[str]  # names or globs
    subject: str

    def names_event(self, event: str) -> bool:
        return any(globs.matches(_folded(one), _folded(event)) for one in self.events)

    def names(self, event: str, full_name: str) -> bool:
        if not self.names_event(event):
            return False
        return self.subject in ("", "*") or tool_names.names(
            self.subject, full_name.partition(":")[2]
        )


def parse(text: str) -> HookName:
    parts = _PARTS.fullmatch(text)
    if not parts:
        return HookName([text], "")
    events = [event.replace(".*", "*") for event in _ALTERNATIVE.findall(parts[1])]
    return HookName(events, (parts[2] or parts[3] or "").strip())


def as_spelt(event: str) -> str:
    """As Claude Code spells it, if it is a known event."""
    return next((known for known in EVENTS if _folded(known) == _folded(event)), event)


def mistake(text: str) -> Mistake | None:
    """Why no hook could match. A name that may be a newer release's is left to the run."""
    name = parse(text)
    for event in name.events or [text]:
        known = [one for one in EVENTS if HookName([event], "").names_event(one)]
        if not known:
            found = _unknown_event(event.strip())
        elif len(known) == 1 and name.subject not in ("", "*"):
            found = _wrong_subject(known[0], name.subject)
        else:
            found = None
        if found:
            return found
    return None


def _unknown_event(event: str) -> Mistake | None:
    is_tool = any(tool_names.names(event, tool) for tool in tool_names.KNOWN)
    if is_tool or event.startswith("mcp__"):
        return Mistake("names a tool, not an event", f"write PreToolUse:{event}")
    first_word, _, rest = event.partition(" ")
    if rest and as_spelt(first_word) in EVENTS:
        return Mistake("names no hook event", f"write {as_spelt(first_word)}:{rest.strip()}")
    if hint := did_you_mean(event, EVENTS, closeness=0.7):
        return Mistake("names no hook event", hint)
    if not re.fullmatch(r"(?:[A-Z][a-z]+){2,}", event):
        return Mistake("names no hook event", "write one such as PreToolUse, not a hook's command")
    return None


def _wrong_subject(event: str, subject: str) -> Mistake | None:
    if event in OF_A_TOOL:
        return tool_names.mistake(subject)
    if event in _WITH_NO_SUBJECT:
        return Mistake(
            "has a subject, which Claude Code reports for no such hook", f"write {event}"
        )
    from_a_source = any(tool_names.names(subject, source) for source in _SESSION_SOURCES)
    if event == "SessionStart" and not from_a_source:
        return Mistake("names no start of a session", f"those are {', '.join(_SESSION_SOURCES)}")
    return None


def _folded(event: str) -> str:
    return re.sub(r"""[\s_^$"'-]""", "", event.casefold())
