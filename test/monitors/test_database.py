import hashlib
import sqlite3
import stat
from contextlib import closing

import pytest

from claude_canary.monitors import database, retention
from released.stored import SERVER, text_of
from rig.monitored import HEALTHY, SICK


def test_only_the_user_can_read_it(tmp_path, monkeypatch):
    folder = tmp_path / "my home"
    monkeypatch.setenv("CANARY_HOME", str(folder))
    with database.opened() as opened, opened.transaction():
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in [folder, *folder.iterdir()]}
    assert modes == {"my home": 0o700, "monitors.db": 0o600, "monitors.db-wal": 0o600, "monitors.db-shm": 0o600}


def test_released_migrations_never_change():
    digests = {name: hashlib.sha256(script.encode()).hexdigest()[:12] for name, script in database.MIGRATIONS.items()}
    assert digests == {"001_monitors": "1a3ab43c8e60", "002_pauses_holds_and_logins": "3ae069227f6f"}


def test_a_later_migration_keeps_the_data_and_shuts_older_releases_out(watch, cli):
    watch()
    with pytest.MonkeyPatch.context() as newer:
        newer.setitem(database.MIGRATIONS, "999_owners", "ALTER TABLE monitors ADD COLUMN owner TEXT")
        assert cli("monitor", "test", "docs")["exit"] == cli("monitor", "test", "docs")["exit"] == 0
    refusal = cli("monitor", "list")
    assert (refusal["exit"], refusal["code"]) == (2, "NEWER_DATABASE")
    assert "999_owners" in refusal["message"]


def test_a_migration_that_fails_leaves_no_half(watch, cli, sql):
    watch()
    with pytest.MonkeyPatch.context() as newer:
        newer.setitem(database.MIGRATIONS, "999_broken", "DROP TABLE checks; nonsense")
        assert cli("monitor", "list")["code"] == "DATABASE_ERROR"
    assert sql("SELECT count(*) FROM checks") == [(1,)]


def test_a_damaged_file_is_named_and_left_alone(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("CANARY_HOME", str(tmp_path))
    (tmp_path / "monitors.db").write_text("not a database" * 100)
    refusal = cli("monitor", "run")
    assert refusal["exit"] == 3
    assert "monitors.db" in refusal["message"]
    assert (tmp_path / "monitors.db").read_text() == "not a database" * 100


def test_old_history_goes_and_what_is_unfinished_stays(watch, cli, tick, sql, target, receiver, monkeypatch):
    monkeypatch.setattr(retention, "CHECKS_PER_MONITOR", 3)
    cli("webhook", "set", "ops", "--url", receiver.url)
    watch()
    target.results, receiver.statuses = [SICK, SICK, HEALTHY, SICK], [200, 200, 500]
    tick(), tick(), tick()
    assert sql("SELECT count(*) FROM checks") == [(3,)]
    sql("UPDATE checks SET started_at = '2001'")
    sql("UPDATE incidents SET opened_at = '2001', resolved_at = replace(resolved_at, resolved_at, '2001')")
    sql("UPDATE deliveries SET last_attempt_at = '2001', due = due + 3600")
    cli("monitor", "run")
    assert sql("SELECT count(*) FROM checks") == [(1,)]
    assert sql("SELECT resolved_at FROM incidents") == [(None,)]
    assert sql("SELECT status FROM deliveries") == [("pending",)]


def test_the_released_database_is_migrated_and_takes_the_new_commands(cli, tick, tmp_path, monkeypatch, target):
    monkeypatch.setenv("CANARY_HOME", str(tmp_path))
    monkeypatch.setenv("DOCS_TOKEN", "a-made-up-token")
    with closing(sqlite3.connect(tmp_path / "monitors.db")) as connection:
        connection.executescript(text_of("monitors/database.sql").replace(SERVER, target.url.rstrip("/")))
    monitors = cli("monitor", "list")["monitors"]
    assert [(one["alertOn"] == "any", one["paused"]) for one in monitors] == [
        (one["alertOnChange"], False) for one in monitors
    ]
    assert cli("monitor", "get", "sick")["statistics"]["uptimePercent"] == 50
    assert "uptime" in cli("monitor", "get", "docs", text=True)
    assert {one["format"] for one in cli("webhook", "list")["webhooks"]} == {"json"}
    assert {one["heldChanges"] for one in cli("incident", "list")["incidents"]} == {None}
    cli("monitor", "pause", "sick")
    assert {check["monitorName"] for check in tick()["checks"]} == {"docs", "gone"}
