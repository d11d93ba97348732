"""Judging the hook events of a stored run by a trust policy."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from claude_canary.formats import globs
from claude_canary.formats.fields import did_you_mean
from claude_canary.formats.tree import invalid
from claude_canary.plugins.trust_policy import TrustPolicy, load_policy
from claude_canary.report import Check, Report, Result, Verdict, overall
from claude_canary.reports.checks import listing
from claude_canary.reports.stored import load_report
from claude_canary.scenarios import hook_names


class _Seen(NamedTuple):
    counts: Counter[str]
    failed: set[str]  # the events of which a handler failed
    gap: str  # why an event that is not counted may have happened all the same

    def matching(self, pattern: str) -> dict[str, int]:
        return {event: count for event, count in self.counts.items() if globs.matches(pattern, event)}


def judge_trust(run_path: Path, policy_path: Path) -> Report:
    policy, run = load_policy(policy_path), _load_run(run_path)
    sequence = run.metrics.get("hookEventSequence")
    if sequence is None:
        checks = [Check("run", "error", "a run that reported its hook events", "it could not be measured")]
    elif isinstance(sequence, list) and all(isinstance(event, str) for event in sequence):
        checks = list(_checks(policy, _Seen(Counter(sequence), _failed_events(run), _gap(run))))
    else:
        raise invalid(str(run_path), None, '"metrics.hookEventSequence" must be a list of event names')
    verdict = overall(check.verdict for check in checks)
    result = Result(
        f"trust: {run.name}", verdict, checks, file=policy_path.as_posix(), release=run.release, model=run.model
    )
    data = {
        "observedSequence": sequence,
        "counts": None if sequence is None else dict(Counter(sequence)),
        "failures": [f"{c.id}: expected {c.expected}; actual: {c.actual}" for c in checks if c.verdict != "pass"],
    }
    summary = [] if sequence is None else [f"Hook events: {_counted(Counter(sequence))}"]
    return Report("trust", verdict, [*summary, *_warnings(policy, run)], [result], data)


def _load_run(path: Path) -> Result:
    report = load_report(path)
    if report.kind != "run" or len(report.results) != 1:
        raise invalid(str(path), None, f"a {report.kind} result, not that of one run", "name what `canary run` stored")
    return report.results[0]


def _is_imported(run: Result) -> bool:
    return "hookFailures" not in run.metrics


def _failed_events(run: Result) -> set[str]:
    """If the run does not say which failed, any may have."""
    named = run.metrics.get("failedHookEvents")
    if named and isinstance(named, list):
        return set(map(str, named))
    return set(run.metrics["hookEventSequence"] if run.metrics.get("hookFailures") else ())


def _gap(run: Result) -> str:
    """A run of ours that did not reach its end has no sequence at all."""
    if not _is_imported(run):
        return ""
    if run.data.get("claudeExitCode") or run.metrics.get("parseErrors"):
        return "the run did not reach its end"
    if not run.metrics["hookEventSequence"]:
        return "claude-code-canary may not have recorded any, so repeat the run with `canary run`"
    return ""


def _checks(policy: TrustPolicy, seen: _Seen) -> Iterator[Check]:
    for pattern in policy.require_events:
        yield _required(pattern, seen)
    for pattern in policy.forbid_events:
        yield _limited(f"forbid_events: {pattern}", pattern, 0, seen)
    for pattern, most in policy.max_occurrences.items():
        yield _limited(f"max_occurrences: {pattern}", pattern, most, seen)
    if policy.deny_unexpected:
        allowed = [*policy.require_events, *policy.max_occurrences]
        expected = {event for pattern in allowed for event in seen.matching(pattern)}
        others = {event: count for event, count in seen.counts.items() if event not in expected}
        yield _at_most("deny_unexpected", f"no event other than: {listing(allowed)}", others, 0, seen.gap)


def _required(pattern: str, seen: _Seen) -> Check:
    name, expected, found = f"require_events: {pattern}", "a hook runs, and none fails", seen.matching(pattern)
    if not found and pattern in hook_names.UNREPORTED:
        return Check(name, "error", expected, f"Claude Code does not report {pattern} hooks")
    if failed := sorted(seen.failed & found.keys()):
        return Check(name, "fail", expected, f"a handler failed: {listing(failed)}")
    return Check(name, "pass" if found else "fail", expected, _counted(found))


def _limited(name: str, pattern: str, most: int, seen: _Seen) -> Check:
    unreported = pattern in hook_names.UNREPORTED and pattern not in seen.counts
    gap = f"Claude Code does not report {pattern} hooks" if unreported else seen.gap
    return _at_most(name, f"at most {most}" if most else "none", seen.matching(pattern), most, gap)


def _at_most(name: str, expected: str, found: dict[str, int], most: int, gap: str) -> Check:
    verdict: Verdict = "fail" if sum(found.values()) > most else "error" if gap else "pass"
    return Check(name, verdict, expected, _counted(found) + (f" seen, but {gap}" if verdict == "error" else ""))


def _counted(counts: dict[str, int]) -> str:
    return listing(f"{event} ({count})" for event, count in counts.items())


def _warnings(policy: TrustPolicy, run: Result) -> Iterator[str]:
    seen = run.metrics.get("hookEventSequence") or ()
    for pattern in dict.fromkeys([*policy.require_events, *policy.forbid_events, *policy.max_occurrences]):
        known = pattern in hook_names.EVENTS or pattern in seen
        if pattern.isalpha() and not known and (hint := did_you_mean(pattern, hook_names.EVENTS, closeness=0.85)):
            yield f'warning: no event is known as "{pattern}"; {hint}'
    if seen and policy.require_events and _is_imported(run):
        yield "warning: claude-code-canary records that a hook started, and not whether it failed"
    if run.verdict == "fail":
        yield "warning: the run itself failed; only its hook events are judged here"
