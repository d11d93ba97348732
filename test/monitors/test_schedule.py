import random
import subprocess
import sys
import threading
import time
from collections import Counter

import pytest

from rig import ROOT
from rig.monitored import HEALTHY, SICK, eventually, serving

# The real command line, without the pause before a re-check, so that kills land in the work and not in the waiting.
HURRIED = f"""
import sys
sys.path.insert(0, {str(ROOT / "plugin")!r})
from claude_canary.monitors import checks
checks.CONFIRMATION_PAUSE_SECONDS = 0
import claude_canary.__main__
"""


def start(*words):
    return subprocess.Popen([sys.executable, "-c", HURRIED, *words], stdout=subprocess.DEVNULL)


def test_run_checks_only_what_is_due_and_never_passes_on_nothing(watch, cli, tick, target):
    assert cli("monitor", "run")["exit"] == 3
    watch()
    idle = cli("monitor", "run")
    assert (idle["exit"], idle["checks"], len(target.calls)) == (0, [], 1)
    assert len(tick()["checks"]) == 1
    assert (cli("monitor", "run")["checks"], len(target.calls)) == ([], 2)


def test_a_monitor_that_was_never_checked_is_no_pass(watch, cli, sql):
    watch()
    sql("DELETE FROM checks")
    assert cli("monitor", "run")["exit"] == 3


def test_a_check_belongs_to_one_process_until_that_dies(watch, cli, sql, target):
    watch()
    sql("UPDATE monitors SET due = due - 300")
    target.on_call = target.closing.wait
    with start("monitor", "run") as other:
        eventually(lambda: len(target.calls) == 2)
        target.on_call = lambda: None
        left_alone = cli("monitor", "run")["checks"]
        other.kill()
    assert (left_alone, len(cli("monitor", "run")["checks"])) == ([], 1)


def test_hanging_servers_hold_up_neither_checks_nor_events(watch, cli, sql, target, receiver):
    cli("webhook", "set", "ops", "--url", receiver.url, "--event", "check.passed")
    for number in range(12):
        cli("monitor", "set", f"stuck-{number}", "--url", target.url + "down", "--timeout", "10m")
    sql("UPDATE monitors SET due = 0, settings = replace(settings, 'down', 'hang')")
    watch("--interval", "1")
    with serving() as api:
        eventually(lambda: len(receiver.accepted) >= 2)
        api.process.terminate()
        assert api.process.wait(60) == 130
    assert receiver.accepted[1]["data"]["check"]["trigger"] == "schedule"


@pytest.mark.long
def test_kill_9_loses_no_incident_or_event_and_doubles_none(watch, cli, tick, sql, target, receiver):
    chance, names = random.Random(7), [f"m{number}" for number in range(4)]
    cli("webhook", "set", "ops", "--url", receiver.url, "--event", "incident.*")
    for name in names:
        cli("monitor", "set", name, "--url", target.url, "--tool", "health", "--assert", '$.status == "ok"')
    progress = threading.Semaphore(0)
    target.on_call = receiver.on_request = progress.release
    outages = 6

    for result in [SICK, HEALTHY] * outages:
        target.results, receiver.statuses = [result], [chance.choice([200, 500]), 200]
        sql("UPDATE monitors SET due = 0")
        for command in (["monitor", "run"], ["serve", "--port", "0"]):
            while progress.acquire(blocking=False):
                pass
            with start(*command) as process:
                # Counted in requests, so that the kill lands amid the work on a machine of any speed.
                for step in range(chance.randint(1, 8)):
                    progress.acquire(timeout=0.1 if step else 1)
                time.sleep(chance.random() / 200)
                process.kill()
        cli("monitor", "run")
    assert tick()["pendingDeliveries"] == 0

    stored = cli("incident", "list")["incidents"]
    assert Counter((each["monitorName"], each["status"]) for each in stored) == {
        (name, "resolved"): outages for name in names
    }
    told = {(event["id"], event["type"], event["data"]["incident"]["id"]) for event in receiver.accepted}
    expected = [(kind, each["id"]) for each in stored for kind in ("incident.opened", "incident.resolved")]
    assert sorted(each[1:] for each in told) == sorted(expected)
    assert sql("PRAGMA integrity_check") == [("ok",)]
