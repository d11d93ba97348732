"""A trust policy: which hook events a run must have, may have, and how often."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from claude_canary.formats import documents
from claude_canary.formats.fields import Fields
from claude_canary.formats.globs import as_glob
from claude_canary.formats.tree import Node, quoted


class TrustPolicy(NamedTuple):
    require_events: tuple[str, ...] = ()
    forbid_events: tuple[str, ...] = ()
    max_occurrences: Mapping[str, int] = {}
    deny_unexpected: bool = False


def load_policy(path: Path) -> TrustPolicy:
    with Fields(documents.load(path)) as fields:
        fields.version(default=1)
        policy = TrustPolicy(
            require_events=fields.each("require_events", _as_event, ()),
            forbid_events=fields.each("forbid_events", _as_event, ()),
            max_occurrences=_limits(fields.mapping("max_occurrences")),
            deny_unexpected=fields.boolean("deny_unexpected", False),
        )
    if policy == TrustPolicy():
        raise fields.error("the policy has no rule", hint=f"set one of {', '.join(TrustPolicy._fields)}")
    return policy


def _limits(fields: Fields) -> dict[str, int]:
    node, limits = fields.node, {}
    for pattern in fields.keys():  # noqa: SIM118
        _as_event(Node(pattern, node.source, node.key_lines.get(pattern, node.line)), fields.name)
        limits[pattern] = fields.integer(pattern, least=0)
    return limits


def _as_event(node: Node, name: str) -> str:
    pattern = as_glob(node, name)
    if ":" in pattern:
        hint = "name the event alone; a scenario's expect.hooks can name its tool too"
        raise node.error(f'{quoted(pattern)} in "{name}" can match no event', hint)
    return pattern
