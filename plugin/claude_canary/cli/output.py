"""Handing a finished report to the user, in the forms that they asked for."""

from __future__ import annotations

import argparse
import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from claude_canary.errors import CanaryError
from claude_canary.report import Report
from claude_canary.reports import outputs, text
from claude_canary.system.terminal import progress, wants_colour

if TYPE_CHECKING:
    from claude_canary.cli.parsing import Handler

_KINDS = {"junit": outputs.JUNIT, "sarif": outputs.SARIF}
_WRITTEN = ("junit", "sarif", "output", "file", "state", "html", "save_script", "save_snapshot")


def deliver(report: Report, args: argparse.Namespace) -> None:
    if args.json:
        print(json.dumps(report.to_json(), indent=2))
    else:
        print(text.render(report, wants_colour(sys.stdout)))
    sys.stdout.flush()


def with_files(handler: Handler, command: str, args: argparse.Namespace) -> Report | None:
    """Run a command and write its --junit and --sarif. If it stops early, they say so: an older pass must not stay."""
    wanted = {
        form: Path(getattr(args, form))
        for form in ("junit", "sarif")
        if getattr(args, form) is not None
    }
    for form, path in wanted.items():
        outputs.check_replaceable(path, _KINDS[form])
        _make_room(path)
    _refuse_twice_named(args)
    try:
        report = handler(args)
    except BaseException as error:
        from claude_canary.system.redaction import redact, secret_values

        reason = redact(str(error) or "interrupted", secret_values(os.environ))
        _write(Report(command, "error", [reason]), wanted)
        raise
    if report:
        _write(report, wanted)
    return report


def _refuse_twice_named(args: argparse.Namespace) -> None:
    """The later output would replace the earlier, which does not exist yet to be recognised."""
    flags: dict[str, str] = {}
    for flag in _WRITTEN:
        value = getattr(args, flag, None)
        if value and isinstance(value, (str, Path)):
            first = flags.setdefault(os.path.realpath(value), flag)
            if first != flag:
                raise CanaryError("USAGE", f"two options name the same file, {value}")


def _make_room(path: Path) -> None:
    """Before the run, while nothing is paid for."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CanaryError("USAGE", f"cannot make the folder of {path}: {error.strerror}") from error
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise CanaryError(
            "USAGE", f"cannot write {path}", hint="name a file in a folder that you may write to"
        )


def _write(report: Report, wanted: dict[str, Path]) -> None:
    from claude_canary.reports import junit, sarif

    for form, path in wanted.items():
        content = junit.render(report) if form == "junit" else sarif.render(report)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode())  # in place, as it may be a pipe or a device
        except OSError as error:
            progress(f"canary: warning: cannot write {path}: {error.strerror}")
