import subprocess
import sys
from pathlib import Path

import pytest

from rig import ROOT
from rig.scenarios import alive, wait_for

ENDLESS = f"""
import sys; sys.path.insert(0, {str(ROOT / "plugin")!r})
from claude_canary.system import patterns, processes
patterns.SECONDS = 0
processes.deadline = lambda process, seconds: (print(process.pid, flush=True), sys.stdin.read())
patterns.search("(a+)+$", ["a" * 100 + "!"])
"""


@pytest.mark.skipif(not Path("/proc").is_dir(), reason="it looks for the process in /proc")
def test_a_search_ends_by_itself_when_canary_is_killed():
    with subprocess.Popen([sys.executable, "-c", ENDLESS], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        child = int(parent.stdout.readline())
        parent.kill()
    wait_for(lambda: not alive(child))
