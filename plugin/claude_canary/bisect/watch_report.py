"""What a call of `watch` tells its user."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from claude_canary.bisect import bisection
from claude_canary.bisect.watch import Outcome, Round, Watch, is_due
from claude_canary.bisect.watch_state import State
from claude_canary.host import releases
from claude_canary.report import Report, Verdict
from claude_canary.reports.checks import listing
from claude_canary.reports.many_runs import spending, total_cost, warnings
from claude_canary.suites.selection import select, warning_lines
from claude_canary.trials import plans

_VERDICTS: dict[str, Verdict] = {"regression": "fail", "failing": "fail", "unmeasured": "error"}


def status_after(before: State, state: State, rounds: Sequence[Round]) -> str:
    if state.paths("fail"):
        return _red(state)
    if any(outcome.record is None for outcome in rounds[-1].outcomes):
        return "unmeasured"
    if state.paths("accepted"):
        return "accepted"
    if before.records or len(rounds) > 1:
        return "compatible"
    return "initialized"


def tested_report(
    watch: Watch, before: State, state: State, rounds: Sequence[Round], status: str
) -> Report:
    last = rounds[-1]
    runs = [run for each in rounds for run in each.runs]
    # An accepted failure is named in the summary, and must not fail a JUnit or SARIF reader.
    results = [
        outcome.result for outcome in last.outcomes if outcome.path not in state.paths("accepted")
    ]
    ran = {run.release for run in runs}
    passed_over = [version for version in _unseen(watch, before) if version not in ran]
    lines = [*warnings(results), *_of_the_suite(watch), *watch.runner.left_out()]
    lines += _starts(rounds[:-1])
    for outcome in last.outcomes:
        lines += _account(outcome)
    if passed_over:
        lines.append(f"New, but not tested: {listing(passed_over)}")
    data = {
        "candidate": watch.latest,
        "untested": passed_over,
        "suite": {key: value for key, value in last.suite.to_json().items() if key != "results"},
        "flips": [
            {"scenario": each.path, **each.change.to_json()}
            for each in last.outcomes
            if each.change
        ],
        "costUsd": total_cost(runs),
    }
    summary = [*lines, *spending(runs), *_standing(watch, state, status)]
    return Report(
        "watch",
        _VERDICTS.get(status, "pass"),
        summary,
        results,
        _data(watch, before, state, status) | data,
    )


def idle_report(watch: Watch, state: State) -> Report:
    """What the state says, with nothing run."""
    due = is_due(watch, state)
    if state.paths("fail") or (state.unproven and state.last_result == "regression"):
        status = _red(state)
    elif due and watch.latest == state.observed:
        status = "untested"
    elif due:
        status = "new-release"
    else:
        status = "no-change"
    summary = [*_of_the_suite(watch), *_standing(watch, state, status)]
    if due:
        summary = [*_plan(watch), *summary]
    return Report(
        "watch", _VERDICTS.get(status, "pass"), summary, data=_data(watch, state, state, status)
    )


def accepted_report(before: State, state: State) -> Report:
    still_open = state.paths("fail")
    paths = [path for path in before.paths("fail") if path not in still_open]
    lines = [
        f"Accepted on {before.records[path].release}: {path} ({listing(before.records[path].checks)})"
        for path in paths
    ]
    if still_open:
        lines.append(f"Still open: {listing(still_open)}")
    data = {
        "status": "accepted",
        "accepted": state.paths("accepted"),
        "lastKnownGood": state.known_good,
    }
    return Report("watch", "pass", lines, data=data)


def _of_the_suite(watch: Watch) -> list[str]:
    return warning_lines(watch.suite, watch.filters, select(watch.suite, watch.filters))


def _red(state: State) -> str:
    placed = state.unproven or any(state.records[path].first_bad for path in state.paths("fail"))
    if placed:
        return "regression"
    return "failing"


def _unseen(watch: Watch, state: State) -> list[str]:
    if state.observed == watch.latest:
        return []
    if state.observed:
        return releases.after(state.observed, watch.latest)
    return [watch.latest]


def _data(watch: Watch, before: State, state: State, status: str) -> dict[str, Any]:
    failing = state.paths("fail")
    placed = [(version, path) for path in failing if (version := state.records[path].first_bad)]
    first_bad, first_path = min(
        placed, key=lambda pair: releases.order(pair[0]), default=(None, next(iter(failing), None))
    )
    return {
        "status": status,
        "latest": watch.latest,
        "unseen": _unseen(watch, before),
        "previousObserved": before.observed,
        "previousKnownGood": before.known_good,
        "lastKnownGood": state.known_good,
        "firstBadRelease": first_bad,
        "firstFailingScenario": first_path,
        "failing": failing,
        "accepted": state.paths("accepted"),
    }


def _starts(rounds: Sequence[Round]) -> Iterator[str]:
    for tested in rounds:
        if paths := [
            outcome.path for outcome in tested.outcomes if outcome.result.verdict != "pass"
        ]:
            yield f"warning: {tested.release} is not taken as good, as it does not pass {listing(paths)}"


def _account(outcome: Outcome) -> Iterator[str]:
    if outcome.note:
        yield f"{outcome.path}: {outcome.note}"
    if outcome.change:
        yield f"{outcome.path}:"
        yield from (f"  {line}" for line in bisection.described(outcome.change, with_checks=False))


def _plan(watch: Watch) -> Iterator[str]:
    yield f"Would run {len(watch.selected)} of the suite's scenarios on {watch.latest}, and bisect each that fails."
    yield from plans.warnings([watch.runner.trial(member.scenario) for member in watch.selected])
    yield plans.cost(
        any(member.scenario.model == "live" for member in watch.selected),
        watch.runner.max_budget_usd,
    )


def _standing(watch: Watch, state: State, status: str) -> Iterator[str]:
    for outcome, title in (("accepted", "Accepted"), ("fail", "Open")):
        for path, record in state.records.items():
            if record.outcome == outcome and record.checks:
                since = ""
                if record.first_bad:
                    since = f", first seen on {record.first_bad}"
                yield f"{title}: {path} fails on {record.release}{since}"
    yield f"Latest: {watch.latest}. Known good: {state.known_good or 'none'}. Status: {status}"
    if state.paths("fail"):
        yield "This stays red until the suite passes at your HEAD commit, or you run `canary watch --accept`."
