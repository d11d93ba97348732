"""The SQLite file that holds everything about monitors, and its migrations."""

from __future__ import annotations

import secrets
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from claude_canary.context.places import home
from claude_canary.errors import CanaryError
from claude_canary.formats.tree import quoted

Row = sqlite3.Row
Transaction = sqlite3.Connection

_PATIENCE_SECONDS = 30

# Append only: a released migration is never edited, renamed or reordered.
MIGRATIONS = {
    "001_monitors": """
        CREATE TABLE monitors (
            id TEXT PRIMARY KEY,
            name TEXT NOT NULL UNIQUE,
            settings TEXT NOT NULL,
            created_at TEXT NOT NULL,
            updated_at TEXT NOT NULL,
            due REAL NOT NULL
        );
        CREATE INDEX monitors_by_due ON monitors (due);
        CREATE TABLE contracts (
            monitor_id TEXT NOT NULL REFERENCES monitors ON DELETE CASCADE,
            role TEXT NOT NULL,
            seen_at TEXT NOT NULL,
            snapshot TEXT NOT NULL,
            PRIMARY KEY (monitor_id, role)
        );
        CREATE TABLE checks (
            number INTEGER PRIMARY KEY,
            monitor_id TEXT NOT NULL REFERENCES monitors ON DELETE CASCADE,
            started_at TEXT NOT NULL,
            document TEXT NOT NULL
        );
        CREATE INDEX checks_by_monitor ON checks (monitor_id);
        CREATE TABLE incidents (
            number INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            monitor_id TEXT NOT NULL,
            monitor_name TEXT NOT NULL,
            cause TEXT NOT NULL,
            opening_check TEXT NOT NULL,
            opened_at TEXT NOT NULL,
            resolved_at TEXT,
            resolution TEXT
        );
        CREATE UNIQUE INDEX one_open_incident ON incidents (monitor_id, cause) WHERE resolved_at IS NULL;
        CREATE TABLE webhooks (
            id TEXT PRIMARY KEY,
            name TEXT NOT NULL UNIQUE,
            url TEXT NOT NULL,
            events TEXT NOT NULL,
            secret TEXT NOT NULL,
            created_at TEXT NOT NULL,
            updated_at TEXT NOT NULL
        );
        CREATE TABLE deliveries (
            number INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            webhook_id TEXT NOT NULL REFERENCES webhooks ON DELETE CASCADE,
            event_id TEXT NOT NULL,
            event TEXT NOT NULL,
            body TEXT NOT NULL,
            series TEXT,
            created_at TEXT NOT NULL,
            status TEXT NOT NULL DEFAULT 'pending',
            due REAL,
            attempts INTEGER NOT NULL DEFAULT 0,
            last_attempt_at TEXT,
            last_http_status INTEGER,
            last_error TEXT
        );
        CREATE INDEX deliveries_by_webhook ON deliveries (webhook_id);
        CREATE INDEX pending_series ON deliveries (webhook_id, series) WHERE due IS NOT NULL;
        CREATE INDEX pending_deliveries ON deliveries (webhook_id, due) WHERE due IS NOT NULL
    """,
    "002_pauses_holds_and_logins": """
        ALTER TABLE monitors ADD COLUMN paused_until REAL NOT NULL DEFAULT 0;
        ALTER TABLE monitors ADD COLUMN may_use_login INTEGER NOT NULL DEFAULT 1;
        ALTER TABLE incidents ADD COLUMN held_changes TEXT;
        ALTER TABLE webhooks ADD COLUMN format TEXT NOT NULL DEFAULT 'json'
    """,
}


class Database:
    """One connection, which threads take in turns."""

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path = path
        self._connection = connection
        self._turn = threading.Lock()

    @contextmanager
    def transaction(self, *, writes: bool = True) -> Iterator[Transaction]:
        """All of it is kept or none, however the process ends."""
        begin = "BEGIN"
        if writes:
            begin = "BEGIN IMMEDIATE"
        with self._turn, _translated(self.path), self._connection:
            self._connection.execute(begin)
            yield self._connection

    def close(self) -> None:
        with self._turn:
            self._connection.close()


@contextmanager
def opened() -> Iterator[Database]:
    """The database in Canary's home, made or brought up to date if need be."""
    path = Path(home()).absolute() / "monitors.db"
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(0o600)
    path.chmod(0o600)  # a restored copy may have lost them, and SQLite gives its journal the same
    with _translated(path):
        connection = sqlite3.connect(
            path,
            timeout=_PATIENCE_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
    with closing(Database(path, connection)) as database:
        connection.row_factory = sqlite3.Row
        with _translated(path):
            connection.execute("PRAGMA foreign_keys = ON")
        with database.transaction() as transaction:
            _migrate(transaction, path)
        # This is only faster, and is refused at once while another process is busy.
        with suppress(sqlite3.OperationalError):
            connection.execute("PRAGMA journal_mode = WAL")
        yield database


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(10)}"


def named(transaction: Transaction, noun: str, name_or_id: str) -> Row | None:
    """The monitor or webhook that has this name or id."""
    query = f"SELECT * FROM {noun}s WHERE id = :key OR name = :key"
    row: Row | None = transaction.execute(query, {"key": storable(name_or_id)}).fetchone()
    return row


def storable(text: str) -> str:
    """Bytes that are not UTF-8 reach us as lone surrogates, which SQLite refuses."""
    return text.encode(errors="backslashreplace").decode()


def not_found(noun: str, name_or_id: str) -> CanaryError:
    message = f"there is no {noun} {quoted(name_or_id)}"
    return CanaryError("NOT_FOUND", message, hint=f"see `canary {noun} list`")


def _migrate(transaction: Transaction, path: Path) -> None:
    transaction.execute("CREATE TABLE IF NOT EXISTS migrations (name TEXT PRIMARY KEY)")
    applied = {row["name"] for row in transaction.execute("SELECT name FROM migrations")}
    if unknown := sorted(applied - MIGRATIONS.keys()):
        reason = f"this one does not know the migration {quoted(unknown[0])}"
        raise CanaryError(
            "NEWER_DATABASE",
            f"{path} was written by a newer Canary: {reason}",
            hint="update Canary",
            details={"migrations": unknown},
        )
    for name, script in MIGRATIONS.items():
        if name not in applied:
            for statement in script.split(";"):  # executescript would commit halfway
                transaction.execute(statement)
            transaction.execute("INSERT INTO migrations VALUES (?)", (name,))


@contextmanager
def _translated(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise CanaryError("DATABASE_ERROR", f"{path}: {error}", unmeasured=True) from error
