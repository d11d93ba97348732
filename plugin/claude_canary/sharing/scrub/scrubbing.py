"""Scrubbing a folder of artifacts before it is shared."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.lanes import reports
from claude_canary.lanes.manifest import DEFAULT_PATH, load_manifest
from claude_canary.lanes.plan import is_set
from claude_canary.report import Check, Report, Result, overall
from claude_canary.sharing.scrub.copies import Copies
from claude_canary.sharing.scrub.scanning import Finding, Scan, scan
from claude_canary.system import files, git, known_secrets, redaction
from claude_canary.system.project import in_project

_RESULTS_LIMIT = 64 * files.MIB
_PLACEHOLDERS = (".gitignore", ".gitkeep")


class _LaneRun(NamedTuple):
    """What a results.json says about the folder that holds it."""

    commit: str | None
    variables: Mapping[str, Any]  # name -> whether it was set


class _Suspect(NamedTuple):
    path: Path
    name: str  # below the folder, and redacted
    scan: Scan


def lane_variables(manifest: Path | None) -> Sequence[str]:
    """The variables that the lanes need. With no manifest named, the project's is read if there is one."""
    usual = in_project(DEFAULT_PATH)
    if manifest is None and not usual.exists():
        return ()
    return load_manifest(manifest or usual).variables


def refuse_empty(folder: Path) -> None:
    """A mistyped folder may exist, and the artifacts would then be shared unsearched."""
    if not (folder.is_dir() and _can_list(folder)):
        return
    for path in _entries(folder):
        is_hollow = path.is_dir() and not path.is_symlink() and _can_list(path)
        if not (is_hollow or path.name in _PLACEHOLDERS):
            return
    message = f"{folder} holds no file, so nothing was searched"
    hint = "name the folder that holds the artifacts"
    raise CanaryError("NO_RESULTS", message, hint=hint, unmeasured=True)


def scrub(
    folder: Path, names: Iterable[str] = (), *, strict: bool = False, commit: str | None = None
) -> Report:
    """`names` are further variables whose values to look for. Only `strict` can remove a file."""
    if not (folder.is_dir() and _can_list(folder)):
        raise CanaryError(
            "USAGE",
            f"{folder} is no readable folder",
            hint="name the folder that holds the artifacts",
        )
    copies = Copies(folder, commit)
    entries = sorted(_entries(folder))
    runs = {
        path.parent: run
        for path in entries
        if path.name == reports.RESULTS and (run := _lane_run(path))
    }
    declared = {*names, *(name for run in runs.values() for name in run.variables)}
    variables = {
        name: os.environ[name]
        for name in (*declared, *redaction.secret_names(os.environ))
        if is_set(name)
    }
    variables.update(_secrets_of_the_project())
    suspects = []
    pruned = []
    for suspect in _suspects(folder, entries, variables):
        tested = next(
            (runs[parent].commit for parent in suspect.path.parents if parent in runs), "HEAD"
        )
        if strict and copies.prune(suspect.path, tested):
            pruned.append(suspect.name)
        else:
            suspects.append(suspect)
    results = [*(_result(suspect, folder) for suspect in suspects), *_unknown_values(runs.values())]
    searched = sum(not path.is_dir() for path in entries)
    data = {
        "directory": folder.as_posix(),
        "strict": strict,
        "clean": not results,
        "files": searched,
        "findings": [
            {"file": one.name, **found._asdict()} for one in suspects for found in one.scan.findings
        ],
        "unsearched": [
            {"file": one.name, "reason": one.scan.problem} for one in suspects if one.scan.problem
        ],
        "pruned": pruned,
    }
    summary = [*_short_values(declared), *_summary(data, results)]
    results = results or [
        Result(folder.as_posix(), "pass", [Check("secrets", "pass", "none", "none")])
    ]
    return Report("scrub", overall(result.verdict for result in results), summary, results, data)


def _secrets_of_the_project() -> dict[str, str]:
    """Only those with a digit: a word such as `postgres` is in sound files too."""
    found = set(known_secrets.of_project(git.root(Path.cwd()) or Path.cwd()))
    telling = sorted(value for value in found if any(map(str.isdigit, value)))
    return {
        f"secret {number} of the project's .env or settings": value
        for number, value in enumerate(telling, 1)
    }


def _entries(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        yield from (Path(parent, name) for name in (*folders, *names))


def _can_list(folder: Path) -> bool:
    return os.access(folder, os.R_OK | os.X_OK)


def _lane_run(path: Path) -> _LaneRun | None:
    try:
        stored = None
        if path.is_file():
            stored = json.loads(files.read_text(path, _RESULTS_LIMIT))
    except (CanaryError, ValueError, RecursionError):
        return None
    if not (isinstance(stored, dict) and stored.get("kind") == reports.KIND):
        return None
    commit = stored.get("gitCommit")
    variables = stored.get("variables")
    return _LaneRun(
        commit if isinstance(commit, str) else None,
        variables if isinstance(variables, dict) else {},
    )


def _suspects(
    folder: Path, entries: Sequence[Path], variables: Mapping[str, str]
) -> Iterator[_Suspect]:
    for path in entries:
        findings, problem = _search(path, folder, variables)
        findings = [
            *(Finding(kind, None) for kind, _ in redaction.find(path.name, variables)),
            *findings,
        ]
        if findings or problem:
            name = path.relative_to(folder).as_posix()
            values = variables.values()
            findings = [
                found._replace(member=redaction.redact(found.member, values)) for found in findings
            ]
            problem = problem and redaction.redact(problem, values)
            yield _Suspect(path, redaction.redact(name, values), Scan(findings, problem))


def _search(path: Path, folder: Path, variables: Mapping[str, str]) -> Scan:
    if path.is_symlink():
        # An uploader follows links. What lies inside the folder is searched in its own place.
        if Path(os.path.realpath(path)).is_relative_to(folder.resolve()):
            return Scan([], None)
        return Scan([], "it is a link that leads out of the folder")
    if path.is_dir():
        if _can_list(path):
            return Scan([], None)
        return Scan([], "the folder cannot be listed")
    if path.is_file():
        return scan(path, variables)
    return Scan([], "it is not an ordinary file")


def _result(suspect: _Suspect, folder: Path) -> Result:
    checks = [
        Check(found.kind, "fail", "no secret", _place(found)) for found in suspect.scan.findings
    ]
    if suspect.scan.problem:
        checks.append(Check("search", "error", "all of it is searched", suspect.scan.problem))
    verdict = overall(check.verdict for check in checks)
    return Result(suspect.name, verdict, checks, file=(folder / suspect.name).as_posix())


def _place(found: Finding) -> str:
    if found.line is None:
        return "found in its name"
    if found.member:
        return f"found on line {found.line} of {found.member}"
    return f"found on line {found.line}"


def _unknown_values(runs: Iterable[_LaneRun]) -> Iterator[Result]:
    used = {name for run in runs for name, was_set in run.variables.items() if was_set}
    for name in sorted(name for name in used if not is_set(name)):
        actual = "the lane ran with it, but it is not set now; set it and scrub again"
        yield Result(
            name, "error", [Check("variable", "error", "its value is searched for", actual)]
        )


def _short_values(names: Iterable[str]) -> Iterator[str]:
    for name in sorted(names):
        if is_set(name) and not redaction.spellings(os.environ[name]):
            yield f"warning: {name} has under {redaction.SHORTEST_VALUE} characters, too few to search for"


def _summary(data: Mapping[str, Any], problems: Sequence[Result]) -> Iterator[str]:
    yield from (f"Pruned {name}, a copy of a file of the tested commit" for name in data["pruned"])
    failed = sum(result.verdict == "fail" for result in problems)
    yield f"Files: {data['files']}. With a secret: {failed}. Could not be checked: {len(problems) - failed}."
    if problems and data["strict"]:
        yield "Do not share this folder."
    elif problems:
        yield "Do not share this folder. This is only a report; --strict fails on it."
