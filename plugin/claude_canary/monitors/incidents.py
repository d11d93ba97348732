"""Opening, resolving and finding incidents."""

from __future__ import annotations

import json
from collections.abc import Mapping

from claude_canary.mcp.wire import Json
from claude_canary.monitors import webhooks
from claude_canary.monitors.database import (
    Database,
    Row,
    Transaction,
    named,
    new_id,
    not_found,
    storable,
)
from claude_canary.report import now

CHECK_FAILED = "check_failed"
NO_ACCESS = "no_access"
CONTRACT_CHANGED = "contract_changed"
CAUSES = (CHECK_FAILED, NO_ACCESS, CONTRACT_CHANGED)

RECOVERED = "recovered"
ADOPTED = "contract_adopted"
ACCEPTED = "contract_accepted"
MONITOR_DELETED = "monitor_deleted"
RESOLUTIONS = {
    RECOVERED: "a scheduled check passed",
    ADOPTED: "the change was taken as the new contract",
    ACCEPTED: "the server's contract was accepted with `monitor accept`",
    MONITOR_DELETED: "the monitor was deleted",
}
STATUSES = ("open", "resolved")

Reference = Mapping[str, str]  # how events name a monitor


def open_ones(transaction: Transaction, monitor_id: str) -> dict[str, str]:
    """The id of the monitor's open incident for each cause."""
    query = "SELECT cause, id FROM incidents WHERE monitor_id = ? AND resolved_at IS NULL"
    return {row["cause"]: row["id"] for row in transaction.execute(query, (monitor_id,))}


def open_new(
    transaction: Transaction,
    monitor: Reference,
    cause: str,
    check: Json,
    is_held: bool = False,
) -> None:
    incident_id = new_id("inc")
    insert = """
        INSERT INTO incidents (id, monitor_id, monitor_name, cause, opening_check, opened_at)
        VALUES (?, ?, ?, ?, ?, ?)
    """
    values = (incident_id, monitor["id"], monitor["name"], cause, json.dumps(check), now())
    transaction.execute(insert, values)
    if is_held:
        note_held_changes(transaction, incident_id, check["contractChanges"])
    incident = _find(transaction, incident_id)
    webhooks.emit(transaction, "incident.opened", monitor=monitor, incident=incident)


def note_held_changes(transaction: Transaction, incident_id: str, changes: list[Json]) -> None:
    """What `monitor accept` would accept now, which may no longer be what opened the incident."""
    update = "UPDATE incidents SET held_changes = ? WHERE id = ?"
    transaction.execute(update, (json.dumps(changes), incident_id))


def resolve(
    transaction: Transaction,
    monitor: Reference,
    incident_id: str,
    resolution: str,
) -> None:
    update = "UPDATE incidents SET resolved_at = ?, resolution = ? WHERE id = ?"
    transaction.execute(update, (now(), resolution, incident_id))
    incident = _find(transaction, incident_id)
    webhooks.emit(transaction, "incident.resolved", monitor=monitor, incident=incident)


def get(database: Database, incident_id: str) -> Json:
    with database.transaction(writes=False) as transaction:
        return _find(transaction, incident_id)


def listing(database: Database, status: str | None, monitor: str | None, limit: int) -> list[Json]:
    """Newest first. Incidents outlive their monitor, and are still found by its name or id."""
    query = """
        SELECT * FROM incidents
        WHERE (:status IS NULL OR (:status = 'open') = (resolved_at IS NULL))
        AND (:monitor IS NULL OR :monitor IN (monitor_id, monitor_name))
        ORDER BY number DESC LIMIT :limit
    """
    key = monitor and storable(monitor)
    with database.transaction(writes=False) as transaction:
        if key is not None and not _has_existed(transaction, key):
            raise not_found("monitor", key)
        rows = transaction.execute(query, {"status": status, "monitor": key, "limit": limit})
        return [_shown(row) for row in rows]


def _has_existed(transaction: Transaction, monitor: str) -> bool:
    if named(transaction, "monitor", monitor):
        return True
    query = "SELECT 1 FROM incidents WHERE ? IN (monitor_id, monitor_name)"
    return transaction.execute(query, (monitor,)).fetchone() is not None


def _find(transaction: Transaction, incident_id: str) -> Json:
    query = "SELECT * FROM incidents WHERE id = ?"
    row = transaction.execute(query, (storable(incident_id),)).fetchone()
    if row is None:
        raise not_found("incident", incident_id)
    return _shown(row)


def _shown(row: Row) -> Json:
    check = json.loads(row["opening_check"])
    status = "open"
    if row["resolved_at"]:
        status = "resolved"
    return {
        "id": row["id"],
        "monitorId": row["monitor_id"],
        "monitorName": row["monitor_name"],
        "status": status,
        "cause": row["cause"],
        "checkId": check["id"],
        "failure": check["failure"],
        "contractChanges": check["contractChanges"],
        "heldChanges": json.loads(row["held_changes"] or "null"),
        "openedAt": row["opened_at"],
        "resolvedAt": row["resolved_at"],
        "resolution": row["resolution"],
        "resolutionMessage": RESOLUTIONS.get(row["resolution"]),
    }
