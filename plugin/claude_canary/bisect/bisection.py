"""Finding the release or executable at which a scenario's outcome changed."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from claude_canary.bisect.candidates import FEWEST_CONFIRMING, WORDS, Candidate, Prober
from claude_canary.report import Check, Report, Verdict, overall
from claude_canary.reports import rates
from claude_canary.reports.checks import listing
from claude_canary.suites.report import spending, total_cost
from claude_canary.trials import search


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


def locate(prober: Prober, candidates: Sequence[Candidate]) -> Change | None:
    """None unless the first is good and the last is bad."""
    flip = search.bisect(candidates, prober.judge)
    return _explained(flip, prober) if flip else None


def bisect(prober: Prober, candidates: Sequence[Candidate]) -> Report:
    """It passes if it found the change."""
    change = locate(prober, candidates)
    if change is None:
        end = candidates[0] if prober.judge(candidates[0]) != "pass" else candidates[-1]
        verdict: Verdict = "error" if prober.judge(end) == "error" else "fail"
        return _report(prober, candidates, [], verdict, list(_wrong_end(prober, end, end is candidates[0])))
    lines = [*_skips(prober, candidates), *_further_faults(prober, candidates[-1], change), *described(change)]
    return _report(prober, candidates, [change], "pass" if change.confirmed else "error", lines)


def scan(prober: Prober, candidates: Sequence[Candidate]) -> Report:
    """It passes if it found a change, or if every candidate is good."""
    changes = [_explained(flip, prober) for flip in search.flips(candidates, prober.judge)]
    lines = [*_skips(prober, candidates), *_stretches(prober, candidates)]
    for change in changes:
        lines += ["", *described(change)]
    if not changes:
        verdict = overall(map(prober.judge, candidates))
        return _report(prober, candidates, [], verdict, [*lines, "No change was seen."])
    found = any(change.confirmed for change in changes)
    return _report(prober, candidates, changes, "pass" if found else "error", lines)


def expected_runs(tried: int, runs: int) -> int:
    """For one change, if no run disagrees or is lost."""
    return tried * (runs // 2 + 1) + (2 * FEWEST_CONFIRMING if runs > 1 else 0)


def described(change: Change, with_checks: bool = True) -> Iterator[str]:
    before, after = ("good", "bad") if change.to == "fail" else ("bad", "good")
    if not change.confirmed:
        yield f"Inconclusive: {change.before} looked {before} and {change.after} {after}, but that was not confirmed."
        return
    yield f"Last {before}: {change.before}"
    if change.skipped:
        yield f"First {after}: one of {listing(change.skipped)} (not measured), or {change.after}"
    else:
        yield f"First {after}: {change.after}"
    if change.to == "fail":
        yield from _check_lines(change.checks if with_checks else ())
        yield f"Reproduce: {change.reproduce}"
    else:
        yield from (f"  holds again: {check.id}" for check in change.checks)


def _check_lines(checks: Sequence[Check]) -> Iterator[str]:
    for check in checks:
        yield f"  {check.id}"
        for title, value in (("expected:", check.expected), ("actual:  ", check.actual)):
            yield f"    {title} " + value.replace("\n", "\n" + " " * 14)


def _explained(flip: search.Flip[Candidate], prober: Prober) -> Change:
    good, bad = (flip.before, flip.after) if flip.to == "fail" else (flip.after, flip.before)
    checks = prober.faults(bad)
    confirmed = prober.confirm(good, bad)
    # A threshold is broken against the reference, and may well hold between two neighbours.
    baseline = prober.reference if prober.reference and all(is_threshold(check.id) for check in checks) else good
    skipped = [candidate.name for candidate in flip.skipped]
    return Change(
        flip.before.name, flip.after.name, flip.to, skipped, checks, confirmed, _command(prober, baseline, bad)
    )


def is_threshold(check_id: str) -> bool:
    return check_id.startswith("regressions.")


def _command(prober: Prober, good: Candidate, bad: Candidate) -> str:
    first, second = ("--from", "--to") if bad.is_release else ("--baseline", "--candidate")
    words = ["canary", "compare", str(prober.trial.scenario.path), first, good.name, second, bad.name]
    if prober.runs > 1:
        words += ["--runs", str(prober.runs)]
    if prober.trial.dirty:
        words.append("--dirty")
    return shlex.join(words)


def _wrong_end(prober: Prober, end: Candidate, first: bool) -> Iterator[str]:
    if prober.judge(end) == "error":
        yield f"The {'good' if first else 'bad'} end, {end.name}, could not be measured, so nothing was searched."
    elif first:
        yield f"The good end, {end.name}, is bad. Start earlier, or mend the scenario; --scan also finds a fix."
    else:
        yield f"The bad end, {end.name}, is good. --scan finds a change that was undone in between."
    yield from _check_lines(prober.faults(end))


def _further_faults(prober: Prober, last: Candidate, change: Change) -> Iterator[str]:
    explained = {check.id for check in change.checks}
    if others := [check.id for check in prober.faults(last) if check.id not in explained]:
        yield f"warning: {last.name} also fails {listing(others)}, which is another change; --scan shows where"


def _skips(prober: Prober, candidates: Sequence[Candidate]) -> Iterator[str]:
    for candidate in candidates:
        if prober.verdicts.get(candidate) == "error":
            yield f"Skipped {candidate.name}: {'; '.join(check.actual for check in prober.faults(candidate))}"


def _stretches(prober: Prober, candidates: Sequence[Candidate]) -> Iterator[str]:
    """A line for each run of neighbours that fared alike."""

    def outcome(candidate: Candidate) -> tuple[Verdict, list[str]]:
        return prober.judge(candidate), [check.id for check in prober.faults(candidate) if check.verdict == "fail"]

    for (verdict, failed), alike in groupby(candidates, outcome):
        first, *rest = alike
        names = f"{first.name} to {rest[-1].name}" if rest else first.name
        yield f"{WORDS[verdict]:<8}{names}" + (f"  ({listing(failed)})" if failed else "")


def _report(
    prober: Prober, candidates: Sequence[Candidate], changes: Sequence[Change], verdict: Verdict, lines: Sequence[str]
) -> Report:
    scenario = prober.trial.scenario
    results = prober.all_results()
    broke = next((change for change in changes if change.to == "fail" and change.confirmed), None)
    data = {
        "scenario": scenario.name,
        "model": scenario.model,
        "lastGood": broke.before if broke else None,
        "firstBad": broke.after if broke else None,
        "exact": not broke.skipped if broke else None,
        "range": [*broke.skipped, broke.after] if broke else [],
        "checks": [check.to_json() for check in broke.checks] if broke else [],
        "reproduce": broke.reproduce if broke else None,
        "flips": [change.to_json() for change in changes],
        "tested": [_tested(prober, candidate) for candidate in candidates if candidate in prober.verdicts],
        "candidates": len(candidates),
        "runs": len(results),
        "costUsd": total_cost(results),
    }
    noun = "releases" if candidates[0].is_release else "executables"
    count = f"{len(prober.verdicts)} of {len(candidates)} {noun} tried, with a {scenario.model} model"
    head = [f"{scenario.name}: {count}", *spending(results)]
    if prober.stopped:
        head.append(f"Stopped early: {prober.stopped}")
    elif not all(change.confirmed for change in changes):
        lines = [*lines, "The scenario may be flaky: see `canary flake`, or raise --runs."]
    return Report("bisect", "error" if prober.stopped else verdict, [*head, *lines], results, data, list_results=False)


def _tested(prober: Prober, candidate: Candidate) -> dict[str, Any]:
    rate = rates.rate_of(prober.results(candidate))
    return {"name": candidate.name, "verdict": prober.verdicts[candidate], **rate.to_json()}
