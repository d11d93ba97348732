import os
import signal
import sys
import tempfile
import threading

import pytest

from claude_canary.system import processes
from claude_canary.trials.pool import run_all
from claude_canary.trials.running import run_trial
from claude_canary.trials.trial import Trial
from rig.scenarios import alive, scenario, stand_in, wait_for


def test_jobs_overlap_and_keep_their_order():
    ended = []

    def work(job):
        wait_for(lambda: job != 0 or len(ended) == 3)
        return job * 2

    assert run_all(work, range(4), concurrency=2, on_done=lambda job, _: ended.append(job)) == [0, 2, 4, 6]
    assert ended == [1, 2, 3, 0]


def test_a_job_that_ends_can_add_another():
    jobs = [3]

    def follow(job, _):
        if job > 1:
            jobs.append(job - 1)

    assert run_all(str, jobs, concurrency=2, on_done=follow) == ["3", "2", "1"]


def test_nothing_starts_after_a_stop():
    assert run_all(abs, [1, -2, 3], stop=lambda outcome: outcome == 2) == [1, 2]


def test_an_exception_in_a_job_is_raised():
    with pytest.raises(ValueError, match="x"):
        run_all(int, ["1", "x"], concurrency=2)


@pytest.mark.skipif(sys.platform != "linux", reason="looks at /proc")
def test_ctrl_c_ends_every_trial_and_starts_nothing_more(tmp_path, monkeypatch):
    scratch, pids = tmp_path / "scratch", tmp_path / "pids"
    scratch.mkdir()
    pids.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    body = f"os.system('setsid sleep 300 & touch {pids}/$!'); time.sleep(300)"
    trial = Trial(scenario(verify={"commands": [f"touch {pids}/verified"]}), stand_in(tmp_path / "claude", body))

    def press():
        wait_for(lambda: len(os.listdir(pids)) == 2)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=press).start()
    with pytest.raises(KeyboardInterrupt):
        run_all(run_trial, [trial] * 5, concurrency=2)
    assert [alive(pid) for pid in os.listdir(pids)] == [False, False]
    assert not os.listdir(scratch)
    assert processes.run(["true"], timeout=60).code == 0
