"""The two contracts that a monitor remembers.

Each check reports what changed since the `seen` one. Alerts compare with the `settled` one, which
passes an alarming change only when an incident has told of it, so that a manual check cannot use up
an alert.
"""

from __future__ import annotations

import json
from dataclasses import replace

from claude_canary.mcp import snapshots
from claude_canary.mcp.comparison import compare
from claude_canary.mcp.policy import Policy
from claude_canary.mcp.wire import Json
from claude_canary.monitors.database import Database, Transaction
from claude_canary.monitors.probe import Observation

SEEN = "seen"
SETTLED = "settled"
MOST_CHANGES = 200
LONGEST_TEXT = 2000


def stored(database: Database, monitor_id: str, role: str) -> Json | None:
    query = "SELECT snapshot FROM contracts WHERE monitor_id = ? AND role = ?"
    with database.transaction(writes=False) as transaction:
        row = transaction.execute(query, (monitor_id, role)).fetchone()
    if row is None:
        return None
    return dict(json.loads(row["snapshot"]))


def unsettled(database: Database, monitor_id: str, policy: Policy) -> list[Json]:
    settled = stored(database, monitor_id, SETTLED)
    seen = stored(database, monitor_id, SEEN)
    if settled is None or seen is None:
        return []
    return changes_between(settled, seen, policy)


def with_gaps_filled(contract: Json, before: Json) -> Json:
    """A list that could not be read stays as it was, so that a removal across the gap is seen."""
    filled = {key: value for key, value in contract.items() if key != "unread"}
    for kind, reason in snapshots.unread(contract).items():
        if kind in snapshots.unread(before):
            filled.setdefault("unread", {})[kind.field] = reason
        else:
            filled[kind.field] = before[kind.field]
    return filled


def with_handshake_as_before(contract: Json, before: Json) -> Json:
    """One unanswered `initialize` must not pass for a repair, and the next for a new loss."""
    lacks = [one for one in before.get("problems", ()) if one["code"] == "handshake_missing"]
    return {**contract, "problems": [*lacks, *contract["problems"]]}


def compared_ahead(
    database: Database,
    monitor_id: str,
    policy: Policy,
    observation: Observation,
) -> Observation:
    """Large schemas take seconds to compare, which in a transaction would hold up all monitors."""
    if observation.contract is None:
        return observation
    query = "SELECT DISTINCT snapshot FROM contracts WHERE monitor_id = ? AND snapshot != ?"
    with database.transaction(writes=False) as transaction:
        rows = transaction.execute(query, (monitor_id, json.dumps(observation.contract))).fetchall()
    changes_from = {}
    for row in rows:
        old = json.loads(row["snapshot"])
        changes_from[row["snapshot"]] = changes_between(old, observation.contract, policy)
    return replace(observation, changes_from=changes_from)


def changes_between(old: Json, new: Json, policy: Policy) -> list[Json]:
    """The gravest first."""
    changes = compare(policy.applied_to(old), policy.applied_to(new))
    return [_shortened(change.to_json()) for change in changes[:MOST_CHANGES]]


def changes_since(
    transaction: Transaction,
    monitor_id: str,
    role: str,
    policy: Policy,
    observation: Observation,
) -> list[Json]:
    """A slow check that a later one overtook has no news."""
    if observation.contract is None:
        return []
    query = """
        SELECT snapshot FROM contracts
        WHERE monitor_id = ? AND role = ? AND seen_at <= ? AND snapshot != ?
    """
    values = (monitor_id, role, observation.started_at, json.dumps(observation.contract))
    row = transaction.execute(query, values).fetchone()
    if row is None:
        return []
    if row["snapshot"] in observation.changes_from:
        return observation.changes_from[row["snapshot"]]
    return changes_between(json.loads(row["snapshot"]), observation.contract, policy)


def store(transaction: Transaction, monitor_id: str, role: str, observation: Observation) -> None:
    if observation.contract is None:
        return
    upsert = """
        INSERT INTO contracts VALUES (?, ?, ?, ?) ON CONFLICT (monitor_id, role) DO UPDATE
        SET seen_at = excluded.seen_at, snapshot = excluded.snapshot
        WHERE seen_at <= excluded.seen_at AND snapshot != excluded.snapshot
    """
    values = (monitor_id, role, observation.started_at, json.dumps(observation.contract))
    transaction.execute(upsert, values)


def settle_on_seen(transaction: Transaction, monitor_id: str) -> None:
    copy = """
        INSERT OR REPLACE INTO contracts
        SELECT monitor_id, ?, seen_at, snapshot FROM contracts WHERE monitor_id = ? AND role = ?
    """
    transaction.execute(copy, (SETTLED, monitor_id, SEEN))


def _shortened(change: Json) -> Json:
    short = dict(change)
    for key, value in change.items():
        if isinstance(value, str):
            short[key] = value[:LONGEST_TEXT]
    return short
