"""One attempt at a case: a command, a scenario, or an upgrade."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.lanes import metrics
from claude_canary.lanes.manifest import Case, Command, ScenarioFile, Upgrade
from claude_canary.lanes.plan import Plan, Refs
from claude_canary.report import Check, Result, Verdict
from claude_canary.reports.runs import as_run
from claude_canary.system import files, git, installed, linked_programs, processes, shell
from claude_canary.system.redaction import tail
from claude_canary.system.sh import findings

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


class Outcome(NamedTuple):
    result: Result  # its `data` is what the attempt's JSON has besides
    warnings: Sequence[str] = ()
    origin: Mapping[str, Any] = {}  # what `canary repro` needs of a scenario's run
    prevented: bool = False  # by the budget, so this was no attempt


def run_attempt(attempt: Attempt) -> Outcome:
    try:
        if isinstance(attempt.case.work, ScenarioFile):
            return _scenario(attempt)
        with attempt.plan.runner.spending() as allowed:
            outcome = _commands(attempt)
            # most commands cost nothing, and report none
            allowed.pay(as_run(outcome.result).used.cost_usd or 0)
        return outcome
    except CanaryError as error:
        if error.code == "OVER_BUDGET":
            return _prevented(attempt.case, str(error))
        reason = str(error)
    except OSError as error:
        reason = str(error)
    return unmeasured(attempt.case, "start", "the case starts", attempt.plan.redact(reason))


def unmeasured(case: Case, check: str, expected: str, actual: str) -> Outcome:
    return Outcome(
        Result(case.name, "error", [Check(check, "error", expected, actual)], metrics.scalars({}))
    )


def _prevented(case: Case, reason: str) -> Outcome:
    return unmeasured(case, "budget", "the case runs", reason)._replace(prevented=True)


def _commands(attempt: Attempt) -> Outcome:
    work = attempt.case.work
    attempt.artifacts.mkdir(parents=True, exist_ok=True)
    if isinstance(work, Command):
        return _command(attempt, "command", work.line, attempt.plan.folder, {})
    assert isinstance(work, Upgrade) and attempt.plan.refs
    return _upgrade(attempt, work, attempt.plan.refs)


def _command(
    attempt: Attempt, step: str, line: str, folder: Path, variables: Mapping[str, str]
) -> Outcome:
    seconds = attempt.case.settings.timeout_seconds
    with files.scratch_folder(attempt.scratch) as private:
        # not among the artifacts, as it may hold more than numbers
        reported = private / "metrics.json"
        env = {**_environment(attempt), "CANARY_METRICS": str(reported), **variables}
        if (refs := attempt.plan.refs) and folder.is_relative_to(attempt.scratch):
            clone = attempt.scratch / folder.relative_to(attempt.scratch).parts[0]
            env = installed.redirected(env, refs.repository, clone)
        trace = private / "trace"
        argv = shell.command(line, "decides", trace)
        done = processes.run(argv, timeout=seconds, env=env, cwd=folder)
        used, warnings = metrics.read(reported)
        doubts = []
        if done.code == 0 and step != "create":
            outputs = [attempt.plan.redact(one) for one in (done.stdout, done.stderr)]
            doubts = shell.doubts(line, "decides", trace, outputs, folder)

    warnings += [f"its command {attempt.plan.redact(one)}" for one in findings.warnings(doubts)]
    verdict = _verdict(done.code)
    told = [f"exit status {done.code}"]
    if done.code is None:
        told = [f"timed out after {seconds} s"]
    if doubt := findings.gravest(doubts):
        verdict = doubt.verdict
        told = [f"exit status 0, but it {attempt.plan.redact(doubt.text)}"]
    for name, output in (("stdout", done.stdout), ("stderr", done.stderr)):
        if not output:
            continue
        text = attempt.plan.redact(_whole_words(output, done.truncated))
        files.write_text(attempt.artifacts / f"{step}.{name}.log", text)
        if verdict != "pass":
            told.append(tail(text.rstrip(), _SHOWN))
    check = Check(step, verdict, _SUCCEEDS, "\n".join(told))
    used["durationMs"] = done.duration_ms
    return Outcome(
        Result(attempt.case.name, verdict, [check], used, data={"exitCode": done.code}), warnings
    )


def _verdict(code: int | None) -> Verdict:
    if code is None or code in _CANNOT_RUN:
        return "error"
    if code:
        return "fail"
    return "pass"


def _whole_words(text: str, truncated: bool) -> str:
    """Where output was cut at the limit, half a secret may be left, and would match nothing."""
    was_cut = truncated and len(text.encode()) >= processes.OUTPUT_LIMIT
    if was_cut:
        return tail(text, len(text) - 1)
    return text


def _environment(attempt: Attempt) -> dict[str, str]:
    return {
        **git.without_repository(os.environ),
        "CANARY_LANE": attempt.plan.lane.name,
        "CANARY_PROVIDER": attempt.plan.lane.provider,
        "CANARY_CASE": attempt.case.name,
        "CANARY_ATTEMPT": str(attempt.number),
        "CANARY_ARTIFACTS": str(attempt.artifacts),
    }


def _upgrade(attempt: Attempt, work: Upgrade, refs: Refs) -> Outcome:
    with files.scratch_folder(attempt.scratch) as data:
        variables = {"CANARY_DATA": str(data), "CANARY_PROJECT": str(attempt.plan.folder)}
        created = _command(
            attempt, "create", work.create, _checkout(attempt, refs, "previous"), variables
        )
        if not created.result.passed:  # it says nothing about the current ref
            return _as_error(created, replace(created.result.checks[0], verdict="error"))
        if not any(path.is_file() for path in data.rglob("*")):
            empty = Check(
                "create",
                "error",
                "data in CANARY_DATA",
                "it wrote no file, so there is nothing to verify",
            )
            return _as_error(created, empty)
        verified = _command(
            attempt, "verify", work.verify, _checkout(attempt, refs, "current"), variables
        )
    both = replace(
        verified.result,
        checks=[*created.result.checks, *verified.result.checks],
        metrics=metrics.total([created.result.metrics, verified.result.metrics]),
    )
    linked = dict.fromkeys(
        doubt
        for side in ("previous", "current")
        for doubt in linked_programs.doubts(attempt.scratch / side)
    )
    return Outcome(both, [*created.warnings, *verified.warnings, *linked])


def _as_error(outcome: Outcome, reason: Check) -> Outcome:
    return outcome._replace(result=replace(outcome.result, verdict="error", checks=[reason]))


def _checkout(attempt: Attempt, refs: Refs, side: str) -> Path:
    """The current folder's place in a private clone. The lane's cases share it, so that they build it once."""
    clone = attempt.scratch / side
    if not clone.exists():
        draft = Path(tempfile.mkdtemp(dir=attempt.scratch))
        git.clone(refs.repository, refs.previous if side == "previous" else refs.current, draft)
        draft.rename(clone)
    return clone / attempt.plan.folder.relative_to(refs.repository)


def _scenario(attempt: Attempt) -> Outcome:
    plan = attempt.plan
    trial = plan.runner.trial(plan.scenarios[attempt.case.name])
    run = plan.runner.run(trial._replace(attempt=attempt.number, secrets=plan.secrets))
    if run.error_code == "OVER_BUDGET" and not run.started:
        return _prevented(attempt.case, run.checks[0].actual)
    attempt.artifacts.mkdir(parents=True, exist_ok=True)
    for name, text in run.evidence.items():
        files.write_text(attempt.artifacts / f"{name}.log", text)
    result = replace(
        run.plain(), name=attempt.case.name, metrics=metrics.of_run(run), data=run.origin()
    )
    return Outcome(result, run.warnings, run.origin())
