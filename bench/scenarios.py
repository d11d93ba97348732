"""One scenario, a suite of ten, `validate` and a 100 MB stream, beside bare Claude Code and claude-code-canary.

Run as: test/isolated python bench/scenarios.py
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "plugin"))

from claude_canary.host import sandbox  # noqa: E402
from claude_canary.host.model import ScriptedModel  # noqa: E402
from claude_canary.host.requests import Request  # noqa: E402
from claude_canary.host.script import Reply, ToolCall  # noqa: E402

ROUNDS = 15
SUITE_ROUNDS = 3
CANARY = str(ROOT / "bin" / "canary")
CLAUDE = f"{os.environ['CANARY_RELEASES']}/2.1.358/claude"
PEER = ["node", f"{os.environ['CANARY_TEST_CACHE']}/tools/peer/node_modules/.bin/claude-canary"]

COMMAND = {"command": "touch made"}
LIVE = {
    "version": 1,
    "name": "bench",
    "prompt": "Go.",
    "claude": {"args": ["--allowedTools", "Bash"]},
    "expect": {"changed_files": {"require": ["made"]}},
}
SCRIPTED = {**LIVE, "script": [{"tool": "Bash", "input": COMMAND}, {"text": "Done."}]}
FLOODED = {
    **LIVE,
    "claude": {},
    "expect": {"claude_output_contains": ["The end."], "claude_output_absent": ["unsaid"]},
    "policy": {"deny_use": ["Bash(rm *)"]},
}

# The real Claude Code cannot be made to print this much.
FLOOD = """
import json
def emit(kind, *content):
    print(json.dumps({"type": kind, "message": {"content": content}}))
for n in range(10_000):
    call = {"type": "tool_use", "id": f"call{n}", "name": "Write", "input": {"content": "x" * 3300}}
    emit("assistant", {"type": "text", "text": "x" * 3300}, call)
    emit("user", {"type": "tool_result", "tool_use_id": f"call{n}", "content": "x" * 3300})
print(json.dumps({"type": "result", "subtype": "success", "result": "The end."}))
"""


def respond(request: Request) -> Reply:
    ran = "tool_result" in json.dumps(request.body["messages"])
    return Reply("Done.") if ran else Reply(calls=[ToolCall("Bash", COMMAND)])


def seconds(argv: Sequence[str], cwd: Path, env: Mapping[str, str] | None = None) -> float:
    began = time.perf_counter()
    subprocess.run(argv, cwd=cwd, env=env, check=True, stdin=subprocess.DEVNULL, capture_output=True)
    return time.perf_counter() - began


def medians(rounds: int, *contenders: Callable[[], float]) -> list[float]:
    taken = [[contender() for contender in contenders] for _ in range(rounds + 1)]
    return [statistics.median(times) for times in zip(*taken[1:])]  # the first round warms the caches


def make_project(project: Path) -> None:
    project.mkdir()
    for name, scenario in (("live", LIVE), ("scripted", SCRIPTED), ("flooded", FLOODED)):
        (project / f"{name}.yml").write_text(json.dumps(scenario))
    for name, scenario in (("live", LIVE), ("scripted", SCRIPTED)):
        (project / f"{name}.suite.yml").write_text(json.dumps({"version": 1, "name": name, "include": [f"{name}/*"]}))
        (project / name).mkdir()
        for number in range(10):
            (project / name / f"{number}.yml").write_text(json.dumps({**scenario, "name": f"bench-{number}"}))
    identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.invalid"]
    for args in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        seconds(["git", *identity, *args], project)


def one_and_ten(project: Path) -> tuple[list[float], list[float]]:
    with ScriptedModel(respond) as model:

        def in_new_home(*argv: str) -> float:
            with tempfile.TemporaryDirectory() as home:
                taken = seconds(argv, project, sandbox.environment(Path(home), model.url))
            (project / "made").unlink(missing_ok=True)
            return taken

        def bare() -> float:
            return in_new_home(CLAUDE, "-p", "Go.", "--allowedTools", "Bash")

        one = medians(
            ROUNDS,
            bare,
            lambda: seconds([CANARY, "run", "scripted.yml", "-e", CLAUDE], project),
            lambda: in_new_home(*PEER, "run", "live.yml", "-e", CLAUDE),
        )
        ten = medians(
            SUITE_ROUNDS,
            lambda: sum(bare() for _ in range(10)),
            lambda: seconds([CANARY, "suite", "scripted.suite.yml", "-e", CLAUDE], project),
            lambda: in_new_home(*PEER, "suite", "live.suite.yml", "-e", CLAUDE),
        )
    return one, ten


def validate(project: Path) -> list[float]:
    seconds([*PEER, "init"], project)
    return medians(
        ROUNDS, lambda: seconds([CANARY, "validate"], project), lambda: seconds([*PEER, "validate"], project)
    )


def flood_mib(project: Path) -> float:
    flood = project.with_name("flood")
    flood.write_text(f"#!{sys.executable}\n{FLOOD}")
    flood.chmod(0o755)
    argv = [CANARY, "run", "flooded.yml", "-e", str(flood)]
    process = subprocess.Popen(argv, cwd=project, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_maxrss / (1024 * 1024 if sys.platform == "darwin" else 1024)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "project")
        make_project(project)
        memory = flood_mib(project)  # first: a child's peak is never below that of this process
        one, ten = one_and_ten(project)
        checked, peer_checked = validate(project)
    print("| | Canary | claude-code-canary 2.0.0 |\n|---|---|---|")
    titles = ("One scenario, over the bare `claude -p`", "A suite of ten, over ten bare runs")
    for title, (bare, ours, theirs) in zip(titles, (one, ten)):
        print(f"| {title} ({bare:.2f} s) | {ours / bare:.2f}× | {theirs / bare:.2f}× |")
    print(f"| `validate` | {checked * 1000:.0f} ms ({checked / peer_checked:.2f}×) | {peer_checked * 1000:.0f} ms |")
    print(f"| Peak memory for a 100 MB event stream | {memory:.0f} MiB | |")


if __name__ == "__main__":
    main()
