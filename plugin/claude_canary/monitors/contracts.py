"""The two contracts that a monitor remembers.

Each check reports what changed since the `seen` one. Alerts compare with the `settled` one, which moves only when an
incident has told of the change, so that a manual check cannot use up an alert.
"""

from __future__ import annotations

import json
from dataclasses import replace

from claude_canary.mcp.comparison import compare
from claude_canary.mcp.wire import Json
from claude_canary.monitors.database import Database, Transaction
from claude_canary.monitors.probe import Observation

MOST_CHANGES = 200
LONGEST_TEXT = 2000


def compared_ahead(database: Database, monitor_id: str, observation: Observation) -> Observation:
    """Large schemas take seconds to compare, which inside a transaction would hold up every other monitor."""
    if observation.contract is None:
        return observation
    query = "SELECT DISTINCT snapshot FROM contracts WHERE monitor_id = ? AND snapshot != ?"
    with database.transaction(writes=False) as transaction:
        stored = [row["snapshot"] for row in transaction.execute(query, (monitor_id, json.dumps(observation.contract)))]
    return replace(observation, changes_from={text: _compared(text, observation.contract) for text in stored})


def note(transaction: Transaction, monitor_id: str, observation: Observation) -> list[Json]:
    """Remember what a check saw, and return what is new in it."""
    if observation.contract is None:
        return []
    changes = _changes(transaction, monitor_id, "seen", observation)
    _store(transaction, monitor_id, "seen", observation)
    transaction.execute(
        "INSERT OR IGNORE INTO contracts SELECT monitor_id, 'settled', seen_at, snapshot FROM contracts"
        " WHERE monitor_id = ? AND role = 'seen'",
        (monitor_id,),
    )
    return changes


def unsettled_changes(transaction: Transaction, monitor_id: str, observation: Observation) -> list[Json]:
    return _changes(transaction, monitor_id, "settled", observation)


def settle(transaction: Transaction, monitor_id: str, observation: Observation) -> None:
    if observation.contract is not None:
        _store(transaction, monitor_id, "settled", observation)


def _changes(transaction: Transaction, monitor_id: str, role: str, observation: Observation) -> list[Json]:
    """The gravest first. A slow check that a later one overtook has no news."""
    if observation.contract is None:
        return []
    query = "SELECT snapshot FROM contracts WHERE monitor_id = ? AND role = ? AND seen_at <= ? AND snapshot != ?"
    values = (monitor_id, role, observation.started_at, json.dumps(observation.contract))
    row = transaction.execute(query, values).fetchone()
    if row is None:
        return []
    known = observation.changes_from.get(row["snapshot"])
    return _compared(row["snapshot"], observation.contract) if known is None else known


def _compared(stored: str, contract: Json) -> list[Json]:
    return [_shortened(change.to_json()) for change in compare(json.loads(stored), contract)[:MOST_CHANGES]]


def _shortened(change: Json) -> Json:
    return {key: value[:LONGEST_TEXT] if isinstance(value, str) else value for key, value in change.items()}


def _store(transaction: Transaction, monitor_id: str, role: str, observation: Observation) -> None:
    transaction.execute(
        "INSERT INTO contracts VALUES (?, ?, ?, ?) ON CONFLICT (monitor_id, role) DO UPDATE"
        " SET seen_at = excluded.seen_at, snapshot = excluded.snapshot"
        " WHERE seen_at <= excluded.seen_at AND snapshot != excluded.snapshot",
        (monitor_id, role, observation.started_at, json.dumps(observation.contract)),
    )
