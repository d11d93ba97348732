"""One attempt at a case: a command, a scenario, or an upgrade."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.lanes import metrics
from claude_canary.lanes.manifest import Case, Command, Upgrade
from claude_canary.lanes.plan import Plan, Refs
from claude_canary.report import Check, Result, Verdict
from claude_canary.system import files, git, processes
from claude_canary.system.redaction import tail

ORIGIN = ("scenario", "scenarioHash", "gitCommit")  # what `canary repro` needs of a scenario's run
_SUCCEEDS = "exit status 0"
_CANNOT_RUN = (126, 127)  # the shell's: not executable, not found
_SHOWN = 1000


@dataclass(frozen=True)
class Attempt:
    plan: Plan
    case: Case
    number: int
    artifacts: Path
    scratch: Path  # shared by the whole run, and removed with it
    budget_left: float | None


def run_attempt(attempt: Attempt) -> Result:
    work = attempt.case.work
    try:
        attempt.artifacts.mkdir(parents=True, exist_ok=True)
        if isinstance(work, Command):
            return _command(attempt, "command", work.line, attempt.plan.folder, {})
        if isinstance(work, Upgrade) and attempt.plan.refs:
            return _upgrade(attempt, work, attempt.plan.refs)
        return _scenario(attempt)
    except (CanaryError, OSError) as error:
        return unmeasured(attempt.case, "start", "the case starts", attempt.plan.redact(str(error)))


def unmeasured(case: Case, check: str, expected: str, actual: str) -> Result:
    return Result(case.name, "error", [Check(check, "error", expected, actual)], metrics.scalars({}))


def _command(attempt: Attempt, step: str, line: str, folder: Path, variables: Mapping[str, str]) -> Result:
    plan, seconds = attempt.plan, attempt.case.settings.timeout_seconds
    with tempfile.TemporaryDirectory(dir=attempt.scratch) as private:
        reported = Path(private, "metrics.json")  # not among the artifacts, as it may hold more than numbers
        env = {**_environment(attempt), "CANARY_METRICS": str(reported), **variables}
        done = processes.run(_shell(line), timeout=seconds, env=env, cwd=folder)
        used, warnings = metrics.read(reported)
    outputs = {"stdout": done.stdout, "stderr": done.stderr}
    kept = {name: plan.redact(_whole_words(text, done.truncated)) for name, text in outputs.items() if text}
    for name, text in kept.items():
        files.write_text(attempt.artifacts / f"{step}.{name}.log", text)
    verdict = _verdict(done.code)
    ending = f"timed out after {seconds} s" if done.code is None else f"exit status {done.code}"
    shown = [] if verdict == "pass" else [tail(text.rstrip(), _SHOWN) for text in kept.values()]
    check = Check(step, verdict, _SUCCEEDS, "\n".join([ending, *shown]))
    data = {"exitCode": done.code, "warnings": warnings}
    return Result(attempt.case.name, verdict, [check], {**used, "durationMs": done.duration_ms}, data=data)


def _verdict(code: int | None) -> Verdict:
    if code is None or code in _CANNOT_RUN:
        return "error"
    return "fail" if code else "pass"


def _shell(line: str) -> list[str]:
    """With -e, a script of several lines cannot pass on its last line alone."""
    return [os.environ.get("COMSPEC", "cmd.exe"), "/c", line] if os.name == "nt" else ["/bin/sh", "-ec", line]


def _whole_words(text: str, truncated: bool) -> str:
    """Where output was cut at the limit, half a secret may be left, and would match nothing."""
    was_cut = truncated and len(text.encode()) >= processes.OUTPUT_LIMIT
    return tail(text, len(text) - 1) if was_cut else text


def _environment(attempt: Attempt) -> dict[str, str]:
    return {
        **git.without_repository(os.environ),
        "CANARY_LANE": attempt.plan.lane.name,
        "CANARY_PROVIDER": attempt.plan.lane.provider,
        "CANARY_CASE": attempt.case.name,
        "CANARY_ATTEMPT": str(attempt.number),
        "CANARY_ARTIFACTS": str(attempt.artifacts),
    }


def _upgrade(attempt: Attempt, work: Upgrade, refs: Refs) -> Result:
    with tempfile.TemporaryDirectory(dir=attempt.scratch) as data:
        variables = {"CANARY_DATA": data, "CANARY_PROJECT": str(attempt.plan.folder)}
        created = _command(attempt, "create", work.create, _checkout(attempt, refs, "previous"), variables)
        if created.verdict != "pass":  # it says nothing about the current ref
            return replace(created, verdict="error", checks=[replace(created.checks[0], verdict="error")])
        if not any(path.is_file() for path in Path(data).rglob("*")):
            empty = Check("create", "error", "data in CANARY_DATA", "it wrote no file, so there is nothing to verify")
            return replace(created, verdict="error", checks=[empty])
        verified = _command(attempt, "verify", work.verify, _checkout(attempt, refs, "current"), variables)
    return replace(
        verified,
        checks=[*created.checks, *verified.checks],
        metrics=metrics.total([created.metrics, verified.metrics]),
        data={**verified.data, "warnings": [*created.data["warnings"], *verified.data["warnings"]]},
    )


def _checkout(attempt: Attempt, refs: Refs, side: str) -> Path:
    """The current folder's place in a private clone. The lane's cases share it, so that they build it once."""
    clone = attempt.scratch / side
    if not clone.exists():
        draft = Path(tempfile.mkdtemp(dir=attempt.scratch))
        git.clone(refs.repository, refs.previous if side == "previous" else refs.current, draft)
        draft.rename(clone)
    return clone / attempt.plan.folder.relative_to(refs.repository)


def _scenario(attempt: Attempt) -> Result:
    from claude_canary.trials.judging import run_trial
    from claude_canary.trials.trial import Trial

    plan = attempt.plan
    scenario = plan.scenarios[attempt.case.name]
    if scenario.model == "live" and attempt.budget_left is not None:
        cap = min(attempt.budget_left, scenario.claude.max_budget_usd or attempt.budget_left)
        scenario = scenario._replace(claude=scenario.claude._replace(max_budget_usd=cap))
    result = run_trial(Trial(scenario, plan.executable, plan.repository, attempt=attempt.number))
    evidence = {name: plan.redact(text) for name, text in result.evidence.items()}
    for name, text in evidence.items():
        files.write_text(attempt.artifacts / f"{name}.log", text)
    checks = [
        Check(plan.redact(c.id), c.verdict, plan.redact(c.expected), plan.redact(c.actual)) for c in result.checks
    ]
    used = metrics.scalars(result.metrics)
    if scenario.model == "scripted":
        used["costUsd"] = 0  # Claude Code puts a price on the made-up tokens
    data = {key: result.data[key] for key in ORIGIN}
    data["warnings"] = list(map(plan.redact, result.data["warnings"]))
    return replace(result, name=attempt.case.name, checks=checks, metrics=used, evidence=evidence, data=data)
