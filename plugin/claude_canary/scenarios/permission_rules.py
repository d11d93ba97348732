"""Whether a tool call falls under a permission rule, as Claude Code 2.1.358 reads its own."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import product, starmap
from pathlib import Path, PurePath
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from claude_canary.formats import globs
from claude_canary.scenarios import programs
from claude_canary.system import lazy

Input = Mapping[str, Any]

RULE = lazy.pattern(r"(?s)\s*([^\s()]+)(?:\((.*)\))?\s*")

_FAMILIES = {
    "Edit": ("Edit", "Write", "MultiEdit", "NotebookEdit"),
    "Read": ("Read", "Grep", "Glob"),
}
EDITING_TOOLS = _FAMILIES["Edit"]
FILE_TOOLS = (*EDITING_TOOLS, *_FAMILIES["Read"])
_SUBJECT_KEYS = {"Skill": "skill", "WebSearch": "query", "PowerShell": "command"}


class Places(NamedTuple):
    """What relative paths and "~/" start from."""

    root: Path
    home: Path


def names_tool(pattern: str, tool: str) -> bool:
    names_a_server = pattern.startswith("mcp__") and pattern.count("__") == 1
    if names_a_server and tool.startswith(f"{pattern}__"):
        return True
    return globs.matches(_todays_name(pattern), _todays_name(tool))


def touches(rule: str, tool: str, given: Input, places: Places) -> bool:
    """As a deny or ask rule: one part of a compound command is enough."""
    name, pattern = _parse(rule)
    if pattern is None or tool != "Bash":
        return _matches(name, pattern, tool, given, places, anywhere=True)
    line = str(given.get("command", ""))
    if name in _FAMILIES:
        paths = _files_named(name, line)
        return any(_path_matches(pattern, path, places, anywhere=True) for path in paths)
    return names_tool(name, tool) and any(_text_matches(pattern, text) for text in _commands(line))


def allows(rules: Sequence[str], tool: str, given: Input, places: Places) -> bool:
    """As a list of allow rules: every part of a compound command needs one."""
    parsed = [_parse(rule) for rule in rules]
    if tool != "Bash":
        return any(_matches(*rule, tool, given, places, anywhere=False) for rule in parsed)
    line = str(given.get("command", ""))
    patterns = [pattern or "*" for name, pattern in parsed if names_tool(name, tool)]
    if "*" in patterns or line.strip() in patterns:
        return True
    parts = list(programs.as_written(line))
    for spellings in parts:
        if not any(starmap(_text_matches, product(patterns, spellings))):
            return False
    return bool(parts)


def _todays_name(tool: str) -> str:
    if tool == "Task":
        return "Agent"
    return tool


def _files_named(family: str, line: str) -> Iterator[str]:
    for form in programs.every_form(line):
        if family == "Read":
            yield from programs.files_read(form)
        else:
            yield from programs.files_written(form)


def _commands(line: str) -> Iterator[str]:
    yield line.strip()
    for form in programs.every_form(line):
        yield " ".join(form.words)
        yield " ".join(form.spelt)


def _parse(rule: str) -> tuple[str, str | None]:
    parts = RULE.fullmatch(rule)
    if not parts:
        return rule, None
    if parts[2] in ("", "*"):
        return parts[1], None
    return parts[1], parts[2]


def _matches(
    name: str, pattern: str | None, tool: str, given: Input, places: Places, anywhere: bool
) -> bool:
    if pattern is None:
        return names_tool(name, tool)
    if not (names_tool(name, tool) or tool in _FAMILIES.get(name, ())):
        return False
    if tool == "WebFetch" and pattern.startswith("domain:"):
        domain = pattern.removeprefix("domain:").lower()
        return _text_matches(domain, _host(str(given.get("url", ""))))
    path = given.get("file_path") or given.get("notebook_path") or given.get("path")
    if path or tool in FILE_TOOLS:
        return _path_matches(pattern, str(path or "."), places, anywhere)
    subjects = [subject for subject in _subjects(tool, given) if isinstance(subject, str)]
    return any(_text_matches(pattern, subject) for subject in subjects)


def _subjects(tool: str, given: Input) -> list[object]:
    if _todays_name(tool) == "Agent":
        return [given.get("subagent_type", "general-purpose")]
    if tool in _SUBJECT_KEYS:
        return [given.get(_SUBJECT_KEYS[tool], "")]
    return list(given.values())


def _host(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _text_matches(pattern: str, text: str) -> bool:
    """Only "*" is special. At the end, " *" and ":*" stand for any further words or none."""
    pattern = pattern.replace("[", "[[]").replace("?", "[?]")
    readings = [pattern]
    if pattern.endswith((":*", " *")):
        readings += [pattern[:-2], f"{pattern[:-2]} *"]
    return any(fnmatchcase(text, reading) for reading in readings)


def _path_matches(pattern: str, path: str, places: Places, anywhere: bool) -> bool:
    base, glob = _anchored(pattern, places, anywhere)
    # A rule about a folder covers all in it, and a search of the folder itself reads what is in it.
    wanted = (glob, f"{glob}/**", glob.removesuffix("/**"))
    return any(starmap(globs.matches, product(wanted, _spellings(path, base, places))))


def _anchored(pattern: str, places: Places, anywhere: bool) -> tuple[Path, str]:
    for prefix, base in (("//", Path(places.root.anchor)), ("~/", places.home), ("/", places.root)):
        if pattern.startswith(prefix):
            return base, pattern.removeprefix(prefix).rstrip("/") or "**"
    glob = pattern.removeprefix("./").rstrip("/") or "**"
    # A bare name matches at any depth, as in .gitignore; so does `folder/**`, in a rule that restricts.
    if "/" not in glob or (anywhere and "/" not in glob.removesuffix("/**")):
        return places.root, f"**/{glob}"
    return places.root, glob


def _spellings(path: str, base: Path, places: Places) -> Iterator[str]:
    """The path from `base`, as it was written and with symbolic links followed."""
    full = places.root / path
    if path.startswith("~/"):
        full = places.home / path[2:]
    for resolve in (os.path.normpath, os.path.realpath):
        try:
            yield PurePath(resolve(full)).relative_to(resolve(base)).as_posix()
        except ValueError:  # it lies elsewhere
            continue
