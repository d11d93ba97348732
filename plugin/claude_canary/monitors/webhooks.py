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
from claude_canary.mcp.wire import Json
from claude_canary.monitors.database import Database, Row, Transaction, named, new_id, not_found
from claude_canary.monitors.settings import check_name, check_url
from claude_canary.report import SCHEMA_VERSION, now
from claude_canary.system import http
from claude_canary.system.redaction import MASK, redact

EVENTS = (
    "monitor.created",
    "monitor.updated",
    "monitor.paused",
    "monitor.resumed",
    "monitor.deleted",
    "check.passed",
    "check.failed",
    "contract.changed",
    "incident.opened",
    "incident.resolved",
)
TEST_EVENT = "webhook.test"  # sent on demand, whatever the webhook has asked for
DEFAULT_EVENTS = ("contract.changed", "incident.*")
FORMATS = ("json", "slack")
_SLACK_HOST = "hooks.slack.com"


def put(
    database: Database,
    name: str,
    url: str,
    patterns: Sequence[str],
    form: str | None = None,
) -> Json:
    """State a whole webhook. Only the answer that creates it holds the signing secret."""
    check_name(name)
    check_url(url)
    _check_patterns(patterns)
    wanted = {
        "url": url,
        "events": json.dumps(sorted(set(patterns or DEFAULT_EVENTS))),
        "format": form or _usual_format(url),
    }
    with database.transaction() as transaction:
        before = named(transaction, "webhook", name)
        answer: Json = {"created": before is None, "changed": True}
        if before is None:
            answer["secret"] = _create(transaction, name, wanted)
        elif any(before[column] != value for column, value in wanted.items()):
            _update(transaction, before["id"], wanted)
        else:
            answer["changed"] = False
        return {**answer, "webhook": _shown(find(transaction, name))}


def get(database: Database, name_or_id: str) -> Json:
    with database.transaction(writes=False) as transaction:
        return _shown(find(transaction, name_or_id))


def listing(database: Database) -> list[Json]:
    with database.transaction(writes=False) as transaction:
        return [_shown(row) for row in transaction.execute("SELECT * FROM webhooks ORDER BY name")]


def delete(database: Database, name_or_id: str) -> Json:
    with database.transaction() as transaction:
        row = find(transaction, name_or_id)
        transaction.execute("DELETE FROM webhooks WHERE id = ?", (row["id"],))
    return {"deleted": True, "id": row["id"], "name": row["name"]}


def find(transaction: Transaction, name_or_id: str) -> Row:
    row = named(transaction, "webhook", name_or_id)
    if row is None:
        raise not_found("webhook", name_or_id)
    return row


def envelope(event: str, data: Json) -> Json:
    return {
        "schemaVersion": SCHEMA_VERSION,
        "id": new_id("evt"),
        "type": event,
        "createdAt": now(),
        "data": data,
    }


def emit(transaction: Transaction, event: str, **data: Any) -> None:
    """Queue an event in the transaction that makes it true, so that neither is kept alone.

    A monitor's incident events are a series, which waits as one: "resolved" before "opened" would
    leave an alarm on.
    """
    sent = envelope(event, data)
    series = None
    if "incident" in data:
        series = data["monitor"]["id"]
    values = {**sent, "body": json.dumps(sent), "series": series, "now": time.time()}
    insert = """
        INSERT INTO deliveries (id, webhook_id, event_id, event, body, series, created_at, due)
        SELECT :delivery, :webhook, :id, :type, :body, :series, :createdAt, coalesce(max(due), :now)
        FROM deliveries INDEXED BY pending_series
        WHERE webhook_id = :webhook AND series = :series AND due IS NOT NULL
    """
    for webhook in transaction.execute("SELECT id, events FROM webhooks").fetchall():
        if any(fnmatchcase(event, pattern) for pattern in json.loads(webhook["events"])):
            own = {"delivery": new_id("dlv"), "webhook": webhook["id"]}
            transaction.execute(insert, {**values, **own})


def _check_patterns(patterns: Sequence[str]) -> None:
    for pattern in patterns:
        if not any(fnmatchcase(event, pattern) for event in EVENTS):
            hint = f"the events are {', '.join(EVENTS)}, and * stands for any text"
            raise CanaryError("INVALID_ARGUMENT", f"no event matches {quoted(pattern)}", hint=hint)


def _usual_format(url: str) -> str:
    if http.origin(url).host == _SLACK_HOST:
        return "slack"
    return "json"


def _create(transaction: Transaction, name: str, wanted: Json) -> str:
    secret = f"whsec_{secrets.token_hex(24)}"
    insert = """
        INSERT INTO webhooks (id, name, url, events, format, secret, created_at, updated_at)
        VALUES (:id, :name, :url, :events, :format, :secret, :now, :now)
    """
    own = {"id": new_id("wh"), "name": name, "secret": secret, "now": now()}
    transaction.execute(insert, {**wanted, **own})
    return secret


def _update(transaction: Transaction, webhook_id: str, wanted: Json) -> None:
    update = """
        UPDATE webhooks SET url = :url, events = :events, format = :format, updated_at = :now
        WHERE id = :id
    """
    transaction.execute(update, {**wanted, "now": now(), "id": webhook_id})
    # What failed at the old address need not sit out its wait.
    retry = "UPDATE deliveries SET due = ? WHERE webhook_id = ? AND due IS NOT NULL"
    transaction.execute(retry, (time.time(), webhook_id))


def _shown(row: Row) -> Json:
    url = redact(row["url"])
    if "slack" in (row["format"], _usual_format(row["url"])):  # there the path is the password
        url = f"{http.origin(row['url'])}/{MASK}"
    return {
        "id": row["id"],
        "name": row["name"],
        "url": url,
        "events": json.loads(row["events"]),
        "format": row["format"],
        "createdAt": row["created_at"],
        "updatedAt": row["updated_at"],
    }
