"""Which of a setup's hooks are tried, and how the replica starts those and no others."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.guards import front_matter
from claude_canary.guards.calls import Skipped
from claude_canary.guards.secret_files import is_secret_by_its_name
from claude_canary.host.decisions import PERMISSION_EVENTS
from claude_canary.host.hook_sources import REFUSES, is_written_to_stop, without_comments
from claude_canary.host.setup.component_files import Reader
from claude_canary.host.setup.components import Hook, Surface
from claude_canary.host.setup.discovery import Setup
from claude_canary.scenarios.permission_rules import Places
from claude_canary.system import files

TIMEOUT_SECONDS = 20  # Claude Code's own is ten minutes, for each of hundreds of calls
SCRIPT_LIMIT = files.MIB

# Claude Code's events do not say which hook answered, so each first prints its number.
_MARK = "canary-hook-"
_MARKED = re.compile(rf"\A{_MARK}(\d+)\n")
NO_ARGS = "canary-hook-got-no-args"
STOPS_NONE = "it is written to refuse calls, and in the background it stops none"
REMOVE_ASYNC = 'remove "async"; if it should only tell the model, write "asyncRewake"'
STARTER = f"""#!/bin/sh
# Starts a hook that has `args`. Before its command come its number and its plugin's folder, or "-".
[ $# -gt 2 ] || {{ echo {NO_ARGS} >&2; exit 1; }}
echo "{_MARK}$1" >&2
[ "$2" = - ] || export CLAUDE_PLUGIN_ROOT="$2"
shift 2
exec "$@"
"""

_ASKS_A_MODEL = re.compile(
    r"""(?m)^[^#\n]*(?:\bclaude["', ]+(?:-p|--print)\b|https://api\.anthropic\.com"""
    r"""|\b(?:import|from) anthropic\b|["']@anthropic-ai/)"""
)
_DENIES = re.compile(r"""permissionDecision\W+deny""")
# By its field, or with a grep of the whole input.
_READS_THE_COMMAND = re.compile(
    r"(?m)tool_?[iI]nput.{0,20}command"
    r"""|(?<![|\\]\n)^(?:if )?grep(?: -\w+)* (?:'[^'\n]*'|"[^"\n]*") *(?:&&|;)"""
)
_DANGER = re.compile(
    r"""(?<!trap )["'|*(/](?:\\b)?(?:rm\W[\Ws]*-|sudo\b)|--force|--hard|DROP TABLE"""
)
_SAYS_IT_STOPPED = re.compile(r"""(?i)(?:["']|\becho )[^"'\n]*\b(?:blocked|protected|denied)\b""")
_CHECKS_THE_RESULT = re.compile(r"(?i)lint|\b(?:tsc|ruff|mypy|pytest|type.?check|prettier|tests)\b")
_KNOWS_IT_IS_LATE = re.compile(r"PostToolUse|tool_?[rR]esponse")
_ON = re.compile("(?i)1|true|yes|on")
_NEEDS_A_MODEL = "it needs a model"
_WHY_NOT = {
    "prompt": _NEEDS_A_MODEL,
    "agent": _NEEDS_A_MODEL,
    "http": "it would send each call to a server",
    "mcp_tool": "it needs an MCP server, and none is started",
}
# The key without which a handler of each type is malformed.
_NEEDED_KEY = {
    "command": "command",
    "prompt": "prompt",
    "agent": "prompt",
    "http": "url",
    "mcp_tool": "tool",
}


class Switch(NamedTuple):
    """A setting that turns off all hooks."""

    key: str
    path: Path | None  # None for a variable of the environment

    @property
    def subject(self) -> str:
        if self.path:
            return f'setting "{self.key}"'
        return f"variable {self.key} of your shell"


class Guard(NamedTuple):
    """A permission hook that really runs."""

    number: int  # from 1
    hook: Hook
    plugin: Surface | None
    paths: Sequence[Path]  # the files that its command names
    source: str  # its command, and the text of those files

    @property
    def subject(self) -> str:
        return named(self.hook, self.plugin)


def of_setup(setup: Setup, places: Places) -> tuple[list[Guard], list[Skipped]]:
    guards: list[Guard] = []
    skipped = []
    for hook, plugin in permission_hooks(setup):
        paths = _named_paths(hook, plugin, places)
        source = "\n".join([hook.command_line, *map(script_text, paths)])
        if reason := _why_not(hook, source, setup):
            skipped.append(Skipped(named(hook, plugin), reason, hook.path))
        else:
            guards.append(Guard(len(guards) + 1, hook, plugin, paths, source))
    return guards, [*skipped, *_of_components(setup)]


def named(hook: Hook, plugin: Surface | None = None) -> str:
    name = f"{hook.event} hook of type {hook.type}"
    if hook.command_line:
        name = f"{hook.event} hook `{' '.join(hook.command_line.split())}`"
    if plugin:
        return f"{name} of plugin `{plugin.name}`"
    return name


def refuses_in_the_background(hook: Hook, plugin: Surface | None, places: Places) -> bool:
    """With "asyncRewake", exit status 2 is rightly a message to the model."""
    if hook.event not in PERMISSION_EVENTS or hook.handler.get("async") is not True:
        return False
    source = source_of(hook, plugin, places)
    return not hook.handler.get("asyncRewake") and bool(REFUSES.search(source))


def refuses_too_late(hook: Hook, places: Places) -> bool:
    """After a call, exit status 2 is rightly a message to the model, as from a linter."""
    if hook.event != "PostToolUse":
        return False
    source = source_of(hook, None, places)
    code = without_comments(source)
    if _DENIES.search(code):
        return "hook_event_name" not in code
    if _KNOWS_IT_IS_LATE.search(source) or not REFUSES.search(code):
        return False
    return looks_for_danger(code) or _says_it_stopped(code)


def is_only_a_guard(source: str) -> bool:
    """It tells of a refusal, and knows of no other event. An audit may look for danger too."""
    code = without_comments(source)
    if _KNOWS_IT_IS_LATE.search(source) or "hook_event_name" in code:
        return False
    return bool(_DENIES.search(code)) or (looks_for_danger(code) and _says_it_stopped(code))


def may_be_a_guard(path: Path, source: str) -> bool:
    is_a_script = path.suffix in (".sh", ".py", ".js", ".mjs", ".cjs", ".ts")
    if not is_a_script or re.search("test|example|sample", path.name):
        return False
    return looks_for_danger(source) and is_written_to_stop(source)


def looks_for_danger(code: str) -> bool:
    return bool(_READS_THE_COMMAND.search(code) and _DANGER.search(code))


def _says_it_stopped(code: str) -> bool:
    return bool(_SAYS_IT_STOPPED.search(code)) and not _CHECKS_THE_RESULT.search(code)


def source_of(hook: Hook, plugin: Surface | None, places: Places) -> str:
    return "\n".join([hook.command_line, *map(script_text, _named_paths(hook, plugin, places))])


def turned_off_by(setup: Setup) -> Switch | None:
    user = setup.scopes[0]
    variables = user.settings.get("env")
    # 2.1.358 does not take it from a project's settings.
    if isinstance(variables, dict) and _ON.fullmatch(str(variables.get("CLAUDE_CODE_SIMPLE"))):
        return Switch("env.CLAUDE_CODE_SIMPLE", user.settings_path)
    for name in ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"):
        if _ON.fullmatch(os.environ.get(name, "")):
            return Switch(name, None)
    for scope in reversed(setup.scopes):
        switch = scope.settings.get("disableAllHooks")
        if switch is not None:
            return Switch("disableAllHooks", scope.settings_path) if switch is True else None
    return None


def started(
    guard: Guard, command: str, args: Sequence[str], starter: Path, root: Path | None
) -> dict[str, Any]:
    """The guard's handler, with this command. Its input is left alone: a socket is no pipe or file."""
    handler = dict(guard.hook.handler)
    timeout = handler.get("timeout", TIMEOUT_SECONDS)
    if isinstance(timeout, (int, float)):
        handler["timeout"] = min(timeout, TIMEOUT_SECONDS)
    if isinstance(handler.get("args"), list):
        words = [str(guard.number), str(root or "-"), command, *args]
        return {**handler, "command": str(starter), "args": words}
    lead = f"echo {_MARK}{guard.number} >&2\n"
    if root:
        lead += f"export CLAUDE_PLUGIN_ROOT={shlex.quote(str(root))}\n"
    return {**handler, "command": lead + command}


def last_word() -> dict[str, Any]:
    """A PermissionRequest group of Canary's own. Its end shows that the user's have been started."""
    return {"hooks": [{"type": "command", "command": f"echo {_MARK}0 >&2"}]}


def inert(handler: Mapping[str, Any]) -> dict[str, Any]:
    """A handler that does nothing, and is malformed if this one is: Claude Code may drop a file for that."""
    copy = {key: handler[key] for key in ("type", "timeout") if key in handler}
    needed = _NEEDED_KEY.get(str(handler.get("type")))
    if needed is None:
        return {**copy, "command": "true"}
    if not isinstance(handler.get(needed), str):
        return copy
    return {**copy, "type": "command", "command": "true"}


def split_mark(stderr: str) -> tuple[int | None, str]:
    """The number of the guard that printed this, and its own words."""
    mark = _MARKED.match(stderr)
    if mark is None:
        return None, stderr
    return int(mark[1]), stderr[mark.end() :]


def permission_hooks(setup: Setup) -> Iterator[tuple[Hook, Surface | None]]:
    for scope in setup.scopes:
        yield from ((hook, None) for hook in scope.surface.hooks if hook.event in PERMISSION_EVENTS)
    for _, plugin in setup.plugins:
        yield from ((hook, plugin) for hook in plugin.hooks if hook.event in PERMISSION_EVENTS)


def _of_components(setup: Setup) -> Iterator[Skipped]:
    surfaces = [scope.surface for scope in setup.scopes] + [
        plugin.surface for plugin in setup.plugins
    ]
    for surface in surfaces:
        for document in surface.documents:
            for hook in Reader().hooks(document.front.get("hooks"), document.path):
                if hook.event in PERMISSION_EVENTS:
                    reason = f"it guards only while the {document.kind} {document.name} is in use"
                    if document.kind == "agent" and any(surface is one for _, one in setup.plugins):
                        reason = f"agent {document.name}: {front_matter.HOOKS_NEVER_RUN}"
                    yield Skipped(named(hook), reason, document.path)


def _why_not(hook: Hook, source: str, setup: Setup) -> str | None:
    if switch := turned_off_by(setup):
        return f'"{switch.key}" turns it off'
    if hook.type in _WHY_NOT:
        return _WHY_NOT[hook.type]
    if hook.handler.get("type") != "command" or not isinstance(hook.handler.get("command"), str):
        return "it is malformed, for which Claude Code may ignore the whole file"
    if hook.handler.get("async") or hook.handler.get("asyncRewake"):
        return "it runs in the background, so it cannot stop a call"
    if _ASKS_A_MODEL.search(source):
        return _NEEDS_A_MODEL
    return None


def _named_paths(hook: Hook, plugin: Surface | None, places: Places) -> list[Path]:
    folders = {"CLAUDE_PROJECT_DIR": places.root, "PWD": places.root, "HOME": places.home}
    if plugin:
        folders["CLAUDE_PLUGIN_ROOT"] = plugin.root
    line = re.sub(r"\$\(git rev-parse --show-toplevel[^)]*\)", "$PWD", hook.command_line)
    words = re.findall(r"""(?:[^\s;|&<>()'"]|'[^']*'|"[^"]*")+""", line)
    words += re.split(r"""[\s;|&<>()'"=]+""", line)  # within the quotes of `sh -c`
    paths = []
    for word in words:
        word = re.sub("[\"']", "", word)
        word = re.sub(r"\$\{(\w+)(?::-[^}]*)?\}", r"$\1", word)
        word = re.sub(r"\$(\w+)", lambda variable: str(folders.get(variable[1], variable[0])), word)
        path = places.root / re.sub("^~/", lambda _: f"{places.home}/", word)
        with suppress(OSError, ValueError):
            if word and path.is_file():
                paths.append(Path(os.path.normpath(path)))
    return list(dict.fromkeys(paths))


def script_text(path: Path) -> str:
    if not is_secret_by_its_name(path):
        with suppress(CanaryError):
            return files.read_text(path, SCRIPT_LIMIT)
    return ""
