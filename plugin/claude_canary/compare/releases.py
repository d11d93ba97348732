"""One scenario on two releases or executables."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

from claude_canary.compare import running
from claude_canary.compare.request_diff import Recorder, with_requests
from claude_canary.compare.running import Contender
from claude_canary.errors import CanaryError
from claude_canary.report import Report
from claude_canary.scenarios.scenario import Scenario
from claude_canary.trials.runner import Runner


class Program(NamedTuple):
    """A Claude Code, as the user named it."""

    release: str | None = None
    executable: str | None = None


def compare_releases(
    runner: Runner,
    scenario: Scenario,
    baseline: Program,
    candidate: Program,
    *,
    runs: int = 1,
    requests: bool = False,
    dry_run: bool = False,
) -> Report:
    """With `requests`, it also shows how the two differ in what the model is shown."""
    if baseline.executable is not None and candidate == Program():
        raise CanaryError(
            "USAGE", "--baseline needs --candidate or --to", hint="see `canary compare --help`"
        )
    if requests and scenario.model == "live":
        message = (
            f"{scenario.path} has no script, and Canary does not see the requests of a live run"
        )
        raise CanaryError("USAGE", message, hint="add `script: []` for a model that only says Done")
    sides = [_contender(runner, scenario, program) for program in (baseline, candidate)]
    if dry_run:
        return running.plan(runner, scenario, [side.name for side in sides], runs)
    for side in sides:
        # a release that cannot be had stops this before one side is paid for
        runner.ready(side.trial)

    if requests:
        recorder = Recorder(runner)
        report = running.run_both(runner, "compare", sides[0], sides[1], runs, recorder.run)
        report = with_requests(
            report, recorder.parts.get("baseline"), recorder.parts.get("candidate")
        )
    else:
        report = running.run_both(runner, "compare", sides[0], sides[1], runs)
    report = report.with_lines(*_same_program(report), *runner.workspace_lines())
    return running.store(runner, report, scenario)


def _same_program(report: Report) -> Iterator[str]:
    programs = [report.data[side]["executable"] for side in ("baseline", "candidate")]
    if len({os.path.realpath(program) for program in programs}) == 1:
        yield "warning: both sides are the same Claude Code, so this shows nothing about a change"


def _contender(runner: Runner, scenario: Scenario, program: Program) -> Contender:
    trial = runner.trial(scenario)
    if program.executable:
        return Contender(program.executable, trial._replace(executable=program.executable))
    version = runner.version("latest" if program.release is None else program.release)
    return Contender(version, trial._replace(release=version))
