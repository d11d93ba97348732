import json

import pytest

from claude_canary.cli.main import main
from claude_canary.monitors import checks
from claude_canary.monitors.database import opened
from rig.monitored import Receiver, Target


@pytest.fixture
def target():
    with Target() as server:
        yield server


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


@pytest.fixture
def sql():
    def run(statement, *values):
        with opened() as database, database.transaction() as transaction:
            return [tuple(row) for row in transaction.execute(statement, values)]

    return run


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs a command in this process, and returns its JSON with its exit status under "exit"."""
    monkeypatch.setattr(checks, "CONFIRMATION_PAUSE_SECONDS", 0)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*words, text=False):
        status = main([*words] if text else [*words, "--json"])
        printed = capsys.readouterr()
        return printed.out + printed.err if text else {**json.loads(printed.out), "exit": status}

    return run


@pytest.fixture
def watch(cli, target):
    """States the monitor "docs", which calls the target's health tool."""

    def state(*more):
        call = ["--tool", "health", "--assert", '$.status == "ok"']
        return cli("monitor", "set", "docs", "--url", target.url, *call, *more)

    return state


@pytest.fixture
def tick(cli, sql):
    """Runs the schedule as if all its waits were over."""

    def run():
        sql("UPDATE monitors SET due = 0")
        sql("UPDATE deliveries SET due = 0 WHERE due IS NOT NULL")
        return cli("monitor", "run")

    return run
