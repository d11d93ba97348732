"""The secrets that files spell out, which no pattern might recognise where they turn up again."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.system import files, lazy, secret_settings
from claude_canary.system.redaction import secret_values

_LARGEST = files.MIB
_SETTINGS = (".mcp.json", ".claude/settings.json", ".claude/settings.local.json")
_HOLDS_SECRETS = lazy.pattern(
    r"(?:^|/)(?:\.env[^/]*|\.netrc|\.npmrc|\.?credentials[^/]*|id_\w+|[^/]*\.(?:env|pem|key)"
    r"|\.(?:pgpass|htpasswd|pypirc|git-credentials|dev\.vars|docker/config\.json|kube/config)|kubeconfig)$"
)
_MOST_FOLDERS = 10_000
_NOT_THE_PROJECTS = {
    *(".git", ".cache", ".next", ".tox", ".venv", "__pycache__"),
    *("node_modules", "site-packages", "target", "vendor", "venv"),
}
# A template's values are in sound files too.
_ENV_FILE = lazy.pattern(
    r"(?!.*\b(?:example|sample|template|dist)\b)"
    r"(?:\.env.*|.*\.env(?:\.(?:local|dev\w*|prod\w*|staging|test))?|\.dev\.vars|\.npmrc|\.pypirc)"
)
_LIKE_A_PASSWORD = lazy.pattern(r"(?=.*\d)(?=.*[A-Za-z])[A-Za-z0-9!@#%^&*+=]{10,}")
_ASSIGNMENT = lazy.pattern(
    r"""(?m)^[ \t]*(?:export |//\S*:)?(\w+) ?= ?(?:"([^"\n]*)|'([^'\n]*)|(.*?)(?: +#.*)?$)"""
)


def holds_secrets(path: str) -> bool:
    """By its name. Nothing of such a file is ever shown."""
    return bool(_HOLDS_SECRETS.search(path))


def of_project(root: Path, paths: Iterable[str] | None = None) -> Iterator[str]:
    """Those of its .env files, ignored or not, and of Claude Code's settings there.

    `paths` are its files, for a caller that has listed them already.
    """
    if paths is None:
        deeper = list(_env_files(root))
    else:
        deeper = [root / path for path in paths if holds_secrets(path)]
    for path in {*root.glob(".env*"), *deeper}:
        yield from in_variables(_text(path))
    for name in _SETTINGS:
        yield from in_settings(_text(root / name))


def of_configuration(folder: Path) -> list[str]:
    """Those of a user's own settings."""
    return in_settings(_text(folder / "settings.json"))


def in_variables(text: str) -> list[str]:
    """Those of NAME=value lines, told by the name or by the look of the value."""
    found = []
    for name, *spellings in _ASSIGNMENT.findall(text):
        value = "".join(spellings)
        if secret_values({name: value}) or _LIKE_A_PASSWORD.fullmatch(value):
            found.append(value)
    return found


def in_settings(text: str) -> list[str]:
    """Those of the `env` and `headers` objects in a JSON text, and those in a server's `args` and `url`."""
    found: list[str] = []

    def collect(mapping: dict[str, Any]) -> dict[str, Any]:
        for values in (mapping.get("env"), mapping.get("headers")):
            if isinstance(values, dict):
                texts = {
                    name: value
                    for name, value in values.items()
                    if isinstance(value, str) and "${" not in value
                }
                found.extend(secret_values(texts))
        args = mapping.get("args")
        if isinstance(args, list):
            found.extend(secret_settings.in_words([*map(str, args)]))
        if isinstance(mapping.get("url"), str):
            found.extend(secret_settings.in_paths(mapping["url"]))
        return mapping

    with suppress(ValueError, RecursionError):
        json.loads(text, object_hook=collect)
    return found


def _env_files(root: Path) -> Iterator[Path]:
    """The nearest first, as the search is bounded."""
    folders = [str(root)]
    for folder in islice(folders, _MOST_FOLDERS):  # grows as folders are found
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    if _ENV_FILE.fullmatch(entry.name):
                        yield Path(entry.path)
                elif entry.name not in _NOT_THE_PROJECTS:
                    folders.append(entry.path)


def _text(path: Path) -> str:
    with suppress(CanaryError):
        if os.path.isfile(path):
            return files.read_text(path, _LARGEST)
    return ""
