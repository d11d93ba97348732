"""Parts of a plugin that get no scenario: its main agent, styles, programs and dependencies."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.host.setup import marketplace
from claude_canary.host.setup.components import Surface
from claude_canary.plugins.runs import Remark
from claude_canary.report import Check
from claude_canary.reports.checks import listing
from claude_canary.scenarios.tool_names import BUILT_IN_AGENTS
from claude_canary.system import files

_FORCED = "force-for-plugin"
_FORCING = re.compile(r"(?im)^(force[-_ ]?for[-_ ]?plugin): *true")
_OWN_FILE = r'"?\$\{CLAUDE_(PLUGIN_ROOT|SKILL_DIR)\}"?/([\w./-]*\w)'
_TOLD_TO_RUN = re.compile(rf"(?i:\b(?:run|execute)):? `{_OWN_FILE}")
_AS_A_COMMAND = re.compile(rf"(?m)(?<!\\\n)^ *{_OWN_FILE}")
_SHELL_BLOCK = re.compile(r"(?ms)^ *```(?:bash|sh|shell)\n(.*?)^ *```")
_CODE = re.compile(r"(?ms)^ *```.*?^ *```|`[^`\n]*`")
_ATTACHED = re.compile(r"(?<!\S)@(?:\./)?(\w[\w.-]*/[\w./-]*\w)")


def remarks(plugin: Surface) -> Iterator[Remark]:
    yield from _of_main_agent(plugin)
    yield from _of_styles(plugin)
    yield from _of_programs(plugin)
    yield from _of_scripts(plugin)
    yield from _of_attachments(plugin)
    yield from _of_dependencies(plugin)


def _of_main_agent(plugin: Surface) -> Iterator[Remark]:
    name = files.json_object(plugin.root / "settings.json").get("agent")
    if not (name and isinstance(name, str)):
        return
    own = name.removeprefix(f"{plugin.name}:")
    known = {one.name.rpartition(":")[2] for one in plugin.of_kind("agent")}
    if own.rpartition(":")[2] in known or name in BUILT_IN_AGENTS:
        return
    lack = f'settings.json names the agent "{name}", which the plugin lacks'
    if plugin.dependencies or ":" in own:
        yield lack
    else:
        yield Check("agent: settings.json", "fail", "Claude Code finds the agent", lack)


def _of_styles(plugin: Surface) -> Iterator[Check]:
    for path in sorted(plugin.root.glob("output-styles/*.md")):
        with suppress(CanaryError):
            keys = _FORCING.findall(files.read_text(path, files.MIB).partition("\n---")[0])
            if keys and _FORCED not in keys:
                actual = f'"{keys[0]}" is not read; write "{_FORCED}"'
                yield Check(f"front matter: style {path.stem}", "fail", "it is applied", actual)


def _of_programs(plugin: Surface) -> Iterator[Remark]:
    """bin/ is on the PATH. A file there may also be given to an interpreter, or be a library."""
    text = "\n".join(one.body for one in plugin.documents)
    for path in sorted(plugin.root.glob("bin/*")):
        if path.suffix or not path.is_file() or os.access(path, os.X_OK):
            continue
        is_called = re.search(rf"(?m)(?:`|^ *){re.escape(path.name)}(?:`| [\w$<\"-])", text)
        if not is_called or f"bin/{path.name}" in text:
            continue
        lack = f"bin/{path.name} is not executable, and a text of the plugin calls it"
        if re.search(rf"(?i)\b(?:run|call|execute) `{re.escape(path.name)}[` ]", text):
            yield Check(f"files: bin/{path.name}", "fail", "it can be started", lack)
        else:
            yield lack


def _of_scripts(plugin: Surface) -> Iterator[Remark]:
    """A block of code may be an example, and a file with no #! line one for an interpreter."""
    for document in plugin.documents:
        if "chmod" in document.body:
            continue
        told = _TOLD_TO_RUN.findall(document.body)
        shown = _AS_A_COMMAND.findall("".join(_SHELL_BLOCK.findall(document.body)))
        for start, name in dict.fromkeys([*told, *shown]):
            path = (plugin.root if start == "PLUGIN_ROOT" else document.path.parent) / name
            if not os.path.isfile(path) or os.access(path, os.X_OK):
                continue
            subject = f"{document.kind} {document.name}"
            lack = (
                f"it starts {name}, which is not executable; use chmod +x, or name its interpreter"
            )
            if (start, name) in told and _is_a_program(path):
                yield Check(f"files: {subject}", "fail", "its script can start", lack)
            else:
                yield f"{subject}: {lack}"


def _is_a_program(path: Path) -> bool:
    with suppress(CanaryError):
        return files.read_text(path, files.MIB).startswith("#!")
    return False


def _of_attachments(plugin: Surface) -> Iterator[str]:
    """The user's project may have a file of the same path."""
    for document in plugin.documents:
        names = _ATTACHED.findall(_CODE.sub("", document.body))
        own = [name for name in names if os.path.isfile(plugin.root / name)]
        if own and document.kind != "agent":
            yield (
                f"{document.kind} {document.name}: @{own[0]} is looked for in the user's project; "
                f"for the plugin's file, write @${{CLAUDE_PLUGIN_ROOT}}/{own[0]}"
            )


def _of_dependencies(plugin: Surface) -> Iterator[Remark]:
    """A run loads none. A bare name is looked for in the plugin's own marketplace (2.1.358)."""
    names = [one.split()[0] for one in plugin.dependencies if one.strip()]
    lacking = []
    if offer := plugin.offer:
        offered = {one.name for one in marketplace.offers(offer.top)}
        for name in names:
            bare, _, place = name.partition("@")
            if place in ("", offer.marketplace) and bare not in offered:
                lacking.append(name)
    if lacking:
        actual = f"its marketplace does not list {listing(lacking)}"
        yield Check("dependencies", "fail", "it loads once installed", actual)
    elif names:
        yield f"its dependencies are not loaded or tested: {listing(names)}"
