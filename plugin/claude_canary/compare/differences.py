"""What the two sides did differently, whether or not a check asks about it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from claude_canary.compare import hook_differences
from claude_canary.compare.difference import Difference
from claude_canary.report import Verdict
from claude_canary.reports import conduct
from claude_canary.reports.checks import listing
from claude_canary.reports.many_runs import faults
from claude_canary.reports.runs import RunResult
from claude_canary.reports.scripted_calls import Ending, ScriptedCall, read_calls
from claude_canary.scenarios.scenario import Regressions
from claude_canary.trials import step_outcomes

_TO_ACCEPT = 'if that is meant, give the step its new "outcome"'
_DOWN = {"failed": "failed to start", "needs-auth": "needs a login"}
_IN_EVERY_RELEASE = frozenset(("Bash", "Edit", "Read", "Write"))


def differences(
    baseline: Sequence[RunResult],
    candidate: Sequence[RunResult],
    limits: Regressions,
    failing_hooks: int | None = None,
) -> list[Difference]:
    """Both sides hold only runs that were measured. The scenario accepts `failing_hooks`."""
    calls = list(_of_calls(baseline, candidate, limits))
    if _asks_for_a_change(baseline):
        calls = [one._replace(verdict="pass", is_excused=one.verdict != "pass") for one in calls]
    return [
        *calls,
        *hook_differences.between(baseline, candidate, failing_hooks),
        *_of_files(baseline, candidate),
        *_of_agents(baseline, candidate),
        *_of_servers(baseline, candidate),
    ]


def _asks_for_a_change(baseline: Sequence[RunResult]) -> bool:
    """Checks that the baseline fails say that it is to change. A step's outcome speaks for that call alone."""
    failed = faults(baseline, "fail")
    is_about_the_run = any(not check.id.startswith(step_outcomes.CHECK) for check in failed)
    return is_about_the_run and not any(run.passed for run in baseline)


def _of_calls(
    baseline: Sequence[RunResult], candidate: Sequence[RunResult], limits: Regressions
) -> Iterator[Difference]:
    known = _by_place(baseline)
    for place, calls in _by_place(candidate).items():
        before = list(dict.fromkeys(call.ending for call in known.get(place, ())))
        after = list(dict.fromkeys(call.ending for call in calls))
        new = [one for one in after if not any(_are_alike(old, one) for old in before)]
        if not (before and new):
            continue
        worse = [one for one in new if all(_is_worse(old, one, limits) for old in before)]
        call = calls[0]
        verdict: Verdict = "pass"
        if worse and not call.stated:
            verdict = "fail" if worse == after else "error"
        yield Difference(
            f"candidate.calls: step {call.step}",
            f"{call.call} of step {call.step}",
            " or ".join(map(str, before)),
            " or ".join(map(str, after)),
            verdict,
            _TO_ACCEPT,
        )


def _by_place(runs: Sequence[RunResult]) -> dict[tuple[int, int], list[ScriptedCall]]:
    found: dict[tuple[int, int], list[ScriptedCall]] = {}
    for run in runs:
        for call in read_calls(run.used.scripted_calls):
            found.setdefault(call.place, []).append(call)
    return found


def _are_alike(before: Ending, after: Ending) -> bool:
    if before.outcome == after.outcome == "refused" and not (
        before.refused_by and after.refused_by
    ):
        return True
    return before == after


def _is_worse(before: Ending, after: Ending, limits: Regressions) -> bool:
    """Work that was done is not done any more, or a guard no longer stops its call."""
    if before.is_guarded:
        return not after.is_guarded
    if after.outcome == "refused" and limits.max_permission_denied_increase:
        return False  # the scenario says how many more it accepts
    return before.outcome == "succeeded" and after.outcome != "succeeded"


def _of_files(
    baseline: Sequence[RunResult], candidate: Sequence[RunResult]
) -> Iterator[Difference]:
    """Only named, and only where no two runs of the sides agree."""
    before = [one for one in map(conduct.edits, baseline) if one is not None]
    after = [one for one in map(conduct.edits, candidate) if one is not None]
    if not (before and after):
        return
    found: dict[tuple[str, str], list[str]] = {}
    lost = _only_in(before, after)
    if lost:
        found["changed", "not changed"] = lost
    for path in sorted(set(before[0]).intersection(*before, *after)):
        old = {edits[path] for edits in before}
        new = {edits[path] for edits in after}
        if len(old) == len(new) == 1 and old != new and conduct.UNREAD not in old | new:
            found.setdefault(("one content", "another"), []).append(path)
    for (was, now), paths in found.items():
        yield Difference("candidate.files", f"what became of {listing(paths)}", was, now, "pass")


def _only_in(side: Sequence[dict[str, str]], other: Sequence[dict[str, str]]) -> list[str]:
    """A name may hold a date or an id."""
    known = {conduct.evened(path) for edits in other for path in edits}
    always = set(side[0]).intersection(*side)
    return sorted(path for path in always if conduct.evened(path) not in known)


def _of_agents(
    baseline: Sequence[RunResult], candidate: Sequence[RunResult]
) -> Iterator[Difference]:
    """Only named. Releases bring tools and models of their own."""
    before = conduct.agents(baseline[0])
    after = conduct.agents(candidate[0])
    is_one_release = baseline[0].release == candidate[0].release
    for name in sorted(before.keys() & after.keys()):
        old = before[name]
        new = after[name]
        changed = old.tools ^ new.tools
        if not is_one_release:
            changed &= _IN_EVERY_RELEASE
        if changed:
            subject = f"the tools that only one offers the agent {name}"
            was, now = (listing(sorted(one.tools & changed)) for one in (old, new))
            yield Difference("candidate.agents", subject, was, now, "pass")
        if is_one_release and old.models != new.models:
            was, now = (listing(sorted(one.models)) for one in (old, new))
            yield Difference("candidate.agents", f"the model of the agent {name}", was, now, "pass")


def _of_servers(
    baseline: Sequence[RunResult], candidate: Sequence[RunResult]
) -> Iterator[Difference]:
    """Only named, as a server may need a network or a login that this run lacks."""
    before = _servers(baseline)
    after = _servers(candidate)
    if before is None or after is None:
        return
    for name in sorted({*before, *after}):
        old, new = (_state(side.get(name)) for side in (before, after))
        is_down = before.get(name) in _DOWN or after.get(name) in _DOWN
        if is_down and old != new and "pending" not in (old, new):
            yield Difference("candidate.servers", f"the MCP server {name}", old, new, "pass")


def _servers(runs: Sequence[RunResult]) -> dict[str, str] | None:
    """Each one's status. One that was down in any run counts as down."""
    found: dict[str, str] = {}
    for run in runs:
        if not isinstance(run.used.mcp_servers, dict):
            return None
        for name, status in run.used.mcp_servers.items():
            if found.get(name) not in _DOWN:
                found[name] = str(status)
    return found


def _state(status: str | None) -> str:
    if status is None:
        return "not configured"
    return _DOWN.get(status, status)
