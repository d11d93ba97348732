"""The files that a project's settings and servers run."""

from __future__ import annotations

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


def among(paths: Collection[str], configuration: Any, project: Path) -> list[str]:
    """Of these paths from the project, those that its commands name, or that such a script uses."""
    commands = "\n".join(_commands(configuration)).replace("\\", "/")
    if not commands:
        return []
    words = re.findall(r"(?:\$\{?CLAUDE_PROJECT_DIR[^/\s]*/)?([\w.][\w./@-]*)", commands)
    scripts = {word: _text(project / word) for word in words if _SCRIPT.search(word)}
    return sorted(
        path
        for path in paths
        if _names(commands, path) or any(_uses(one, text, path) for one, text in scripts.items())
    )


def _commands(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _commands(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item) if key in _RUNNING_KEYS else _commands(item)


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


def _text(path: Path) -> str:
    with suppress(CanaryError, OSError):
        if path.is_file():
            return files.read_text(path, files.MIB)
    return ""
