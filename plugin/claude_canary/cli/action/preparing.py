"""What a fresh runner lacks: a pull request's commits, Claude Code, and a cache of its releases."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
from pathlib import Path

from claude_canary.cli.action import job
from claude_canary.cli.action.inputs import Inputs, mode_of
from claude_canary.errors import CanaryError
from claude_canary.host import releases
from claude_canary.host.releases import cache
from claude_canary.lanes import manifest
from claude_canary.report import Report
from claude_canary.system import git
from claude_canary.system.terminal import progress

_RUN_CLAUDE = ("run", "pr-check", "baseline-check", "suite", "rules", "guard-check")


def with_pull_request(inputs: Inputs) -> Inputs:
    """For pr-check, a blank ref is the pull request's own commit, which a shallow checkout has to fetch."""
    pull = job.pull_request() if mode_of(inputs) == "pr-check" else None
    if pull is None:
        return inputs
    blank = {
        name: sha
        for name, sha in (("base-ref", pull.base), ("head-ref", pull.head))
        if name not in inputs
    }
    for sha in blank.values():
        try:
            git.commit(Path.cwd(), sha)
        except CanaryError:
            progress(f"Fetching {sha}")
            _fetch("--end-of-options", "origin", sha)
    if len(blank) == 2 and _lacks_common_commit(pull):
        progress("Fetching the history, to find where the pull request began")
        _fetch("--unshallow", "--end-of-options", "origin", *blank.values())
    return {**inputs, **blank}


def _fetch(*words: str) -> None:
    git.run(Path.cwd(), "fetch", "--quiet", "--no-tags", *words)


def _lacks_common_commit(pull: job.PullRequest) -> bool:
    shallow = git.run(Path.cwd(), "rev-parse", "--is-shallow-repository").strip() == "true"
    return shallow and git.merge_base(Path.cwd(), pull.base, pull.head) is None


def provide_claude(inputs: Inputs) -> str | None:
    """Put a release on the PATH if one is asked for, or if one is needed and there is none. Returns its version."""
    wanted = inputs.get("claude-version")
    if wanted is None and not shutil.which("claude"):
        if mode_of(inputs) == "upgrade-check" and "from" not in inputs:
            hint = 'set "from" to the release that you use'
            raise CanaryError(
                "USAGE", "no Claude Code is installed here to upgrade from", hint=hint
            )
        wanted = "latest" if _runs_claude(inputs) else None
    if wanted is None:
        return None
    release = releases.install(releases.resolve(wanted), None, progress)
    os.environ["PATH"] = os.pathsep.join(
        [str(release.executable.parent), os.environ.get("PATH", os.defpath)]
    )
    return release.version


def trim_cache(report: Report, provided: str | None) -> str:
    """Drop the releases that this run had no use for, as each is some 300 MB. Returns a key for those that are left."""
    if report.results:
        used = {provided, *re.findall(r"\d+\.\d+\.\d+", json.dumps(report.to_json()))}
        for version, platform in cache.entries():
            if version not in used:
                cache.remove(version, platform, progress)
    left = cache.entries()
    if not left:
        return ""
    return hashlib.sha256(json.dumps(left).encode()).hexdigest()[:16]


def _runs_claude(inputs: Inputs) -> bool:
    if mode_of(inputs) != "lane":
        return mode_of(inputs) in _RUN_CLAUDE
    lanes = manifest.load_manifest(Path(inputs.get("lane-manifest", manifest.DEFAULT_PATH))).lanes
    lane = lanes.get(inputs.get("lane", os.environ.get("LANE", "")))
    return lane is not None and any(case.kind == "scenario" for case in lane.cases)
