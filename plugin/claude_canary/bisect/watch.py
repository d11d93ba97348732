"""Testing the latest release against a suite, and what that does to the watch's state."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from claude_canary.bisect import bisection
from claude_canary.bisect.candidates import Candidate, Prober, Progress, default_runs, has_thresholds
from claude_canary.bisect.watch_state import Record, State
from claude_canary.errors import CanaryError
from claude_canary.host import releases
from claude_canary.report import Check, Report, Result
from claude_canary.scenarios.writing import scenario_hash
from claude_canary.suites.report import total_cost
from claude_canary.suites.running import run_suite
from claude_canary.suites.selection import Filters, select
from claude_canary.suites.suite_file import Member, Suite
from claude_canary.system import git
from claude_canary.trials.budget import Budget
from claude_canary.trials.trial import Trial


class Watch(NamedTuple):
    suite: Suite
    filters: Filters
    latest: str
    platform: str | None = None
    progress: Progress = lambda message: None

    @property
    def selected(self) -> Sequence[Member]:
        return select(self.suite, self.filters).selected


class Finding(NamedTuple):
    """How one scenario fared on one release."""

    path: str
    result: Result  # with the verdict of all its runs, and its thresholds
    record: Record | None  # None: it could not be measured
    change: bisection.Change | None = None
    note: str = ""


class Round(NamedTuple):
    """The suite on one release."""

    release: str
    suite: Report
    findings: Sequence[Finding]
    runs: Sequence[Result]  # all that were made, those of searches too


def current(state: State, suite: Suite) -> State:
    """Without the scenarios that have left the suite."""
    paths = {member.path for member in suite.members}
    return state._replace(records={path: record for path, record in state.records.items() if path in paths})


def is_due(watch: Watch, state: State) -> bool:
    """Whether a selected scenario, as it now reads, has neither passed nor been accepted on the latest release."""

    def settled(member: Member) -> bool:
        record = state.records.get(member.path)
        if record is None or record.outcome == "fail":
            return False
        return (record.hash, record.release) == (scenario_hash(member.scenario), watch.latest)

    # A release that only a removed scenario failed is tested again, and so becomes the known-good one.
    overdue = state.known_good != watch.latest and _all_pass(state.records, watch.latest)
    return overdue or not all(map(settled, watch.selected))


def advance(watch: Watch, state: State, start: str | None) -> tuple[State, list[Round]]:
    """Test the latest release. With no known-good one yet, `start` is tested before it."""
    rounds: list[Round] = []
    first = [start] if start and start != watch.latest and state.known_good is None else []
    for release in [*first, watch.latest]:
        left = _left(watch.suite.max_budget_usd, [run for earlier in rounds for run in earlier.runs])
        rounds.append(_round(watch, state, release, left))
        if release == watch.latest or all(finding.result.verdict == "pass" for finding in rounds[-1].findings):
            state = _after(state, rounds[-1])
    return state, rounds


def accept(state: State) -> State:
    """Accept the open failures. No release becomes good by that."""
    if not state.paths("fail"):
        raise CanaryError("USAGE", "there is no open failure to accept", hint="`canary watch --suite FILE` finds them")
    return state._replace(
        records={path: _accepted(record) for path, record in state.records.items()}, last_result="accepted"
    )


def _accepted(record: Record) -> Record:
    if record.outcome != "fail":
        return record
    if all(map(bisection.is_threshold, record.checks)):
        # The new figures become the reference, so that a further rise is caught.
        return record._replace(outcome="accepted", good=record.release, checks=())
    return record._replace(outcome="accepted")


def _all_pass(records: Mapping[str, Record], release: str) -> bool:
    return all((record.outcome, record.release) == ("pass", release) for record in records.values())


def _after(state: State, tested: Round) -> State:
    measured = {finding.path: finding.record for finding in tested.findings if finding.record}
    if not measured:
        return state
    records = {**state.records, **measured}
    complete = len(measured) == len(tested.findings)
    known_good = state.known_good
    if complete and _all_pass(records, tested.release):
        known_good = tested.release
    elif known_good == tested.release and any(record.outcome != "pass" for record in measured.values()):
        known_good = None
    return State(tested.release if complete else state.observed, known_good, state.last_result, records)


def _round(watch: Watch, state: State, release: str, cap: float | None) -> Round:
    executable = releases.install(release, watch.platform, watch.progress).executable
    watch.progress(f"Running {watch.suite.name} on {release}")
    # Every scenario needs an outcome of its own from this very call.
    suite = watch.suite._replace(fail_fast=False, reuse_results=False, max_budget_usd=cap)
    report = run_suite(suite, watch.filters, executable=executable, label=release, progress=watch.progress)
    budget = Budget(_left(cap, report.results))
    repository = git.root(Path.cwd())
    findings, runs = [], []
    for member, result in zip(watch.selected, report.results):
        trial = Trial(member.scenario, repository=repository, ref=report.data["gitCommit"] or "HEAD")
        prober = Prober(trial, default_runs(member.scenario), budget, watch.progress)
        record = state.records.get(member.path)
        since = record.good if record and record.good else state.known_good
        ends = [Candidate(version, platform=watch.platform) for version in (*_older(since, release), release)]
        prober.add(ends[-1], result)
        findings.append(_examine(member, prober, ends, record))
        runs += prober.all_results()
    return Round(release, report, findings, runs)


def _examine(member: Member, prober: Prober, ends: Sequence[Candidate], earlier: Record | None) -> Finding:
    """`ends` are the release under test and, before it, the scenario's last good one if there is such."""
    oldest, newest = ends[0], ends[-1]
    result = _settled(prober, ends)
    if result.verdict == "error":
        return Finding(member.path, result, None)
    record = Record(scenario_hash(member.scenario), newest.name, "pass", good=newest.name)
    if result.verdict == "pass":
        flaked = any(run.verdict == "fail" for run in prober.results(newest))
        return Finding(member.path, result, record, note="it failed once, but most runs passed" if flaked else "")
    failed = tuple(check.id for check in prober.faults(newest))
    record = record._replace(outcome="fail", good=oldest.name if oldest is not newest else None, checks=failed)
    if earlier and earlier.outcome == "accepted" and earlier.hash == record.hash and {*failed} <= {*earlier.checks}:
        return Finding(member.path, result, record._replace(outcome="accepted", first_bad=earlier.first_bad))
    if oldest is newest:
        return Finding(member.path, result, record, note="no earlier release is known to pass it")
    change = bisection.locate(prober, [oldest, *_between(oldest, newest), newest])
    if change is None:
        unmeasured = prober.judge(oldest) == "error"
        reason = "could not be measured" if unmeasured else "fails it too, so the cause is no newer release"
        return Finding(member.path, result, record, note=f"{oldest.name} {reason}")
    return Finding(member.path, result, record._replace(first_bad=change.after if change.confirmed else None), change)


def _settled(prober: Prober, ends: Sequence[Candidate]) -> Result:
    """The suite's result, unless further runs or the thresholds overturn it."""
    oldest, newest = ends[0], ends[-1]
    first = prober.results(newest)[0]
    compared = oldest is not newest and has_thresholds(prober.trial.scenario)
    if first.verdict == "error" or (first.verdict == "pass" and not compared):
        return first
    if compared and prober.judge(oldest) == "error" and first.verdict == "pass":
        reason = "; ".join(check.actual for check in prober.faults(oldest)) or str(prober.stopped)
        return _unmeasured(first, [Check("regressions", "error", f"a run of {oldest.name} to compare with", reason)])
    verdict = prober.judge(newest)
    if verdict == "error":
        return _unmeasured(first, prober.faults(newest))
    return next(result for result in prober.results(newest) if result.verdict == verdict)


def _unmeasured(result: Result, reasons: Sequence[Check]) -> Result:
    return replace(result, verdict="error", checks=reasons)


def _older(version: str | None, than: str) -> list[str]:
    return [version] if version and releases.order(version) < releases.order(than) else []


def _between(oldest: Candidate, newest: Candidate) -> list[Candidate]:
    return [replace(newest, name=version) for version in releases.after(oldest.name, newest.name)[:-1]]


def _left(cap: float | None, runs: Sequence[Result]) -> float | None:
    """Nothing, if what was spent is not known."""
    if cap is None:
        return None
    spent = total_cost(runs)
    return 0 if spent is None else max(cap - spent, 0)
