"""Steps of a script that aim at what the project no longer has, so that an old rule still holds."""

from __future__ import annotations

import re
from collections.abc import Iterator

from claude_canary.host.requests import AGENT_TOOLS
from claude_canary.host.stream import Call
from claude_canary.scenarios import tool_names
from claude_canary.system import files, lazy, renames
from claude_canary.trials.checks.calls import ended_calls
from claude_canary.trials.observation import Observation

_PACKAGE_SCRIPT = lazy.pattern(r"(?:npm|pnpm) run ([\w:.-]+)$")
_CURE = "so the step may show nothing of today's project"


def doubts(seen: Observation) -> Iterator[str]:
    if not (seen.trial.scenario.script and seen.stream.tool_names and seen.workspace.commit):
        return
    paths: dict[str, None] = {}
    for one in ended_calls(seen):
        if one.outcome == "succeeded":
            continue
        path = str(one.call.input.get("file_path", ""))
        paths[path.removeprefix(f"{seen.workspace.root.as_posix()}/")] = None
        if one.refused_by == "rule":
            yield from _of_an_agent(one.call, seen)
            yield from _of_a_package_script(one.call, seen)
    missing = [path for path in paths if path and path not in seen.before]
    # A path that never was there is a usual way to try a guard.
    moved = renames.of_project(seen.workspace.root) if missing else {}
    for path in missing:
        if moved.get(path) in seen.before:
            yield f"the script's {path} was renamed to {moved[path]}, {_CURE}"


def _of_an_agent(call: Call, seen: Observation) -> Iterator[str]:
    """Claude Code does not list one that a rule denies."""
    name = str(call.input.get("subagent_type", ""))
    if (
        call.name not in AGENT_TOOLS
        or not name
        or ":" in name
        or name in tool_names.BUILT_IN_AGENTS
    ):
        return
    own = [state.text for path, state in seen.before.items() if path.startswith(".claude/agents/")]
    naming = re.compile(rf"""(?m)^name: *["']?{re.escape(name)}["']?\s*$""")
    if own and not any(map(naming.search, own)):
        yield f'the project has no agent "{name}", {_CURE}'


def _of_a_package_script(call: Call, seen: Observation) -> Iterator[str]:
    command = _PACKAGE_SCRIPT.match(str(call.input.get("command", "")))
    if command:
        scripts = files.json_object(seen.workspace.root / "package.json").get("scripts")
        if isinstance(scripts, dict) and command[1] not in scripts:
            yield f'package.json has no script "{command[1]}", {_CURE}'
