"""What `inspect --host` adds to a server's start, in bare runs of Claude Code.

Run it as: test/isolated python bench/mcp_host.py [ROUNDS]
The two commands take turns, and each figure is a median of whole commands.
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from mcp import CANARY, PYTHON_SERVER, results

sys.path.insert(0, str(CANARY.parents[1] / "plugin"))
from claude_canary.host import sandbox
from claude_canary.host.model import ScriptedModel
from claude_canary.host.script import Script

RELEASE = "2.1.358"
CLAUDE = Path(os.environ["CANARY_RELEASES"]) / RELEASE / "claude"


def seconds(argv: Sequence[str | Path], folder: Path, env: Mapping[str, str] | None = None) -> float:
    began = time.perf_counter()
    subprocess.run(argv, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return time.perf_counter() - began


def bare_run(folder: Path) -> float:
    with tempfile.TemporaryDirectory() as home, ScriptedModel(Script()) as model:
        return seconds([CLAUDE, "-p", "Hello."], folder, sandbox.environment(Path(home), model.url))


def measure(folder: Path, start: float, rounds: int) -> str:
    source = f"import time; time.sleep({start})\n{PYTHON_SERVER}"
    server = {"command": sys.executable, "args": ["-S", "-c", source]}
    (folder / "a.mcp.yml").write_text(json.dumps({"version": 1, "name": "a", "server": server}))
    (folder / "results.json").write_text(json.dumps(results(edited=False)))
    bare = []
    asked = []
    for _ in range(rounds):
        bare.append(bare_run(folder))
        asked.append(seconds([CANARY, "inspect", "a.mcp.yml", "--host", RELEASE], folder))
    usual = statistics.median(bare)
    whole = statistics.median(asked)
    return f"| {start:g} s | {usual:.2f} s | {whole:.2f} s | {(whole - start) / usual:.2f} |"


def main() -> None:
    rounds = int(next(iter(sys.argv[1:]), 11))
    print("| Server's start | Bare run | `inspect --host` | Bare runs beyond the start |")
    print("|---|---|---|---|")
    for start in (0, 2):
        with tempfile.TemporaryDirectory() as folder:
            print(measure(Path(folder), start, rounds), flush=True)


if __name__ == "__main__":
    main()
