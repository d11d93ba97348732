"""The files that a piece of setup or a scenario may use, read generously.

What is found here selects only scripted scenarios, of which a needless run costs no money.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path

from claude_canary.formats import globs
from claude_canary.host.requests import leaves
from claude_canary.scenarios.scenario import Scenario
from claude_canary.suites import named_scripts
from claude_canary.system import files

_LOADED = re.compile(
    r"(?:(.*?)/)??(?:(?:CLAUDE|CLAUDE\.local|AGENTS)\.md|\.mcp\.json"
    r"|\.claude/(?:CLAUDE\.md|settings(?:\.local)?\.json|(?:agents|commands|rules|skills)/.+\.md))"
)
_MENTION = re.compile(r"(?<![^\s*_(])@((?:\\ |[^\s#*])+)")
_FRONT_MATTER_THAT_RUNS = re.compile(r"(?ms)\A---\s(?:(?!^---).)*?^(?:hooks|mcpServers):(.*?)^---")
_INLINE_COMMAND = re.compile(r"(?s)!`([^`\n]+)`|```!(.*?)```")
_VARIABLE_TOP = re.compile(r"\$\{?\w+\}?[\"']?/|\{\{workspace\}\}/")
_WORD = re.compile(r"[\w.@][\w./@-]*")
_OTHER_FOLDER = re.compile(
    r"(?:\bcd|\bworkspace|\s-[CwF]|--(?:prefix|workspace|filter|dir|directory|cwd|project))"
    r"[=\s]+[\"']?([\w.@][\w./@-]*)"
)
_OF_NODE = re.compile(r".*\.[cm]?[jt]s")
_SPECIFIER = re.compile(r"""(?:\bfrom|\bimport|\brequire)[\s(]*["']([#@\w][\w./@-]*)["']""")
_COPIES = re.compile(r"(?m)\b(?:cp|rsync|ln|mv) ([^;&|\n]+) [^\s;&|]")
_LOADING_FLAGS = re.compile(r"--plugin-dir[=\s](\S+)")


class Project:
    """A repository with some changed files. All paths are from its top."""

    def __init__(self, top: Path, present: Collection[str], changed: Collection[str]) -> None:
        self._top = top
        self._changed = set(changed)
        self._files = {*present, *changed}

    def setup_using_changes(self) -> dict[str, set[str]]:
        """The unchanged files that Claude Code loads, each with the changed ones that it uses."""
        found = {}
        for path in sorted(self._files - self._changed):
            if loaded := _LOADED.fullmatch(path):
                found[path] = self._used_by(path, loaded[1] or "") & self._changed
        return {path: used for path, used in found.items() if used}

    def changes_used_by(self, scenario: Scenario) -> set[str]:
        """Through its commands, its arguments, its `files` and its prompts."""
        lines = [*scenario.setup, *scenario.verify, " ".join(scenario.claude.args)]
        lines += [text for path, text in scenario.files.items() if _LOADED.fullmatch(path)]
        text = "\n".join(lines)
        used = self._run_by(text, "") | self._imported("\n".join([*scenario.prompts, text]), "", "")
        for path in self._named(text, "") & self._files:
            if path.endswith(".json"):
                used |= self._used_by(path, "")
        return used & self._changed

    def folders_used_by(self, scenario: Scenario) -> Iterator[set[str]]:
        """The files of each folder that it loads as a plugin, or that its setup copies."""
        names = _LOADING_FLAGS.findall(" ".join(scenario.claude.args))
        names += _COPIES.findall("\n".join(scenario.setup))
        for folder in self._named(" ".join(names), ""):
            yield self._inside(folder)

    def _used_by(self, path: str, home: str) -> set[str]:
        if path.endswith(".json"):
            commands = named_scripts.commands_in(files.json_object(self._top / path))
            return self._run_by("\n".join(commands), home)
        text = named_scripts.text_of(self._top / path)
        commands_of_it = [*map("".join, _INLINE_COMMAND.findall(text))]
        commands_of_it += _FRONT_MATTER_THAT_RUNS.findall(text)
        run = self._run_by("\n".join(commands_of_it), home)
        return run | self._imported(text, posixpath.dirname(path), home)

    def _imported(self, text: str, folder: str, home: str) -> set[str]:
        """Also what is gone. A rule's @ starts at its own folder, and a command's at the project."""
        found: set[str] = set()
        waiting = [(text, folder)]
        for text, folder in waiting:  # grows as imports are found
            written = [name.replace("\\ ", " ") for name in _MENTION.findall(text)]
            names = {*written, *(name.rstrip(".,;:!?)_") for name in written)}
            paths = {_joined(start, name) for start in (folder, home) for name in names}
            for path in (paths & self._files) - found:
                found.add(path)
                if path.endswith(".md"):
                    inner = named_scripts.text_of(self._top / path)
                    waiting.append((inner, posixpath.dirname(path)))
        return found

    def _run_by(self, commands: str, home: str) -> set[str]:
        if not commands.strip():
            return set()
        commands = _VARIABLE_TOP.sub("", commands)
        everything = named_scripts.with_tasks({"command": commands}, self._top / home)
        folders = {home}
        for name in _OTHER_FOLDER.findall(everything):
            folders.add(self._packages.get(name, _joined(home, name)))
        return {path for folder in folders for path in self._run_in(everything, folder)}

    def _run_in(self, commands: str, folder: str) -> set[str]:
        place = self._top / folder
        commands = named_scripts.with_tasks({"command": commands}, place)
        found: set[str] = set()
        while True:
            text = "\n".join([commands, *(_seen_from(folder, path) for path in sorted(found))])
            scripts = {"": commands, **named_scripts.reached(text, place)}
            more = {
                path
                for script, source in scripts.items()
                for path in self._found_by_name(_joined(folder, script), source)
            }
            if more <= found:
                break
            found |= more
        inside = {_seen_from(folder, path): path for path in self._changed}
        used = named_scripts.feeding(inside, {"command": text}, place)
        return {*found, *(inside[path] for path in used)}

    def _found_by_name(self, script: str, source: str) -> Iterator[str]:
        """What a search path, an install or a package.json leads an import to."""
        if not _OF_NODE.fullmatch(script):
            for name in named_scripts.python_modules(source):
                yield from self._python_modules.get(name, ())
            return
        above = (_joined(str(one), "package.json") for one in Path(script).parents)
        manifest = next((path for path in above if path in self._files), "")
        if manifest:
            yield manifest  # its "type" says how the script is read
        for name in _SPECIFIER.findall(source):
            if name.startswith("#") and manifest:
                for target in leaves(files.json_object(self._top / manifest).get("imports")):
                    pattern = _joined(posixpath.dirname(manifest), target).replace("*", "**/*")
                    if target.startswith("./"):
                        yield from (one for one in self._files if globs.matches(pattern, one))
            for package, folder in self._packages.items():
                if f"{name}/".startswith(f"{package}/"):
                    yield from filter(_OF_NODE.fullmatch, self._inside(folder))

    def _named(self, text: str, home: str) -> set[str]:
        return {_joined(home, word) for word in _WORD.findall(_VARIABLE_TOP.sub("", text))}

    def _inside(self, folder: str) -> set[str]:
        return {path for path in self._files if folder == "." or path.startswith(f"{folder}/")}

    @cached_property
    def _packages(self) -> dict[str, str]:
        """The folder of each package below the top, by its name."""
        manifests = [path for path in sorted(self._files) if path.endswith("/package.json")]
        return {
            str(files.json_object(self._top / path).get("name")): posixpath.dirname(path)
            for path in manifests
        }

    @cached_property
    def _python_modules(self) -> dict[str, list[str]]:
        """By their path from any folder that is no package, and so may be on the search path."""
        found: dict[str, list[str]] = {}
        for path in self._files:
            parts = path.split("/") if path.endswith(".py") else []
            for depth in range(1, len(parts)):
                if "/".join([*parts[:depth], "__init__.py"]) not in self._files:
                    found.setdefault("/".join(parts[depth:]), []).append(path)
        return found


def _joined(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name))


def _seen_from(folder: str, path: str) -> str:
    return posixpath.relpath(path, folder) if folder else path
