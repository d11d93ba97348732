"""Keeping reports in .canary/results/."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from itertools import count
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.report import Report
from claude_canary.system import files

_LONGEST_NAME = 80


def results_folder(project: Path) -> Path:
    return self_ignoring(project / ".canary" / "results")


def self_ignoring(folder: Path) -> Path:
    """Made if need be, in a way that leaves `git status` as it was."""
    if not (folder / ".gitignore").exists():
        files.write_text(folder / ".gitignore", "*\n")
    return folder


def slug(name: str) -> str:
    """A name as part of a file's name. Different names can have the same one."""
    return re.sub(r"[^a-z0-9._-]+", "-", name.lower()).strip("-")[:_LONGEST_NAME] or "scenario"


def stamp(time: str) -> str:
    """A time as part of a file's name."""
    return re.sub("[:.]", "-", time)


def new_file(folder: Path, stem: str, suffix: str) -> Path:
    """An empty file that nobody else has been given."""
    return _claim(folder, stem, suffix, lambda path: path.touch(exist_ok=False))


def new_folder(parent: Path, stem: str) -> Path:
    """An empty folder that nobody else has been given."""
    return _claim(parent, stem, "", Path.mkdir)


def store(report: Report, project: Path, name: str, *, page: bool = False) -> Report:
    """Write TIME-NAME.json, and have the report say where. `page` adds the same as Markdown, for a pull request.

    A run that was paid for is not lost to a folder that is read-only: the report then only gains a warning.
    """
    path: Path | None
    try:
        path = _write(report, project, name)
    except CanaryError as error:
        path = None
        report = report.with_lines(f"warning: the result was not stored: {error}")
    else:
        report = report.with_lines(f"Result: {os.path.relpath(path)}").with_data(
            {"artifactPath": str(path)}
        )
    if page:
        return _with_page(report, path)
    return report


def _write(report: Report, project: Path, name: str) -> Path:
    path = new_file(results_folder(project), f"{stamp(report.created_at)}-{slug(name)}", ".json")
    try:
        files.write_json(path, report.to_json())
    except BaseException:
        # on a full disk it would stay empty, and read as a damaged result
        path.unlink(missing_ok=True)
        raise
    return path


def _with_page(report: Report, stored: Path | None) -> Report:
    """The keys are those of claude-code-canary."""
    from claude_canary.reports import markdown

    paths: dict[str, str | None] = dict.fromkeys(
        ("jsonArtifactPath", "markdownArtifactPath", "reportPath")
    )
    if stored is None:
        return report.with_data(paths)
    paths["jsonArtifactPath"] = str(stored)
    page = stored.with_suffix(".md")
    try:
        files.write_text(page, markdown.render(report))
    except CanaryError as error:
        return report.with_lines(f"warning: {error}").with_data(paths)
    return report.with_data({**paths, "markdownArtifactPath": str(page), "reportPath": str(page)})


def _claim(folder: Path, stem: str, suffix: str, make: Callable[[Path], None]) -> Path:
    numbers = count(2)
    path = folder / f"{stem}{suffix}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        while not _made(path, make):
            path = folder / f"{stem}-{next(numbers)}{suffix}"
    except OSError as error:
        raise CanaryError(
            "UNWRITABLE_FILE", f"cannot make {path}: {error.strerror}", unmeasured=True
        ) from error
    return path


def _made(path: Path, make: Callable[[Path], None]) -> bool:
    try:
        make(path)
    except FileExistsError:
        return False
    return True
