"""Names in a setup that lead nowhere, and are near one that is there.

One that is near none may come from a flag, a colleague's setup or Claude Code itself.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from claude_canary.doctor.findings import Lack, Level, Remark
from claude_canary.errors import CanaryError
from claude_canary.host.requests import leaves
from claude_canary.host.setup import front_matter
from claude_canary.host.setup.component_files import markdown_below
from claude_canary.host.setup.components import Document, Hook, Surface, tool_prefix
from claude_canary.host.setup.discovery import Scope, Setup
from claude_canary.scenarios.tool_names import BUILT_IN_AGENTS
from claude_canary.system import files
from claude_canary.system.text import is_slip

_BUILT_IN_STYLES = ("default", "Proactive", "Concise", "Explanatory", "Learning")
_PLAIN_NAMES = re.compile(r"[\w|:-]+")
_SERVER = re.compile(r"(?<![\w-])mcp__([A-Za-z0-9][\w-]*?)__")


def examine(setup: Setup) -> Iterator[Remark]:
    for scope in setup.scopes:
        for key, lack in _of_settings(scope, setup):
            yield Remark(lack.level, f'setting "{key}"', *lack[1:], str(scope.settings_path))
    surfaces = [(plugin, plugin) for _, plugin in setup.plugins]
    for surface, plugin in (*((scope.surface, None) for scope in setup.scopes), *surfaces):
        for document in surface.documents:
            name = f"{document.kind} {document.invoked(plugin)}"
            for lack in _of_document(document, plugin, setup):
                yield Remark(lack.level, name, *lack[1:], str(document.path))


def of_matcher(hook: Hook, setup: Setup) -> Iterator[Lack]:
    """Beside the right name, a wrong one may be there for another program."""
    if hook.event in ("SubagentStart", "SubagentStop") and _PLAIN_NAMES.fullmatch(hook.matcher):
        kind, named, known = "agent", hook.matcher.split("|"), _agents(setup)
    else:
        kind, named, known = "server", _SERVER.findall(hook.matcher), _servers(setup)
    for name in named:
        meant = near(name, known)
        if meant and meant not in named:
            detail = f"no {kind} here is called {name}, so its matcher may match nothing"
            yield Lack("warning", detail, f"write {meant}")


def near(name: str, known: Collection[str]) -> str | None:
    """None for one that is known."""
    if name in known:
        return None
    folded = _folded(name)
    alike = (one for one in known if _folded(one) == folded or is_slip(folded, _folded(one)))
    return next(alike, None)


def _folded(name: str) -> str:
    return re.sub("[-_ ]", "", name.lower())


def _agents(setup: Setup) -> list[str]:
    return [*setup.invocable("agent"), *BUILT_IN_AGENTS]


def _servers(setup: Setup) -> list[str]:
    """As in the names of their tools."""
    names = [entry.name for scope in setup.scopes for entry in scope.surface.mcp_servers]
    for _, plugin in setup.plugins:
        names += [entry.full_name(plugin) for entry in plugin.mcp_servers]
    return [tool_prefix(name).removeprefix("mcp__").removesuffix("__") for name in names]


def _of_settings(scope: Scope, setup: Setup) -> Iterator[tuple[str, Lack]]:
    """The user's settings serve other projects too."""
    level: Level = "warning" if scope.name == "user" else "fail"
    for lack in _of_agent(scope.settings.get("agent"), setup, level):
        yield "agent", lack
    style = scope.settings.get("outputStyle")
    if isinstance(style, str):
        styles = _styles(setup)
        known = [*styles.values(), *_BUILT_IN_STYLES]
        meant = near(style, known) or styles.get(style)
        if style not in known and meant in styles.values():
            detail = f"no output style is called {style}, so none applies"
            yield "outputStyle", Lack(level, detail, f"write {meant}")
    shared = [entry.name for entry in setup.scopes[1].surface.mcp_servers]
    for key in ("disabledMcpjsonServers", "enabledMcpjsonServers"):
        listed = list(leaves([one.settings.get(key) for one in setup.scopes]))
        for name in leaves(scope.settings.get(key)):
            meant = near(name, shared)
            if meant and meant not in listed:
                yield key, Lack("warning", f".mcp.json has no server {name}", f"write {meant}")


def _styles(setup: Setup) -> dict[str, str]:
    """By the name of its file, the name of each."""
    styles = {}
    for scope in setup.scopes:
        with suppress(CanaryError):
            for path in markdown_below(scope.surface.root / "output-styles"):
                styles[path.stem] = _name_of_style(path)
    return styles


def _name_of_style(path: Path) -> str:
    front, _ = front_matter.split(files.read_text(path))
    return str(front.get("name") or path.stem)


def _of_agent(name: object, setup: Setup, level: Level) -> Iterator[Lack]:
    if not isinstance(name, str) or not (meant := near(name, _agents(setup))):
        return
    if _folded(name) != _folded(meant):  # a release may forgive the case and the hyphens
        yield Lack(
            level, f"no agent is called {name}, so its limits do not apply", f"write {meant}"
        )


def _of_document(document: Document, plugin: Surface | None, setup: Setup) -> Iterator[Lack]:
    if document.front.get("context") == "fork":
        yield from _of_agent(document.front.get("agent"), setup, "warning" if plugin else "fail")
    if document.kind != "agent":
        return
    skills = setup.invocable("skill", "command")
    skills += [name.rpartition(":")[2] for name in skills]
    for text in leaves(document.front.get("skills")):
        for name in re.findall(r"[^\s,]+", text):
            if meant := near(name, skills):
                detail = f"no skill here is called {name}, so the agent may start without it"
                yield Lack("warning", detail, f"write {meant}")
