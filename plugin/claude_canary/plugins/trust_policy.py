"""A trust policy: which hook events a run must have, may have, and how often."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from claude_canary.formats import globs, keys, schema
from claude_canary.formats.keys import Given, Key
from claude_canary.formats.tree import Node, quoted
from claude_canary.scenarios import hook_names, values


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
    """As a glob over the names that Claude Code gives its events."""
    written = hook_names.parse(pattern)
    if ":" in pattern or written.subject:
        hint = "name the event alone; a scenario's expect.hooks can name its tool too"
        raise node.error(f'{quoted(pattern)} in "{name}" can match no event', hint)
    meant = [event for event in hook_names.EVENTS if written.names_event(event)]
    if all(globs.matches(pattern, event) for event in meant):
        return pattern
    if len(meant) == 1:
        return meant[0]
    return "{" + ",".join(meant) + "}"


def _by_event(limits: dict[str, int], node: Node, name: str) -> dict[str, int]:
    """Of two spellings of one event, the lower limit holds."""
    found: dict[str, int] = {}
    for pattern, most in limits.items():
        event = _event(pattern, node, name)
        found[event] = min(most, found.get(event, most))
    return found


_IN_SCHEMAS = r"^[^:]*[^:\s][^:]*$"
_EVENT = values.GLOB.then(_event, pattern=_IN_SCHEMAS)
_LIMITED_EVENT = values.refusing(_EVENT, hook_names.mistake)
POLICY = keys.record(
    TrustPolicy,
    [
        keys.version(required=False),
        Key("require_events", keys.list_of(_EVENT)),
        Key("forbid_events", keys.list_of(_LIMITED_EVENT)),
        Key("max_occurrences", keys.map_of(keys.COUNT, names=_LIMITED_EVENT).then(_by_event)),
        Key("deny_unexpected", keys.FLAG),
    ],
    check=_check_policy,
    also={"anyOf": [schema.needs(key) for key in TrustPolicy._fields]},
)
