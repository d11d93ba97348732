"""Finding the release or executable at which a scenario's outcome changed."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from claude_canary.bisect.candidates import FEWEST_CONFIRMING, WORDS, Candidate, Judge, default_runs
from claude_canary.compare.differences import differences
from claude_canary.compare.thresholds import is_threshold
from claude_canary.host import releases
from claude_canary.report import Check, Report, Verdict, overall
from claude_canary.reports import rates
from claude_canary.reports.checks import listing
from claude_canary.reports.many_runs import spending, total_cost, warnings
from claude_canary.scenarios.scenario import Scenario
from claude_canary.trials import plans, search
from claude_canary.trials.runner import Runner

_UNLIKE = "No verdict changed, but they did not behave alike: see the warnings."


class Change(NamedTuple):
    """A flip, with what explains it."""

    before: str
    after: str
    to: Verdict
    skipped: Sequence[str]
    checks: Sequence[Check]  # those that fail on its bad side
    confirmed: bool
    reproduce: str

    def to_json(self) -> dict[str, Any]:
        return {**self._asdict(), "checks": [check.to_json() for check in self.checks]}


def find_change(
    runner: Runner,
    scenario: Scenario,
    candidates: Sequence[Candidate],
    *,
    runs: int | None = None,
    scan: bool = False,
    errors_are_bad: bool = False,
    dry_run: bool = False,
) -> Report:
    """`runs` is the most that vote on one candidate. With `scan`, every candidate is tried.

    With `errors_are_bad`, one that crashes or hangs is bad. One that cannot be had is still skipped.
    """
    judge = Judge(runner, scenario, runs or default_runs(scenario), errors_are_bad)
    if dry_run:
        return _plan(judge, candidates, scan)
    for line in runner.workspace_lines():
        runner.progress(line)
    look = _scan if scan else _bisect
    return runner.store(look(judge, candidates), f"{scenario.name}-bisect")


def locate(judge: Judge, candidates: Sequence[Candidate]) -> Change | None:
    """None unless the first is good and the last is bad."""
    flip = search.bisect(candidates, judge.verdict_of)
    if flip is None:
        return None
    return _explained(flip, judge)


def _bisect(judge: Judge, candidates: Sequence[Candidate]) -> Report:
    """It passes if it found the change."""
    change = locate(judge, candidates)
    if change is None:
        if judge.verdict_of(candidates[0]) != "pass":
            end = candidates[0]
        else:
            end = candidates[-1]
        verdict: Verdict = "error" if judge.verdict_of(end) == "error" else "fail"
        lines = [*_wrong_end(judge, end, end is candidates[0]), *_unjudged(judge, candidates)]
        return _report(judge, candidates, [], verdict, lines)
    lines = [
        *_skips(judge, candidates),
        *_further_faults(judge, candidates[-1], change),
        *described(change),
    ]
    return _report(judge, candidates, [change], "pass" if change.confirmed else "error", lines)


def _scan(judge: Judge, candidates: Sequence[Candidate]) -> Report:
    """It passes if it found a change, or if every candidate is good."""
    changes = [_explained(flip, judge) for flip in search.flips(candidates, judge.verdict_of)]
    lines = [*_skips(judge, candidates), *_stretches(judge, candidates)]
    unjudged = list(_unjudged(judge, candidates))
    lines += unjudged
    for change in changes:
        lines += ["", *described(change)]
    if not changes:
        verdict = overall(map(judge.verdict_of, candidates))
        lines.append(_UNLIKE if unjudged else "No change was seen.")
        return _report(judge, candidates, [], verdict, lines)
    found = any(change.confirmed for change in changes)
    return _report(judge, candidates, changes, "pass" if found else "error", lines)


def _plan(judge: Judge, candidates: Sequence[Candidate], scan: bool) -> Report:
    runner = judge.runner
    count = len(candidates)
    tried = count if scan else search.most_judgements(count)
    absent = sum(
        each.is_release and not releases.find(each.name, runner.platform) for each in candidates
    )
    downloads = min(absent, tried)
    lines = [
        f"Would try up to {tried} of the {count} from {candidates[0].name} to {candidates[-1].name}.",
        "Skips and flakes add runs to those below.",
    ]
    if downloads:
        lines.append(f"Would download up to {downloads} of them, at up to 330 MB each.")
    lines += plans.warnings([runner.trial(judge.scenario)])
    report = runner.plan(
        [judge.scenario] * _expected_runs(judge, tried), [*lines, *runner.workspace_lines()]
    )
    # The number of runs is a guess, so their own caps bound nothing.
    return report.with_data(
        {"candidates": count, "downloads": downloads, "maxBudgetUsd": runner.max_budget_usd}
    )


def _expected_runs(judge: Judge, tried: int) -> int:
    """For one change, if no run disagrees or is lost."""
    voting = tried * (judge.runs // 2 + 1)
    if judge.runs > 1:
        return voting + 2 * FEWEST_CONFIRMING
    if judge.scenario.model == "scripted":
        return voting + 2
    return voting


_SIDE_BEFORE = {"fail": "good", "pass": "bad"}  # by the verdict that a change leads to
_SIDE_AFTER = {"fail": "bad", "pass": "good"}


def described(change: Change, with_checks: bool = True) -> Iterator[str]:
    before = _SIDE_BEFORE[change.to]
    after = _SIDE_AFTER[change.to]
    if not change.confirmed:
        yield f"Inconclusive: {change.before} looked {before} and {change.after} {after}, but that was not confirmed."
        return
    yield f"Last {before}: {change.before}"
    if change.skipped:
        yield f"First {after}: one of {listing(change.skipped)} (not measured), or {change.after}"
    else:
        yield f"First {after}: {change.after}"
    if change.to == "fail":
        if with_checks:
            yield from _check_lines(change.checks)
        yield f"Reproduce: {change.reproduce}"
    else:
        yield from (f"  holds again: {check.id}" for check in change.checks)


def _check_lines(checks: Sequence[Check]) -> Iterator[str]:
    for check in checks:
        yield f"  {check.id}"
        for title, value in (("expected:", check.expected), ("actual:  ", check.actual)):
            yield f"    {title} " + value.replace("\n", "\n" + " " * 14)


def _explained(flip: search.Flip[Candidate], judge: Judge) -> Change:
    if flip.to == "fail":
        good = flip.before
        bad = flip.after
    else:
        good = flip.after
        bad = flip.before
    checks = judge.faults(bad)
    confirmed = judge.confirm(good, bad)
    baseline = good
    if judge.reference and all(is_threshold(check.id) for check in checks):
        # a threshold is broken against that, and may well hold between two neighbours
        baseline = judge.reference
    skipped = [candidate.name for candidate in flip.skipped]
    return Change(
        flip.before.name,
        flip.after.name,
        flip.to,
        skipped,
        checks,
        confirmed,
        _command(judge, baseline, bad),
    )


def _command(judge: Judge, good: Candidate, bad: Candidate) -> str:
    if bad.is_release:
        first = "--from"
        second = "--to"
    else:
        first = "--baseline"
        second = "--candidate"
    words = ["canary", "compare", str(judge.scenario.path), first, good.name, second, bad.name]
    if judge.runs > 1:
        words += ["--runs", str(judge.runs)]
    if judge.runner.dirty:
        words.append("--dirty")
    if judge.runner.ref != "HEAD":
        words += ["--ref", judge.runner.ref]
    return shlex.join(words)


def _wrong_end(judge: Judge, end: Candidate, first: bool) -> Iterator[str]:
    if judge.verdict_of(end) == "error":
        yield f"The {'good' if first else 'bad'} end, {end.name}, could not be measured, so nothing was searched."
        if not first and not judge.errors_are_bad:
            yield "If that is what you are looking for, add --errors-are-bad."
    elif first:
        yield f"The good end, {end.name}, is bad. Start earlier, or mend the scenario; --scan also finds a fix."
    else:
        yield f"The bad end, {end.name}, is good. --scan finds a change that was undone in between."
    yield from _check_lines(judge.faults(end))


def _further_faults(judge: Judge, last: Candidate, change: Change) -> Iterator[str]:
    explained = {check.id for check in change.checks}
    if others := [check.id for check in judge.faults(last) if check.id not in explained]:
        yield f"warning: {last.name} also fails {listing(others)}, which is another change; --scan shows where"


def _unjudged(judge: Judge, candidates: Sequence[Candidate]) -> Iterator[str]:
    """What differs between good ones, which no check of the scenario asks about."""
    good = [one for one in candidates if judge.verdicts.get(one) == "pass"]
    for first, second in zip(good, good[1:]):
        before, after = (
            [run for run in judge.results(one) if run.passed] for one in (first, second)
        )
        for found in differences(before, after, judge.scenario.regressions):
            yield f"warning: {first.name} and {second.name} are both good, but differ in {found}"


def _skips(judge: Judge, candidates: Sequence[Candidate]) -> Iterator[str]:
    for candidate in candidates:
        if judge.verdicts.get(candidate) == "error":
            yield f"Skipped {candidate.name}: {'; '.join(check.actual for check in judge.faults(candidate))}"


def _stretches(judge: Judge, candidates: Sequence[Candidate]) -> Iterator[str]:
    """A line for each run of neighbours that fared alike."""

    def outcome(candidate: Candidate) -> tuple[Verdict, list[str]]:
        verdict = judge.verdict_of(candidate)
        if verdict != "fail":
            return verdict, []
        return verdict, [check.id for check in judge.faults(candidate)]

    for (verdict, failed), alike in groupby(candidates, outcome):
        first, *rest = alike
        line = f"{WORDS[verdict]:<8}{first.name}"
        if rest:
            line += f" to {rest[-1].name}"
        if failed:
            line += f"  ({listing(failed)})"
        yield line


def _report(
    judge: Judge,
    candidates: Sequence[Candidate],
    changes: Sequence[Change],
    verdict: Verdict,
    lines: Sequence[str],
) -> Report:
    scenario = judge.scenario
    results = judge.all_results()
    data = {
        "scenario": scenario.name,
        "model": scenario.model,
        **_first_break(changes),
        "flips": [change.to_json() for change in changes],
        "tested": [
            _tested(judge, candidate) for candidate in candidates if candidate in judge.verdicts
        ],
        "candidates": len(candidates),
        "runs": len(results),
        "costUsd": total_cost(results),
    }
    noun = "releases" if candidates[0].is_release else "executables"
    count = (
        f"{len(judge.verdicts)} of {len(candidates)} {noun} tried, with a {scenario.model} model"
    )
    head = [f"{scenario.name}: {count}", *spending(results), *warnings(results)]
    if judge.stopped:
        verdict = "error"
        head.append(f"Stopped early: {judge.stopped}")
    elif not all(change.confirmed for change in changes):
        lines = [*lines, "The scenario may be flaky: see `canary flake`, or raise --runs."]
    return Report("bisect", verdict, [*head, *lines], results, data, list_results=False)


def _first_break(changes: Sequence[Change]) -> dict[str, Any]:
    for change in changes:
        if change.to == "fail" and change.confirmed:
            return {
                "lastGood": change.before,
                "firstBad": change.after,
                "exact": not change.skipped,
                "range": [*change.skipped, change.after],
                "checks": [check.to_json() for check in change.checks],
                "reproduce": change.reproduce,
            }
    return {
        "lastGood": None,
        "firstBad": None,
        "exact": None,
        "range": [],
        "checks": [],
        "reproduce": None,
    }


def _tested(judge: Judge, candidate: Candidate) -> dict[str, Any]:
    rate = rates.rate_of(judge.results(candidate))
    return {"name": candidate.name, "verdict": judge.verdicts[candidate], **rate.to_json()}
