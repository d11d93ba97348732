"""Sending queued events, signed, until their receiver takes them."""

from __future__ import annotations

import hashlib
import hmac
import json
import time
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.mcp.wire import Json
from claude_canary.monitors import slack, webhooks
from claude_canary.monitors.database import Database, Row, new_id
from claude_canary.monitors.times import DAY, stamp
from claude_canary.report import now
from claude_canary.system import http

TIMEOUT_SECONDS = 10
LONGEST_WAIT_SECONDS = 3600
GIVE_UP_AFTER_SECONDS = 3 * DAY


class _Attempt(NamedTuple):
    http_status: int | None
    error: str | None = None
    timed_out: bool = False


def signature(secret: str, body: bytes, unix_seconds: int) -> str:
    digest = hmac.new(secret.encode(), b"%d.%b" % (unix_seconds, body), hashlib.sha256).hexdigest()
    return f"t={unix_seconds},v1={digest}"


def webhooks_due(database: Database, by: float) -> list[str]:
    query = """
        SELECT id FROM webhooks
        WHERE EXISTS (SELECT 1 FROM deliveries WHERE webhook_id = webhooks.id AND due <= ?)
    """
    with database.transaction(writes=False) as transaction:
        return [row["id"] for row in transaction.execute(query, (by,))]


def send_due(database: Database, webhook_id: str, by: float) -> None:
    """Try each of one webhook's due deliveries once, oldest first."""
    while delivery := _oldest_due(database, webhook_id, by):
        attempt = _post(delivery, delivery["body"])
        status = _record(database, delivery, attempt)
        if attempt.timed_out:  # each of the others would wait as long
            if status == "failed":
                _give_up_on_backlog(database, webhook_id, attempt)
            return


def send_test(database: Database, name_or_id: str) -> Json:
    """Now and only once, ahead of whatever is queued."""
    with database.transaction(writes=False) as transaction:
        webhook = webhooks.find(transaction, name_or_id)
    about = {"id": webhook["id"], "name": webhook["name"]}
    event = webhooks.envelope(webhooks.TEST_EVENT, {"webhook": about})
    body = json.dumps(event)
    attempt = _post(webhook, body)
    status = "succeeded"
    if attempt.error:
        status = "failed"
    delivery_id = new_id("dlv")
    insert = """
        INSERT INTO deliveries (
            id, webhook_id, event_id, event, body, created_at,
            status, attempts, last_attempt_at, last_http_status, last_error
        ) VALUES (?, ?, ?, ?, ?, ?, ?, 1, ?, ?, ?)
    """
    queued = (delivery_id, webhook["id"], event["id"], event["type"], body, event["createdAt"])
    with database.transaction() as transaction:
        webhooks.find(transaction, webhook["id"])
        transaction.execute(insert, (*queued, status, now(), attempt.http_status, attempt.error))
        rows = transaction.execute("SELECT * FROM deliveries WHERE id = ?", (delivery_id,))
        return {"delivery": _shown(rows.fetchone())}


def listing(database: Database, name_or_id: str, limit: int) -> list[Json]:
    """Newest first."""
    query = "SELECT * FROM deliveries WHERE webhook_id = ? ORDER BY number DESC LIMIT ?"
    with database.transaction(writes=False) as transaction:
        webhook = webhooks.find(transaction, name_or_id)
        return [_shown(row) for row in transaction.execute(query, (webhook["id"], limit))]


def pending(database: Database) -> int:
    query = "SELECT count(*) FROM deliveries WHERE due IS NOT NULL"
    with database.transaction(writes=False) as transaction:
        return int(transaction.execute(query).fetchone()[0])


def _oldest_due(database: Database, webhook_id: str, by: float) -> Row | None:
    query = """
        SELECT deliveries.*, url, secret, format
        FROM deliveries JOIN webhooks ON webhooks.id = webhook_id
        WHERE webhook_id = ? AND due <= ? ORDER BY due, number LIMIT 1
    """
    with database.transaction(writes=False) as transaction:
        row: Row | None = transaction.execute(query, (webhook_id, by)).fetchone()
    return row


def _post(webhook: Row, event: str) -> _Attempt:
    body = event.encode()
    if webhook["format"] == "slack":
        body = json.dumps(slack.message(json.loads(event))).encode()
    headers = {
        "Content-Type": "application/json",
        "X-McpCanary-Signature": signature(webhook["secret"], body, int(time.time())),
    }
    try:
        with http.stream(
            "POST",
            webhook["url"],
            timeout=TIMEOUT_SECONDS,
            headers=headers,
            body=body,
            redirects="none",
        ) as response:
            status = response.status
    except CanaryError as error:
        return _Attempt(None, error.message, timed_out=error.code == "HTTP_TIMEOUT")
    if 200 <= status < 300:
        return _Attempt(status)
    return _Attempt(status, f"the receiver answered HTTP {status}")


def _record(database: Database, delivery: Row, attempt: _Attempt) -> str:
    moment = time.time()
    attempts = delivery["attempts"] + 1
    due = None
    if attempt.error is None:
        status = "succeeded"
    elif attempts > 1 and delivery["created_at"] < stamp(moment - GIVE_UP_AFTER_SECONDS):
        status = "failed"
    else:
        status = "pending"
        due = moment + min(2**attempts, LONGEST_WAIT_SECONDS)
    update = """
        UPDATE deliveries
        SET status = ?, due = ?, attempts = ?, last_attempt_at = ?,
            last_http_status = ?, last_error = ?
        WHERE id = ?
    """
    wait_too = (
        "UPDATE deliveries SET due = ? WHERE webhook_id = ? AND series = ? AND due IS NOT NULL"
    )
    outcome = (status, due, attempts, stamp(moment), attempt.http_status, attempt.error)
    with database.transaction() as transaction:
        transaction.execute(update, (*outcome, delivery["id"]))
        if status == "pending":
            transaction.execute(wait_too, (due, delivery["webhook_id"], delivery["series"]))
    return status


def _give_up_on_backlog(database: Database, webhook_id: str, attempt: _Attempt) -> None:
    """Events can come faster than a silent receiver times out, so not all would get their turn."""
    update = """
        UPDATE deliveries SET status = 'failed', due = NULL, last_error = ?
        WHERE webhook_id = ? AND due IS NOT NULL AND created_at < ?
    """
    too_old = stamp(time.time() - GIVE_UP_AFTER_SECONDS)
    with database.transaction() as transaction:
        transaction.execute(update, (attempt.error, webhook_id, too_old))


def _shown(row: Row) -> Json:
    next_attempt_at = None
    if row["due"] is not None:
        next_attempt_at = stamp(row["due"])
    return {
        "id": row["id"],
        "eventId": row["event_id"],
        "event": row["event"],
        "status": row["status"],
        "attempts": row["attempts"],
        "createdAt": row["created_at"],
        "lastAttemptAt": row["last_attempt_at"],
        "nextAttemptAt": next_attempt_at,
        "lastHttpStatus": row["last_http_status"],
        "lastError": row["last_error"],
    }
