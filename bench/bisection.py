"""A scripted bisect over cached releases, beside the bare runs that it needs.

Run as: test/isolated python bench/bisection.py (a bisect.py here would hide Python's own from every benchmark)
"""

from __future__ import annotations

import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "plugin"))

from claude_canary.host import sandbox  # noqa: E402
from claude_canary.host.model import ScriptedModel  # noqa: E402
from claude_canary.host.script import Reply, Script, ToolCall  # noqa: E402
from claude_canary.scenarios.loading import load_scenario  # noqa: E402

ROUNDS = 5
EXAMPLE = ROOT / "examples" / "releases" / "hook-in-monorepo.canary.yml"
BISECT = [str(ROOT / "bin" / "canary"), "bisect", str(EXAMPLE), "--good", "2.1.179", "--bad", "2.1.358", "--json"]


def bisect(project: Path) -> tuple[float, dict[str, Any]]:
    began = time.perf_counter()
    done = subprocess.run(BISECT, cwd=project, check=True, capture_output=True)
    return time.perf_counter() - began, json.loads(done.stdout)


def bare(version: str) -> tuple[float, bool]:
    """Only Claude Code is timed: its folder, home and model are ready. Also whether the hook ran."""
    scenario = load_scenario(EXAMPLE)
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as workspace:
        subprocess.run(["git", "init", "-q", workspace], check=True)
        for path, text in scenario.files.items():
            Path(workspace, path).parent.mkdir(exist_ok=True)
            Path(workspace, path).write_text(text)
        write = ToolCall("Write", {"file_path": f"{workspace}/packages/web/src/main.js", "content": "start();\n"})
        with ScriptedModel(Script([Reply(calls=[write])])) as model:
            claude = f"{os.environ['CANARY_RELEASES']}/{version}/claude"
            argv = [claude, "-p", scenario.prompts[0], "--permission-mode", "acceptEdits"]
            env = sandbox.environment(Path(home), model.url)
            began = time.perf_counter()
            subprocess.run(argv, cwd=workspace, env=env, check=True, stdin=subprocess.DEVNULL, capture_output=True)
            return time.perf_counter() - began, Path(workspace, "linted").exists()


def make_project(project: Path) -> None:
    (project / "README.md").write_text("# A project\n")
    identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.invalid"]
    for args in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        subprocess.run(["git", *identity, *args], cwd=project, check=True, capture_output=True)


def main() -> None:
    rounds = []
    with tempfile.TemporaryDirectory() as folder:
        make_project(Path(folder))
        for _ in range(ROUNDS + 1):
            seconds, report = bisect(Path(folder))
            runs = [bare(result["release"]) for result in report["results"]]
            assert [fired for _, fired in runs] == [result["passed"] for result in report["results"]]
            rounds.append((seconds, sum(taken for taken, _ in runs)))
    ours, needed = (statistics.median(times) for times in zip(*rounds[1:]))  # the first round warms the caches
    count = report["candidates"]
    print("| | Measured | Target |\n|---|---|---|")
    print(f"| A bisect, over its bare runs ({needed:.2f} s) | {ours / needed:.2f}× | 1.5× |")
    print(f"| Runs for {count} releases | {report['runs']} | {math.floor(math.log2(count) + 3)} |")


if __name__ == "__main__":
    main()
