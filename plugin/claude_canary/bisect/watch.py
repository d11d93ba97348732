"""Testing the latest release against a suite, and what that does to the watch's state."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from claude_canary.bisect import bisection
from claude_canary.bisect.candidates import Candidate, Judge, default_runs, has_thresholds
from claude_canary.bisect.watch_state import Record, State
from claude_canary.compare.thresholds import is_threshold
from claude_canary.errors import CanaryError
from claude_canary.host import releases
from claude_canary.report import Check, Report
from claude_canary.reports.fingerprint import mark_of
from claude_canary.reports.runs import RunResult
from claude_canary.scenarios.loading import load_scenario
from claude_canary.scenarios.scenario import Scenario
from claude_canary.scenarios.writing import scenario_hash
from claude_canary.suites.running import run_members
from claude_canary.suites.selection import Filters, select
from claude_canary.suites.suite_file import Member, Suite
from claude_canary.trials.runner import Runner
from claude_canary.trials.trial import Trial


class Watch(NamedTuple):
    runner: Runner
    suite: Suite
    filters: Filters
    latest: str

    @property
    def selected(self) -> Sequence[Member]:
        return select(self.suite, self.filters).selected


class Outcome(NamedTuple):
    """How one scenario fared on one release."""

    path: str
    result: RunResult  # with the verdict of all its runs, and its thresholds
    record: Record | None  # None: it could not be measured
    change: bisection.Change | None = None
    note: str = ""


class Round(NamedTuple):
    """The suite on one release."""

    release: str
    suite: Report
    outcomes: Sequence[Outcome]
    runs: Sequence[RunResult]  # all that were made, those of searches too


def current(state: State, suite: Suite) -> State:
    """A record follows its scenario's file. One that leaves the suite by a slip keeps its failure."""
    members = {member.path: scenario_hash(member.scenario) for member in suite.members}
    records = {path: record for path, record in state.records.items() if path in members}
    for path, record in state.records.items():
        if path in members:
            continue
        places = members
        if record.outcome == "fail":
            places = {**members, **_left_out(suite)}
        for place, content in places.items():
            if place not in records and (place == path or content == record.hash):
                records[place] = record
                break
    return state._replace(records=records)


def _left_out(suite: Suite) -> dict[str, str]:
    hashes = {}
    for path in suite.left_out:
        with suppress(CanaryError):
            hashes[path] = scenario_hash(load_scenario(suite.folder / path))
    return hashes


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
    due = [watch.latest]
    if start and start != watch.latest and state.known_good is None:
        due.insert(0, start)
    for release in due:
        rounds.append(_round(watch, state, release))
        if release == watch.latest or all(
            outcome.result.verdict == "pass" for outcome in rounds[-1].outcomes
        ):
            state = _after(state, rounds[-1])
    return state, rounds


def accept(state: State, only: Collection[str] | None = None) -> State:
    """Accept the open failures, or those of the scenarios at these paths. No release becomes good by that."""
    paths = [path for path in state.paths("fail") if only is None or path in only]
    if not paths:
        raise CanaryError(
            "USAGE",
            "there is no open failure to accept",
            hint="`canary watch --suite FILE` finds them",
        )
    accepted = {path: _accepted(state.records[path]) for path in paths}
    return state._replace(records={**state.records, **accepted}, last_result="accepted")


def _accepted(record: Record) -> Record:
    if all(map(is_threshold, record.checks)):
        # The new figures become the reference, so that a further rise is caught.
        return record._replace(outcome="accepted", good=record.release, checks=(), marks=())
    return record._replace(outcome="accepted")


def _all_pass(records: Mapping[str, Record], release: str) -> bool:
    return all((record.outcome, record.release) == ("pass", release) for record in records.values())


def _after(state: State, tested: Round) -> State:
    measured = {outcome.path: outcome.record for outcome in tested.outcomes if outcome.record}
    if not measured:
        return state
    records = {**state.records, **measured}
    complete = len(measured) == len(tested.outcomes)
    known_good = state.known_good
    if complete and _all_pass(records, tested.release):
        known_good = tested.release
    elif known_good == tested.release and any(
        record.outcome != "pass" for record in measured.values()
    ):
        known_good = None
    return State(
        tested.release if complete else state.observed, known_good, state.last_result, records
    )


def _round(watch: Watch, state: State, release: str) -> Round:
    runner = watch.runner
    runner.install(release)
    runner.progress(f"Running {watch.suite.name} on {release}")

    def trial_of(scenario: Scenario) -> Trial:
        return runner.trial(scenario)._replace(release=release, label=release)

    # Every scenario needs an outcome of its own from this very call.
    suite = watch.suite._replace(fail_fast=False, reuse_results=False)
    ran = run_members(runner, suite, watch.filters, trial_of)
    outcomes = []
    runs = []
    for member, result in zip(watch.selected, ran.results):
        judge = Judge(runner, member.scenario, default_runs(member.scenario))
        record = state.records.get(member.path)
        since = state.known_good
        if record and record.good:
            since = record.good
        ends = [Candidate(version) for version in (*_older(since, release), release)]
        judge.add(ends[-1], result)
        outcomes.append(_examine(member, judge, ends, record))
        runs += judge.all_results()
    return Round(release, ran.report, outcomes, runs)


def _examine(
    member: Member, judge: Judge, ends: Sequence[Candidate], earlier: Record | None
) -> Outcome:
    """`ends` are the release under test and, before it, the scenario's last good one if there is such."""
    oldest = ends[0]
    newest = ends[-1]
    result = _settled(judge, ends)
    if result.verdict == "error":
        return Outcome(member.path, result, None)
    record = Record(scenario_hash(member.scenario), newest.name, "pass", good=newest.name)
    if result.passed:
        if any(run.verdict == "fail" for run in judge.results(newest)):
            return Outcome(member.path, result, record, note="it failed once, but most runs passed")
        return Outcome(member.path, result, record)

    failed = judge.faults(newest)
    record = record._replace(
        outcome="fail",
        good=None if oldest is newest else oldest.name,
        checks=tuple(dict.fromkeys(check.id for check in failed)),
        marks=tuple(map(mark_of, failed)),
    )
    if earlier and _was_accepted(record, earlier):
        return Outcome(
            member.path, result, record._replace(outcome="accepted", first_bad=earlier.first_bad)
        )
    if oldest is newest:
        return Outcome(member.path, result, record, note="no earlier release is known to pass it")
    change = bisection.locate(judge, [oldest, *_between(oldest, newest), newest])
    if change is None:
        reason = "fails it too, so the cause is no newer release"
        if judge.verdict_of(oldest) == "error":
            reason = "could not be measured"
        return Outcome(member.path, result, record, note=f"{oldest.name} {reason}")
    if change.confirmed:
        record = record._replace(first_bad=change.after)
    return Outcome(member.path, result, record, change)


def _was_accepted(failure: Record, earlier: Record) -> bool:
    """Whether the user has accepted each way in which it fails now."""
    if earlier.outcome != "accepted" or earlier.hash != failure.hash:
        return False
    if earlier.marks:
        return set(failure.marks) <= set(earlier.marks)
    # 0.1.0 kept only the ids, which say enough unless two of the failures share one.
    return set(failure.checks) <= set(earlier.checks) and len(failure.checks) == len(failure.marks)


def _settled(judge: Judge, ends: Sequence[Candidate]) -> RunResult:
    """The suite's result, unless further runs or the thresholds overturn it."""
    oldest = ends[0]
    newest = ends[-1]
    first = judge.results(newest)[0]
    compared = oldest is not newest and has_thresholds(judge.scenario)
    if first.verdict == "error" or (first.verdict == "pass" and not compared):
        return first
    if compared and judge.verdict_of(oldest) == "error" and first.verdict == "pass":
        reason = "; ".join(check.actual for check in judge.faults(oldest)) or str(judge.stopped)
        return _unmeasured(
            first,
            [Check("regressions", "error", f"a run of {oldest.name} to compare with", reason)],
        )
    verdict = judge.verdict_of(newest)
    if verdict == "error":
        return _unmeasured(first, judge.faults(newest))
    return next(result for result in judge.results(newest) if result.verdict == verdict)


def _unmeasured(result: RunResult, reasons: Sequence[Check]) -> RunResult:
    return replace(result, verdict="error", checks=reasons)


def _older(version: str | None, than: str) -> list[str]:
    if version and releases.order(version) < releases.order(than):
        return [version]
    return []


def _between(oldest: Candidate, newest: Candidate) -> list[Candidate]:
    return [
        replace(newest, name=version) for version in releases.after(oldest.name, newest.name)[:-1]
    ]
