"""A trust policy: which hook events a run must have, may have, and how often."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from claude_canary.formats import keys, schema
from claude_canary.formats.keys import Given, Key
from claude_canary.formats.tree import Node, quoted
from claude_canary.scenarios import values


class TrustPolicy(NamedTuple):
    require_events: tuple[str, ...] = ()
    forbid_events: tuple[str, ...] = ()
    max_occurrences: Mapping[str, int] = {}
    deny_unexpected: bool = False


def load_policy(path: Path) -> TrustPolicy:
    return POLICY.load(path)


def _check_policy(policy: TrustPolicy, given: Given) -> None:
    if policy == TrustPolicy():
        hint = f"set one of {', '.join(TrustPolicy._fields)}"
        raise given.error("the policy has no rule", hint=hint)


def _event(pattern: str, node: Node, name: str) -> str:
    if ":" in pattern:
        hint = "name the event alone; a scenario's expect.hooks can name its tool too"
        raise node.error(f'{quoted(pattern)} in "{name}" can match no event', hint)
    return pattern


_EVENT = values.GLOB.then(_event, pattern=r"^[^:]*[^:\s][^:]*$")
POLICY = keys.record(
    TrustPolicy,
    [
        keys.version(required=False),
        Key("require_events", keys.list_of(_EVENT)),
        Key("forbid_events", keys.list_of(_EVENT)),
        Key("max_occurrences", keys.map_of(keys.COUNT, names=_EVENT)),
        Key("deny_unexpected", keys.FLAG),
    ],
    check=_check_policy,
    also={"anyOf": [schema.needs(key) for key in TrustPolicy._fields]},
)
