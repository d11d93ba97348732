"""What has been run is not lost."""

import errno
import json
import signal
import sys
from pathlib import Path

import pytest

from claude_canary.cli.main import clean_up_when_ended
from claude_canary.report import Report
from claude_canary.reports.store import store
from rig.reports import load
from rig.scenarios import stand_in
from rig.suites import PASSING, write_suite


def test_ctrl_c_keeps_the_results_of_a_suite_that_had_ended(canary, project, tmp_path):
    body = """
if "Stop." in sys.stdin.readline():
    os.kill(int(open(PID).read()), 2)
    time.sleep(60)
end(result="Done.")""".replace("PID", json.dumps(str(tmp_path / "pid")))
    host = stand_in(tmp_path / "host", body)
    first = {**PASSING, "setup": {"commands": [f"echo $PPID > {tmp_path / 'pid'}"]}}
    write_suite(project, {"a": first, "b": {**PASSING, "prompt": "Stop."}})
    done = canary("suite", "-e", host, "--concurrency", "1", cwd=project)
    assert done.returncode == 130
    (stored,) = map(load, project.glob(".canary/results/*.json"))
    assert stored["verdict"] == "error"
    assert (stored["results"][0]["name"], stored["results"][0]["verdict"]) == ("a", "pass")


def test_a_full_disk_leaves_no_empty_result(tmp_path, monkeypatch):
    store(Report("run", "pass"), tmp_path, "first")

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "replace", full)
    report = store(Report("run", "pass"), tmp_path, "second")
    assert "not stored" in report.summary[-1]
    assert [path.name.endswith("first.json") for path in tmp_path.glob(".canary/results/*.json")] == [True]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGQUIT")
def test_ctrl_backslash_cleans_up_as_ctrl_c_does(monkeypatch):
    handlers = {}
    monkeypatch.setattr(signal, "getsignal", lambda number: signal.SIG_DFL)
    monkeypatch.setattr(signal, "signal", handlers.__setitem__)
    clean_up_when_ended()
    assert handlers[signal.SIGQUIT] is signal.default_int_handler
