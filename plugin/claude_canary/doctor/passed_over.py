"""What a skill, command, agent or plugin says, and Claude Code passes over without a word."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from claude_canary.doctor import paths, subcommands
from claude_canary.doctor.findings import Lack, Level, Remark
from claude_canary.guards import front_matter
from claude_canary.host.requests import leaves
from claude_canary.host.setup.components import Document, Surface
from claude_canary.host.setup.marketplace import CATALOGUE
from claude_canary.scenarios import tool_names
from claude_canary.system import files
from claude_canary.system.text import is_slip

# Claude Code 2.1.358 runs these inside a fenced example too.
INLINE = re.compile(r"(?s)```!\s*(.*?)```|(?<!\S)!`([^`]+)`")

_OF_A_SKILL = (
    *("description", "allowed-tools", "argument-hint", "model", "context"),
    *("disable-model-invocation", "user-invocable"),
)
_KEYS: Mapping[str, Sequence[str]] = {
    "command": _OF_A_SKILL,
    "skill": _OF_A_SKILL,
    "agent": ("description", "tools", "disallowedTools", "model", "maxTurns"),
}
# What is evidently lost without the key.
_LOSSES = {
    "description": "the model is not shown it",
    "tools": "the agent has every tool",
    "disallowedTools": "the agent keeps those tools",
    "disable-model-invocation": "the model can start it",
}
# "Description" has a check of its own, and the others are words in their own right.
_NO_SLIPS = ("description", "mode", "models", "content")
_FOLDER_VARIABLE = re.compile(
    r'(?P<cd>\bcd "?)?(?P<written>\$\{?(?P<name>CLAUDE_(?:PLUGIN|SKILL)\w*)\}?)'
    r'(?![\w:-])(?:"?/(?P<path>[\w./-]*\w))?'
)
# Any other key may be for the plugin's own scripts.
_SETTINGS = ("permissions", "hooks", "env", "sandbox", "model", "statusLine", "mcpServers")


def examine(surface: Surface, plugin: Surface | None, project: Path) -> Iterator[Remark]:
    for document in surface.documents:
        name = f"{document.kind} {document.invoked(plugin)}"
        at_the_top = [*of_front_matter(document, plugin), *of_tools(document)]
        for lack in (*at_the_top, *of_text(document, plugin, project)):
            yield Remark(lack.level, name, lack.detail, lack.fix, str(document.path))
    if plugin:
        for path, lack in of_plugin(plugin):
            yield Remark(lack.level, f"plugin {plugin.name}", lack.detail, lack.fix, str(path))


def of_front_matter(document: Document, plugin: Surface | None) -> Iterator[Lack]:
    yield from _of_keys(document)
    if plugin and document.kind == "agent" and document.front.get("hooks"):
        yield Lack("warning", front_matter.HOOKS_NEVER_RUN, front_matter.MOVE_THE_HOOKS)


def of_text(document: Document, plugin: Surface | None, project: Path) -> Iterator[Lack]:
    yield from _of_variables(document, plugin)
    for line in inline_commands(document):
        yield from subcommands.of_line(line, project, knows_the_project=plugin is None)
        if plugin is None:
            yield from paths.of_line(line, project, document.path.is_relative_to(project))


def of_plugin(plugin: Surface) -> Iterator[tuple[Path, Lack]]:
    """Only warnings, as such a file may be a template, or for those who work on the plugin."""
    settings = plugin.root / "settings.json"
    if keys := [f'"{key}"' for key in files.json_object(settings) if key in _SETTINGS]:
        detail = f"Claude Code does not read {', '.join(keys)} in a plugin's settings.json"
        fix = "have users add that to their own settings; a plugin can refuse calls with a hook"
        yield settings, Lack("warning", detail, fix)
    instructions = plugin.root / "CLAUDE.md"
    is_a_project = any((plugin.root / mark).exists() for mark in (".git", CATALOGUE))
    if instructions.is_file() and not is_a_project and not _is_handed_on(instructions, plugin):
        fix = "if it is for its users, move it to a skill, or have a SessionStart hook print it"
        yield instructions, Lack("warning", "Claude Code does not load a plugin's CLAUDE.md", fix)


def inline_commands(document: Document) -> list[str]:
    if document.kind == "agent":
        return []
    return [block or line for block, line in INLINE.findall(document.body)]


def _is_handed_on(path: Path, plugin: Surface) -> bool:
    texts = [*(hook.command_line for hook in plugin.hooks), *(one.body for one in plugin.documents)]
    return any(re.search(rf'PLUGIN_ROOT\}}?"?/{path.name}', text) for text in texts)


def _of_keys(document: Document) -> Iterator[Lack]:
    for key, meant in _misspelt_keys(document):
        detail = f'"{key}" in its front matter is not read'
        if meant in _LOSSES and str(document.front[key]).lower() != "false":
            yield Lack("fail", f"{detail}, so {_LOSSES[meant]}", f'write "{meant}"')
        else:
            yield Lack("warning", detail, f'write "{meant}"')


def _misspelt_keys(document: Document) -> Iterator[tuple[str, str]]:
    """Each with the key that is meant. Beside that one, it may be for another program."""
    for key, value in document.front.items():
        folded = re.sub("[-_ ]", "", str(key).lower())
        if folded in _NO_SLIPS or value in (None, "", "*"):
            continue
        if (document.kind, folded) == ("agent", "allowedtools"):
            folded = "tools"
        for meant in _KEYS[document.kind]:
            plain = meant.lower().replace("-", "")
            is_alike = folded == plain or is_slip(folded, plain)
            if is_alike and meant not in document.front:
                yield key, meant


def of_tools(document: Document) -> Iterator[Lack]:
    for key in ("disallowedTools", "tools", "allowed-tools"):
        fix = front_matter.respelt_tools(document, key) or _mistyped_tools(document, key)
        if key in _KEYS[document.kind] and fix:
            if key == "disallowedTools":
                yield Lack("fail", f'"{key}" takes a tool away only by its exact name', fix)
            else:
                yield Lack("warning", f'"{key}" gives a tool only by its exact name', fix)


def _mistyped_tools(document: Document, key: str) -> str:
    """How to mend "Wirte" and "Write;". Commas and spaces alone part the names."""
    listed = re.sub(r"\([^,]*\)|\([^)]*\)", "", ",".join(leaves(document.front.get(key))))
    written = re.findall(r"[^\s,]+", listed)
    fixes = []
    for name in dict.fromkeys(written):
        if name in tool_names.KNOWN or "*" in name:
            continue
        parts = [part for part in re.split("[;|]", name) if part in tool_names.KNOWN]
        meant = parts or [tool for tool in tool_names.KNOWN if is_slip(name, tool)][:1]
        if name[0].isupper() and set(meant) - set(written):
            fixes.append(f"{', '.join(meant)} for {name}")
    if not fixes:
        return ""
    return f"write {', '.join(fixes)}"


def _of_variables(document: Document, plugin: Surface | None) -> Iterator[Lack]:
    """No shell has them either (2.1.113, 2.1.358). Before a file that is not there, one is an example."""
    folders = {}
    if plugin:
        folders["${CLAUDE_PLUGIN_ROOT}"] = plugin.root
    if document.kind == "skill":
        folders["${CLAUDE_SKILL_DIR}"] = document.path.parent
    needed = [line for line in inline_commands(document) if "||" not in line]
    lacks: dict[str, Lack] = {}
    for use in _FOLDER_VARIABLE.finditer(document.body):
        written = use["written"]
        is_filled_in = written in folders or (plugin and written == "${CLAUDE_PLUGIN_DATA}")
        if is_filled_in or f"{use['name']}=" in document.body:
            continue
        meant = [one for one, folder in folders.items() if _leads_into(use, one, folder)]
        level: Level = "warning"
        if any(use[0] in line for line in needed):
            level = "fail"
        if meant and (level == "fail" or written not in lacks):
            detail = f"Claude Code does not fill in {written} there, and no shell has it"
            lacks[written] = Lack(level, detail, f"write {meant[0]}")
    yield from lacks.values()


def _leads_into(use: re.Match[str], variable: str, folder: Path) -> bool:
    if use["path"]:
        return os.path.exists(folder / use["path"].lstrip("/"))
    return bool(use["cd"]) and use["name"] in variable
