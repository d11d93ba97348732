"""Stored reports, ours and claude-code-canary's, as Report values again."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.formats.tree import invalid
from claude_canary.report import SCHEMA_VERSION, Check, Report, Result, Verdict
from claude_canary.reports import imported, wording
from claude_canary.reports.json_fields import Document, metrics_of, objects, take, texts, time_of
from claude_canary.reports.runs import RunResult, as_run, is_whole_run
from claude_canary.system import files, git
from claude_canary.system.project import in_project

RESULTS = Path(".canary", "results")
MAX_CHARACTERS = 256 * files.MIB

_REPORT_KEYS = {
    "schemaVersion",
    "kind",
    "verdict",
    "passed",
    "createdAt",
    "results",
    "summaryLines",
}
_RESULT_KEYS = {
    "name",
    "verdict",
    "passed",
    "file",
    "release",
    "model",
    "createdAt",
    "checks",
    "metrics",
    "evidence",
}
_LANE_MARK = "green-run-explanation.json"
_SIDES = ("baseline", "candidate")
_VERDICTS: Sequence[Verdict] = ("pass", "fail", "error")


class Found(NamedTuple):
    reports: list[Report]  # oldest first
    unreadable: list[str]  # what is wrong with each file that could not be read


def load_report(path: Path) -> Report:
    report = read_report(load_json(path), str(path))
    if report is None:
        raise invalid(
            str(path),
            None,
            "not a result",
            "name a file in .canary/results/, or the output of --json",
        )
    return report


def load_json(path: Path) -> Any:
    """For what programs write, which may be far larger than `documents.load` takes."""
    # reading sets aside as much memory as the limit allows
    size = path.stat().st_size if path.is_file() else 0
    try:
        return json.loads(files.read_text(path, min(size or MAX_CHARACTERS, MAX_CHARACTERS)))
    except json.JSONDecodeError as error:
        raise invalid(str(path), error.lineno, f"not JSON: {error.msg}") from error
    except (RecursionError, ValueError) as error:
        raise invalid(
            str(path), None, "nested too deeply, or holds a number that is too long"
        ) from error


def read_report(document: Any, source: str) -> Report | None:
    """None for JSON of another sort, such as a baseline or an attestation."""
    if not isinstance(document, dict):
        return None
    try:
        version = take(document, "schemaVersion", int, None)
        if version is not None and version > SCHEMA_VERSION:
            message = (
                f"schemaVersion {version} is newer than this Canary reads (up to {SCHEMA_VERSION})"
            )
            raise invalid(source, None, message, "update Canary")
        if version and "verdict" in document:
            return _report(document)
        return imported.read(document)
    except ValueError as error:
        raise invalid(source, None, str(error)) from error


def find_reports(paths: Iterable[Path]) -> Found:
    """The reports that judge something, in these files and folders at any depth. A broken named file raises."""
    found = Found([], [])
    for path in paths:
        if not path.is_dir():
            found.reports.append(load_report(path))
            continue
        for file in _json_files(path):
            try:
                found.reports.extend(filter(None, [read_report(load_json(file), str(file))]))
            except CanaryError as error:
                found.unreadable.append(str(error))
    judging = (report for report in found.reports if not wording.is_empty_pass(report))
    return found._replace(reports=sorted(judging, key=lambda report: report.created_at))


def default_folder() -> Path:
    """The results of the project that the current folder is in."""
    folder = in_project(RESULTS)
    repository = git.root(Path.cwd())
    if repository and not folder.is_dir():
        folder = Path(os.path.relpath(repository / RESULTS))
    if not folder.is_dir():
        raise CanaryError(
            "NO_RESULTS",
            f"{folder} does not exist yet",
            hint="run a scenario first",
            unmeasured=True,
        )
    return folder


def require_reports(paths: Sequence[Path], progress: Callable[[str], None]) -> Found:
    """Like `find_reports`, in the default folder if no path is given. Finding none raises."""
    paths = paths or [default_folder()]
    found = find_reports(paths)
    for problem in found.unreadable:
        progress(f"warning: left out {problem}")
    if not found.reports:
        message = f"there are no results in {', '.join(map(str, paths))}"
        raise CanaryError("NO_RESULTS", message, hint="run a scenario first", unmeasured=True)
    return found


def newest_first(folder: Path) -> Iterator[tuple[Path, Report]]:
    """Each stored report with its file, read only when it is asked for."""
    for path in sorted(_json_files(folder), key=lambda path: path.stat().st_mtime_ns, reverse=True):
        with suppress(CanaryError):
            if report := read_report(load_json(path), str(path)):
                yield path, report


def distinct_results(reports: Iterable[Report]) -> list[Result]:
    """Each result once, oldest first, though a shard, a combined suite and a reused run may all hold it."""
    unique: dict[tuple[object, ...], Result] = {}
    for report in reports:
        # within one report, look-alikes are separate results
        alike: Counter[tuple[object, ...]] = Counter()
        for result in report.results:
            identity = _identity(result)
            alike[identity] += 1
            unique.setdefault((*identity, alike[identity]), result)
    return sorted(
        imported.without_abridged_copies(list(unique.values())),
        key=lambda result: result.created_at,
    )


def unfolded(report: Report) -> Report:
    """A comparison keeps its runs by side and lists only its conclusion. This lists the runs."""
    baseline, candidate = (_runs_of(report, side) for side in _SIDES)
    if not candidate or len(report.results) != 1:
        return report
    # a stored baseline did not run now
    runs = candidate if "baselinePath" in report.data else baseline + candidate
    # the releases tell the sides apart, so they share a row
    if len({run.release for run in runs}) > 1:
        runs = [replace(run, label=None) for run in runs]
    conclusion = report.results[0]
    if conclusion.verdict in ("pass", *(run.verdict for run in candidate)):
        return replace(report, results=runs)
    return replace(report, results=[*runs, _without_figures(conclusion, report.kind)])


def _without_figures(conclusion: Result, label: str) -> Result:
    """The conclusion is no further run, so it must not count as one."""
    return replace(as_run(conclusion).plain(), metrics={}, data={"label": label})


def read_result(document: Document) -> Result:
    """The reverse of `Result.to_json`. Raises ValueError."""
    model = take(document, "model", str, None)
    if model not in (None, "scripted", "live"):
        raise ValueError('"model" must be scripted or live')
    evidence = take(document, "evidence", dict, {})
    result = Result(
        name=take(document, "name", str),
        verdict=_verdict(document),
        checks=[_check(check) for check in objects(document, "checks")],
        metrics=metrics_of(document),
        evidence={name: take(evidence, name, str, "") for name in evidence},
        file=take(document, "file", str, None),
        release=take(document, "release", str, None),
        model=model,
        created_at=time_of(document),
        data={key: value for key, value in document.items() if key not in _RESULT_KEYS},
    )
    if is_whole_run(result):
        return as_run(result)
    return result


def _report(document: Document) -> Report:
    return Report(
        kind=take(document, "kind", str),
        verdict=_verdict(document),
        summary=texts(document, "summaryLines"),
        results=[read_result(result) for result in objects(document, "results")],
        data={key: value for key, value in document.items() if key not in _REPORT_KEYS},
        created_at=time_of(document),
    )


def _runs_of(report: Report, side: str) -> list[RunResult]:
    try:
        return [
            as_run(read_result(run)) for run in objects(take(report.data, side, dict, {}), "runs")
        ]
    except ValueError:  # another kind of report has a key of this name
        return []


def _check(document: Document) -> Check:
    expected, actual = (take(document, key, str, "") for key in ("expected", "actual"))
    return Check(
        take(document, "id", str),
        _verdict(document),
        expected,
        actual,
        take(document, "reason", str, None),
    )


def _verdict(document: Document) -> Verdict:
    for verdict in _VERDICTS:
        if document.get("verdict") == verdict:
            return verdict
    raise ValueError('"verdict" must be pass, fail or error')


def _identity(result: Result) -> tuple[object, ...]:
    return (
        result.name,
        result.created_at,
        result.release,
        result.verdict,
        as_run(result).used.duration_ms,
    )


def _json_files(folder: Path) -> Iterator[Path]:
    # its folders hold whatever the lane's commands wrote
    is_lane_run = (folder / _LANE_MARK).exists()
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.is_dir(follow_symlinks=False) and not is_lane_run:
            yield from _json_files(folder / entry.name)
        elif entry.name.endswith(".json") and entry.is_file():
            yield folder / entry.name
