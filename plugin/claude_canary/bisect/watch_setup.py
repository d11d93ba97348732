"""`watch --setup`: `upgrade-check` on each new release, from the last one that changed nothing."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from claude_canary.bisect.watch_state import Record, State, load_state, save_state
from claude_canary.bisect.watching import locked
from claude_canary.errors import CanaryError
from claude_canary.host import releases
from claude_canary.report import Report, Verdict
from claude_canary.trials.runner import Runner
from claude_canary.upgrade import installed
from claude_canary.upgrade.check import upgrade_check

_SETUP = (
    "setup"  # its name among the state's scenarios, and its hash: each call takes it as it is now
)
_VERDICTS: dict[str, Verdict] = {"regression": "fail", "unmeasured": "error"}


class _Call(NamedTuple):
    before: State
    start: str  # the release that is compared with
    latest: str


def watch_setup(
    runner: Runner,
    state_path: Path,
    *,
    good: str | None = None,
    dry_run: bool = False,
) -> Report:
    """`good` is the release to start from, until two releases have been compared."""
    if dry_run:
        call = _call(runner, state_path, good)
        report = _idle(call)
    else:
        with locked(runner, state_path):
            call = _call(runner, state_path, good)
            report = _check_if_due(runner, call, state_path)
    if good and call.before.records and good not in (call.start, "latest"):
        report = report.with_lines(
            f"--from {good} is not used, as the state goes on from {call.start}."
        )
    return report.with_data({"statePath": str(state_path.absolute())})


def _call(runner: Runner, state_path: Path, good: str | None) -> _Call:
    state = load_state(state_path)
    if state.unproven or state.records.keys() - {_SETUP}:
        message = f"{state_path} is the state of a suite's watch"
        raise CanaryError("USAGE", message, hint="give --setup a --state of its own")
    latest = runner.version("latest")
    record = state.records.get(_SETUP)
    if record is None:
        return _Call(state, _first_start(runner, good, latest), latest)
    if record.outcome == "fail" and record.good:
        return _Call(state, record.good, latest)
    if good and record.outcome == "pass" and not record.good:
        starts = (_first_start(runner, good, latest), record.release)
        return _Call(state, min(starts, key=releases.order), latest)
    return _Call(state, record.release, latest)


def _first_start(runner: Runner, good: str | None, latest: str) -> str:
    """The user's own release where that is older, and else the one before the latest."""
    if good:
        # refused unless published, and not newer
        return releases.between(runner.version(good), latest)[0]
    own = installed.own()
    if own and releases.order(own.version) < releases.order(latest):
        return own.version
    return installed.newest_before(latest, releases.published()) or latest


def _is_due(call: _Call) -> bool:
    return call.start != call.latest or not call.before.records


def _check_if_due(runner: Runner, call: _Call, state_path: Path) -> Report:
    if not _is_due(call):
        after = call.before
        if after.paths("fail"):  # the release that broke it was withdrawn
            after = _state_after(call, Report("watch", "pass", []))
            save_state(state_path, after)
        return _with_standing(Report("watch", "pass", []), call, after, "no-change")
    checked = upgrade_check(runner, call.start, call.latest, bisect=True)
    after = _state_after(call, checked)
    status = after.last_result or "unmeasured"
    report = runner.store(_with_standing(checked, call, after, status), "setup-watch", page=True)
    save_state(state_path, after)
    return report


def _state_after(call: _Call, checked: Report) -> State:
    before = call.before
    if checked.verdict == "pass":
        record = Record(_SETUP, call.latest, "pass", good=call.latest)
        if call.start == call.latest and not before.records:
            record = record._replace(good=None)  # compared with itself, so --from still counts
        status = "compatible" if before.records else "initialized"
        return State(call.latest, call.latest, status, {_SETUP: record})
    if checked.verdict == "error":
        # A first call keeps its start, so that the next does not begin after a release that nobody
        # checked.
        records = before.records or {_SETUP: Record(_SETUP, call.start, "accepted")}
        if call.start == call.latest:
            records = before.records
        return State(call.latest, before.known_good, "unmeasured", records)
    differences = checked.data["differences"]
    placed = [entry["firstBad"] for entry in differences if entry["firstBad"]]
    record = Record(
        _SETUP,
        call.latest,
        "fail",
        good=call.start,
        first_bad=min(placed, key=releases.order, default=None),
        checks=tuple(dict.fromkeys(entry["subject"] for entry in differences)),
    )
    return State(call.latest, before.known_good, "regression", {_SETUP: record})


def _idle(call: _Call) -> Report:
    status = "no-change"
    lines = []
    if _is_due(call):
        status = "untested" if call.latest == call.before.observed else "new-release"
        lines = [
            f"Would compare {call.latest} with {call.start} on this setup, and bisect each difference."
        ]
    if call.before.paths("fail"):
        status = "regression"
    return _with_standing(Report("watch", "pass", lines), call, call.before, status)


def _with_standing(report: Report, call: _Call, after: State, status: str) -> Report:
    record = after.records.get(_SETUP)
    failing = after.paths("fail")
    if failing:
        status = "regression"  # also where this call could not measure
    lines = [f"Latest: {call.latest}. Compared with: {call.start}. Status: {status}"]
    if failing:
        lines.append(
            "This stays red until no difference is left, or you run `canary watch --setup --accept`."
        )
    data = {
        "status": status,
        "latest": call.latest,
        "from": call.start,
        "previousObserved": call.before.observed,
        "previousKnownGood": call.before.known_good,
        "lastKnownGood": after.known_good,
        "firstBadRelease": record.first_bad if record and failing else None,
        "failing": failing,
        "accepted": [],
    }
    report = replace(report, kind="watch", verdict=_VERDICTS.get(status, "pass"))
    return report.with_lines(*lines).with_data(data)
