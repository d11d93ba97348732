"""Running and recording checks, and deciding what a scheduled one means for incidents."""

from __future__ import annotations

import json
import time
from dataclasses import replace

from claude_canary.mcp.changes import FAILING
from claude_canary.mcp.oauth import refusals
from claude_canary.mcp.wire import Json
from claude_canary.monitors import (
    contracts,
    history,
    incidents,
    probe,
    registry,
    retention,
    settings,
    webhooks,
)
from claude_canary.monitors.contracts import SEEN, SETTLED
from claude_canary.monitors.database import Database, Transaction, new_id
from claude_canary.monitors.probe import Failure, Observation
from claude_canary.monitors.registry import Monitor, Stated

TRIGGERS = ("set", "manual", "schedule", "confirmation")
CONFIRMATION_PAUSE_SECONDS = 1


def run_first(database: Database, stated: Stated) -> Json:
    """The check that follows stating a monitor, with the rest of that answer."""
    check = _run_unscheduled(database, stated.monitor, "set")
    return {
        "created": stated.created,
        "changed": stated.changed,
        "monitor": registry.get(database, stated.monitor.id),
        "check": check,
    }


def run_manual(database: Database, name_or_id: str, timeout: int | None = None) -> Json:
    """`timeout` stands in for the monitor's own, this once."""
    with database.transaction(writes=False) as transaction:
        monitor = registry.find(transaction, name_or_id)
    if timeout is not None:
        settings.check_duration("timeout", timeout, settings.LONGEST_TIMEOUT)
        monitor = replace(monitor, settings=replace(monitor.settings, timeout=timeout))
    return _run_unscheduled(database, monitor, "manual")


def run_scheduled(database: Database, monitor_id: str, due_by: float) -> None:
    """Nothing is written until the end: a check that is cut off is still due, and left no trace."""
    with database.transaction(writes=False) as transaction:
        monitor = registry.look_up(transaction, monitor_id)
    if monitor is None or monitor.next_check > due_by:  # another process came first
        return
    began = time.time()
    observations = [_observe(database, monitor)]
    with database.transaction(writes=False) as transaction:
        suspected = _new_causes(transaction, monitor, observations[0])
    if suspected:
        time.sleep(CONFIRMATION_PAUSE_SECONDS)
        observations.append(_observe(database, monitor))
    with database.transaction() as transaction:
        current = _unedited(transaction, monitor)
        if current is None or current.is_paused:
            return
        for observation, trigger in zip(observations, ("schedule", "confirmation")):
            check = _record(transaction, monitor, observation, trigger)
        _resolve_incidents(transaction, monitor, observations[-1])
        _open_incidents(transaction, monitor, suspected, observations[-1], check)
        update = "UPDATE monitors SET due = ? WHERE id = ?"
        transaction.execute(update, (next_due(monitor, began), monitor.id))


def alarming_changes(database: Database, name_or_id: str) -> list[Json]:
    """Those that the last check saw, and that no incident has settled."""
    with database.transaction(writes=False) as transaction:
        monitor = registry.look_up(transaction, name_or_id)
    if monitor is None or monitor.settings.alert_on is None:
        return []
    changes = contracts.unsettled(database, monitor.id, monitor.settings.policy)
    return [one for one in changes if one["class"] in FAILING[monitor.settings.alert_on]]


def next_due(monitor: Monitor, began: float) -> float:
    """In step with the last. After a late start it is a little early, so that cron finds it due."""
    interval = monitor.settings.interval
    return max(monitor.due + interval, began + 0.9 * interval)


def listing(database: Database, name_or_id: str, limit: int) -> list[Json]:
    with database.transaction(writes=False) as transaction:
        return history.newest(transaction, registry.find(transaction, name_or_id).id, limit)


def _run_unscheduled(database: Database, monitor: Monitor, trigger: str) -> Json:
    observation = _observe(database, monitor)
    with database.transaction() as transaction:
        if _unedited(transaction, monitor):
            return _record(transaction, monitor, observation, trigger)
    return _document(monitor, observation, trigger, [])


def _observe(database: Database, monitor: Monitor) -> Observation:
    before = contracts.stored(database, monitor.id, SEEN)
    observation = probe.observe(monitor.settings, monitor.may_use_login, before)
    if before and observation.contract:
        observation.contract = contracts.with_gaps_filled(observation.contract, before)
        if observation.is_handshake_unknown:
            observation.contract = contracts.with_handshake_as_before(observation.contract, before)
    return contracts.compared_ahead(database, monitor.id, monitor.settings.policy, observation)


def _unedited(transaction: Transaction, monitor: Monitor) -> Monitor | None:
    """A check says nothing about a monitor that was edited or deleted while it ran."""
    stored = registry.look_up(transaction, monitor.id)
    if stored and stored.updated_at == monitor.updated_at:
        return stored
    return None


def _record(transaction: Transaction, monitor: Monitor, seen: Observation, trigger: str) -> Json:
    check = _document(monitor, seen, trigger, _changes(transaction, monitor, SEEN, seen))
    contracts.store(transaction, monitor.id, SEEN, seen)
    if not _is_alarming(transaction, monitor, seen):
        contracts.store(transaction, monitor.id, SETTLED, seen)
    insert = "INSERT INTO checks (monitor_id, started_at, document) VALUES (?, ?, ?)"
    transaction.execute(insert, (monitor.id, seen.started_at, json.dumps(check)))
    retention.cap_checks(transaction, monitor.id)
    webhooks.emit(transaction, f"check.{check['status']}", monitor=monitor.reference, check=check)
    if check["contractChanges"]:
        webhooks.emit(transaction, "contract.changed", monitor=monitor.reference, check=check)
    return check


def _document(monitor: Monitor, seen: Observation, trigger: str, changes: list[Json]) -> Json:
    status = "passed"
    if seen.failure:
        status = "failed"
    return {
        "id": new_id("chk"),
        "monitorId": monitor.id,
        "monitorName": monitor.name,
        "trigger": trigger,
        "status": status,
        "failure": seen.failure and seen.failure._asdict(),
        "assertions": [judgement._asdict() for judgement in seen.judgements],
        "contractChanges": changes,
        "problems": [problem.to_json() for problem in seen.problems],
        "warnings": seen.warnings,
        "toolCount": seen.tool_count,
        "startedAt": seen.started_at,
        "durationMs": seen.duration_ms,
        "callDurationMs": seen.call_duration_ms,
    }


def _changes(
    transaction: Transaction,
    monitor: Monitor,
    role: str,
    seen: Observation,
) -> list[Json]:
    return contracts.changes_since(transaction, monitor.id, role, monitor.settings.policy, seen)


def _is_alarming(transaction: Transaction, monitor: Monitor, seen: Observation) -> bool:
    if monitor.settings.alert_on is None:
        return False
    classes = FAILING[monitor.settings.alert_on]
    return any(one["class"] in classes for one in _changes(transaction, monitor, SETTLED, seen))


def _cause_of(failure: Failure) -> str:
    if failure.code in refusals.CODES:
        return incidents.NO_ACCESS
    return incidents.CHECK_FAILED


def _new_causes(transaction: Transaction, monitor: Monitor, seen: Observation) -> set[str]:
    """The causes for which this observation would open an incident."""
    causes = set()
    if _is_alarming(transaction, monitor, seen):
        causes.add(incidents.CONTRACT_CHANGED)
    if seen.failure:
        causes.add(_cause_of(seen.failure))
    if seen.failure or monitor.settings.hold:  # or else the open ones end with this check
        causes -= incidents.open_ones(transaction, monitor.id).keys()
    return causes


def _resolve_incidents(transaction: Transaction, monitor: Monitor, last: Observation) -> None:
    for cause, incident_id in incidents.open_ones(transaction, monitor.id).items():
        is_about_contract = cause == incidents.CONTRACT_CHANGED
        if is_about_contract and monitor.settings.hold:
            if last.contract:
                changes = _changes(transaction, monitor, SETTLED, last)
                incidents.note_held_changes(transaction, incident_id, changes)
        elif last.failure:
            continue
        elif is_about_contract:
            incidents.resolve(transaction, monitor.reference, incident_id, incidents.ADOPTED)
        else:
            incidents.resolve(transaction, monitor.reference, incident_id, incidents.RECOVERED)


def _open_incidents(
    transaction: Transaction,
    monitor: Monitor,
    suspected: set[str],
    last: Observation,
    check: Json,
) -> None:
    confirmed = suspected & _new_causes(transaction, monitor, last)
    for cause in confirmed - {incidents.CONTRACT_CHANGED}:
        incidents.open_new(transaction, monitor.reference, cause, {**check, "contractChanges": []})
    if incidents.CONTRACT_CHANGED in confirmed:
        changes = _changes(transaction, monitor, SETTLED, last)
        evidence = {**check, "failure": None, "contractChanges": changes}
        hold = monitor.settings.hold
        incidents.open_new(
            transaction,
            monitor.reference,
            incidents.CONTRACT_CHANGED,
            evidence,
            hold,
        )
        if not hold:
            contracts.store(transaction, monitor.id, SETTLED, last)
