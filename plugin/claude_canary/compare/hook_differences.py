"""Hooks that ran in the baseline, and that now run less or end otherwise."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from claude_canary.compare.difference import Difference
from claude_canary.report import Verdict
from claude_canary.reports import conduct
from claude_canary.reports.conduct import BLOCKED, FAILED, PRINTED, RAN, SILENT, UNFINISHED
from claude_canary.reports.runs import RunResult

_TO_ACCEPT = "if that is meant, allow it with expect.hooks.max_failures"

_Endings = Sequence[Counter[str]]  # of one hook's handlers, in each run of a side


def between(
    baseline: Sequence[RunResult], candidate: Sequence[RunResult], may_fail: int | None
) -> Iterator[Difference]:
    """A live model makes other calls each time, so only scripted runs record their endings."""
    before = [one for one in map(conduct.hooks, baseline) if one is not None]
    after = [one for one in map(conduct.hooks, candidate) if one is not None]
    if not after:
        yield from _of_live_runs(baseline, candidate)
        return
    if not before:  # an older baseline
        before = list(map(_by_its_events, baseline))
        after = list(map(_by_event, after))
    is_accepted = all((run.used.hook_failures or 0) <= (may_fail or 0) for run in candidate)
    for name in before[0]:
        old = [hooks.get(name, Counter()) for hooks in before]
        new = [hooks.get(name, Counter()) for hooks in after]
        broken = [_is_broken(old, one) for one in new]
        verdict: Verdict = "pass"
        if any(broken) and not is_accepted:
            verdict = "fail" if all(broken) else "error"
        if any(broken) or _is_otherwise(old, new):
            was, now = map(_described, (old, new))
            subject = f"the {name} hooks"
            yield Difference(f"candidate.hooks: {name}", subject, was, now, verdict, _TO_ACCEPT)


def _of_live_runs(
    baseline: Sequence[RunResult], candidate: Sequence[RunResult]
) -> Iterator[Difference]:
    """Only named, as a hook may rightly fail on what the model wrote this time."""
    worked = [set(_by_its_events(run)) for run in baseline]
    for event in sorted(worked[0].intersection(*worked)):
        if all(event in (run.used.failed_hook_events or ()) for run in candidate):
            yield Difference(f"candidate.hooks: {event}", f"the {event} hooks", RAN, FAILED, "pass")


def _is_broken(before: _Endings, after: Counter[str]) -> bool:
    """One that is new and fails took no working one's place."""
    return all(after[FAILED] > old[FAILED] and _not_failed(after) < _worked(old) for old in before)


def _is_otherwise(before: _Endings, after: _Endings) -> bool:
    """A hook that was added or mended is no loss."""
    if max(sum(new.values()) for new in after) < min(sum(old.values()) for old in before):
        return max(map(_not_failed, after)) < min(map(_not_failed, before))
    if any(one[UNFINISHED] for one in before):
        return False  # it runs in the background, so its end is a matter of timing
    if any(map(conduct.is_vague, (*before, *after))):
        before = list(map(conduct.blurred, before))
        after = list(map(conduct.blurred, after))
    return any(
        max(new[way] for new in after) < min(old[way] for old in before)
        for way in (RAN, SILENT, PRINTED, BLOCKED)
    )


def _not_failed(endings: Counter[str]) -> int:
    return sum(endings.values()) - endings[FAILED]


def _worked(endings: Counter[str]) -> int:
    return _not_failed(endings) - endings[UNFINISHED] - endings[conduct.TIMED_OUT]


def _described(side: _Endings) -> str:
    return " or ".join(dict.fromkeys(map(conduct.described, side)))


def _by_its_events(run: RunResult) -> dict[str, Counter[str]]:
    """For a live run or an older baseline. Of an event with a failure, nothing more is known."""
    events = Counter(run.used.hook_event_sequence or ())
    failed = run.used.failed_hook_events
    if run.used.hook_failures == 0:
        failed = []
    if not isinstance(failed, list):
        return {}
    return {event: Counter({RAN: count}) for event, count in events.items() if event not in failed}


def _by_event(hooks: dict[str, Counter[str]]) -> dict[str, Counter[str]]:
    found: dict[str, Counter[str]] = {}
    for name, endings in hooks.items():
        own = found.setdefault(name.partition(":")[0], Counter())
        own += Counter({RAN: _not_failed(endings), FAILED: endings[FAILED]})
    return found
