"""Sending queued events, signed, until their receiver takes them."""

from __future__ import annotations

import hashlib
import hmac
import time
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.monitors import webhooks
from claude_canary.monitors.database import Database, Row
from claude_canary.monitors.times import DAY, stamp
from claude_canary.system import http

TIMEOUT_SECONDS = 10
LONGEST_WAIT_SECONDS = 3600
GIVE_UP_AFTER_SECONDS = 3 * DAY


def signature(secret: str, body: bytes, unix_seconds: int) -> str:
    digest = hmac.new(secret.encode(), b"%d.%b" % (unix_seconds, body), hashlib.sha256).hexdigest()
    return f"t={unix_seconds},v1={digest}"


def webhooks_due(database: Database, by: float) -> list[str]:
    query = (
        "SELECT id FROM webhooks WHERE EXISTS (SELECT 1 FROM deliveries WHERE webhook_id = webhooks.id AND due <= ?)"
    )
    with database.transaction(writes=False) as transaction:
        return [row["id"] for row in transaction.execute(query, (by,))]


def send_due(database: Database, webhook_id: str, by: float) -> None:
    """Try each of one webhook's due deliveries once, oldest first."""
    while delivery := _oldest_due(database, webhook_id, by):
        try:
            status = _post(delivery)
        except CanaryError as error:
            outcome = _record(database, delivery, None, error.message)
            if error.code == "HTTP_TIMEOUT":  # each of the others would wait as long
                if outcome == "failed":
                    _give_up_on_backlog(database, webhook_id, error.message)
                return
        else:
            _record(database, delivery, status, None if 200 <= status < 300 else f"the receiver answered HTTP {status}")


def listing(database: Database, webhook: str, limit: int) -> list[dict[str, Any]]:
    """Newest first."""
    query = "SELECT * FROM deliveries WHERE webhook_id = ? ORDER BY number DESC LIMIT ?"
    with database.transaction(writes=False) as transaction:
        return [_shown(row) for row in transaction.execute(query, (webhooks.find(transaction, webhook)["id"], limit))]


def pending(database: Database) -> int:
    with database.transaction(writes=False) as transaction:
        return int(transaction.execute("SELECT count(*) FROM deliveries WHERE due IS NOT NULL").fetchone()[0])


def _oldest_due(database: Database, webhook_id: str, by: float) -> Row | None:
    query = """
        SELECT deliveries.*, url, secret FROM deliveries JOIN webhooks ON webhooks.id = webhook_id
        WHERE webhook_id = ? AND due <= ? ORDER BY due, number LIMIT 1
    """
    with database.transaction(writes=False) as transaction:
        row: Row | None = transaction.execute(query, (webhook_id, by)).fetchone()
    return row


def _post(delivery: Row) -> int:
    body = delivery["body"].encode()
    headers = {
        "Content-Type": "application/json",
        "X-McpCanary-Signature": signature(delivery["secret"], body, int(time.time())),
    }
    url = delivery["url"]
    with http.stream("POST", url, timeout=TIMEOUT_SECONDS, headers=headers, body=body, redirects="none") as response:
        return response.status


def _record(database: Database, delivery: Row, http_status: int | None, error: str | None) -> str:
    moment, attempts = time.time(), delivery["attempts"] + 1
    if error is None:
        status, due = "succeeded", None
    elif attempts > 1 and delivery["created_at"] < stamp(moment - GIVE_UP_AFTER_SECONDS):
        status, due = "failed", None
    else:
        status, due = "pending", moment + min(2**attempts, LONGEST_WAIT_SECONDS)
    with database.transaction() as transaction:
        transaction.execute(
            "UPDATE deliveries SET status = ?, due = ?, attempts = ?, last_attempt_at = ?, last_http_status = ?,"
            " last_error = ? WHERE id = ?",
            (status, due, attempts, stamp(moment), http_status, error, delivery["id"]),
        )
        if status == "pending":
            wait_too = "UPDATE deliveries SET due = ? WHERE webhook_id = ? AND series = ? AND due IS NOT NULL"
            transaction.execute(wait_too, (due, delivery["webhook_id"], delivery["series"]))
    return status


def _give_up_on_backlog(database: Database, webhook_id: str, error: str) -> None:
    """Events can come faster than a silent receiver times out, so those as old would never all get their turn."""
    update = """
        UPDATE deliveries SET status = 'failed', due = NULL, last_error = ?
        WHERE webhook_id = ? AND due IS NOT NULL AND created_at < ?
    """
    with database.transaction() as transaction:
        transaction.execute(update, (error, webhook_id, stamp(time.time() - GIVE_UP_AFTER_SECONDS)))


def _shown(row: Row) -> dict[str, Any]:
    return {
        "id": row["id"],
        "eventId": row["event_id"],
        "event": row["event"],
        "status": row["status"],
        "attempts": row["attempts"],
        "createdAt": row["created_at"],
        "lastAttemptAt": row["last_attempt_at"],
        "nextAttemptAt": None if row["due"] is None else stamp(row["due"]),
        "lastHttpStatus": row["last_http_status"],
        "lastError": row["last_error"],
    }
