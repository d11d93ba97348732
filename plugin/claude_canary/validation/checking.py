"""Checking files of any kind."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.report import Report
from claude_canary.validation.kinds import kind_of


class ValidFile(NamedTuple):
    file: str
    kind: str
    warnings: Sequence[str]


def validate(paths: Sequence[Path]) -> Report:
    """Raises one error that names every file that is not valid."""
    valid = []
    errors = []
    for path in paths:
        try:
            valid.append(check(path))
        except CanaryError as error:
            errors.append(error)
    if errors:
        raise _joined(errors)
    lines = []
    for one in valid:
        lines.append(f"{one.file}: valid {one.kind}")
        lines += [f"  warning: {text}" for text in one.warnings]
    return Report("validate", "pass", lines, data={"files": [one._asdict() for one in valid]})


def check(path: Path) -> ValidFile:
    kind = kind_of(path)
    warnings = kind.load(path) or ()
    return ValidFile(path.as_posix(), kind.name, list(warnings))


def _joined(errors: Sequence[CanaryError]) -> CanaryError:
    if len(errors) == 1:
        return errors[0]
    message = "\n  ".join([f"{len(errors)} files are not valid:", *map(str, errors)])
    return CanaryError("INVALID_FILE", message, details={**errors[0].details, "count": len(errors)})
