"""Recording checks, and deciding what a scheduled one means for incidents."""

from __future__ import annotations

import json
import time
from typing import Any

from claude_canary.monitors import contracts, incidents, probe, registry, retention, webhooks
from claude_canary.monitors.database import Database, Transaction, new_id
from claude_canary.monitors.probe import Observation
from claude_canary.monitors.registry import Monitor, Stated

TRIGGERS = ("set", "manual", "schedule", "confirmation")
CONFIRMATION_PAUSE_SECONDS = 1


def run_first(database: Database, stated: Stated) -> dict[str, Any]:
    """The check that follows stating a monitor, with the rest of that answer."""
    check = _run_unscheduled(database, stated.monitor, "set")
    monitor = registry.get(database, stated.monitor.id)
    return {"created": stated.created, "changed": stated.changed, "monitor": monitor, "check": check}


def run_manual(database: Database, name_or_id: str) -> dict[str, Any]:
    with database.transaction(writes=False) as transaction:
        monitor = registry.find(transaction, name_or_id)
    return _run_unscheduled(database, monitor, "manual")


def run_scheduled(database: Database, monitor_id: str, due_by: float) -> None:
    """Nothing is written until the end, so a check that is cut off is still due and leaves no half of an incident."""
    with database.transaction(writes=False) as transaction:
        monitor = registry.look_up(transaction, monitor_id)
    if monitor is None or monitor.due > due_by:  # another process came first
        return
    began = time.time()
    observations = [_observe(database, monitor)]
    with database.transaction(writes=False) as transaction:
        suspected = _new_causes(transaction, monitor, observations[0])
    if suspected:
        time.sleep(CONFIRMATION_PAUSE_SECONDS)
        observations.append(_observe(database, monitor))
    with database.transaction() as transaction:
        if _is_current(transaction, monitor):
            for observation, trigger in zip(observations, ("schedule", "confirmation")):
                check = _record(transaction, monitor, observation, trigger)
            _settle(transaction, monitor, suspected, observations[-1], check)
            transaction.execute("UPDATE monitors SET due = ? WHERE id = ?", (next_due(monitor, began), monitor.id))


def next_due(monitor: Monitor, began: float) -> float:
    """In step with the last time. After a late start it is a little early, so that cron at this interval finds it."""
    interval = monitor.settings.interval
    return max(monitor.due + interval, began + 0.9 * interval)


def listing(database: Database, monitor: str, limit: int) -> list[dict[str, Any]]:
    """Newest first."""
    query = "SELECT document FROM checks WHERE monitor_id = ? ORDER BY number DESC LIMIT ?"
    with database.transaction(writes=False) as transaction:
        rows = transaction.execute(query, (registry.find(transaction, monitor).id, limit))
        return [json.loads(row["document"]) for row in rows]


def since(database: Database, moment: str) -> list[dict[str, Any]]:
    """Those of all monitors, oldest first."""
    query = "SELECT document FROM checks WHERE started_at >= ? ORDER BY number"
    with database.transaction(writes=False) as transaction:
        return [json.loads(row["document"]) for row in transaction.execute(query, (moment,))]


def _run_unscheduled(database: Database, monitor: Monitor, trigger: str) -> dict[str, Any]:
    observation = _observe(database, monitor)
    with database.transaction() as transaction:
        if _is_current(transaction, monitor):
            return _record(transaction, monitor, observation, trigger)
    return _document(monitor, observation, trigger, [])


def _observe(database: Database, monitor: Monitor) -> Observation:
    return contracts.compared_ahead(database, monitor.id, probe.observe(monitor.settings))


def _is_current(transaction: Transaction, monitor: Monitor) -> bool:
    """A check says nothing about a monitor that was edited or deleted while it ran."""
    stored = registry.look_up(transaction, monitor.id)
    return stored is not None and stored.updated_at == monitor.updated_at


def _record(transaction: Transaction, monitor: Monitor, observation: Observation, trigger: str) -> dict[str, Any]:
    check = _document(monitor, observation, trigger, contracts.note(transaction, monitor.id, observation))
    if not monitor.settings.alert_on_change:
        contracts.settle(transaction, monitor.id, observation)
    insert = "INSERT INTO checks (monitor_id, started_at, document) VALUES (?, ?, ?)"
    transaction.execute(insert, (monitor.id, observation.started_at, json.dumps(check)))
    retention.cap_checks(transaction, monitor.id)
    webhooks.emit(transaction, f"check.{check['status']}", monitor=monitor.reference, check=check)
    if check["contractChanges"]:
        webhooks.emit(transaction, "contract.changed", monitor=monitor.reference, check=check)
    return check


def _document(monitor: Monitor, observation: Observation, trigger: str, changes: list[Any]) -> dict[str, Any]:
    return {
        "id": new_id("chk"),
        "monitorId": monitor.id,
        "monitorName": monitor.name,
        "trigger": trigger,
        "status": "failed" if observation.failure else "passed",
        "failure": observation.failure,
        "assertions": list(observation.assertions),
        "contractChanges": changes,
        "toolCount": observation.tool_count,
        "startedAt": observation.started_at,
        "durationMs": observation.duration_ms,
    }


def _new_causes(transaction: Transaction, monitor: Monitor, observation: Observation) -> set[str]:
    """The causes for which this observation would open an incident."""
    causes = set()
    if monitor.settings.alert_on_change and contracts.unsettled_changes(transaction, monitor.id, observation):
        causes.add(incidents.CONTRACT_CHANGED)
    if observation.failure:  # a pass would have resolved the open ones
        return {*causes, incidents.CHECK_FAILED} - incidents.open_ones(transaction, monitor.id).keys()
    return causes


def _settle(
    transaction: Transaction, monitor: Monitor, suspected: set[str], last: Observation, check: dict[str, Any]
) -> None:
    if not last.failure:
        incidents.resolve_all(transaction, monitor.reference, incidents.RECOVERED)
    confirmed = suspected & _new_causes(transaction, monitor, last)
    if incidents.CHECK_FAILED in confirmed:
        incidents.open_new(transaction, monitor.reference, incidents.CHECK_FAILED, {**check, "contractChanges": []})
    if incidents.CONTRACT_CHANGED in confirmed:
        changes = contracts.unsettled_changes(transaction, monitor.id, last)
        evidence = {**check, "failure": None, "contractChanges": changes}
        incidents.open_new(transaction, monitor.reference, incidents.CONTRACT_CHANGED, evidence)
        contracts.settle(transaction, monitor.id, last)
