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
from claude_canary.report import Check, Report, Result, failures, overall
from claude_canary.reports.checks import check, listing
from claude_canary.reports.runs import RunResult, as_run
from claude_canary.reports.stored import load_report
from claude_canary.scenarios import hook_names


class _Seen(NamedTuple):
    counts: dict[str, int]
    failed: set[str]  # the events of which a handler failed
    gap: str  # why an event that is not counted may have happened all the same

    def matching(self, pattern: str) -> dict[str, int]:
        return {
            event: count for event, count in self.counts.items() if globs.matches(pattern, event)
        }


def judge_trust(run_path: Path, policy_path: Path) -> Report:
    policy = load_policy(policy_path)
    run = _load_run(run_path)
    sequence = run.used.hook_event_sequence
    counts = None
    summary = []
    if sequence is None:
        checks = [
            Check("run", "error", "a run that reported its hook events", "it could not be measured")
        ]
    elif isinstance(sequence, list) and all(isinstance(event, str) for event in sequence):
        counts = dict(Counter(sequence))
        checks = list(_checks(policy, _Seen(counts, _failed_events(run), _gap(run))))
        summary.append(f"Hook events: {_counted(counts)}")
    else:
        raise invalid(
            str(run_path), None, '"metrics.hookEventSequence" must be a list of event names'
        )
    verdict = overall(one.verdict for one in checks)
    result = Result(
        f"trust: {run.name}",
        verdict,
        checks,
        file=policy_path.as_posix(),
        release=run.release,
        model=run.model,
    )
    data = {"observedSequence": sequence, "counts": counts, "failures": failures(checks)}
    return Report("trust", verdict, [*summary, *_warnings(policy, run)], [result], data)


def _load_run(path: Path) -> RunResult:
    report = load_report(path)
    if report.kind != "run" or len(report.results) != 1:
        raise invalid(
            str(path),
            None,
            f"a {report.kind} result, not that of one run",
            "name what `canary run` stored",
        )
    return as_run(report.results[0])


def _is_imported(run: RunResult) -> bool:
    return run.used.hook_failures is None


def _failed_events(run: RunResult) -> set[str]:
    """If the run does not say which failed, any may have."""
    named = run.used.failed_hook_events
    if named and isinstance(named, list):
        return set(map(str, named))
    if run.used.hook_failures:
        return set(run.used.hook_event_sequence or ())
    return set()


def _gap(run: RunResult) -> str:
    """A run of ours that did not reach its end has no sequence at all."""
    if not _is_imported(run):
        return ""
    unreadable_lines = run.metrics.get("parseErrors")  # only claude-code-canary counts them
    if run.exit_code or unreadable_lines:
        return "the run did not reach its end"
    if not run.used.hook_event_sequence:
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
        yield _at_most(
            "deny_unexpected", f"no event other than: {listing(allowed)}", others, 0, seen.gap
        )


def _required(pattern: str, seen: _Seen) -> Check:
    name = f"require_events: {pattern}"
    expected = "a hook runs, and none fails"
    found = seen.matching(pattern)
    if not found and pattern in hook_names.UNREPORTED:
        return Check(name, "error", expected, f"Claude Code does not report {pattern} hooks")
    if failed := sorted(seen.failed & found.keys()):
        return Check(name, "fail", expected, f"a handler failed: {listing(failed)}")
    return check(name, bool(found), expected, _counted(found))


def _limited(name: str, pattern: str, most: int, seen: _Seen) -> Check:
    gap = seen.gap
    if pattern in hook_names.UNREPORTED and pattern not in seen.counts:
        gap = f"Claude Code does not report {pattern} hooks"
    expected = "none"
    if most:
        expected = f"at most {most}"
    return _at_most(name, expected, seen.matching(pattern), most, gap)


def _at_most(name: str, expected: str, found: dict[str, int], most: int, gap: str) -> Check:
    holds = sum(found.values()) <= most
    if holds and gap:
        return Check(name, "error", expected, f"{_counted(found)} seen, but {gap}")
    return check(name, holds, expected, _counted(found))


def _counted(counts: dict[str, int]) -> str:
    return listing(f"{event} ({count})" for event, count in counts.items())


def _warnings(policy: TrustPolicy, run: RunResult) -> Iterator[str]:
    seen = run.used.hook_event_sequence or ()
    for pattern in dict.fromkeys(
        [*policy.require_events, *policy.forbid_events, *policy.max_occurrences]
    ):
        known = pattern in hook_names.EVENTS or pattern in seen
        if (
            pattern.isalpha()
            and not known
            and (hint := did_you_mean(pattern, hook_names.EVENTS, closeness=0.85))
        ):
            yield f'warning: no event is known as "{pattern}"; {hint}'
    if seen and policy.require_events and _is_imported(run):
        yield "warning: claude-code-canary records that a hook started, and not whether it failed"
    if run.verdict == "fail":
        yield "warning: the run itself failed; only its hook events are judged here"
