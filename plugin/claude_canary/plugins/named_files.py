"""The plugin's own files that its commands start, looked for where no run would start them."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary.doctor import commands, passed_over, script_syntax, words
from claude_canary.doctor.commands import Surroundings
from claude_canary.errors import CanaryError
from claude_canary.host.hook_sources import without_comments
from claude_canary.host.requests import leaves
from claude_canary.host.setup.component_files import Reader
from claude_canary.host.setup.components import Document, Entry, Hook, Surface
from claude_canary.plugins import copies
from claude_canary.report import Check
from claude_canary.reports.checks import listing
from claude_canary.scenarios import shell
from claude_canary.suites import named_scripts
from claude_canary.system import files
from claude_canary.system.text import is_slip
from claude_canary.trials.observation import Observation

_OWN_FILE = re.compile(r"\$\{?CLAUDE_(?:PLUGIN_ROOT|SKILL_DIR)\}?/")
_PLUGIN_ROOT = r'\$\{?CLAUDE_PLUGIN_ROOT\}?"?/'
_SKILL_DIR = r'\$\{?CLAUDE_SKILL_DIR\}?"?/'
_SCRIPT_DIR = r'\$\(dirname "?\$(?:0|\{BASH_SOURCE\[0\]\})"?\)"?/'
_LINK = r"\]\((?=[\w./-]+[)#])"
_TO_BE_USED = r"\b(?:python3?|node|bash|sh|[Rr]un|[Ss]ee|[Rr]ead) `?"
# With an ending, and with no place in it that is yet to be filled.
_FILE = r"((?:[\w.-]+/)*[\w.-]*\w\.[A-Za-z]\w*)(?![\w/{<$*-]|\.[\w{<$*])"
_SCRIPTS = (".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb")
_CODE = re.compile(r"(?ms)^ *(```+|~~~+).*?^ *\1|`[^`\n]*`")
_FILE_TEST = re.compile(r"(?:\[|test|!) -[efrsx] .*")
_PREPARING_EVENTS = ("SessionStart", "Setup")


class Start(NamedTuple):
    """A command of the plugin."""

    subject: str
    config: Mapping[str, Any]  # with "command", and perhaps "args"
    by_shell: bool
    skill_folder: Path | None = None  # from the plugin's own


def of_hook(hook: Hook) -> Start:
    return Start(f"hook {hook.event}", hook.handler, "args" not in hook.handler)


def of_server(server: Entry) -> Start:
    return Start(f"server {server.name}", server.config, by_shell=False)


def of_documents(plugin: Surface) -> Iterator[Start]:
    """A plugin's agents have neither inline commands nor hooks."""
    for document in plugin.documents:
        if document.kind != "agent":
            yield from _of_document(plugin, document)


def missing(plugin: Surface, starts: Iterable[Start], seen: Observation) -> Iterator[Check | str]:
    """A failed check for each script that is malformed or not installed, or a doubt if that may be meant."""
    copy = seen.workspace.scratch / copies.installed_place(plugin)
    for start in starts:
        variables = {**os.environ, "CLAUDE_PLUGIN_ROOT": str(copy)}
        if start.skill_folder:
            variables["CLAUDE_SKILL_DIR"] = str(copy / start.skill_folder)
        around = Surroundings(seen.workspace.root, variables)
        for path, fault in _faults(start, around):
            lacks = commands.of_config(start.config, around, start.by_shell)
            is_needed = any(lack.level == "fail" for lack in lacks)
            if is_needed and not _may_come_later(plugin, path):
                yield Check(f"files: {start.subject}", "fail", "its script can start", fault)
            else:
                yield f"{start.subject}: {fault}"
        for fault in _syntax_errors(start, around, copy):
            yield Check(f"syntax: {start.subject}", "fail", "its script can start", fault)


def meant_file(plugin: Surface, name: str) -> str | None:
    """The one beside it that a missing file is a slip for."""
    path = plugin.root / name
    if os.path.lexists(path):
        return None
    beside = [one for one in sorted(path.parent.glob("*")) if one.suffix == path.suffix]
    return next((one.name for one in beside if is_slip(path.name, one.name)), None)


def mentioned(plugin: Surface, seen: Observation) -> Iterator[Check | str]:
    """Doubts, as a text may name a file as an example, and a script one that it can do without."""
    copy = seen.workspace.scratch / copies.installed_place(plugin)
    for subject, names in _mentions(plugin):
        absent = [name for name in names if not os.path.exists(copy / name)]
        absent = [name for name in absent if "node_modules" not in name.split("/")]
        slips = {name: meant for name in absent if (meant := meant_file(plugin, name))}
        if slips and os.path.isfile(plugin.root / subject):  # a hook's script
            actual = "; ".join(f"there is no {name}, so write {one}" for name, one in slips.items())
            yield Check(f"files: {subject}", "fail", "the scripts that it starts are there", actual)
        elif absent:
            yield f"{subject} names what the plugin lacks: {listing(dict.fromkeys(absent))}"


def malformed(plugin: Surface) -> Iterator[str]:
    """Doubts, as a script that is only named may be a template, or be for a newer interpreter."""
    servers = (*plugin.mcp_servers, *plugin.lsp_servers)
    started = [hook.command_line for hook in plugin.hooks]
    started += leaves([server.config.get(key) for server in servers for key in ("command", "args")])
    naming = [(plugin.root, text) for text in started]
    for document in plugin.documents:
        naming += [(folder, document.body) for folder in {plugin.root, document.path.parent}]
    reached = {
        Path(os.path.normpath(folder / name))
        for folder, text in naming
        for name in named_scripts.reached(text, folder)
    }
    for script in sorted(path for path in reached if path.is_relative_to(plugin.root)):
        if said := script_syntax.error(script, script_syntax.usual_start(script)):
            yield f"{script.relative_to(plugin.root).as_posix()} cannot be parsed here: {said}"


def tied_to_the_folder(plugin: Surface) -> Iterator[Check]:
    """Such a command works here, and in a run it would reach past the installed copy."""
    servers = map(of_server, (*plugin.mcp_servers, *plugin.lsp_servers))
    for start in (*map(of_hook, plugin.hooks), *servers, *of_documents(plugin)):
        for word in dict.fromkeys(word for argv in _argvs(start) for word in argv):
            if inner := _within(plugin, Path(word.rpartition("=")[2])):
                fix = f'write "${{CLAUDE_PLUGIN_ROOT}}/{inner.as_posix()}"'
                actual = f"it names the plugin's file by its path on this machine; {fix}"
                yield Check(f"files: {start.subject}", "fail", "it works once installed", actual)


def _mentions(plugin: Surface) -> Iterator[tuple[str, list[str]]]:
    """Each text and each script of a hook, with the files that it names, from the plugin's folder."""
    for document in plugin.documents:
        text = passed_over.INLINE.sub("", document.body)
        names = _names_after(_PLUGIN_ROOT, text, Path())
        if document.kind == "skill":
            folder = document.path.parent.relative_to(plugin.root)
            names += _names_after(_SKILL_DIR, text, folder)
            names += _names_after(_LINK, _CODE.sub("", text), folder)
            names += _in_its_own_folders(plugin, text, folder)
        yield f"{document.kind} {document.name}", names
    commands_of_hooks = " ".join(hook.command_line for hook in plugin.hooks)
    for script in dict.fromkeys(_names_after(_PLUGIN_ROOT, commands_of_hooks, Path())):
        with suppress(CanaryError):
            text = without_comments(files.read_text(plugin.root / script, files.MIB))
            tests = " ".join(_FILE_TEST.findall(text))
            names = _names_after(_PLUGIN_ROOT, text, Path())
            names += _names_after(_SCRIPT_DIR, text, Path(script).parent)
            scripts = [name for name in names if name.endswith(_SCRIPTS)]
            yield script, [name for name in scripts if Path(name).name not in tests]


def _in_its_own_folders(plugin: Surface, text: str, folder: Path) -> Iterator[str]:
    """A bare path is taken for the skill's own if it has that subfolder, and no neighbour the file."""
    elsewhere = [plugin.root, *(skill.path.parent for skill in plugin.of_kind("skill"))]
    for name in _names_after(_TO_BE_USED, text, Path()):
        top = name.rpartition("/")[0].partition("/")[0]
        is_own = top and not top.startswith(".") and os.path.isdir(plugin.root / folder / top)
        if is_own and not any(os.path.exists(place / name) for place in elsewhere):
            yield (folder / name).as_posix()


def _names_after(start: str, text: str, folder: Path) -> list[str]:
    names = re.findall(start + _FILE, text)
    return [posixpath.normpath((folder / name).as_posix()) for name in names]


def _of_document(plugin: Surface, document: Document) -> Iterator[Start]:
    subject = f"{document.kind} {document.name}"
    folder = None
    if document.kind == "skill":
        folder = document.path.parent.relative_to(plugin.root)
    for line in passed_over.inline_commands(document):
        yield Start(subject, {"command": line}, True, folder)
    for hook in Reader().hooks(document.front.get("hooks"), document.path):
        yield of_hook(hook)._replace(subject=f"hook {hook.event} of {subject}")


def _argvs(start: Start) -> list[Sequence[str]]:
    command = start.config.get("command")
    args = start.config.get("args") or []
    if not (isinstance(command, str) and isinstance(args, list)):
        return []
    if not start.by_shell:
        return [[command, *map(str, args)]]
    with suppress(CanaryError):
        return [one.words for one in shell.commands(command)]
    return []


def _faults(start: Start, around: Surroundings) -> Iterator[tuple[Path, str]]:
    for argv in _argvs(start):
        for needed in words.needed(words.from_program(argv)):
            if not _OWN_FILE.match(needed.word):
                continue
            alone = ["sh", needed.word]
            if needed.runs:
                alone = [needed.word]
            for lack in commands.of_argv(alone, around):
                if lack.level == "fail":
                    yield Path(commands.expanded(needed.word, around.variables)), lack.detail


def _syntax_errors(start: Start, around: Surroundings, copy: Path) -> Iterator[str]:
    for argv in map(words.from_program, _argvs(start)):
        for script in commands.scripts_of(argv, around):
            is_own = script.is_relative_to(copy) and os.path.isfile(script)
            if is_own and (said := script_syntax.error(script, argv)):
                yield f"{script.relative_to(copy).as_posix()}: {said}"


def _may_come_later(plugin: Surface, path: Path) -> bool:
    """Claude Code installs packages, and a hook may build a folder at the start of a session."""
    if "node_modules" in path.parts:
        return True
    prepares = any(hook.event in _PREPARING_EVENTS for hook in plugin.hooks)
    return prepares and not os.path.isdir(path.parent)


def _within(plugin: Surface, path: Path) -> Path | None:
    """By the folder's name, as the plugin under test may be a checkout of another commit."""
    if not (path.is_absolute() and os.path.isfile(path)):
        return None
    for folder in path.parents:
        inner = path.relative_to(folder)
        if folder.resolve().name == plugin.root.name and os.path.isfile(plugin.root / inner):
            return inner
    return None
