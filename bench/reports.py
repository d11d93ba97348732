"""How `report` and `trend` grow with the number of results, beside claude-code-canary.

Run as: test/isolated python bench/reports.py
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

ROUNDS = 3
SMALL, LARGE = 1_000, 10_000
CANARY = [str(Path(__file__).resolve().parents[1] / "bin" / "canary")]
PEER = ["node", f"{os.environ['CANARY_TEST_CACHE']}/tools/peer/node_modules/.bin/claude-canary"]
COMMANDS = {
    "`report`": ["report"],
    "`report --format markdown`": ["report", "--format", "markdown"],
    "`report --format junit`": ["report", "--format", "junit"],
    "`report --format sarif`": ["report", "--format", "sarif"],
    "`trend --json`": ["trend", "--json"],
}


def stored_run(number: int) -> dict[str, Any]:
    """As `canary run` stores it, which both tools read. Every seventh fails."""
    passed, name = number % 7 != 0, f"scenario-{number % 97}"
    verdict = "pass" if passed else "fail"
    result = {
        "name": name,
        "scenario": name,
        "verdict": verdict,
        "passed": passed,
        "release": f"2.1.{number % 20}",
        "model": "live",
        "executable": "claude",
        "createdAt": (datetime(2026, 1, 1) + timedelta(minutes=10 * number)).isoformat(timespec="milliseconds") + "Z",
        "checks": [{"id": "files_exist: f", "verdict": verdict, "expected": "f exists", "actual": "see the evidence"}],
        "failures": [] if passed else ["files_exist: f"],
        "changedFiles": [],
        "durationMs": 900 + number % 300,
        "metrics": {
            "totalTokens": 12_000 + number,
            "toolCalls": 3,
            "durationMs": 900 + number % 300,
            "hookEventSequence": [],
            "permissionRequests": [],
        },
    }
    evidence = {} if passed else {"reply": "A line of the reply.\n" * 100}
    return {"schemaVersion": 1, "kind": "run", **result, "results": [{**result, "evidence": evidence}]}


def make_project(folder: Path, count: int) -> Path:
    results = folder / ".canary" / "results"
    results.mkdir(parents=True)
    for number in range(count):
        (results / f"{number}.json").write_text(json.dumps(stored_run(number), indent=2))
    return folder


def seconds(argv: Sequence[str], project: Path) -> float:
    began = time.perf_counter()
    subprocess.run(argv, cwd=project, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def main() -> None:
    print(f"| | {SMALL:,} results | {LARGE:,} results | Growth | claude-code-canary 2.0.0, {LARGE:,} |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        few, many = (make_project(Path(folder, str(count)), count) for count in (SMALL, LARGE))
        for title, words in COMMANDS.items():
            jobs = [([*CANARY, *words], few), ([*CANARY, *words], many)]
            if "--format" not in words:
                jobs.append(([*PEER, *words], many))
            rounds = [[seconds(*job) for job in jobs] for _ in range(ROUNDS)]
            small, large, *theirs = map(statistics.median, zip(*rounds))
            beside = "".join(f"{taken:.2f} s ({taken / large:.1f}× ours)" for taken in theirs)
            print(f"| {title} | {small:.2f} s | {large:.2f} s | {large / small:.1f}× | {beside} |")


if __name__ == "__main__":
    main()
