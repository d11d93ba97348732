"""`upgrade-check` on a setup of 10 hooks, 30 rules and 10 skills, beside bare runs of Claude Code.

Run as: test/isolated python bench/upgrade.py [ROUNDS]
"""

from __future__ import annotations

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "plugin"))

from claude_canary.host import sandbox  # noqa: E402
from claude_canary.host.model import ScriptedModel  # noqa: E402
from claude_canary.host.script import Script  # noqa: E402

ROUNDS = 3
FAR = ("2.1.213", "2.1.358")  # with many differences to confirm
NEAR = ("2.1.212", "2.1.213")

PROGRAMS = ("npm run test", "npm run lint", "git status", "git diff", "git log", "make", "pytest", "cargo build")
RULES = {
    "allow": [
        *(f"Bash({program} *)" for program in PROGRAMS),
        *("Edit(src/**)", "Edit(docs/**)", "Read(~/notes/**)", "WebFetch(domain:example.com)", "mcp__db__query"),
    ],
    "ask": ["Bash(git push *)", "Bash(npm publish *)", "Bash(docker *)", "Edit(*.lock)", "Edit(migrations/**)"],
    "deny": [
        *(f"Bash({program} *)" for program in ("rm -rf", "sudo", "curl", "git reset --hard")),
        *("Read(.env)", "Read(secrets/**)", "Read(~/.ssh/**)", "Read(**/*.pem)", "Edit(vendor/**)", "Edit(dist/**)"),
        *("WebFetch(domain:example.org)", "mcp__db__drop"),
    ],
}
HOOKS = (
    ("PreToolUse", "Bash", ""),
    ("PreToolUse", "Edit|Write", ""),
    ("PreToolUse", "Bash", "Bash(git commit *)"),
    ("PostToolUse", "Edit|Write", ""),
    ("PostToolUse", "Write", "Write(src/**)"),
    ("SessionStart", "", ""),
    ("UserPromptSubmit", "", ""),
    ("Stop", "", ""),
    ("SubagentStop", "", ""),
    ("PreCompact", "", ""),
)


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float  # of the largest process
    own_cpu: float  # of the first process, without its children
    own_megabytes: float


def write_setup(project: Path) -> None:
    hooks: dict[str, list[object]] = {}
    for number, (event, matcher, condition) in enumerate(HOOKS):
        handler = {"type": "command", "command": f"./hook-{number}.sh", **({"if": condition} if condition else {})}
        hooks.setdefault(event, []).append({"matcher": matcher, "hooks": [handler]})
    for number in range(10):
        skill = project / ".claude" / "skills" / f"skill-{number}" / "SKILL.md"
        skill.parent.mkdir(parents=True)
        skill.write_text(f"---\nname: skill-{number}\ndescription: Use for task number {number}.\n---\nDo it.\n")
    (project / ".claude" / "settings.json").write_text(json.dumps({"permissions": RULES, "hooks": hooks}))


def timed(argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> Cost:
    began = time.perf_counter()
    process = subprocess.Popen(argv, cwd=cwd, env=env, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)
    peaks = [0.0]
    threading.Thread(target=follow_peak, args=(process.pid, peaks), daemon=True).start()
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    seconds = time.perf_counter() - began
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    own_cpu = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        sys.exit(f"{' '.join(argv)} ended with status {process.returncode}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, own_cpu, peaks[-1])


def follow_peak(pid: int, peaks: list[float]) -> None:
    """Once a process has ended, its peak is known only together with those of its children."""
    with suppress(OSError):
        while found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            peaks.append(int(found[1]) / 1024)
            time.sleep(0.1)


def bare_run(version: str) -> Cost:
    with tempfile.TemporaryDirectory() as home, ScriptedModel(Script()) as model:
        claude = f"{os.environ['CANARY_RELEASES']}/{version}/claude"
        return timed([claude, "-p", "Go."], Path(home), sandbox.environment(Path(home), model.url))


def check(project: Path, cache: str, old: str, new: str, *flags: str) -> Cost:
    argv = [str(ROOT / "bin" / "canary"), "upgrade-check", "--from", old, "--to", new, *flags]
    return timed(argv, project, {**os.environ, "CANARY_CACHE": cache})


def one_round(project: Path) -> dict[str, Cost]:
    bare = [bare_run(version) for version in FAR * 2]
    costs = {"bare": Cost(*map(statistics.mean, zip(*bare)))}
    with tempfile.TemporaryDirectory() as cache:
        costs["far"] = check(project, cache, *FAR)
    with tempfile.TemporaryDirectory() as cache:
        costs["near"] = check(project, cache, *NEAR)
    with tempfile.TemporaryDirectory() as cache:
        check(project, cache, FAR[1], NEAR[0])  # leaves what the older release did
        costs["one"] = check(project, cache, *NEAR)
    return costs


def show(title: str, cost: Cost, unit: Cost, units: str) -> None:
    ratios = f"{cost.seconds / unit.seconds:5.2f} {units} ({cost.cpu / unit.cpu:.2f} by CPU time)"
    print(f"{title:<36}{cost.seconds:6.1f} s {cost.megabytes:5.0f} MB  {ratios}")


def show_floor(title: str, cost: Cost, bare: Cost) -> None:
    """What the check would take if Canary needed no time and no core were ever idle."""
    hosts = cost.cpu - cost.own_cpu
    floor = hosts / len(os.sched_getaffinity(0)) / bare.seconds
    print(f"{title}: Canary's CPU time is {cost.own_cpu:.1f} s, and Claude Code's {hosts:.1f} s: {floor:.1f} bare runs")


def main() -> None:
    count = int(next(iter(sys.argv[1:]), ROUNDS))
    with tempfile.TemporaryDirectory() as folder:
        write_setup(Path(folder))
        rounds = [one_round(Path(folder)) for _ in range(count)]
    median = {}
    for name in rounds[0]:
        median[name] = Cost(*map(statistics.median, zip(*(one[name] for one in rounds))))
    print(f"A bare run, the mean of {' and '.join(FAR)}: {median['bare'].seconds:.2f} s")
    show(f"{' to '.join(FAR)}, cold", median["far"], median["bare"], "bare runs")
    show(f"{' to '.join(NEAR)}, cold", median["near"], median["bare"], "bare runs")
    show("The same, with the older one kept", median["one"], median["near"], "of that")
    print("The targets are 30 bare runs, and 0.6.")
    show_floor(" to ".join(FAR), median["far"], median["bare"])
    show_floor(" to ".join(NEAR), median["near"], median["bare"])


if __name__ == "__main__":
    main()
