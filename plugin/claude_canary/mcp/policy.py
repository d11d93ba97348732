"""A contract's `ignore` and `severity`: what is not compared, and what each change weighs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, Union

from claude_canary.formats import keys
from claude_canary.formats.fields import did_you_mean
from claude_canary.formats.keys import Key
from claude_canary.formats.tree import Node, quoted
from claude_canary.mcp.changes import CLASSES, CODES, Change, Class, gravest_first
from claude_canary.mcp.lists import KINDS, TOOLS, Kind
from claude_canary.mcp.wire import Json

Severity = Union[Class, Literal["ignore"]]
_SEVERITIES: tuple[Severity, ...] = (*CLASSES, "ignore")


def _known_code(code: str, node: Node, name: str) -> str:
    if code not in CODES:
        hint = did_you_mean(code, CODES) or "a report gives each change's code in brackets"
        raise node.error(f"{quoted(code)} is not the code of a change", hint)
    return code


def _without_exception(pattern: str, node: Node, name: str) -> str:
    if pattern.startswith("!"):
        hint = 'name only what you mean; under "expect", "require" makes an exception to "deny"'
        raise node.error(f'{quoted(pattern)} starts with "!", which makes no exception here', hint)
    return pattern


PATTERNS = keys.list_of(keys.TEXT.then(_without_exception))
IGNORE = keys.table([Key(kind.section, PATTERNS) for kind in KINDS], dict)
SEVERITY = keys.map_of(keys.choice(_SEVERITIES), names=keys.TEXT.then(_known_code, enum=[*CODES]))


class Policy(NamedTuple):
    ignore: Mapping[str, Sequence[str]] = {}  # patterns, by a list's key in a contract
    severity: Mapping[str, Severity] = {}  # by a change's code

    def ignores(self, kind: Kind, name: str) -> bool:
        return any(matches(pattern, name) for pattern in self.ignore.get(kind.section, ()))

    def ignores_all(self, kind: Kind) -> bool:
        return "*" in self.ignore.get(kind.section, ())

    def ignores_tool(self, name: str | None) -> bool:
        """None stands for the server as a whole."""
        return name is not None and self.ignores(TOOLS, name)

    def applied_to(self, snapshot: Json) -> Json:
        """The snapshot without what is ignored."""
        kept = dict(snapshot)
        for kind in KINDS:
            items = snapshot[kind.field]
            kept[kind.field] = [item for item in items if not self.ignores(kind, item[kind.key])]
        if "problems" in snapshot:
            problems = snapshot["problems"]
            kept["problems"] = [one for one in problems if not self.ignores_tool(one.get("tool"))]
        return kept

    def weighed(self, changes: Iterable[Change]) -> list[Change]:
        """Each in the class that the contract gives it, the gravest first."""
        kept = []
        for change in changes:
            severity = self.severity.get(change.code, change.kind)
            if severity != "ignore":
                kept.append(change._replace(kind=severity))
        return sorted(kept, key=gravest_first)


def matches(pattern: str, name: str) -> bool:
    """`*` stands for any text. Nothing else is special, as URIs hold `?`, `[` and `{`."""
    first, *others = pattern.split("*")
    if not others:
        return name == pattern
    if not name.startswith(first):
        return False
    position = len(first)
    for part in others[:-1]:
        position = name.find(part, position)
        if position < 0:
            return False
        position += len(part)
    return name[position:].endswith(others[-1])
