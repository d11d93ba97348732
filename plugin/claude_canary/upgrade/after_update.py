"""The check that a hook starts in the background, at the first start on a new release."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from claude_canary.context import places, updates
from claude_canary.errors import CanaryError
from claude_canary.report import Report
from claude_canary.system import locks
from claude_canary.system.redaction import redact, secret_values
from claude_canary.system.terminal import printable
from claude_canary.trials.runner import Runner
from claude_canary.upgrade import installed
from claude_canary.upgrade.check import upgrade_check

_NICENESS = 15
_QUEUE_SECONDS = 3600
_LONGEST_MESSAGE = 240


def main(downloads: str, new: str, *earlier: str) -> None:
    """In the project's folder.

    `earlier` are the releases that `new` may be compared with, best first.
    """
    if hasattr(os, "nice"):
        with suppress(OSError):
            os.nice(_NICENESS)
    project = os.getcwd()
    outcome: dict[str, object] = {"version": updates.FORMAT, "project": project}
    try:
        # Several projects that are opened after one update take turns.
        with locks.held(Path(places.home(), "updates", "lock"), _QUEUE_SECONDS):
            report = _check(new, earlier, may_download=downloads == "download")
    except CanaryError as error:
        outcome.update(status="error", reason=_clean(str(error)))
    else:
        outcome.update(
            status=report.verdict,
            summaryLines=[_clean(line) for line in report.summary],
        )
        if report.verdict == "fail":
            places.write(
                os.path.join(updates.project_folder(project), updates.NOTICE),
                _line(report) + "\n",
            )
    places.write(updates.outcome_file(project, new), json.dumps(outcome, indent=2) + "\n")


def _check(new: str, earlier: Sequence[str], may_download: bool) -> Report:
    runner = Runner(concurrency=1)
    if may_download:
        return upgrade_check(runner, earlier[0], new, executables=_at_hand([earlier[0], new]))
    for old in earlier:
        executables = _at_hand([old, new])
        if len(executables) == 2:
            return upgrade_check(runner, old, new, executables=executables)
    message = f"{earlier[0]} and {new} are not both on this machine"
    hint = 'run `canary upgrade-check`, or set "downloadAfterUpdate": true'
    raise CanaryError("RELEASE_UNAVAILABLE", message, hint=hint, unmeasured=True)


def _at_hand(versions: Sequence[str]) -> dict[str, Path]:
    return {version: path for version in versions if (path := installed.at_hand(version))}


def _line(report: Report) -> str:
    old = report.data["from"]
    new = report.data["to"]
    worst, *others = report.data["differences"]
    message = " ".join(_clean(worst["message"]).split()).rstrip(".")
    if len(message) > _LONGEST_MESSAGE:
        message = f"{message[:_LONGEST_MESSAGE]}…"
    if others:
        message += f" (and {len(others)} more)"
    command = f"/canary:upgrade-check --from {old} --to {new}"
    return f"Canary: Claude Code {new} treats your setup differently: {message}. See {command}"


def _clean(text: str) -> str:
    return printable(redact(text, secret_values(os.environ)))
