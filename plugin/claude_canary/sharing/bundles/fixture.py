"""Which of a workspace's files go into a bundle, and with what masked."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from claude_canary.sharing.folders import entries, is_plain_file
from claude_canary.system import files
from claude_canary.system.redaction import redact

MAX_FILES = 500
MAX_FILE_BYTES = 2 * files.MIB
MAX_BYTES = 12 * files.MIB

# the reason for leaving a path out -> how such a path ends
_UNWANTED = {
    reason: re.compile(f"(?i)(?:^|/)(?:{'|'.join(endings)})$")
    for reason, endings in {
        "credentials": (
            r"\.env(?:rc|[._-][^/]*)?|[^/]*\.env|\.dev\.vars",
            r"\.(?:ssh|aws|azure|gnupg|kube|docker)|\.config/(?:gcloud|gh)|\.?secrets?",
            r"\.(?:npmrc|yarnrc\.yml|pypirc|pgpass|htpasswd|git-credentials|claude\.json)|[._]netrc|kubeconfig",
            r"id_(?:rsa|dsa|ecdsa|ed25519)[^/]*|[^/]*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate)",
            r"[^/]*(?:credentials?|secrets?|service[_-]?account)\.(?:json|ya?ml|toml|ini|cfg|conf|txt|xml|properties)",
            r"\.?credentials|(?:auth|tokens?)\.json",
        ),
        "build or cache": (
            r"node_modules|bower_components|dist|build|target|coverage|venv|__pycache__|[^/]*\.egg-info",
            r"\.(?:git|venv|tox|nox|next|nuxt|turbo|gradle|terraform|svelte-kit)|\.[\w-]*cache",
        ),
        "Canary's own": (r"\.canary/(?:results|repro|cache)|[^/]*\.canary\.ya?ml",),
    }.items()
}
_TOO_LARGE = "over the size limits"
_CONFIGURATION = re.compile(
    r"(?:^|/)(?:CLAUDE(?:\.local)?\.md$|\.claude(?:-plugin)?/|\.mcp\.json$)"
)


class Kept(NamedTuple):
    path: str
    content: bytes
    executable: bool
    redacted: bool


class Fixture(NamedTuple):
    kept: list[Kept]
    left_out: dict[str, str]  # the reason, by path


def choose(roots: Mapping[str, Path], scenario_text: str, secrets: Sequence[str]) -> Fixture:
    """`roots` are the folders to take files from, by their place in the bundle. They share the limits."""
    fixture = Fixture([], {})
    room = MAX_BYTES
    for place, root in roots.items():
        for path in _by_worth(root, scenario_text):
            found = _refusal(root, path, len(fixture.kept), room) or _read(root, path, secrets)
            if isinstance(found, Kept) and len(found.content) > min(room, MAX_FILE_BYTES):
                found = _TOO_LARGE  # a mask may be longer than its secret
            if isinstance(found, str):
                fixture.left_out[f"{place}/{redact(path, secrets)}"] = found
            else:
                fixture.kept.append(found._replace(path=f"{place}/{path}"))
                room -= len(found.content)
    return fixture


def _by_worth(root: Path, scenario_text: str) -> list[str]:
    """Claude Code's configuration goes first, then what the scenario names, then what lies nearest the top."""
    named = set(
        re.findall(r"[\w./-]+", scenario_text.replace("{{workspace}}/", " ").replace("./", " "))
    )
    paths = (path for path in entries(root, lambda folder: not _unwanted(folder)) if path != ".git")
    return sorted(
        paths,
        key=lambda path: (
            not _CONFIGURATION.search(path),
            path not in named,
            path.count("/"),
            path,
        ),
    )


def _unwanted(path: str) -> str | None:
    reason = next((reason for reason, pattern in _UNWANTED.items() if pattern.search(path)), None)
    # A skill may well be called "build".
    if reason == "build or cache" and re.fullmatch(
        r"(?:\.claude/)?(?:skills|commands|agents)/\w+", path
    ):
        return None
    return reason


def _refusal(root: Path, path: str, count: int, room: int) -> str | None:
    if not is_plain_file(root / path):
        if (root / path).is_symlink():
            return "symbolic link"
        return _unwanted(path) or "not a plain file"
    if (
        reason := _unwanted(path)
    ) and reason != "build or cache":  # a script may be called "build" too
        return reason
    if (root / path).stat().st_size > min(room, MAX_FILE_BYTES):
        return _TOO_LARGE
    if count >= MAX_FILES:
        return f"over the limit of {MAX_FILES} files"
    return None


def _read(root: Path, path: str, secrets: Sequence[str]) -> Kept | str:
    try:
        text = (root / path).read_bytes().decode()
    except UnicodeDecodeError:
        return "binary"
    if "\0" in text:
        return "binary"
    if redact(path, secrets) != path:
        return "credentials"
    masked = redact(text, secrets)
    return Kept(path, masked.encode(), bool((root / path).stat().st_mode & 0o100), masked != text)
