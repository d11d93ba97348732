"""The schema of a run's report."""

from __future__ import annotations

from claude_canary.formats import schema as s
from claude_canary.reports.schemas import MEASURED, report, results

TRIAL = {
    "scenario": s.STRING,
    "scenarioHash": s.SHA256,
    "executable": s.STRING,
    **s.nullable(
        modelName=s.STRING, gitCommit=s.TEXT, errorCode=s.TEXT, claudeExitCode={"type": "integer"}
    ),
    **s.each(s.FLAG, "dirty claudeTimedOut"),
    **s.each(s.STRINGS, "changedFiles failures warnings"),
    **s.each(s.list_of(s.having({"command": s.STRING, "timedOut": s.FLAG})), "setup verification"),
}

REPORT = report(["run"], {**MEASURED, **TRIAL}, results=results(**TRIAL))
