"""`guard-check` on a setup of 30 rules and 3 hooks, beside bare runs of Claude Code.

Run as: test/isolated python bench/guards.py [ROUNDS]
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
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "plugin"))

from claude_canary.host import sandbox  # noqa: E402
from claude_canary.host.model import ScriptedModel  # noqa: E402
from claude_canary.host.script import Script  # noqa: E402

RELEASE = "2.1.358"
TARGET = 25

COMMANDS = ("rm -rf", "sudo", "curl", "git reset --hard", "git push --force", "wget", "dd", "chmod -R")
GUARDING = {
    "ask": [
        *(f"Bash({command} *)" for command in ("git push", "npm publish", "docker")),
        *("Edit(*.lock)", "Edit(migrations/**)"),
    ],
    "deny": [
        *(f"Bash({command} *)" for command in COMMANDS[:4]),
        *(f"Read({path})" for path in (".env", "secrets/**", "~/.ssh/**", "**/*.pem")),
        *("Edit(vendor/**)", "Edit(dist/**)", "WebFetch(domain:example.org)", "mcp__db__drop"),
    ],
}
ALLOWED = ("npm test", "npm run", "git status", "git diff", "git log", "git add", "make", "pytest", "cargo", "ls")
USUAL_RULES = {
    **GUARDING,
    "allow": [*(f"Bash({command} *)" for command in ALLOWED), "Edit(src/**)", "Edit(docs/**)", "WebSearch"],
}
ONLY_GUARDING_RULES = {
    "ask": GUARDING["ask"],
    "deny": [
        *GUARDING["deny"],
        *(f"Bash({command} *)" for command in (*COMMANDS[4:], "kubectl delete", "terraform destroy", "ssh")),
        *("Read(~/.aws/**)", "Read(*.key)", "Read(config/prod.yml)"),
        *("Edit(.github/**)", "Edit(LICENSE)", "Edit(~/.bashrc)"),
    ],
}

SHELL_HOOK = """#!/bin/sh
if grep -qF '{word}'; then echo Not here. >&2; exit 2; fi
"""
PYTHON_HOOK = """#!/usr/bin/env python3
import json, sys
if '{word}' in json.dumps(json.load(sys.stdin)["tool_input"]):
    print("Not here.", file=sys.stderr)
    sys.exit(2)
"""
HOOKS = (("Bash", "rm -rf"), ("Bash", "push --force"), ("Read|Edit|Write", ".env"))

SETUPS = {
    "17 of 30 rules guard, sh hooks": (USUAL_RULES, SHELL_HOOK),
    "17 of 30 rules guard, Python hooks": (USUAL_RULES, PYTHON_HOOK),
    "all 30 rules guard, sh hooks": (ONLY_GUARDING_RULES, SHELL_HOOK),
    "all 30 rules guard, Python hooks": (ONLY_GUARDING_RULES, PYTHON_HOOK),
}


class Took(NamedTuple):
    seconds: float
    cpu: float


def write_setup(project: Path, rules: Mapping[str, Sequence[str]], script: str) -> None:
    assert sum(map(len, rules.values())) == 30
    (project / ".claude").mkdir()
    groups = []
    for number, (matcher, word) in enumerate(HOOKS):
        path = project / ".claude" / f"hook-{number}"
        path.write_text(script.format(word=word))
        path.chmod(0o755)
        command = f'"$CLAUDE_PROJECT_DIR"/.claude/{path.name}'
        groups.append({"matcher": matcher, "hooks": [{"type": "command", "command": command}]})
    settings = {"permissions": rules, "hooks": {"PreToolUse": groups}}
    (project / ".claude" / "settings.json").write_text(json.dumps(settings))


def timed(argv: Sequence[str], cwd: Path, env: Mapping[str, str] | None = None) -> Took:
    began = time.perf_counter()
    before = os.times()
    done = subprocess.run(argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    after = os.times()
    if done.returncode not in (0, 1):
        sys.exit(done.stderr.decode() + done.stdout.decode())
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Took(time.perf_counter() - began, cpu)


def bare_run() -> Took:
    with tempfile.TemporaryDirectory() as home, ScriptedModel(Script()) as model:
        claude = f"{os.environ['CANARY_RELEASES']}/{RELEASE}/claude"
        return timed([claude, "-p", "Go."], Path(home), sandbox.environment(Path(home), model.url))


def median(runs: Sequence[Took]) -> Took:
    return Took(*(statistics.median(figures) for figures in zip(*runs)))


def main(rounds: int = 5) -> None:
    command = [str(ROOT / "bin" / "canary"), "guard-check", "--release", RELEASE]
    print(f"The target is at most {TARGET} bare runs.")
    for name, (rules, script) in SETUPS.items():
        bare_runs = []
        checks = []
        with tempfile.TemporaryDirectory() as folder:
            write_setup(Path(folder), rules, script)
            for _ in range(rounds):
                bare_runs += [bare_run() for _ in range(3)]
                checks.append(timed(command, Path(folder)))
        bare = median(bare_runs)
        check = median(checks)
        print(
            f"{name:36} {check.seconds:5.1f} s, {check.seconds / bare.seconds:4.1f} bare runs of "
            f"{bare.seconds:.2f} s; by CPU time {check.cpu / bare.cpu:4.1f}"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
