"""The reports of `mcp-snapshot`, `mcp-check` and `mcp-compare`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.mcp import snapshots
from claude_canary.mcp.changes import FAILING, Change
from claude_canary.mcp.comparison import compare
from claude_canary.mcp.expectations import check_expectations
from claude_canary.mcp.inspection import heading, one_line, remarks
from claude_canary.mcp.readings import Reading, unusable_tools
from claude_canary.mcp.wire import Json
from claude_canary.report import Check, Report, Result, overall

_OUTCOMES = {"pass": "PASS", "fail": "FAIL", "error": "ERROR"}


def store(reading: Reading, path: Path) -> Report:
    """Storing accepts the server as it is, so what that replaces is shown."""
    changes = None
    with suppress(CanaryError):
        changes = compare(snapshots.load(path), reading.snapshot)
    snapshots.save(path, reading.snapshot)
    unmet = [check for check in _expected(reading) if check.verdict != "pass"]
    summary = [
        heading(reading),
        *_change_lines(changes or ()),
        *remarks(reading),
        *(f"warning: {check.id} is not met: {one_line(check.actual)}" for check in unmet),
        f"Wrote {path}" + ("" if changes is None else f" ({_tally(changes)})"),
    ]
    data = {**reading.to_json(), "path": str(path), "snapshot": reading.snapshot, **_changes_json(changes or ())}
    return Report("mcp-snapshot", "pass", summary, data=data)


def check(reading: Reading, baseline: Json | None, path: Path, fail_on: str, require_baseline: bool) -> Report:
    if baseline is not None:
        return _judged("mcp-check", reading, baseline, str(path), fail_on)
    checks = _expected(reading)
    if require_baseline or not checks:
        actual = "there is none; `canary mcp-snapshot` with the same target stores one"
        checks.append(Check("snapshot", "error", f"a snapshot at {path}", actual))
    if unusable := unusable_tools(reading.snapshot):
        checks.append(Check("input_schema_invalid", "fail", 'inputs of type "object"', f"not in {', '.join(unusable)}"))
    conclusion = f"not compared, as there is no snapshot at {path}"
    return _report(
        "mcp-check", reading, checks, list(_check_lines(checks)), conclusion, {"baseline": None, "changes": []}
    )


def compare_readings(old: Reading, new: Reading, fail_on: str) -> Report:
    return _judged("mcp-compare", new, old.snapshot, old.name, fail_on, [heading(old), *remarks(old)])


def _judged(kind: str, reading: Reading, old: Json, origin: str, fail_on: str, lead: Sequence[str] = ()) -> Report:
    changes = compare(old, reading.snapshot)
    expected = _expected(reading)
    wanted = f"no {' or '.join(FAILING[fail_on])} change"
    compared = [
        Check(
            f"{change.code} {change.path}",
            "fail" if change.kind in FAILING[fail_on] else "pass",
            wanted,
            "\n".join(filter(None, (f"{change.kind}: {change.message}", change.diff))),
        )
        for change in changes
    ]
    checks = [*expected, *(compared or [Check("snapshot", "pass", wanted, "no changes")])]
    lines = [*_change_lines(changes), *_check_lines(expected)]
    data = {"baseline": origin, "failOn": fail_on, **_changes_json(changes)}
    return _report(kind, reading, checks, lines, f"{_tally(changes)} from {origin}", data, lead)


def _report(
    kind: str,
    reading: Reading,
    checks: Sequence[Check],
    lines: Sequence[str],
    conclusion: str,
    data: Json,
    lead: Sequence[str] = (),
) -> Report:
    verdict = overall(check.verdict for check in checks)
    result = Result(reading.name, verdict, checks, file=str(reading.file) if reading.file else None)
    expected = [check.verdict for check in checks if check.id.startswith("expect.")]
    if expected:
        conclusion = f"{expected.count('pass')} of {len(expected)} expectations met; {conclusion}"
    summary = [*lead, heading(reading), *remarks(reading), *lines, f"{_OUTCOMES[verdict]} {conclusion}"]
    return Report(kind, verdict, summary, [result], {**reading.to_json(), **data}, list_results=False)


def _expected(reading: Reading) -> list[Check]:
    return list(check_expectations(reading.expect, reading.snapshot))


def _changes_json(changes: Sequence[Change]) -> Json:
    return {"changes": [change.to_json() for change in changes]}


def _tally(changes: Sequence[Change]) -> str:
    counts = [f"{count} {kind}" for kind, count in Counter(change.kind for change in changes).items()]
    return f"{', '.join(counts) or 'no'} change{'s' * (len(changes) != 1)}"


def _change_lines(changes: Sequence[Change]) -> Iterator[str]:
    for change in changes:
        yield f"  {change.kind:<10}  {one_line(f'{change.path}: {change.message}')} [{change.code}]"
        for line in change.diff.split("\n") if change.diff else ():
            yield f"{'':<14}{line}"


def _check_lines(checks: Sequence[Check]) -> Iterator[str]:
    for check in checks:
        if check.verdict != "pass":
            yield f"  {'unmet':<10}  {check.id}: expected {one_line(f'{check.expected}; {check.actual}')}"
