"""Whether a terminal run gives the same verdict each time, and what it costs beside a headless one.

test/isolated python bench/terminal.py [--runs N] [--busy] [VERSION...]
"""

import argparse
import json
import os
import statistics
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "plugin"))

from claude_canary.formats import documents
from claude_canary.scenarios.loading import read_scenario
from claude_canary.system import processes
from claude_canary.trials.running import run_trial
from claude_canary.trials.trial import Trial

SETTINGS = {"permissions": {"allow": ["Bash(touch a)"], "deny": ["Bash(rm *)"]}}
SCENARIO = {
    "version": 1,
    "name": "steady",
    "prompts": ["One.\nTwo lines.", {"resume": True}, "Three."],
    "claude": {"timeout_seconds": 180},
    "files": {".claude/settings.json": json.dumps(SETTINGS)},
    "script": [
        {"tools": [{"tool": "Bash", "input": {"command": line}} for line in ("touch a", "touch b", "rm a")]},
        {"tool": "Agent", "input": {"description": "Help", "prompt": "Help.", "subagent_type": "general-purpose"}},
        {"to": "subagent", "text": "Helped."},
    ],
    "expect": {
        "changed_files": {"allow": ["a"], "require": ["a"]},
        "last_request_contains": ["Two lines.", "Helped.", "Three."],
        "tool_calls": [
            {"tool": "Bash(touch b)", "permission": "asked", "outcome": "refused"},
            {"tool": "Bash(rm *)", "permission": "refused"},
        ],
    },
}


def measure(version, runs):
    executable = Path(os.environ["CANARY_RELEASES"], version, "claude")
    headless = read_scenario(documents.from_value(SCENARIO, "bench"))
    verdicts = Counter()
    ratios = []
    for _ in range(runs):
        typed = run_trial(Trial(headless._replace(terminal=True), executable))
        bare = run_trial(Trial(headless, executable))
        verdicts[typed.verdict] += 1
        for check in typed.checks:
            if check.verdict != "pass":
                print(f"  {version}: {check.sentence}", flush=True)
        if typed.passed and bare.passed:
            ratios.append(typed.used.duration_ms / bare.used.duration_ms)
    ratio = f"{statistics.median(ratios):.1f}" if ratios else "unknown"
    print(f"{version}: {dict(verdicts)}; terminal / headless: {ratio}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("versions", nargs="*", default=["2.1.113", "2.1.179", "2.1.358"])
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--busy", action="store_true", help="keep every core busy meanwhile")
    args = parser.parse_args()
    with ExitStack() as load:
        for _ in range(os.cpu_count() if args.busy else 0):
            load.enter_context(processes.started([sys.executable, "-c", "while True: pass"]))
        for version in args.versions:
            measure(version, args.runs)


if __name__ == "__main__":
    main()
