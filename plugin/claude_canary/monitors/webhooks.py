"""Webhooks, and queueing the events that each has asked for."""

from __future__ import annotations

import json
import secrets
import time
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.formats.tree import quoted
from claude_canary.monitors.database import Database, Row, Transaction, named, new_id, not_found
from claude_canary.monitors.settings import check_name, check_url
from claude_canary.report import SCHEMA_VERSION, now
from claude_canary.system.redaction import redact

EVENTS = (
    "monitor.created",
    "monitor.updated",
    "monitor.deleted",
    "check.passed",
    "check.failed",
    "contract.changed",
    "incident.opened",
    "incident.resolved",
)
DEFAULT_EVENTS = ("contract.changed", "incident.*")


def put(database: Database, name: str, url: str, patterns: Sequence[str]) -> dict[str, Any]:
    """State a whole webhook. Only the answer that creates it holds the signing secret."""
    check_name(name)
    check_url(url)
    for pattern in patterns:
        if not any(fnmatchcase(event, pattern) for event in EVENTS):
            hint = f"the events are {', '.join(EVENTS)}, and * stands for any text"
            raise CanaryError("INVALID_ARGUMENT", f"no event matches {quoted(pattern)}", hint=hint)
    events = json.dumps(sorted(set(patterns or DEFAULT_EVENTS)))
    with database.transaction() as transaction:
        before = named(transaction, "webhook", name)
        changed = before is None or (before["url"], before["events"]) != (url, events)
        shown_once = {}
        if before is None:
            shown_once["secret"] = f"whsec_{secrets.token_hex(24)}"
            values = (new_id("wh"), name, url, events, shown_once["secret"], now(), now())
            transaction.execute("INSERT INTO webhooks VALUES (?, ?, ?, ?, ?, ?, ?)", values)
        elif changed:
            update = "UPDATE webhooks SET url = ?, events = ?, updated_at = ? WHERE id = ?"
            transaction.execute(update, (url, events, now(), before["id"]))
            # What failed at the old address need not sit out its wait.
            retry = "UPDATE deliveries SET due = ? WHERE webhook_id = ? AND due IS NOT NULL"
            transaction.execute(retry, (time.time(), before["id"]))
        webhook = _shown(find(transaction, name))
    return {"created": before is None, "changed": changed, "webhook": webhook, **shown_once}


def get(database: Database, name_or_id: str) -> dict[str, Any]:
    with database.transaction(writes=False) as transaction:
        return _shown(find(transaction, name_or_id))


def listing(database: Database) -> list[dict[str, Any]]:
    with database.transaction(writes=False) as transaction:
        return [_shown(row) for row in transaction.execute("SELECT * FROM webhooks ORDER BY name")]


def delete(database: Database, name_or_id: str) -> dict[str, Any]:
    with database.transaction() as transaction:
        row = find(transaction, name_or_id)
        transaction.execute("DELETE FROM webhooks WHERE id = ?", (row["id"],))
    return {"deleted": True, "id": row["id"], "name": row["name"]}


def find(transaction: Transaction, name_or_id: str) -> Row:
    row = named(transaction, "webhook", name_or_id)
    if row is None:
        raise not_found("webhook", name_or_id)
    return row


def emit(transaction: Transaction, event: str, **data: Any) -> None:
    """Queue an event in the transaction that makes it true, so that neither can be kept without the other.

    A monitor's incident events are a series, which waits as one: "resolved" before "opened" would leave an alarm on.
    """
    envelope = {"schemaVersion": SCHEMA_VERSION, "id": new_id("evt"), "type": event, "createdAt": now(), "data": data}
    series = data["monitor"]["id"] if "incident" in data else None
    values = {**envelope, "body": json.dumps(envelope), "series": series, "now": time.time()}
    insert = """
        INSERT INTO deliveries (id, webhook_id, event_id, event, body, series, created_at, due)
        SELECT :delivery, :webhook, :id, :type, :body, :series, :createdAt, coalesce(max(due), :now)
        FROM deliveries INDEXED BY pending_series WHERE webhook_id = :webhook AND series = :series AND due IS NOT NULL
    """
    for webhook in transaction.execute("SELECT id, events FROM webhooks").fetchall():
        if any(fnmatchcase(event, pattern) for pattern in json.loads(webhook["events"])):
            transaction.execute(insert, {**values, "delivery": new_id("dlv"), "webhook": webhook["id"]})


def _shown(row: Row) -> dict[str, Any]:
    return {
        "id": row["id"],
        "name": row["name"],
        "url": redact(row["url"]),
        "events": json.loads(row["events"]),
        "createdAt": row["created_at"],
        "updatedAt": row["updated_at"],
    }
