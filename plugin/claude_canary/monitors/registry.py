"""The monitors that there are: stating, finding and deleting them."""

from __future__ import annotations

import json
import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.monitors import incidents, probe, webhooks
from claude_canary.monitors.database import Database, Row, Transaction, named, new_id, not_found
from claude_canary.monitors.settings import Settings, check, check_name
from claude_canary.monitors.times import stamp
from claude_canary.report import now
from claude_canary.system.redaction import redact

_GRACE_SECONDS = 60


@dataclass(frozen=True)
class Monitor:
    id: str
    name: str
    settings: Settings
    created_at: str
    updated_at: str
    due: float

    @property
    def reference(self) -> dict[str, str]:
        """How events name it."""
        return {"id": self.id, "name": self.name, "url": redact(self.settings.url)}


@dataclass(frozen=True)
class Stated:
    monitor: Monitor
    created: bool
    changed: bool


def put(
    database: Database,
    name: str,
    wanted: Settings,
    *,
    keep_bearer: bool,
    keep_headers: bool,
    allowed_variables: Collection[str] | None = None,
) -> Stated:
    """State a whole monitor. The variables that it keeps must be allowed too, or a new URL would receive them."""
    check_name(name)
    check(wanted)
    with database.transaction() as transaction:
        before = look_up(transaction, name)
        if before and keep_bearer:
            wanted = replace(wanted, bearer_env=before.settings.bearer_env)
        if before and keep_headers:
            wanted = replace(wanted, header_env=before.settings.header_env)
        if allowed_variables is not None:
            _refuse_other_variables(wanted, allowed_variables)
        probe.target_of(wanted)  # an unset variable is a mistake to report now, not an outage
        if before is None:
            return Stated(_create(transaction, name, wanted), created=True, changed=True)
        if before.settings.same_as(wanted):
            return Stated(before, created=False, changed=False)
        return Stated(_update(transaction, before, wanted), created=False, changed=True)


def get(database: Database, name_or_id: str) -> dict[str, Any]:
    with database.transaction(writes=False) as transaction:
        return _shown(transaction, find(transaction, name_or_id))


def listing(database: Database) -> list[dict[str, Any]]:
    with database.transaction(writes=False) as transaction:
        rows = transaction.execute("SELECT * FROM monitors ORDER BY name").fetchall()
        return [_shown(transaction, _monitor(row)) for row in rows]


def delete(database: Database, name_or_id: str) -> dict[str, Any]:
    with database.transaction() as transaction:
        monitor = find(transaction, name_or_id)
        incidents.resolve_all(transaction, monitor.reference, incidents.MONITOR_DELETED)
        transaction.execute("DELETE FROM monitors WHERE id = ?", (monitor.id,))
        webhooks.emit(transaction, "monitor.deleted", monitor=monitor.reference)
    return {"deleted": True, "id": monitor.id, "name": monitor.name}


def ids_due(database: Database, by: float) -> list[str]:
    """The longest overdue first."""
    with database.transaction(writes=False) as transaction:
        return [row["id"] for row in transaction.execute("SELECT id FROM monitors WHERE due <= ? ORDER BY due", (by,))]


def look_up(transaction: Transaction, name_or_id: str) -> Monitor | None:
    row = named(transaction, "monitor", name_or_id)
    return None if row is None else _monitor(row)


def find(transaction: Transaction, name_or_id: str) -> Monitor:
    monitor = look_up(transaction, name_or_id)
    if monitor is None:
        raise not_found("monitor", name_or_id)
    return monitor


def _refuse_other_variables(settings: Settings, allowed: Collection[str]) -> None:
    for variable in settings.variables:
        if variable not in allowed:
            message = f"the monitor would use the environment variable {variable}, which the operator has not allowed"
            raise CanaryError("ENV_NOT_ALLOWED", message, hint="see --allow-env in `canary serve --help`")


def _create(transaction: Transaction, name: str, settings: Settings) -> Monitor:
    monitor = Monitor(new_id("mon"), name, settings, now(), now(), time.time() + settings.interval)
    values = (monitor.id, name, json.dumps(settings.to_json()), monitor.created_at, monitor.updated_at, monitor.due)
    transaction.execute("INSERT INTO monitors VALUES (?, ?, ?, ?, ?, ?)", values)
    webhooks.emit(transaction, "monitor.created", monitor=monitor.reference)
    return monitor


def _update(transaction: Transaction, before: Monitor, settings: Settings) -> Monitor:
    # Never later than it was, or frequent edits would keep the schedule from ever checking it.
    monitor = replace(before, settings=settings, updated_at=now(), due=min(before.due, time.time() + settings.interval))
    values = (json.dumps(settings.to_json()), monitor.updated_at, monitor.due, monitor.id)
    transaction.execute("UPDATE monitors SET settings = ?, updated_at = ?, due = ? WHERE id = ?", values)
    if _target(settings) != _target(before.settings):
        transaction.execute("DELETE FROM contracts WHERE monitor_id = ?", (monitor.id,))
    webhooks.emit(transaction, "monitor.updated", monitor=monitor.reference)
    return monitor


def _target(settings: Settings) -> object:
    """Another server, or another login to the same one, has a contract of its own."""
    return settings.url, settings.bearer_env, settings.header_env


def _monitor(row: Row) -> Monitor:
    settings = Settings.from_json(json.loads(row["settings"]))
    return Monitor(row["id"], row["name"], settings, row["created_at"], row["updated_at"], row["due"])


def _shown(transaction: Transaction, monitor: Monitor) -> dict[str, Any]:
    query = "SELECT document FROM checks WHERE monitor_id = ? AND started_at >= ? ORDER BY number DESC LIMIT 1"
    row = transaction.execute(query, (monitor.id, monitor.updated_at)).fetchone()
    last_check = json.loads(row["document"]) if row else None
    return {
        "id": monitor.id,
        "name": monitor.name,
        **monitor.settings.to_json(),
        "url": redact(monitor.settings.url),
        "status": last_check["status"] if last_check else "unknown",
        "overdue": time.time() > monitor.due + 2 * monitor.settings.timeout + _GRACE_SECONDS,
        "lastCheck": last_check,
        "openIncidents": list(incidents.open_ones(transaction, monitor.id).values()),
        "nextCheckAt": stamp(monitor.due),
        "createdAt": monitor.created_at,
        "updatedAt": monitor.updated_at,
    }
