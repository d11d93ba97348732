"""`upgrade-check` on a setup of 10 hooks, 30 rules and 10 skills, beside bare runs of Claude Code.

Run as: test/isolated python bench/upgrade.py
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

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "plugin"))

from claude_canary.host import sandbox  # noqa: E402
from claude_canary.host.model import ScriptedModel  # noqa: E402
from claude_canary.host.script import Script  # noqa: E402

ROUNDS = 5
PAIR = ("2.1.213", "2.1.358")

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


def seconds(argv: Sequence[str], cwd: Path, env: Mapping[str, str] | None = None) -> float:
    began = time.perf_counter()
    done = subprocess.run(argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr.decode())
    return time.perf_counter() - began


def bare_run(version: str) -> float:
    with tempfile.TemporaryDirectory() as home, ScriptedModel(Script()) as model:
        claude = f"{os.environ['CANARY_RELEASES']}/{version}/claude"
        return seconds([claude, "-p", "Go."], Path(home), sandbox.environment(Path(home), model.url))


def main() -> None:
    command = [str(ROOT / "bin" / "canary"), "upgrade-check", "--from", PAIR[0], "--to", PAIR[1]]
    with tempfile.TemporaryDirectory() as folder:
        write_setup(Path(folder))
        rounds = [(statistics.mean(map(bare_run, PAIR * 2)), seconds(command, Path(folder))) for _ in range(ROUNDS)]
    bare, check = (statistics.median(times) for times in zip(*rounds))
    print(f"bare run       {bare:5.2f} s")
    print(f"upgrade-check  {check:5.2f} s, as long as {check / bare:.1f} bare runs (the target is at most 20)")


if __name__ == "__main__":
    main()
