"""The entry point of action.yml, which has two steps here so that only the second is given a token."""

from __future__ import annotations

import hashlib
import json
import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from claude_canary.cli.action import comments, job, modes, preparing
from claude_canary.cli.action.inputs import Inputs, mode_of, required, switch, take_inputs
from claude_canary.cli.main import EXIT_STATUS, clean_up_when_ended
from claude_canary.errors import CanaryError
from claude_canary.report import Report, overall
from claude_canary.reports import markdown, text
from claude_canary.reports.store import results_folder, slug, stamp
from claude_canary.sharing.scrub.scrubbing import scrub
from claude_canary.system import files, git
from claude_canary.system.redaction import redact, secret_values

# The inputs that tell one check of a pull request from another.
_IDENTITY = (
    *(
        "scenario",
        "suite",
        "tag",
        "shard",
        "plugin",
        "mcp-contract",
        "rules-spec",
        "lane",
        "provider",
        "cases",
    ),
    *("from", "to", "versions", "platform", "claude-version", "baseline", "guards"),
)


class _Outcome(NamedTuple):
    report: Report
    status: int
    cache_key: str = ""


def main(step: str) -> int:
    clean_up_when_ended()
    inputs = take_inputs()
    try:
        if step == "comment":
            return _comment(inputs)
        return _run(inputs)
    except KeyboardInterrupt:
        return 130
    except (CanaryError, OSError) as error:
        job.annotate("error", _masked(str(error)))
        return 3


def _run(inputs: Inputs) -> int:
    # these stand if the step never gets to its end
    job.set_outputs({"passed": "false", "exit-code": "3"})
    with job.plain_log():
        report, status, cache_key = _judge(inputs)
        print(_masked(text.render(report)))
        folder = results_folder(git.root(Path.cwd()) or Path.cwd())
        uploads = inputs.get("upload-results", "true").lower() == "true"
        if uploads and (scrubbed := scrub(folder, strict=True)).verdict != "pass":
            print(text.render(scrubbed))
            report = _withheld(report, scrubbed)
            uploads = False
            status = status or EXIT_STATUS[scrubbed.verdict]
    page = _masked(markdown.render(report, f"canary {mode_of(inputs)}"))
    path = folder / f"{stamp(report.created_at)}-{slug(mode_of(inputs))}-summary.md"
    files.write_text(path, page)
    job.add_summary(page)
    job.set_outputs(
        {
            "results-path": str(folder),
            "report-path": str(path),
            "passed": json.dumps(status == 0),
            "exit-code": str(status),
            "artifact-name": inputs.get("artifact-name") or _artifact_name(inputs),
            "upload": json.dumps(uploads),
            "cache-key": cache_key,
            "check": _check_name(inputs),
        }
    )
    if status == 2:
        job.annotate("error", _masked(report.summary[0]))
    elif status:
        job.annotate("error", _masked(f"{mode_of(inputs)}: {report.verdict}"))
    return status


def _judge(inputs: Inputs) -> _Outcome:
    """Whatever stops the command becomes a report, so that no older pass stays in the comment."""
    try:
        for name in ("upload-results", "comment-pr", "cache-releases"):
            switch(inputs, name)
        args = modes.parse(preparing.with_pull_request(inputs))
        if cache := inputs.get("cache-path"):
            os.environ["CANARY_CACHE"] = cache
        provided = preparing.provide_claude(inputs)
        report: Report = args.handler(args)
        for name in modes.unused(inputs):
            report = report.with_lines(
                f'warning: the mode {mode_of(inputs)} ignores the input "{name}"'
            )
        cache_key = ""
        if cache:
            cache_key = preparing.trim_cache(report, provided)
        return _Outcome(report, EXIT_STATUS[report.verdict], cache_key)
    except CanaryError as error:
        return _Outcome(Report("action", "error", [str(error)]), 3 if error.unmeasured else 2)
    except Exception as error:
        return _Outcome(Report("action", "error", [f"{type(error).__name__}: {error}"]), 3)


def _withheld(report: Report, scrubbed: Report) -> Report:
    return replace(
        report,
        verdict=overall([report.verdict, scrubbed.verdict]),
        results=[*report.results, *scrubbed.results],
        summary=[
            *report.summary,
            "Nothing was uploaded, as `canary scrub --strict` did not pass.",
            *scrubbed.summary,
        ],
    )


def _artifact_name(inputs: Inputs) -> str:
    """The jobs of a matrix share all that the runner tells about them, and an artifact's name must be its own."""
    run = (os.environ.get(name, "0") for name in ("GITHUB_RUN_ID", "GITHUB_RUN_ATTEMPT"))
    return "-".join(["canary", slug(mode_of(inputs)), *run, os.urandom(4).hex()])


def _check_name(inputs: Inputs) -> str:
    place = map(os.environ.get, ("GITHUB_WORKFLOW", "GITHUB_JOB", "RUNNER_OS", "RUNNER_ARCH"))
    identity = [*place, mode_of(inputs), *map(inputs.get, _IDENTITY)]
    return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]


def _comment(inputs: Inputs) -> int:
    """It never fails the job."""
    token = inputs.get("github-token", "")
    try:
        pull = job.pull_request()
        if pull is None:
            job.annotate("notice", "no comment was written, as this run is not for a pull request")
            return 0
        page = files.read_text(Path(required(inputs, "report-path")))
        comments.keep_comment(
            pull.number, required(inputs, "check"), f"{page}\nFor commit {pull.head}.\n", token
        )
    except Exception as error:
        job.annotate("warning", redact(f"the comment was not written: {error}", [token]))
    return 0


def _masked(shown: str) -> str:
    return redact(shown, secret_values(os.environ))
