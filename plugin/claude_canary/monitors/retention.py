"""How long history is kept, and how much of it is listed at once."""

from __future__ import annotations

import time

from claude_canary.monitors.database import Database, Transaction
from claude_canary.monitors.times import DAY, stamp

CHECK_DAYS = 30
CHECKS_PER_MONITOR = 1000
DELIVERY_DAYS = 30
INCIDENT_DAYS = 365
DEFAULT_LIMIT = 50
LARGEST_LIMIT = 10_000


def prune(database: Database) -> None:
    """Open incidents, pending deliveries and each monitor's newest check stay, however old."""
    with database.transaction() as transaction:
        transaction.execute(
            "DELETE FROM checks WHERE started_at < ?"
            " AND number NOT IN (SELECT max(number) FROM checks GROUP BY monitor_id)",
            (_days_ago(CHECK_DAYS),),
        )
        transaction.execute(
            "DELETE FROM incidents WHERE resolved_at < ?",
            (_days_ago(INCIDENT_DAYS),),
        )
        transaction.execute(
            """
            DELETE FROM deliveries WHERE due IS NULL AND coalesce(last_attempt_at, created_at) < ?
            """,
            (_days_ago(DELIVERY_DAYS),),
        )


def cap_checks(transaction: Transaction, monitor_id: str) -> None:
    transaction.execute(
        """
        DELETE FROM checks WHERE monitor_id = :id AND number <=
        (SELECT number FROM checks WHERE monitor_id = :id ORDER BY number DESC LIMIT 1 OFFSET :most)
        """,
        {"id": monitor_id, "most": CHECKS_PER_MONITOR},
    )


def _days_ago(days: int) -> str:
    return stamp(time.time() - days * DAY)
