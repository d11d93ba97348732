"""Reading recorded checks, and the uptime and latency that they show."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence

from claude_canary.mcp.oauth import refusals
from claude_canary.mcp.wire import Json
from claude_canary.monitors.database import Database, Row, Transaction


def newest(transaction: Transaction, monitor_id: str, limit: int, since: str = "") -> list[Json]:
    """Newest first."""
    query = """
        SELECT document FROM checks WHERE monitor_id = ? AND started_at >= ?
        ORDER BY number DESC LIMIT ?
    """
    return [_check(row) for row in transaction.execute(query, (monitor_id, since, limit))]


def of_all_since(database: Database, moment: str) -> list[Json]:
    """Oldest first."""
    query = "SELECT document FROM checks WHERE started_at >= ? ORDER BY number"
    with database.transaction(writes=False) as transaction:
        return [_check(row) for row in transaction.execute(query, (moment,))]


def statistics(database: Database, monitor_id: str) -> Json:
    """Over the checks that are kept. A round without access is neither up nor down."""
    query = "SELECT document FROM checks WHERE monitor_id = ? ORDER BY number"
    with database.transaction(writes=False) as transaction:
        rows = transaction.execute(query, (monitor_id,)).fetchall()
    checks = [_check(row) for row in rows]
    rounds = _rounds(checks)
    failures = [check["failure"]["code"] for check in rounds if check["failure"]]
    without_access = sum(code in refusals.CODES for code in failures)
    up = len(rounds) - len(failures)
    passed = [check for check in checks if not check["failure"]]
    return {
        "since": min((check["startedAt"] for check in checks), default=None),
        "up": up,
        "down": len(failures) - without_access,
        "withoutAccess": without_access,
        "uptimePercent": _percent(up, len(rounds) - without_access),
        "p95Ms": _p95([check["durationMs"] for check in passed]),
        "callP95Ms": _p95([check["callDurationMs"] for check in passed]),
    }


def _rounds(checks: Sequence[Json]) -> list[Json]:
    """The scheduled checks, each replaced by its confirmation if it had one."""
    rounds: list[Json] = []
    for check in checks:
        if check["trigger"] == "confirmation":
            del rounds[-1:]
        if check["trigger"] in ("schedule", "confirmation"):
            rounds.append(check)
    return rounds


def _percent(part: int, whole: int) -> float | None:
    """Rounded down, so that 100 means always."""
    if whole == 0:
        return None
    return part * 10_000 // whole / 100


def _p95(durations: Sequence[int | None]) -> int | None:
    known = sorted(duration for duration in durations if duration is not None)
    if not known:
        return None
    return known[math.ceil(len(known) * 95 / 100) - 1]


def _check(row: Row) -> Json:
    """With the fields that an older check lacks."""
    check = dict(json.loads(row["document"]))
    check.setdefault("problems", [])
    check.setdefault("warnings", [])
    check.setdefault("callDurationMs", None)
    return check
