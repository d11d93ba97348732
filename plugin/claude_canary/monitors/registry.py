"""The monitors that there are: stating, finding, pausing and deleting them."""

from __future__ import annotations

import json
import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.mcp.oauth.discovery import resource_of
from claude_canary.mcp.wire import Json
from claude_canary.monitors import contracts, history, incidents, probe, webhooks
from claude_canary.monitors.database import Database, Row, Transaction, named, new_id, not_found
from claude_canary.monitors.settings import Settings, check, check_duration, check_name
from claude_canary.monitors.times import DAY, stamp
from claude_canary.report import now
from claude_canary.system.redaction import redact

LONGEST_PAUSE = 365 * DAY
_UNTIL_RESUMED = 1e18
_GRACE_SECONDS = 60


@dataclass(frozen=True)
class Monitor:
    id: str
    name: str
    settings: Settings
    created_at: str
    updated_at: str
    due: float
    paused_until: float = 0
    may_use_login: bool = True

    @property
    def reference(self) -> dict[str, str]:
        """How events name it."""
        return {"id": self.id, "name": self.name, "url": redact(self.settings.url)}

    @property
    def is_paused(self) -> bool:
        return self.paused_until > time.time()

    @property
    def next_check(self) -> float:
        return max(self.due, self.paused_until)


class Stated(NamedTuple):
    monitor: Monitor
    created: bool
    changed: bool
    replaced: Settings | None = None


class Keep(NamedTuple):
    """What stays as it was, since the user said nothing of it."""

    authorization: bool  # a bearer, client credentials or a token command
    headers: bool


class Allowance(NamedTuple):
    """What the operator lets the API's callers use."""

    variables: Collection[str] = ()
    logins: Collection[str] = ()  # the servers' URLs


def put(
    database: Database,
    name: str,
    wanted: Settings,
    keep: Keep,
    allowance: Allowance | None = None,
) -> Stated:
    """State a whole monitor. What it keeps must be allowed too, or a new URL would receive it."""
    check_name(name)
    with database.transaction() as transaction:
        before = look_up(transaction, name)
        if before:
            check(wanted, before.settings.assertions)
            wanted = _with_kept(wanted, before.settings, keep)
        else:
            check(wanted)
        if allowance:
            _refuse_unallowed(wanted, allowance)
        # An unset variable is a mistake to report now, not an outage.
        target = probe.target_of(wanted, may_use_login=True)
        may_use_login = allowance is None or _allows_login(allowance, target.url)
        if before and before.settings.same_as(wanted):
            monitor = replace(before, may_use_login=before.may_use_login or may_use_login)
            _save(transaction, monitor)
            return Stated(monitor, created=False, changed=False)
        if target.tokens and not (may_use_login or wanted.credentials.are_given):
            message = "the monitor would use a stored login, which the operator has not allowed"
            hint = "see --allow-login in `canary serve --help`"
            raise CanaryError("LOGIN_NOT_ALLOWED", message, hint=hint)
        if before is None:
            monitor = _create(transaction, name, wanted, may_use_login)
        else:
            monitor = _update(transaction, before, wanted, may_use_login)
    return Stated(
        monitor, created=before is None, changed=True, replaced=before.settings if before else None
    )


def get(database: Database, name_or_id: str) -> Json:
    with database.transaction(writes=False) as transaction:
        return _shown(transaction, find(transaction, name_or_id))


def get_with_statistics(database: Database, name_or_id: str) -> Json:
    monitor = get(database, name_or_id)
    return {"monitor": monitor, "statistics": history.statistics(database, monitor["id"])}


def listing(database: Database) -> list[Json]:
    with database.transaction(writes=False) as transaction:
        rows = transaction.execute("SELECT * FROM monitors ORDER BY name").fetchall()
        return [_shown(transaction, _monitor(row)) for row in rows]


def pause(database: Database, name_or_id: str, seconds: int | None) -> Json:
    """For that long, or until it is resumed. Its open incidents stay open."""
    until = _UNTIL_RESUMED
    if seconds is not None:
        check_duration("pause", seconds, LONGEST_PAUSE)
        until = time.time() + seconds
    with database.transaction() as transaction:
        return _set_pause(transaction, find(transaction, name_or_id), until, "monitor.paused")


def resume(database: Database, name_or_id: str) -> Json:
    with database.transaction() as transaction:
        monitor = find(transaction, name_or_id)
        if not monitor.is_paused:
            return {"changed": False, "monitor": _shown(transaction, monitor)}
        return _set_pause(transaction, monitor, time.time(), "monitor.resumed")


def accept(database: Database, name_or_id: str) -> Json:
    """Take the contract that the last check saw as the right one."""
    with database.transaction(writes=False) as transaction:
        monitor = find(transaction, name_or_id)
    settled = contracts.stored(database, monitor.id, contracts.SETTLED)
    seen = contracts.stored(database, monitor.id, contracts.SEEN)
    changes = []
    if settled and seen:
        changes = contracts.changes_between(settled, seen, monitor.settings.policy)
    with database.transaction() as transaction:
        monitor = find(transaction, monitor.id)
        # Only what is shown here is accepted, should a check have seen more meanwhile.
        accepted = probe.Observation(now(), contract=seen)
        contracts.store(transaction, monitor.id, contracts.SETTLED, accepted)
        incident_id = incidents.open_ones(transaction, monitor.id).get(incidents.CONTRACT_CHANGED)
        if incident_id:
            incidents.resolve(transaction, monitor.reference, incident_id, incidents.ACCEPTED)
        return {
            "accepted": bool(changes or incident_id),
            "contractChanges": changes,
            "incidentId": incident_id,
            "monitor": _shown(transaction, monitor),
        }


def delete(database: Database, name_or_id: str) -> Json:
    with database.transaction() as transaction:
        monitor = find(transaction, name_or_id)
        for incident_id in incidents.open_ones(transaction, monitor.id).values():
            incidents.resolve(
                transaction,
                monitor.reference,
                incident_id,
                incidents.MONITOR_DELETED,
            )
        transaction.execute("DELETE FROM monitors WHERE id = ?", (monitor.id,))
        webhooks.emit(transaction, "monitor.deleted", monitor=monitor.reference)
    return {"deleted": True, "id": monitor.id, "name": monitor.name}


def ids_due(database: Database, by: float) -> list[str]:
    """The longest overdue first."""
    query = "SELECT id FROM monitors WHERE due <= :by AND paused_until <= :by ORDER BY due"
    with database.transaction(writes=False) as transaction:
        return [row["id"] for row in transaction.execute(query, {"by": by})]


def look_up(transaction: Transaction, name_or_id: str) -> Monitor | None:
    row = named(transaction, "monitor", name_or_id)
    if row is None:
        return None
    return _monitor(row)


def find(transaction: Transaction, name_or_id: str) -> Monitor:
    monitor = look_up(transaction, name_or_id)
    if monitor is None:
        raise not_found("monitor", name_or_id)
    return monitor


def _with_kept(wanted: Settings, before: Settings, keep: Keep) -> Settings:
    if keep.authorization:
        wanted = replace(wanted, bearer_env=before.bearer_env, credentials=before.credentials)
    if keep.headers:
        wanted = replace(wanted, header_env=before.header_env)
    return wanted


def _refuse_unallowed(settings: Settings, allowance: Allowance) -> None:
    if settings.credentials.token_command:
        message = "the monitor has a token command, so it is set only on the command line"
        raise CanaryError("COMMAND_NOT_ALLOWED", message, hint='"bearerEnv": null removes it')
    for variable in settings.variables:
        if variable not in allowance.variables:
            use = f"the monitor would use the environment variable {variable}"
            hint = "see --allow-env in `canary serve --help`"
            raise CanaryError(
                "ENV_NOT_ALLOWED",
                f"{use}, which the operator has not allowed",
                hint=hint,
            )


def _allows_login(allowance: Allowance, url: str) -> bool:
    return resource_of(url) in map(resource_of, allowance.logins)


def _create(
    transaction: Transaction,
    name: str,
    settings: Settings,
    may_use_login: bool,
) -> Monitor:
    due = time.time() + settings.interval
    monitor = Monitor(new_id("mon"), name, settings, now(), now(), due, may_use_login=may_use_login)
    _save(transaction, monitor)
    webhooks.emit(transaction, "monitor.created", monitor=monitor.reference)
    return monitor


def _update(
    transaction: Transaction,
    before: Monitor,
    settings: Settings,
    may_use_login: bool,
) -> Monitor:
    # Never later than it was, or frequent edits would keep the schedule from ever checking it.
    due = min(before.due, time.time() + settings.interval)
    monitor = replace(
        before,
        settings=settings,
        updated_at=now(),
        due=due,
        may_use_login=may_use_login,
    )
    _save(transaction, monitor)
    was_held = before.settings.hold and not settings.hold
    if _target(settings) != _target(before.settings):
        transaction.execute("DELETE FROM contracts WHERE monitor_id = ?", (monitor.id,))
    elif was_held and incidents.CONTRACT_CHANGED in incidents.open_ones(transaction, monitor.id):
        contracts.settle_on_seen(transaction, monitor.id)  # or the change would alert twice
    webhooks.emit(transaction, "monitor.updated", monitor=monitor.reference)
    return monitor


def _set_pause(transaction: Transaction, before: Monitor, until: float, event: str) -> Json:
    monitor = replace(before, paused_until=until)
    changed = monitor != before
    if changed:
        _save(transaction, monitor)
        webhooks.emit(transaction, event, monitor=monitor.reference)
    return {"changed": changed, "monitor": _shown(transaction, monitor)}


def _target(settings: Settings) -> object:
    """Another server, login or revision has a contract of its own."""
    access = (settings.bearer_env, settings.header_env, settings.credentials)
    return settings.url, settings.protocol, access


def _save(transaction: Transaction, monitor: Monitor) -> None:
    upsert = """
        INSERT INTO monitors
        (id, name, settings, created_at, updated_at, due, paused_until, may_use_login)
        VALUES (:id, :name, :settings, :created_at, :updated_at, :due, :paused_until, :may_use_login)
        ON CONFLICT (id) DO UPDATE SET settings = :settings, updated_at = :updated_at, due = :due,
        paused_until = :paused_until, may_use_login = :may_use_login
    """
    transaction.execute(
        upsert,
        {**vars(monitor), "settings": json.dumps(monitor.settings.to_json())},
    )


def _monitor(row: Row) -> Monitor:
    return Monitor(
        row["id"],
        row["name"],
        Settings.from_json(json.loads(row["settings"])),
        row["created_at"],
        row["updated_at"],
        row["due"],
        row["paused_until"],
        bool(row["may_use_login"]),
    )


def _shown(transaction: Transaction, monitor: Monitor) -> Json:
    last_check = next(iter(history.newest(transaction, monitor.id, 1, monitor.updated_at)), None)
    status = "unknown"
    if last_check:
        status = last_check["status"]
    next_check_at = None
    if monitor.paused_until != _UNTIL_RESUMED:
        next_check_at = stamp(monitor.next_check)
    overdue_at = monitor.next_check + 2 * monitor.settings.timeout + _GRACE_SECONDS
    return {
        "id": monitor.id,
        "name": monitor.name,
        **monitor.settings.to_json(),
        "url": redact(monitor.settings.url),
        "status": status,
        "paused": monitor.is_paused,
        "overdue": time.time() > overdue_at,
        "lastCheck": last_check,
        "openIncidents": list(incidents.open_ones(transaction, monitor.id).values()),
        "nextCheckAt": next_check_at,
        "createdAt": monitor.created_at,
        "updatedAt": monitor.updated_at,
    }
