"""Opening, resolving and finding incidents."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from claude_canary.monitors import webhooks
from claude_canary.monitors.database import Database, Row, Transaction, named, new_id, not_found, storable
from claude_canary.report import now

CHECK_FAILED = "check_failed"
CONTRACT_CHANGED = "contract_changed"
RECOVERED = "recovered"
MONITOR_DELETED = "monitor_deleted"
STATUSES = ("open", "resolved")


def open_ones(transaction: Transaction, monitor_id: str) -> dict[str, str]:
    """The id of the monitor's open incident for each cause."""
    query = "SELECT cause, id FROM incidents WHERE monitor_id = ? AND resolved_at IS NULL"
    return {row["cause"]: row["id"] for row in transaction.execute(query, (monitor_id,))}


def open_new(transaction: Transaction, monitor: Mapping[str, str], cause: str, check: Mapping[str, Any]) -> None:
    incident_id = new_id("inc")
    transaction.execute(
        "INSERT INTO incidents (id, monitor_id, monitor_name, cause, opening_check, opened_at)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        (incident_id, monitor["id"], monitor["name"], cause, json.dumps(check), now()),
    )
    webhooks.emit(transaction, "incident.opened", monitor=monitor, incident=_find(transaction, incident_id))


def resolve_all(transaction: Transaction, monitor: Mapping[str, str], resolution: str) -> None:
    for incident_id in open_ones(transaction, monitor["id"]).values():
        update = "UPDATE incidents SET resolved_at = ?, resolution = ? WHERE id = ?"
        transaction.execute(update, (now(), resolution, incident_id))
        webhooks.emit(transaction, "incident.resolved", monitor=monitor, incident=_find(transaction, incident_id))


def get(database: Database, incident_id: str) -> dict[str, Any]:
    with database.transaction(writes=False) as transaction:
        return _find(transaction, incident_id)


def listing(database: Database, status: str | None, monitor: str | None, limit: int) -> list[dict[str, Any]]:
    """Newest first. Incidents outlive their monitor, and are still found by its name or id."""
    query = """
        SELECT * FROM incidents
        WHERE (:status IS NULL OR (:status = 'open') = (resolved_at IS NULL))
        AND (:monitor IS NULL OR :monitor IN (monitor_id, monitor_name))
        ORDER BY number DESC LIMIT :limit
    """
    key = None if monitor is None else storable(monitor)
    with database.transaction(writes=False) as transaction:
        if key is not None and not _has_existed(transaction, key):
            raise not_found("monitor", key)
        return [_shown(row) for row in transaction.execute(query, {"status": status, "monitor": key, "limit": limit})]


def _has_existed(transaction: Transaction, monitor: str) -> bool:
    query = "SELECT 1 FROM incidents WHERE ? IN (monitor_id, monitor_name)"
    return bool(named(transaction, "monitor", monitor) or transaction.execute(query, (monitor,)).fetchone())


def _find(transaction: Transaction, incident_id: str) -> dict[str, Any]:
    row = transaction.execute("SELECT * FROM incidents WHERE id = ?", (storable(incident_id),)).fetchone()
    if row is None:
        raise not_found("incident", incident_id)
    return _shown(row)


def _shown(row: Row) -> dict[str, Any]:
    check = json.loads(row["opening_check"])
    return {
        "id": row["id"],
        "monitorId": row["monitor_id"],
        "monitorName": row["monitor_name"],
        "status": "resolved" if row["resolved_at"] else "open",
        "cause": row["cause"],
        "checkId": check["id"],
        "failure": check["failure"],
        "contractChanges": check["contractChanges"],
        "openedAt": row["opened_at"],
        "resolvedAt": row["resolved_at"],
        "resolution": row["resolution"],
    }
