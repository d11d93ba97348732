"""The files that a project's settings and servers run."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.host.requests import leaves
from claude_canary.system import files

SETTINGS = (".claude/settings.json", ".claude/settings.local.json")
SERVERS = ".mcp.json"

_RUNNING_KEYS = ("command", "args", "apiKeyHelper")
_SCRIPT = re.compile(r"\.(?:(?:ba|z)?sh|py|[cm]?[jt]s|rb|pl|ps1)$")
_WORD = re.compile(r"(?:\$\{?CLAUDE_PROJECT_DIR[^/\s]*/)?([\w.][\w./@-]*)")
_RECIPE = re.compile(r"(?m)^([\w-]+) *:(?!=)(.*)((?:\n\t.*)*)")
_RELATIVE_MODULE = re.compile(r"""["'](\.\.?/[\w./-]+?)(?:\.js|/)?["']""")
_PYTHON_MODULE = re.compile(r"(?:\bimport|\bfrom|\s-m)\s+([\w.]+)")
_PYTHON_LIST = re.compile(r"(?m)(?:^|[;:\"'])[ \t]*import ([\w., \t]+)")
_SEARCH_PATH = re.compile(r"sys\.path\.(?:insert|append)\(.*")
_QUOTED_FOLDER = re.compile(r"""["']/?([a-z_.][\w./-]*)["']""")
_PYTHON_MEMBERS = re.compile(r"\bfrom ([\w.]+) import (\([^)]*|.*)")
_ENDINGS_OF_NODE = (".js", ".mjs", ".cjs", ".ts")
_MOST_SCRIPTS = 200


def among(paths: Collection[str], configuration: Any, project: Path) -> list[str]:
    """Of these paths from the project, those that its commands name, or that their scripts use."""
    commands = with_tasks(configuration, project)
    if not commands:
        return []
    scripts = reached(commands, project)
    imported = set(_modules("", commands))
    for script, text in scripts.items():
        imported.update(_modules(script, text))
    return sorted(
        path
        for path in paths
        if path in imported
        or _names(commands, path)
        or any(_uses(one, text, path) for one, text in scripts.items())
    )


def feeding(paths: Collection[str], configuration: Any, project: Path) -> list[str]:
    """As `among`, with the files that the scripts name and so may read."""
    commands = with_tasks(configuration, project)
    scripts = reached(commands, project).items()
    named = [path for path in paths if any(_spells_out(one, text, path) for one, text in scripts)]
    return sorted({*named, *among(paths, configuration, project)})


def with_tasks(configuration: Any, project: Path) -> str:
    """Its commands, the package's scripts and recipes that they start, and the files of these."""
    commands = "\n".join(commands_in(configuration)).replace("\\", "/")
    tasks = files.json_object(project / "package.json").get("scripts")
    waiting = {}
    if isinstance(tasks, dict):
        for name, line in tasks.items():
            waiting["npm|pnpm|yarn|bun", name] = f"package.json {line}"
    for name, needs, recipe in _RECIPE.findall(text_of(project / "Makefile")):
        waiting["make", name] = f"Makefile\nmake {needs}\n{recipe}"
    while started := [task for task in waiting if _starts(commands, *task)]:
        commands = "\n".join([commands, *map(waiting.pop, started)])
    return commands


def _starts(commands: str, programs: str, task: str) -> bool:
    between = r"(?:\s[^\n;&|]*)?\s(?:(?:run|-s|--silent)\n)*"  # each of "args" has its own line
    return bool(re.search(rf"\b(?:{programs}){between}{re.escape(task)}(?![\w:-])", commands))


def reached(commands: str, project: Path) -> dict[str, str]:
    """The text of each script that the commands lead to, by its path."""
    scripts: dict[str, str] = {}
    waiting = [("", commands)]
    while waiting and len(scripts) < _MOST_SCRIPTS:
        script, text = waiting.pop(0)
        words = {word for word in _WORD.findall(text) if _SCRIPT.search(word)}
        words |= {word.partition("/")[2] for word in words}  # it may start with a variable
        for path in sorted({*_places(script, words), *_modules(script, text)} - scripts.keys()):
            if content := text_of(project / path):
                scripts[path] = content
                waiting.append((path, content))
    return scripts


def _places(script: str, names: Collection[str]) -> Iterator[str]:
    """From the script's folder, and from the project."""
    for folder in (posixpath.dirname(script), ""):
        yield from (posixpath.normpath(posixpath.join(folder, name)) for name in names)


def _modules(script: str, text: str) -> Iterator[str]:
    """The files that its imports may mean, whether or not they are still there."""
    names = []
    for module in _RELATIVE_MODULE.findall(text):
        names += [module + ending for ending in _ENDINGS_OF_NODE]
        names += [f"{module}/index{ending}" for ending in _ENDINGS_OF_NODE]
    names += python_modules(text)
    added = ["/".join(_QUOTED_FOLDER.findall(line)) for line in _SEARCH_PATH.findall(text)]
    names += [posixpath.join(folder, name) for folder in added for name in names]
    return _places(script, names)


def python_modules(text: str) -> list[str]:
    """The files that its imports may mean, from a folder of the search path."""
    names = []
    dotted = _PYTHON_MODULE.findall(text)
    for listed in _PYTHON_LIST.findall(text):
        dotted += re.findall(r",\s*([\w.]+)", listed)
    for package, members in _PYTHON_MEMBERS.findall(text):
        dotted += [f"{package.removesuffix('.')}.{one}" for one in re.findall(r"\w+", members)]
    for module in dotted:
        inner = module.lstrip(".")
        place = "../" * (len(module) - len(inner) - 1)
        for part in filter(None, inner.split(".")):
            names += [f"{place}{part}{end}.py" for end in ("", "/__init__", "/__main__")]
            place += f"{part}/"
    return names


def _spells_out(script: str, text: str, path: str) -> bool:
    """Also in parts, as in `top / "config" / "blocked.txt"`."""
    *folders, name = path.split("/")
    is_beside = folders == script.split("/")[:-1]
    return _names(text, name) and (is_beside or all(folder in text for folder in folders[-1:]))


def commands_in(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from commands_in(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item) if key in _RUNNING_KEYS else commands_in(item)


def _names(text: str, name: str) -> bool:
    """By the text, as the file may have been deleted."""
    return name in text and bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w./-])", text))


def _uses(script: str, text: str, path: str) -> bool:
    """Another script, by its name or, beside it, as a module."""
    used = PurePosixPath(path)
    if not _SCRIPT.search(path):
        return False
    if used.parent != PurePosixPath(script).parent:
        return _names(text, "/".join(used.parts[-2:]))
    as_a_module = rf"(?:\b(?:import|from) \.?|\./){re.escape(used.stem)}\b"
    return _names(text, used.name) or bool(re.search(as_a_module, text))


def text_of(path: Path) -> str:
    with suppress(CanaryError, OSError):
        if path.is_file():
            return files.read_text(path, files.MIB)
    return ""
