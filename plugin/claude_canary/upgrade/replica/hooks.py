"""Hooks, in the replica: each keeps its event, matcher and condition, and runs a recorder."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.host.setup.components import Hook
from claude_canary.probes import hook_triggers, stand_ins, triggers
from claude_canary.probes.probe import Decided, Fired, Given, Note, Permission, ReachesModel, Subject
from claude_canary.probes.triggers import Trigger
from claude_canary.scenarios.scenario import ToolUse
from claude_canary.system import files
from claude_canary.system.redaction import head
from claude_canary.upgrade.replica import faults, permissions
from claude_canary.upgrade.replica.draft import Draft

# Moves a trigger to where the hook of a skill or an agent is active, or drops it.
Placing = Callable[[Trigger], Sequence[Trigger]]

_GUARDING = ("PreToolUse", "PermissionRequest", "UserPromptSubmit", "UserPromptExpansion", "Stop", "SubagentStop")
_VARIABLE = re.compile(r"\$\{(?:user_config\.|CLAUDE_)\w+\}|\$CLAUDE_\w+")
_FIELDS = (
    *("session_id", "transcript_path", "cwd", "permission_mode", "tool_name", "tool_input", "tool_response"),
    *("tool_use_id", "file_path", "prompt", "stop_hook_active", "last_assistant_message", "agent_id", "agent_type"),
    *("agent_transcript_path", "custom_instructions", "compact_summary", "permission_suggestions", "duration_ms"),
)
_ANSWERS: Mapping[str, tuple[str, Permission]] = {
    "exit 2": (r"exit\W{1,2}2\b", "refused"),
    "deny": (r"permissionDecision(?s:.*)\bdeny\b|\bdeny\b(?s:.*)permissionDecision", "refused"),
    "ask": (r"""["']ask\\?["']""", "asked"),
    "allow": (r"""["']allow\\?["']""", "allowed"),
}
_FREE_FIELDS = {"Bash": "description", "Write": "content", "Read": "limit", "WebFetch": "prompt"}
_SCRIPT_LIMIT = 100_000


def replicate(
    draft: Draft, hooks: Iterable[Hook], owner: str = "", root: Path | None = None, placing: Placing | None = None
) -> dict[str, list[Any]]:
    """The value of "hooks". `owner` ends each hook's name, as in " of plugin demo"."""
    events: dict[str, list[Any]] = {}
    for hook in hooks:
        subject = draft.subject("hook", _name(hook, draft) + owner, hook.path, guards=hook.event in _GUARDING)
        number, source = draft.number(), _source(draft, hook, root)
        if hook.condition:
            hook = hook._replace(handler={**hook.handler, "if": permissions.moved(draft, hook.condition)})
        found = _triggers(draft, hook, subject, placing)
        if found:
            _probe(draft, hook, subject, number, found, in_subagents=placing is None)
        if found and hook.type == "command":
            _probe_exchange(draft, hook, subject, number, found, source)
        recorder = _handler(hook, number, source)
        group = {"hooks": [faults.in_handler(recorder, hook)]}
        if group["hooks"] != [recorder] or hook.bad_matcher is not None:
            draft.skip(subject, faults.REASON)
        matcher = (hook.matcher or None) if hook.bad_matcher is None else hook.bad_matcher
        events.setdefault(hook.event, []).append(group if matcher is None else {"matcher": matcher, **group})
    return events


def _name(hook: Hook, draft: Draft) -> str:
    if hook.condition:
        return f"{hook.event} hook `if: {hook.condition}`"
    body = f"`{head(draft.redacted(' '.join(_line(hook).split())), 80)}`" if _line(hook) else f"of type {hook.type}"
    return f"{hook.event} hook `matcher: {hook.matcher}` ({body})" if hook.matcher else f"{hook.event} hook {body}"


def _line(hook: Hook) -> str:
    return " ".join([str(hook.handler.get("command", "")), *permissions.texts(hook.handler.get("args"))]).strip()


def _source(draft: Draft, hook: Hook, root: Path | None) -> str:
    """The command and the scripts that it names, which are read for what the hook relies on."""
    line = _line(hook)
    texts = [line]
    places = {"CLAUDE_PROJECT_DIR": draft.setup.project, "CLAUDE_PLUGIN_ROOT": root, "HOME": draft.home}
    for word in re.findall(r"[^\s;|&<>]*/[^\s;|&<>]+", re.sub("[\"']", "", line)):
        word = re.sub(r"\$\{?(\w+)\}?", lambda variable: str(places.get(variable[1])), word)
        with suppress(CanaryError, OSError, ValueError):
            path = draft.located(word, draft.setup.project)
            texts += [files.read_text(path, _SCRIPT_LIMIT)] if path.is_file() else []
    return "\n".join(texts)


def _triggers(draft: Draft, hook: Hook, subject: Subject, placing: Placing | None) -> list[Trigger]:
    agents, skills = draft.setup.invocable("agent"), draft.setup.invocable("skill", "command")
    found = hook_triggers.for_hook(hook, draft.repository, agents, skills)
    if placing:
        found = [placed for trigger in found for placed in placing(trigger)]
    meant = get_close_matches(hook.event, hook_triggers.EVENTS, 1, 0.85)
    if meant and meant != [hook.event]:
        draft.dead.append(Note(subject, f'there is no such event; did you mean "{meant[0]}"?'))
    elif not found and hook.event in hook_triggers.TOOL_EVENTS and (tool := triggers.misspelt(hook.matcher)):
        draft.dead.append(Note(subject, f'there is no such tool; did you mean "{tool}"?'))
    elif not found:
        draft.skip(subject, hook_triggers.why_not(hook))
    elif hook.type in faults.REPLACED_TYPES:
        draft.skip(subject, f"only when it fires was probed, with a command in place of its type {hook.type}")
    return found


def _probe(
    draft: Draft, hook: Hook, subject: Subject, number: str, found: Sequence[Trigger], in_subagents: bool
) -> None:
    watch = Fired(number, hook.event, by_model=hook.type == "prompt")
    for trigger in found:
        draft.probe(subject, trigger, watch, f"for {trigger.label}", vital=trigger.meant)
    for trigger in permissions.in_a_subagent(found[0]) if in_subagents else ():
        draft.probe(subject, trigger, watch, f"for {trigger.label} in a subagent")


def _probe_exchange(
    draft: Draft, hook: Hook, subject: Subject, number: str, found: Sequence[Trigger], source: str
) -> None:
    """What the hook is given and what becomes of its answer, as far as its text shows that it relies on them."""
    plainest = found[0]
    for field in _FIELDS:
        if re.search(rf"""[."']{field}\b""", source):
            draft.probe(subject, plainest, Given(number, f'"{field}":'), f"the input field `{field}`")
    for variable in _variables(hook, source):
        draft.probe(subject, plainest, Given(number, rf" {re.escape(_bare(variable))}=[^\s$]"), f"`{variable}`")
    if _context(hook, source) != "quiet":
        draft.probe(subject, plainest, ReachesModel(stand_ins.context_of(number)), "with its output")
    asking = next((one for one in found if one.meant and one.call and one.call.tool in _FREE_FIELDS), None)
    for answer, (pattern, wanted) in _ANSWERS.items():
        if hook.event == "PreToolUse" and asking and asking.call and re.search(pattern, source):
            tool, request = asking.call.tool, stand_ins.request_for(answer, number)
            call = ToolUse(tool, {**asking.call.input, _FREE_FIELDS[tool]: request if tool == "Read" else str(request)})
            label = f"{permissions.described(asking)}, which it answers with `{answer}`,"
            draft.probe(subject, asking._replace(call=call), Decided((wanted,)), label)


def _variables(hook: Hook, source: str) -> list[str]:
    """Claude Code fills in ${...} in the command alone; a script gets the environment."""
    written = {_bare(one): one for one in _VARIABLE.findall(source) if "user_config" not in one}
    return list({**written, **{_bare(one): one for one in _VARIABLE.findall(_line(hook))}}.values())


def _bare(variable: str) -> str:
    return variable.strip("${}")


def _context(hook: Hook, source: str) -> str:
    # Context from a Stop hook would make the turn go on for ever.
    if hook.event in ("Stop", "SubagentStop") or hook.handler.get("async") or not hook.event.isalpha():
        return "quiet"
    if "additionalContext" in source:
        return hook.event
    return "stdout" if hook.event in ("SessionStart", "UserPromptSubmit") else "quiet"


def _handler(hook: Hook, number: str, source: str) -> dict[str, Any]:
    # An asynchronous recorder may be ended with the session before it has written.
    keys = ("if", "once", "async") if hook.event.endswith("ToolUse") else ("if", "once")
    kept = {key: hook.handler[key] for key in keys if key in hook.handler}
    if hook.type == "prompt":
        return {"type": "prompt", "prompt": f"{stand_ins.context_of(number)} $ARGUMENTS", **kept}
    recorder = triggers.absolute(stand_ins.RECORDER)
    words = [number, _context(hook, source), *(f"{_bare(one)}={one}" for one in _variables(hook, source))]
    if hook.type == "command" and "args" in hook.handler:
        return {"type": "command", "command": recorder, "args": words, **kept}
    return {"type": "command", "command": " ".join(f'"{word}"' for word in (recorder, *words)), **kept}
