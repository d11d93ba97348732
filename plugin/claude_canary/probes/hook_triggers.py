"""How a scripted conversation brings about each hook event, on both sides of the hook's matcher."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from claude_canary.host.setup.components import Hook
from claude_canary.probes import rule_triggers, samples, triggers
from claude_canary.probes.stand_ins import FAILS, OWN
from claude_canary.probes.triggers import START, Trigger, Turn
from claude_canary.scenarios.scenario import Step, ToolUse

TOOL_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure", "PermissionRequest")
OUT_OF_REACH: Mapping[str, str] = {
    "Notification": "needs a terminal",
    "TeammateIdle": "needs an agent team",
    "StopFailure": "needs an API error",
    "PermissionDenied": "needs a live model's decision in auto mode",
    **dict.fromkeys(
        ("ConfigChange", "FileChanged"),
        "comes from a file watcher, at no certain time",
    ),
    **dict.fromkeys(
        ("WorktreeCreate", "WorktreeRemove"),
        "needs a hook that really makes a worktree",
    ),
    **dict.fromkeys(
        ("Elicitation", "ElicitationResult"),
        "needs an MCP server that asks a question",
    ),
}

_COMMON_TOOLS = ("Bash", "Write", "Edit", "Read")
_READ = triggers.on_file("Read", "canary-read.txt")._replace(turn=START)
_READ_STEP = Step(tools=(ToolUse("Read", {"file_path": triggers.absolute(_READ.path)}),))

_CLEAR = Turn("/clear", rank=9)
_COMPACT = Turn("/compact", rank=7)
_FILL = Turn(
    "Fill the context.",
    opening=(_READ_STEP._replace(usage={"input_tokens": 190_000}),),
    rank=8,
    env={"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "100000"},
)
_TASK = Turn(
    "Do a task.",
    opening=(
        Step(tools=(ToolUse("TaskCreate", {"subject": "Probe", "description": "Probe"}),)),
        Step(tools=(ToolUse("TaskUpdate", {"taskId": "1", "status": "completed"}),)),
    ),
    env={"CLAUDE_CODE_ENABLE_TASKS": "1", "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1"},
)
_MOVE = Turn(
    "Change the folder.",
    opening=(Step(tools=(ToolUse("Bash", {"command": f"cd {OWN}"}),)),),
    rank=10,
)
_SECOND = Turn("Go on.", rank=6)
_LAST = Turn("Finish.", rank=11)
# 2.1.179 does not compact a single exchange, and what a hook adds or does shows only in the turn after it.
_NEIGHBOURS: Mapping[str, Sequence[Turn]] = {
    _COMPACT.prompt: (START, _SECOND, Turn("Go on from the summary.", rank=_COMPACT.rank)),
    _FILL.prompt: (START, _SECOND),
    _CLEAR.prompt: (START, _LAST),
    _MOVE.prompt: (_LAST,),
}


def _variants(field: str, **turns: Turn) -> dict[str, Trigger]:
    return {
        value: Trigger(f"the {field} {value}", turn, files=_READ.files, sign=f'"{field}":"{value}"')
        for value, turn in turns.items()
    }


# By the value that the event's matcher is compared with; "" where it has none.
_EVENTS: Mapping[str, Mapping[str, Trigger]] = {
    "SessionStart": _variants("source", startup=START, compact=_COMPACT, clear=_CLEAR),
    "SessionEnd": _variants("reason", other=START, clear=_CLEAR),
    "PreCompact": _variants("trigger", manual=_COMPACT, auto=_FILL),
    "PostCompact": _variants("trigger", manual=_COMPACT, auto=_FILL),
    "Setup": _variants("trigger", init=Turn("Set up.", args=("--init",))),
    "InstructionsLoaded": {
        "session_start": Trigger(
            "CLAUDE.md",
            START,
            files={"CLAUDE.md": triggers.TEXT},
            sign='"session_start"',
        ),
    },
    "UserPromptSubmit": {"": Trigger("a prompt", START)},
    "Stop": {"": Trigger("the end of a turn", START)},
    "PostToolBatch": {
        "": Trigger("a batch of calls", Turn("Read.", opening=(_READ_STEP,)), files=_READ.files),
    },
    "TaskCreated": {"": Trigger("a new task", _TASK)},
    "TaskCompleted": {"": Trigger("a completed task", _TASK)},
    "CwdChanged": {"": Trigger("a `cd`", _MOVE, files={f"{OWN}/a.txt": triggers.TEXT})},
}
_VALUES_OUT_OF_REACH = {
    *(
        "resume",
        "fork",
        "logout",
        "prompt_input_exit",
        "bypass_permissions_disabled",
        "maintenance",
    ),
    *("nested_traversal", "path_glob_match", "include", "compact"),
}
_AGENT_EVENTS = ("SubagentStart", "SubagentStop")
EVENTS = (*TOOL_EVENTS, *_EVENTS, *_AGENT_EVENTS, "UserPromptExpansion", *OUT_OF_REACH)


def for_hook(
    hook: Hook,
    repository: Sequence[str] = (),
    agents: Sequence[str] = (),
    skills: Sequence[str] = (),
) -> list[Trigger]:
    """Those that the hook is meant for come first. There are none where no such trigger can be brought about."""
    if hook.event in TOOL_EVENTS:
        found = _tool_calls(hook, repository)
    elif hook.event in _AGENT_EVENTS:
        found = [
            triggers.agent(name)._replace(call=None, meant=meant)
            for name, meant in _chosen(hook, agents)
        ]
    elif hook.event == "UserPromptExpansion":
        found = [triggers.slash(name) for name in skills if _means(hook.matcher, name)][:2]
    else:
        found = _moments(hook)
    if not any(one.meant for one in found):
        return []
    return sorted(found, key=lambda one: not one.meant)


def why_not(hook: Hook) -> str:
    """The reason that `for_hook` gave no trigger."""
    if hook.event in OUT_OF_REACH:
        return f"the event {OUT_OF_REACH[hook.event]}"
    if hook.event not in EVENTS:
        return "Canary does not know how to bring this event about"
    return "Canary cannot safely bring about anything that it matches"


def surrounded(chosen: Sequence[Trigger]) -> list[Trigger]:
    """With the turns that have to come before and after them."""
    neighbours = (turn for one in chosen for turn in _NEIGHBOURS.get(one.turn.prompt, ()))
    return [*chosen, *(Trigger("", turn) for turn in neighbours)]


def _moments(hook: Hook) -> list[Trigger]:
    variants = _EVENTS.get(hook.event, {})
    found = [
        one._replace(meant=not value or samples.selects(hook.matcher, value))
        for value, one in variants.items()
    ]
    if any(one.meant for one in found) or _VALUES_OUT_OF_REACH.intersection(
        samples.names(hook.matcher),
    ):
        return found
    return list(variants.values())  # the matcher names nothing that exists, which these will show


def _means(matcher: str, name: str) -> bool:
    return samples.selects(matcher, name) or samples.selects(matcher, name.rpartition(":")[2])


def _chosen(hook: Hook, agents: Sequence[str]) -> list[tuple[str, bool]]:
    known = ["general-purpose", *agents, "Explore", "Plan"]
    meant = [name for name in known if _means(hook.matcher, name)][:2]
    others = [name for name in known if not _means(hook.matcher, name)][:1]
    return [(name, name in meant) for name in (*meant, *others)]


def _tool_calls(hook: Hook, repository: Sequence[str]) -> list[Trigger]:
    if hook.condition:
        found = _for_condition(hook, repository)
    else:
        found = _for_matcher(hook.matcher, repository)
    if hook.event == "PostToolUseFailure":
        return list(filter(None, map(_failing, found)))
    return found


def _for_condition(hook: Hook, repository: Sequence[str]) -> list[Trigger]:
    found = rule_triggers.for_rule(hook.condition, repository)
    if not (found and found[0].path):
        return found
    # `if: Edit(src/**)` under a matcher of Write, or the other way round.
    path = found[0].path
    own, _ = rule_triggers.parse(hook.condition)
    if own not in triggers.FILE_WRITERS:
        return found
    others = [
        tool for tool in ("Write", "Edit") if tool != own and samples.selects(hook.matcher, tool)
    ]
    meant = not samples.selects(hook.matcher, own)
    related = [
        triggers.on_file(tool, path, meant)._replace(label=f"{tool} of {path}") for tool in others
    ]
    return found + related


def _for_matcher(matcher: str, repository: Sequence[str]) -> list[Trigger]:
    everything = all(samples.selects(matcher, tool) for tool in _COMMON_TOOLS)
    named = [tool for tool in triggers.TOOLS if samples.selects(matcher, tool)]
    named += [name for name in samples.names(matcher) if name.startswith("mcp__")]
    # NotebookEdit is what a matcher of Edit catches if it is read as a part of the name.
    others = [
        tool for tool in ("Bash", "Read", "NotebookEdit") if not samples.selects(matcher, tool)
    ]
    if everything:
        named = list(_COMMON_TOOLS)
    calls = [triggers.of_tool(tool) for tool in named]
    found = list(filter(None, [*calls, *(triggers.of_tool(tool, meant=False) for tool in others)]))
    if not named and "(" in matcher:  # a permission rule, written where a matcher belongs
        found += rule_triggers.for_rule(matcher, repository)[:1]
    return found


def _failing(trigger: Trigger) -> Trigger | None:
    call = trigger.call
    if call and call.tool == "Bash" and trigger.meant:
        failing = ToolUse("Bash", {"command": f"{call.input['command']} {FAILS}"})
        return trigger._replace(
            call=failing,
            stage=9,
        )  # a failed command cancels the calls beside it
    if call and call.tool == "Read":
        missing = trigger.path.replace("canary-read", "canary-missing")
        return triggers.on_file("Read", missing, trigger.meant)._replace(
            files={},
            label=trigger.label,
        )
    if call and call.tool == "WebFetch":
        return trigger
    return None
