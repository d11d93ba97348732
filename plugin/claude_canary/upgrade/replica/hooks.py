"""Hooks, in the replica: each keeps its event, matcher and condition, and runs a recorder."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.host.setup.components import Hook
from claude_canary.probes import hook_triggers, samples, triggers
from claude_canary.probes.kinds.cache import Marked
from claude_canary.probes.kinds.firing import Fired
from claude_canary.probes.kinds.given import Given, Surrounded
from claude_canary.probes.kinds.requests import Requested
from claude_canary.probes.kinds.texts import ReachesModel
from claude_canary.probes.probe import Note, Pass, Probe, Subject
from claude_canary.probes.recorder import STOP_EVENTS, Recorder
from claude_canary.probes.triggers import Trigger
from claude_canary.system import files
from claude_canary.system.redaction import head
from claude_canary.upgrade.replica import faults, permissions, refusals, tour
from claude_canary.upgrade.replica.draft import Draft

# Moves a trigger to where the hook of a skill or an agent is active, or drops it.
Placing = Callable[[Trigger], Sequence[Trigger]]

_GUARDING = (
    "PreToolUse",
    "PermissionRequest",
    "UserPromptSubmit",
    "UserPromptExpansion",
    *STOP_EVENTS,
)
_VARIABLE = re.compile(r"\$\{(?:user_config\.|CLAUDE_)\w+\}|\$CLAUDE_\w+")
_SCRIPT_LIMIT = 100_000
_INPUTS_COMPARED = 4  # of the triggers that a hook is meant for


class _Replica(NamedTuple):
    hook: Hook
    subject: Subject
    recorder: Recorder
    source: str  # its command, and the scripts that this names

    @property
    def fired(self) -> Fired:
        return Fired(self.recorder, self.hook.event, by_model=self.hook.type == "prompt")

    @property
    def guards(self) -> bool:
        return self.hook.event in _GUARDING


def replicate(
    draft: Draft,
    hooks: Iterable[Hook],
    owner: str = "",
    root: Path | None = None,
    placing: Placing | None = None,
) -> dict[str, list[Any]]:
    """The value of "hooks". `owner` ends each hook's name, as in " of plugin demo"."""
    events: dict[str, list[Any]] = {}
    for hook in hooks:
        subject = draft.subject("hook", _name(hook, draft) + owner, hook.path, _as_warned(hook))
        source = source_of(draft, hook.command_line, root)
        # A command may spell out a secret, so its log is named after no more than its scripts.
        scripts = " ".join(path.name for path in _scripts(draft, hook.command_line, root))
        title = f"{hook.event} hook {hook.condition or hook.matcher} {scripts}{owner}"
        if hook.condition:
            hook = hook._replace(
                handler={**hook.handler, "if": permissions.moved(draft, hook.condition)},
            )
        replica = _Replica(hook, subject, draft.recorder(title), source)
        _probe(draft, replica, placing)
        events.setdefault(hook.event, []).append(_group(draft, replica))
    return events


def quoted(draft: Draft, line: str) -> str:
    """A command, as part of a name."""
    return f"`{head(draft.redacted(' '.join(line.split())), 80)}`"


def source_of(draft: Draft, line: str, root: Path | None) -> str:
    """A command and the scripts that it names, which are read for what it relies on."""
    found = [line]
    for path in _scripts(draft, line, root):
        with suppress(CanaryError):
            found.append(files.read_text(path, _SCRIPT_LIMIT))
    return "\n".join(found)


def words_of(source: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", source))


def command_of(words: Sequence[str]) -> str:
    return " ".join(f'"{word}"' for word in words)


def _scripts(draft: Draft, line: str, root: Path | None) -> Iterator[Path]:
    places = {
        "CLAUDE_PROJECT_DIR": draft.setup.project,
        "CLAUDE_PLUGIN_ROOT": root,
        "HOME": draft.home,
    }
    for word in re.findall(r"[^\s;|&<>]+", re.sub("[\"']", "", line)):
        word = re.sub(r"\$\{?(\w+)\}?", lambda variable: str(places.get(variable[1])), word)
        path = draft.located(word, draft.setup.project)
        if os.path.isfile(path):
            yield path


def _name(hook: Hook, draft: Draft) -> str:
    if hook.condition:
        return f"{hook.event} hook `if: {hook.condition}`"
    body = f"of type {hook.type}"
    if hook.command_line:
        body = quoted(draft, hook.command_line)
    if hook.matcher:
        return f"{hook.event} hook `matcher: {hook.matcher}` ({body})"
    return f"{hook.event} hook {body}"


def _as_warned(hook: Hook) -> str:
    try:
        re.compile(hook.matcher.replace("*", ".*"))
    except re.error:
        return f"matcher: {hook.matcher}"
    return f"hooks.{hook.event}"


def _probe(draft: Draft, replica: _Replica, placing: Placing | None) -> None:
    hook = replica.hook
    agents = draft.setup.invocable("agent")
    skills = draft.setup.invocable("skill", "command")
    found = hook_triggers.for_hook(hook, draft.repository, agents, skills)
    toured: list[tuple[Trigger, Pass]] = []
    if placing:
        found = [placed for trigger in found for placed in placing(trigger)]
    else:
        toured = _on_the_tour(hook)
    if not found and not toured:
        _explain(draft, replica)
    elif hook.type in faults.REPLACED_TYPES:
        reason = f"only when it fires was probed, with a command in place of its type {hook.type}"
        draft.skip(replica.subject, reason)

    def add_fired(trigger: Trigger, label: str, during: Pass, vital: bool) -> None:
        draft.add(
            Probe(replica.subject, trigger, replica.fired, label, during, vital, replica.guards),
        )

    for trigger in found:
        add_fired(trigger, trigger.label, "session", trigger.meant)
    for trigger, during in toured:
        add_fired(trigger, trigger.label, during, not found)
        _probe_exchange(draft, replica, [trigger], during)
    if not found:
        return
    _probe_exchange(draft, replica, [trigger for trigger in found if trigger.meant], "session")
    if placing is None:
        for trigger in permissions.in_a_subagent(found[0]):
            add_fired(trigger, f"{trigger.label} in a subagent", "session", False)
        refusals.add(draft, hook, replica.subject, replica.recorder, found, replica.source)


def _explain(draft: Draft, replica: _Replica) -> None:
    """Says why a hook has no trigger."""
    hook = replica.hook
    meant = get_close_matches(hook.event, hook_triggers.EVENTS, 1, 0.85)
    if meant and meant != [hook.event]:
        draft.dead.append(
            Note(replica.subject, f'there is no such event; did you mean "{meant[0]}"?'),
        )
    elif hook.event in hook_triggers.TOOL_EVENTS and (tool := triggers.misspelt(hook.matcher)):
        draft.dead.append(Note(replica.subject, f'there is no such tool; did you mean "{tool}"?'))
    elif hook.event == "Notification":
        draft.skip(replica.subject, "the event comes only when a terminal has been left waiting")
    else:
        draft.skip(replica.subject, hook_triggers.why_not(hook))


def _on_the_tour(hook: Hook) -> list[tuple[Trigger, Pass]]:
    """The moments of the tour at which the hook is meant to run."""
    first = Trigger("", tour.FIRST)
    found: list[tuple[Trigger, Pass]] = []
    if hook.event == "SessionStart":
        if samples.selects(hook.matcher, "startup"):
            found.append((first._replace(label="the source startup", sign='"startup"'), "terminal"))
        if samples.selects(hook.matcher, "resume"):
            resumed = Trigger("the source resume", tour.RESUMED, sign='"source":"resume"')
            found += [(resumed, during) for during in tour.PASSES]
    elif hook.event == "SessionEnd" and samples.selects(hook.matcher, "prompt_input_exit"):
        found.append((first._replace(label="`/exit`"), "terminal"))
    elif hook.event == "UserPromptSubmit":
        found.append((first._replace(label="a prompt"), "terminal"))
    elif hook.event == "Stop":
        found.append((first._replace(label="the end of a turn"), "terminal"))
    elif hook.event in ("PreToolUse", "PostToolUse") and not hook.condition:
        calls = [call for step in tour.FIRST.opening for call in step.tools]
        matched = [call for call in calls if samples.selects(hook.matcher, call.tool)]
        found += [(Trigger(call.tool, tour.FIRST, call), "terminal") for call in matched[:1]]
    return found


def _probe_exchange(
    draft: Draft,
    replica: _Replica,
    meant: Sequence[Trigger],
    during: Pass,
) -> None:
    """What the hook is given, and whether its output arrives."""
    hook, subject, recorder, source = replica
    if not meant:
        return
    if hook.type == "prompt" and during == "session":
        draft.add(Probe(subject, meant[0], Requested("side", recorder.question), during=during))
    if hook.type != "command":
        return
    words = words_of(source)
    for trigger in meant[:_INPUTS_COMPARED]:
        draft.add(Probe(subject, trigger, Given(recorder, hook.event, words), during=during))
    draft.add(Probe(subject, meant[0], Surrounded(recorder, words, draft.variables), during=during))
    if _output(hook, source) != "quiet" and not meant[0].turn.resumes:
        draft.add(
            Probe(subject, meant[0], ReachesModel(recorder.context), "with its output", during),
        )
        draft.add(Probe(subject, meant[0], Marked(recorder.context), "its output", during))


def _group(draft: Draft, replica: _Replica) -> dict[str, Any]:
    hook = replica.hook
    sound = _handler(replica)
    handler = faults.in_handler(sound, hook)
    if handler != sound or hook.bad_matcher is not None:
        draft.skip(replica.subject, faults.REASON)
    if hook.bad_matcher is not None:
        return {"matcher": hook.bad_matcher, "hooks": [handler]}
    if hook.matcher:
        return {"matcher": hook.matcher, "hooks": [handler]}
    return {"hooks": [handler]}


def _handler(replica: _Replica) -> dict[str, Any]:
    hook, _, recorder, source = replica
    keys = ["if", "once", "continueOnBlock"]
    if hook.event.endswith("ToolUse"):  # another could be ended with the session before it writes
        keys.append("async")
    if hook.type == "prompt":
        keys.append("model")
    kept = {key: hook.handler[key] for key in keys if key in hook.handler}
    if hook.type == "prompt":
        return {"type": "prompt", "prompt": f"{recorder.question} $ARGUMENTS", **kept}
    variables = [f"{_bare(one)}={one}" for one in _variables(hook, source)]
    words = recorder.words(_output(hook, source), variables)
    if hook.type == "command" and "args" in hook.handler:
        return {"type": "command", "command": words[0], "args": words[1:], **kept}
    return {"type": "command", "command": command_of(words), **kept}


def _variables(hook: Hook, source: str) -> list[str]:
    """Claude Code fills in ${...} in the command alone; a script gets the environment."""
    written = [one for one in _VARIABLE.findall(source) if "user_config" not in one]
    written += _VARIABLE.findall(hook.command_line)
    return list({_bare(one): one for one in written}.values())


def _bare(variable: str) -> str:
    return variable.strip("${}")


def _output(hook: Hook, source: str) -> str:
    # Context from a Stop hook would make the turn go on for ever.
    if hook.event in STOP_EVENTS or hook.handler.get("async") or not hook.event.isalpha():
        return "quiet"
    if "additionalContext" in source:
        return hook.event
    if hook.event in ("SessionStart", "UserPromptSubmit"):
        return "stdout"
    return "quiet"
