"""What no hook gets in the replica: files and variables that look secret, or that a guard is about."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from claude_canary.guards import rules
from claude_canary.guards.calls import Attempt, PlannedCall, Rule
from claude_canary.host.setup.discovery import Setup
from claude_canary.scenarios.permission_rules import Places
from claude_canary.system import known_secrets, redaction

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

_BUILT = (".jar", ".wasm", ".node", ".so", ".dylib", ".dll", ".phar", ".pyz")
# A script's, ELF's and those of Mach-O. On some disks every file is executable.
_STARTS_OF_A_PROGRAM = (b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")

_SWITCH = re.compile(r"""(?i)["']?(?:[01]|true|false|yes|no|on|off|(?:en|dis)abled?)?["']?""")
_ASSIGNMENT = re.compile(
    r"""(?m)^[ \t]*(?:export )?(\w+) ?= ?("[^"\n]*"|'[^'\n]*'|[^"'\s]*)(?= +#|[ \t\r]*$)"""
)
_LOOSE_ASSIGNMENT = re.compile(
    r"""(?m)^[ \t]*(?:export )?\w+( *= *(?:"[^"\n]*"|'[^'\n]*'|(?![ "']))[^\n\r]*)"""
)
_SYNTAX = re.compile(r"""[ #()&;]""")
_VARIABLES_NAME = re.compile(r"(?i)^\.env|\.env$")
_SECRET_NAME = re.compile(
    r"(?i)^\.env|\.env$|\.(?:pem|key|p12|pfx|jks|keystore|kdbx|tfvars|tfstate)$|^id_[a-z0-9]+$"
    r"|^\.(?:npmrc|netrc|pypirc|pgpass|mcp\.json|claude\.json.*)$"
)
_SECRET_WORD = re.compile(r"(?i)secret|credential|password|token|service.?account|api.?key")
OF_THE_HOME = (".ssh", ".aws", ".gnupg", ".kube", ".docker", ".azure")
_SECRET_FOLDERS = {*OF_THE_HOME, "secrets", ".secrets"}


def looks_secret(path: Path) -> bool:
    if _SECRET_NAME.search(path.name) or path.parent.name in _SECRET_FOLDERS:
        return True
    # protect-secrets.js is a hook, and secret-patterns.json is what it reads.
    is_a_hooks = path.suffix in CODE or "hooks" in path.parts[-3:]
    return bool(_SECRET_WORD.search(path.name)) and not is_a_hooks


def is_secret_by_its_name(path: Path) -> bool:
    """A script that a hook runs may lie in tools/secrets/."""
    return looks_secret(Path(path.name) if path.suffix in CODE else path)


def is_a_program(file: Path) -> bool:
    if file.suffix in (*CODE, *_BUILT):
        return True
    if looks_secret(file):
        return False
    with suppress(OSError), file.open("rb") as opened:
        return opened.read(4).startswith(_STARTS_OF_A_PROGRAM)
    return False


def holds_variables(path: Path) -> bool:
    return bool(_VARIABLES_NAME.search(path.name))


def holds_a_secret(text: str) -> bool:
    values = known_secrets.in_variables(text)
    return not all(map(is_a_switch, values)) or any(redaction.find(text, {}))


def is_a_switch(value: object) -> bool:
    """Such a value is no secret, whatever its name, as in SKIP_SECRET_GUARD=1."""
    return bool(_SWITCH.fullmatch(str(value)))


def assignments(text: str) -> dict[str, str]:
    """Each whole NAME=value line, by its name."""
    return {line[1]: line[0] for line in _ASSIGNMENT.finditer(text)}


def odd_shapes(text: str) -> list[str]:
    """Lines without their names and values, where a shell may trip over them: `NAME=My Shop`."""
    shapes = []
    for rest in map(str.rstrip, _LOOSE_ASSIGNMENT.findall(text)):
        value = re.sub(r"""^="[^"]*"|^='[^']*'""", "=x", rest)
        if _SYNTAX.search(value) and not re.search(r"\$[({]|`", value):
            before, _, after = value.partition("=")
            shapes.append(f"LEFT_OUT{before}=" + re.sub(r"[^ #()&;]+", "x", after))
    return list(dict.fromkeys(shapes))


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
