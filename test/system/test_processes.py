import sys

import pytest

from claude_canary.system import processes
from rig.scenarios import alive

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="looks at /proc")


def test_orphans_in_other_sessions_end_and_bystanders_do_not():
    with processes.started(
        ["sh", "-c", "(setsid sleep 300 & echo $!); env -i setsid sleep 300 & echo $!; wait"]
    ) as ours:
        pids = [ours.stdout.readline().decode().strip() for _ in range(2)]
        with processes.started(["sleep", "300"]) as bystander:
            processes.kill_tree(ours)
            assert not any(map(alive, pids))
            assert bystander.poll() is None


def test_time_and_output_are_bounded():
    assert processes.run(["sleep", "300"], timeout=0.05).code is None
    done = processes.run(["sh", "-c", "seq 1000; exit 3"], timeout=60, limit=9)
    assert (done.code, done.stdout, done.truncated) == (3, "999\n1000\n", True)
