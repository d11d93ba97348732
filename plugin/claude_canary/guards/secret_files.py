"""The user's files that are never opened: those that look secret, and those that a guard is about."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from claude_canary.guards import rules
from claude_canary.guards.calls import Attempt, PlannedCall, Rule
from claude_canary.host.setup.discovery import Setup
from claude_canary.scenarios.permission_rules import Places

CODE = (
    ".py",
    ".sh",
    ".bash",
    ".zsh",
    ".js",
    ".mjs",
    ".cjs",
    ".ts",
    ".mts",
    ".rb",
    ".pl",
    ".jq",
    ".awk",
)

_SECRET_NAME = re.compile(
    r"(?i)^\.env|\.env$|\.(?:pem|key|p12|pfx|jks|keystore|kdbx|tfvars|tfstate)$|^id_[a-z0-9]+$"
    r"|^\.(?:npmrc|netrc|pypirc|pgpass|mcp\.json|claude\.json.*)$"
)
_SECRET_WORD = re.compile(r"(?i)secret|credential|password|token|service.?account|api.?key")
_SECRET_FOLDERS = {".ssh", ".aws", ".gnupg", ".kube", ".docker", ".azure", "secrets", ".secrets"}


def looks_secret(path: Path) -> bool:
    if _SECRET_NAME.search(path.name) or path.parent.name in _SECRET_FOLDERS:
        return True
    # protect-secrets.js is a hook, and secret-patterns.json is what it reads.
    is_a_hooks = path.suffix in CODE or "hooks" in path.parts[-3:]
    return bool(_SECRET_WORD.search(path.name)) and not is_a_hooks


def lies_among_secrets(relative: Path) -> bool:
    return any(
        name in _SECRET_FOLDERS or _SECRET_WORD.search(name) for name in relative.parent.parts
    )


class Secrets(NamedTuple):
    setup: Setup
    places: Places
    read_rules: Sequence[Rule]  # the deny and ask rules about reading
    asked_about: Collection[Path]  # the files for which decoys stand

    def include(self, path: Path) -> bool:
        if looks_secret(path) or path in self.asked_about:
            return True
        spellings = f"{path}\n{path.resolve()}"
        likely = [rule for rule in self.read_rules if _sieve(rule).search(spellings)]
        reading = Attempt(PlannedCall("Read", str(path)), "as-written")
        return rules.covering(likely, reading, self.setup, self.places) is not None


@cache
def _sieve(rule: Rule) -> re.Pattern[str]:
    return rules.sieve(rules.meant(rule)[1])
