"""Whether a tool call falls under a permission rule, as Claude Code 2.1.358 reads its own."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from claude_canary.formats import globs
from claude_canary.scenarios import programs

Input = Mapping[str, Any]

RULE = re.compile(r"(?s)\s*([^\s()]+)(?:\((.*)\))?\s*")

_FAMILIES = {"Edit": ("Edit", "Write", "MultiEdit", "NotebookEdit"), "Read": ("Read", "Grep", "Glob")}
FILE_TOOLS = (*_FAMILIES["Edit"], *_FAMILIES["Read"])
_SUBJECT_KEYS = {"Agent": "subagent_type", "Skill": "skill", "WebSearch": "query", "PowerShell": "command"}


class Places(NamedTuple):
    """What relative paths and "~/" start from."""

    root: Path
    home: Path


def names_tool(pattern: str, tool: str) -> bool:
    pattern, tool = ("Agent" if name == "Task" else name for name in (pattern, tool))
    whole_server = pattern.startswith("mcp__") and pattern.count("__") == 1 and tool.startswith(f"{pattern}__")
    return whole_server or globs.matches(pattern, tool)


def touches(rule: str, tool: str, given: Input, places: Places) -> bool:
    """As a deny or ask rule: one part of a compound command is enough."""
    name, pattern = _parse(rule)
    if pattern is None or tool != "Bash":
        return _matches(name, pattern, tool, given, places, anywhere=True)
    line = str(given.get("command", ""))
    forms = programs.every_form(line)
    if name in _FAMILIES:
        named = programs.files_read if name == "Read" else programs.files_written
        return any(_path_matches(pattern, path, places, anywhere=True) for form in forms for path in named(form))
    spellings = (" ".join(words) for form in forms for words in (form.words, form.spelt))
    return names_tool(name, tool) and any(_text_matches(pattern, text) for text in (line.strip(), *spellings))


def allows(rules: Sequence[str], tool: str, given: Input, places: Places) -> bool:
    """As a list of allow rules: every part of a compound command needs one."""
    parsed = [_parse(rule) for rule in rules]
    if tool != "Bash":
        return any(_matches(name, pattern, tool, given, places, anywhere=False) for name, pattern in parsed)
    line = str(given.get("command", ""))
    patterns = [pattern or "*" for name, pattern in parsed if names_tool(name, tool)]
    if "*" in patterns or line.strip() in patterns:
        return True
    parts = list(programs.as_written(line))
    return bool(parts) and all(
        any(_text_matches(pattern, text) for pattern in patterns for text in spellings) for spellings in parts
    )


def _parse(rule: str) -> tuple[str, str | None]:
    parts = RULE.fullmatch(rule)
    return (parts[1], None if parts[2] in ("", "*") else parts[2]) if parts else (rule, None)


def _matches(name: str, pattern: str | None, tool: str, given: Input, places: Places, anywhere: bool) -> bool:
    if pattern is None:
        return names_tool(name, tool)
    if not (names_tool(name, tool) or tool in _FAMILIES.get(name, ())):
        return False
    if tool == "WebFetch" and pattern.startswith("domain:"):
        return _text_matches(pattern.removeprefix("domain:").lower(), _host(str(given.get("url", ""))))
    path = given.get("file_path") or given.get("notebook_path") or given.get("path")
    if path or tool in FILE_TOOLS:
        return _path_matches(pattern, str(path or "."), places, anywhere)
    key = _SUBJECT_KEYS.get("Agent" if tool == "Task" else tool)
    subjects = [given.get(key, "general-purpose" if key == "subagent_type" else "")] if key else given.values()
    return any(_text_matches(pattern, subject) for subject in subjects if isinstance(subject, str))


def _host(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _text_matches(pattern: str, text: str) -> bool:
    """Only "*" is special. At the end, " *" and ":*" stand for any further words or none."""
    pattern = pattern.replace("[", "[[]").replace("?", "[?]")
    if pattern.endswith((":*", " *")):
        return fnmatchcase(text, pattern[:-2]) or fnmatchcase(text, f"{pattern[:-2]} *") or fnmatchcase(text, pattern)
    return fnmatchcase(text, pattern)


def _path_matches(pattern: str, path: str, places: Places, anywhere: bool) -> bool:
    base, glob = _anchored(pattern, places, anywhere)
    # A rule about a folder covers all in it, and a search of the folder itself reads what is in it.
    wanted = (glob, f"{glob}/**", glob.removesuffix("/**"))
    return any(globs.matches(one, inner) for inner in _spellings(path, base, places) for one in wanted)


def _anchored(pattern: str, places: Places, anywhere: bool) -> tuple[Path, str]:
    for prefix, base in (("//", Path(places.root.anchor)), ("~/", places.home), ("/", places.root)):
        if pattern.startswith(prefix):
            return base, pattern.removeprefix(prefix).rstrip("/") or "**"
    glob = pattern.removeprefix("./").rstrip("/") or "**"
    # A bare name matches at any depth, as in .gitignore; so does `folder/**`, in a rule that restricts.
    floats = "/" not in (glob.removesuffix("/**") if anywhere else glob)
    return places.root, f"**/{glob}" if floats else glob


def _spellings(path: str, base: Path, places: Places) -> Iterator[str]:
    """The path from `base`, as it was written and with symbolic links followed."""
    full = places.home / path[2:] if path.startswith("~/") else places.root / path
    for resolve in (os.path.normpath, os.path.realpath):
        try:
            yield PurePath(resolve(full)).relative_to(resolve(base)).as_posix()
        except ValueError:  # it lies elsewhere
            continue
