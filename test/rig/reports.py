"""Made-up results for the tests of what reads them, and the earlier tool that makes real ones."""

import json
import os
import subprocess
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from unittest.mock import patch

from claude_canary.cli import main
from claude_canary.report import Check, Report, Result, overall
from claude_canary.reports.runs import as_run

MARKUP = '<script>alert(1)</script> <img src=x> ]]> | `a` [b](c) @all & "q"\n# 名前 \x1b[2J\x00'
_ACTUAL = {"pass": "it exists", "fail": "it does not exist", "error": "it cannot be read"}


def run(name="a", verdict="pass", release="2.1.179", day=1, model="scripted", tokens=100, ms=1000, **more):
    fields = {
        "checks": [Check("files_exist: f", verdict, "f exists", _ACTUAL[verdict])],
        "metrics": {"totalTokens": None if verdict == "error" else tokens, "toolCalls": 1, "durationMs": ms},
        "evidence": {} if verdict == "pass" else {"reply": f"the reply of {name}"},
        "created_at": f"2026-03-{day:02}T10:00:00.000Z",
        "data": {"scenario": name, "scenarioHash": "0" * 64, "errorCode": None},
    }
    return as_run(Result(name, verdict, release=release, model=model, **{**fields, **more}))


def report_of(*results, kind="suite", verdict=None, **more):
    verdict = verdict or overall(result.verdict for result in results)
    return Report(kind, verdict, results=list(results), **more)


def save(path, *results, **more):
    return save_json(path, report_of(*results, **more).to_json())


def save_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=2))
    return path


def peer(tools, *args, cwd, env=None):
    program = tools / "peer" / "node_modules" / ".bin" / "claude-canary"
    argv = ["node", program, *map(str, args)]
    return subprocess.run(argv, cwd=cwd, env={**os.environ, **(env or {})}, capture_output=True, text=True)


def in_process(*args):
    """A command's exit status and output. It spares the start of an interpreter, for tests of many command lines."""
    out, err = StringIO(), StringIO()
    with redirect_stdout(out), redirect_stderr(err), patch("signal.signal"):
        status = main.main([str(arg) for arg in args])
    return subprocess.CompletedProcess(args, status, out.getvalue(), err.getvalue())


def load(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))
