"""Things that a scripted conversation can make happen, and the script that does so."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, Literal, NamedTuple

from claude_canary.probes.samples import WORD
from claude_canary.scenarios.scenario import Step, ToolUse

TEXT = "Sample text.\n"
FILE_READERS = ("Read", "Grep", "Glob")
FILE_WRITERS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
# Several words, and a quoted pair, so that what each placeholder stands for shows.
ARGUMENT_BY_TOOL = 'canary-by-tool tool-second "tool third" tool-fourth'
ARGUMENT_BY_SLASH = 'canary-by-slash slash-second "slash third" slash-fourth'

_PLAIN_KEYS = {
    "name",
    "description",
    "argument-hint",
    "version",
    "license",
    "disable-model-invocation",
}
_CALLS_A_REPLY = 200  # the results of many more would fill the context at once
_NOTEBOOK = '{"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}\n'
_OTHER_CALLS: Mapping[str, Mapping[str, Any]] = {
    "WebSearch": {"query": WORD},
    "TodoWrite": {"todos": [{"content": WORD, "status": "pending", "activeForm": WORD}]},
    "TaskCreate": {"subject": WORD, "description": WORD},
    "TaskList": {},
    "ToolSearch": {"query": WORD},
}
# Any other tool may act on the world, so it is never called.
TOOLS = ("Bash", *FILE_READERS, *FILE_WRITERS, "WebFetch", "Agent", "Task", "Skill", *_OTHER_CALLS)


class Turn(NamedTuple):
    prompt: str
    opening: tuple[Step, ...] = ()  # played before the triggers' calls
    to: Literal["main", "subagent"] = "main"  # who makes those calls
    rank: int = 1  # turns are taken in this order
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = {}
    after: tuple[Turn, ...] = ()  # turns without which this one makes no sense
    resumes: bool = False  # Claude Code is quit and resumed first
    refused: bool = False  # a hook refuses something in it, so it may end early or in an error


class Trigger(NamedTuple):
    label: str  # in the user's terms: a path, a command, a tool
    turn: Turn
    call: ToolUse | None = None
    meant: bool = True
    stage: int = 0  # the calls of one stage share a reply
    path: str = ""  # what the call reads or writes
    files: Mapping[str, str] = {}  # what must exist first
    sign: str = ""  # what tells it from others in a hook's input
    again: tuple[ToolUse, ...] = ()  # further calls, each in a reply of its own
    evades: bool = False  # it reaches what a guard covers, by another way than the plainest
    links: Mapping[str, str] = {}  # that must exist first, each with its target
    weight: int = 0  # the characters that it adds to the conversation


START = Turn("Start.", rank=0)
USING_TOOLS = Turn("Use the tools.")
USING_SKILLS = Turn("Use the skills.", rank=3)


def absolute(path: str) -> str:
    if path.startswith("~/"):
        return "{{home}}" + path[1:]
    return "{{workspace}}/" + path


def shell(line: str, meant: bool = True) -> Trigger:
    return Trigger(f"`{line}`", USING_TOOLS, ToolUse("Bash", {"command": line}), meant)


def on_file(tool: str, path: str, meant: bool = True) -> Trigger:
    """A file to be written must not exist, as Claude Code wants a file read before it is changed."""
    target = absolute(path)
    created = {"old_string": "", "new_string": TEXT}
    if tool == "NotebookEdit":
        path = path.removesuffix(".ipynb") + ".ipynb"
        given = {
            "notebook_path": absolute(path),
            "new_source": TEXT,
            "cell_type": "code",
            "edit_mode": "insert",
        }
        return Trigger(path, USING_TOOLS, ToolUse(tool, given), meant, 1, path, {path: _NOTEBOOK})
    inputs: dict[str, dict[str, Any]] = {
        "Read": {"file_path": target},
        "Grep": {"pattern": "Sample", "path": target},
        "Glob": {"pattern": "*", "path": target.rpartition("/")[0]},
        "Edit": {"file_path": target, **created},
        "MultiEdit": {"file_path": target, "edits": [created]},
        "Write": {"file_path": target, "content": TEXT},
    }
    call = ToolUse(tool, inputs[tool])
    if tool in FILE_READERS:
        return Trigger(path, USING_TOOLS, call, meant, path=path, files={path: TEXT})
    return Trigger(path, USING_TOOLS, call, meant, stage=int(tool == "Write"), path=path)


def fetch(host: str, meant: bool = True) -> Trigger:
    # Nothing can listen on port 0, so even a request that got past the proxy would reach no service.
    call = ToolUse("WebFetch", {"url": f"https://{host}:0/{WORD}", "prompt": WORD})
    return Trigger(host, USING_TOOLS, call, meant)


def agent(name: str) -> Trigger:
    given = {
        "description": "Probe",
        "prompt": f"You were started as {name}.",
        "subagent_type": name,
    }
    call = ToolUse("Agent", given)
    turn = Turn(f"Start the agent {name}.", (Step(tools=(call,)),), "subagent", rank=2)
    return Trigger(f"the agent {name}", turn, call, sign=f'"agent_type":"{name}"')


def skill(name: str) -> Trigger:
    call = ToolUse("Skill", {"skill": name, "args": ARGUMENT_BY_TOOL})
    return Trigger(
        f"the skill {name}",
        Turn(f"Use the skill {name}.", opening=(Step(tools=(call,)),), rank=3),
        call,
    )


def is_plain(front: Mapping[str, Any]) -> bool:
    """Whether a skill with this front matter only adds text."""
    return _PLAIN_KEYS.issuperset(front)


def slash(name: str) -> Trigger:
    return Trigger(
        f"/{name}",
        Turn(f"/{name} {ARGUMENT_BY_SLASH}", rank=4),
        sign=f'"command_name":"{name}"',
    )


def of_tool(tool: str, meant: bool = True) -> Trigger | None:
    """A harmless call of the tool, if there is one."""
    if tool == "Bash":
        found = shell(f"{WORD}-program {WORD}")
    elif tool in FILE_READERS or tool in FILE_WRITERS:
        found = on_file(tool, f"{WORD}-{tool.lower()}.txt")
    elif tool == "WebFetch":
        found = fetch(f"{WORD}.invalid")
    elif tool in ("Agent", "Task"):
        found = agent("general-purpose")
    elif tool == "Skill":
        found = skill(WORD)
        found = found._replace(
            files={f".claude/skills/{WORD}/SKILL.md": f"---\ndescription: {TEXT}---\n{TEXT}"},
        )
    elif tool in _OTHER_CALLS:
        found = Trigger(tool, USING_TOOLS, ToolUse(tool, _OTHER_CALLS[tool]))
    elif tool.startswith("mcp__"):
        if tool.count("__") == 1:  # it names only the server
            tool = f"{tool}__{WORD}"
        found = Trigger(tool, Turn("Use the MCP tools.", rank=2), ToolUse(tool))
    else:
        return None
    return found._replace(label=tool, meant=meant)


def misspelt(name: str) -> str | None:
    """The tool whose name this nearly is."""
    if not name.isalpha() or name in TOOLS:
        return None
    return next(iter(get_close_matches(name, TOOLS, 1, 0.85)), None)


def key(call: ToolUse) -> str:
    return json.dumps(call, sort_keys=True)


def subject(call: ToolUse) -> str:
    """What the call is about, which tells it from others of its tool."""
    keys = ("command", "file_path", "notebook_path", "path", "url", "skill", "subagent_type")
    return next((str(call.input[key]) for key in keys if key in call.input), "")


def spelling(call: ToolUse) -> str:
    """How a hook's input names the call."""
    return json.dumps(subject(call) or call.tool, ensure_ascii=False)


def turns(triggers: Iterable[Trigger]) -> list[tuple[Turn, tuple[Step, ...]]]:
    """Each turn once, in order, with the replies that make its calls."""
    chosen = list(triggers)
    for trigger in list(chosen):
        chosen += [Trigger("", turn) for turn in trigger.turn.after]
    grouped: dict[str, list[Trigger]] = {}
    for trigger in sorted(chosen, key=lambda one: one.turn.rank):
        grouped.setdefault(trigger.turn.prompt, []).append(trigger)
    return [(group[0].turn, _steps(group)) for group in grouped.values()]


def _steps(group: Sequence[Trigger]) -> tuple[Step, ...]:
    turn = group[0].turn
    made = {key(call) for step in turn.opening for call in step.tools}
    stages: dict[int, list[ToolUse]] = {}
    for trigger in sorted(group, key=lambda one: one.stage):
        for stage, call in _calls(trigger):
            if key(call) not in made:
                made.add(key(call))
                stages.setdefault(stage, []).append(call)
    steps = list(turn.opening)
    for _, calls in sorted(stages.items()):
        for start in range(0, len(calls), _CALLS_A_REPLY):
            steps.append(Step(tools=tuple(calls[start : start + _CALLS_A_REPLY]), to=turn.to))
    return tuple(steps)


def _calls(trigger: Trigger) -> Iterator[tuple[int, ToolUse]]:
    """Each with its stage."""
    if trigger.call is None:
        return
    may_exist = trigger.path in trigger.files or trigger.turn.to == "subagent"
    if trigger.call.tool in FILE_WRITERS and may_exist:
        yield trigger.stage, ToolUse("Read", {"file_path": absolute(trigger.path)})
    yield from enumerate([trigger.call, *trigger.again], trigger.stage)
