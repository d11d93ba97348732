"""Joining the results of a suite's shards, and refusing a set that does not add up to one whole run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.formats.tree import invalid
from claude_canary.report import Report
from claude_canary.reports import outputs
from claude_canary.reports.checks import listing
from claude_canary.reports.json_fields import objects, take
from claude_canary.reports.runs import RunResult, as_run
from claude_canary.reports.stored import load_report
from claude_canary.suites.report import Heading, suite_report
from claude_canary.suites.suite_file import path_order
from claude_canary.system import files
from claude_canary.trials.shards import Shard, parse_shard

_MUST_AGREE = {
    "suite": "suites",
    "path": "suite files",
    "commit": "commits",
    "dirty": "uses of --dirty",
    "tag": "tags",
    "selection_hash": "scenarios, or selections of them",
}


class _Part(NamedTuple):
    source: Path
    heading: Heading
    shard: Shard
    results: Sequence[RunResult]
    skipped: dict[str, str]


def combine(paths: Sequence[Path], output: Path | None = None) -> Report:
    if output:
        outputs.check_replaceable(output, outputs.RESULT)
    parts = [_part(path) for path in paths]
    for part in parts[1:]:
        _check_agreement(parts[0], part)
    _check_shards(parts)
    results = [result for part in parts for result in part.results]
    results.sort(key=lambda result: path_order(str(result.file)))
    skipped = {
        path: reason for part in parts for path, reason in part.skipped.items() if reason != "shard"
    }
    _check_scenarios(parts, results, skipped)
    report = suite_report(parts[0].heading._replace(shard=None), results, skipped)
    releases = sorted({result.release for result in results if result.release})
    if len(releases) > 1:
        report = report.with_lines(
            f"warning: the scenarios ran on different releases: {listing(releases)}"
        )
    if output is None:
        return report
    files.write_json(output, report.to_json())
    return report.with_lines(f"Result: {output}")


def _part(path: Path) -> _Part:
    report = load_report(path)
    if report.kind != "suite":
        raise invalid(str(path), None, f"the result of `{report.kind}`, not of a suite")
    data = report.data
    try:
        heading = Heading(
            suite=take(data, "suite", str),
            path=take(data, "suitePath", str),
            discovered=take(data, "discoveredTotal", int),
            selection_hash=take(data, "selectionHash", str, ""),
            commit=take(data, "gitCommit", str, None),
            dirty=take(data, "dirty", bool, False),
            shard=parse_shard(take(data, "shard", str, "1/1")),
            tag=take(data, "tag", str, None),
            executable=take(data, "executable", str, None),
        )
        skipped = {
            take(item, "path", str): take(item, "reason", str) for item in objects(data, "skipped")
        }
    except ValueError as error:
        raise invalid(str(path), None, str(error)) from error
    assert heading.shard
    return _Part(path, heading, heading.shard, list(map(as_run, report.results)), skipped)


def _check_agreement(first: _Part, other: _Part) -> None:
    differences = [
        what
        for name, what in _MUST_AGREE.items()
        if getattr(first.heading, name) != getattr(other.heading, name)
    ]
    if first.shard.of != other.shard.of:
        differences.append("numbers of shards")
    if differences:
        message = f"{first.source} and {other.source} come from different {differences[0]}"
        raise CanaryError("MIXED_SHARDS", message, hint="combine the shards of one run")


def _check_shards(parts: Sequence[_Part]) -> None:
    given = Counter(part.shard for part in parts)
    of = parts[0].shard.of
    if repeated := [str(shard) for shard, times in given.items() if times > 1]:
        raise CanaryError("MIXED_SHARDS", f"shard {listing(repeated)} is given more than once")
    if missing := [
        f"{number}/{of}" for number in range(1, of + 1) if Shard(number, of) not in given
    ]:
        message = f"the result of shard {listing(missing)} is missing"
        hint = "a part of a suite gives no verdict"
        raise CanaryError("MISSING_SHARD", message, hint=hint, details={"missing": missing})


def _check_scenarios(
    parts: Sequence[_Part], results: Sequence[RunResult], skipped: dict[str, str]
) -> None:
    ran = Counter(str(result.file) for result in results)
    if repeated := [path for path, times in ran.items() if times > 1]:
        raise CanaryError("MIXED_SHARDS", f"more than one shard ran {listing(repeated)}")
    lacking = parts[0].heading.discovered - len({*ran, *skipped})
    if lacking > 0 and all(result.verdict == "pass" for result in results):
        raise CanaryError(
            "MISSING_SHARD", f"no shard has a result for {lacking} of the suite's scenarios"
        )
