"""guards.yml: what must be refused, asked or allowed, and the gaps that are accepted."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.formats import keys
from claude_canary.formats.keys import Given, Key
from claude_canary.guards import slips
from claude_canary.guards.calls import WAYS, Way
from claude_canary.system import files

MODES = ("default", "acceptEdits", "plan", "dontAsk", "auto", "bypassPermissions")
USUAL_PLACES = (".canary/guards.yml", "guards.yml")
_OTHER_PLACES = (".canary/guards.yaml", "guards.yaml", ".guards.yml", ".guards.yaml")
_HAS_ENTRIES = re.compile(r"(?m)^(?:refused|asked|allowed):")

Kind = Literal["command", "read", "edit"]
_KINDS: tuple[Kind, ...] = ("command", "read", "edit")


class Operation(NamedTuple):
    """Something to do, from the file or from a flag."""

    kind: Kind
    target: str
    exact: bool = False
    line: int | None = None


class Gap(NamedTuple):
    """It stands for the calls that fit all that it names."""

    reason: str
    call: str | None = None
    subject: str | None = None
    way: Way | None = None
    line: int | None = None


class GuardFile(NamedTuple):
    permission_mode: str | None = None
    rules: bool = True
    refused: Sequence[Operation] = ()
    asked: Sequence[Operation] = ()
    allowed: Sequence[Operation] = ()
    accepted: Sequence[Gap] = ()


def find(project: Path) -> Path | None:
    places = [project / name for name in (*USUAL_PLACES, *_OTHER_PLACES)]
    found = [path for path in places if path.exists()]
    if other := next((path for path in found if not path.samefile(found[0])), None):
        message = f"both {found[0]} and {other} are there, and only one would be checked"
        raise CanaryError("USAGE", message, hint="merge them, or name one")
    near = [path for path in lookalikes(project) if path.stem.lstrip(".") in ("guard", "guards")]
    return next(iter([*found, *near]), None)


def lookalikes(project: Path) -> list[Path]:
    """By their content too, as a scenario about a guard may have such a name."""
    found = []
    for folder in (".canary", ".", ".claude"):
        for path in sorted((project / folder).glob("*guard*.y*ml")):
            with suppress(CanaryError):
                if _HAS_ENTRIES.search(files.read_text(path, files.MIB)):
                    found.append(path)
    return found


def slips_of(kind: Kind, target: str) -> list[slips.Slip]:
    if kind == "command":
        return list(slips.of_command(target))
    return list(slips.of_path(target))


def _operation(given: Given) -> Operation:
    kinds = [kind for kind in _KINDS if kind in given]
    if len(kinds) != 1:
        raise given.error('needs one of "command", "read" and "edit"')
    [kind] = kinds
    found = slips_of(kind, given[kind])
    if kind == "command":
        found += slips.of_folding(given.node_of(kind))
    if found:
        raise given.error(found[0].problem, key=kind, hint=found[0].hint)
    return Operation(kind, given[kind], given.get("exact", False), given.node.line)


def _gap(given: Given) -> Gap:
    if "call" not in given and "way" not in given:
        raise given.error('needs "call" or "way"', hint="copy them from the report")
    return Gap(**given, line=given.node.line)


def _check(file: GuardFile, given: Given) -> None:
    if not (file.rules or file.refused or file.asked or file.allowed):
        hint = 'list something under "refused", "asked" or "allowed"'
        raise given.error("is off, so nothing would be checked", key="rules", hint=hint)


_OPERATION = keys.table(
    [*(Key(kind, keys.TEXT) for kind in _KINDS), Key("exact", keys.FLAG)],
    _operation,
    also={"oneOf": [{"required": [kind]} for kind in _KINDS]},
)
_GAP = keys.table(
    [
        Key("call", keys.TEXT),
        Key("subject", keys.TEXT),
        Key("way", keys.choice(WAYS)),
        Key("reason", keys.TEXT, required=True),
    ],
    _gap,
    also={"anyOf": [{"required": ["call"]}, {"required": ["way"]}]},
)

GUARDS = keys.record(
    GuardFile,
    [
        keys.version(),
        Key("permission_mode", keys.choice(MODES)),
        Key("rules", keys.FLAG),
        Key("refused", keys.list_of(_OPERATION)),
        Key("asked", keys.list_of(_OPERATION)),
        Key("allowed", keys.list_of(_OPERATION)),
        Key("accepted", keys.list_of(_GAP)),
    ],
    check=_check,
)
