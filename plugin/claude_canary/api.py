"""What the package's public names stand for. Nothing here prints or exits."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.report import Check as Check
from claude_canary.report import Report, Result
from claude_canary.report import Verdict as Verdict
from claude_canary.reports import stored
from claude_canary.scenarios import loading
from claude_canary.scenarios.scenario import Scenario
from claude_canary.sharing.compat import manifests
from claude_canary.sharing.compat.manifests import Manifest as Manifest
from claude_canary.sharing.compat.queries import explain as explain
from claude_canary.sharing.compat.queries import first_bad as first_bad
from claude_canary.sharing.compat.queries import latest_good as latest_good
from claude_canary.sharing.compat.queries import query as query
from claude_canary.suites import running
from claude_canary.suites import suite_file as suites
from claude_canary.suites.selection import Filters, parse_shard
from claude_canary.system import git
from claude_canary.trials.budget import Budget
from claude_canary.trials.trial import Trial


def load_scenario(path: str | PathLike[str]) -> Scenario:
    """Read and check a YAML, JSON or TOML scenario. A mistake raises CanaryError, with its file and line."""
    return loading.load_scenario(Path(path))


def run_scenario(
    scenario: Scenario | str | PathLike[str],
    *,
    executable: str | Path | None = None,
    ref: str = "HEAD",
    dirty: bool = False,
    max_budget_usd: float | None = None,
) -> Result:
    """Run once, as `canary run` does in the current folder. What could not be measured has the verdict `error`."""
    _check_budget(max_budget_usd)
    if not isinstance(scenario, Scenario):
        scenario = load_scenario(scenario)
    return Budget(max_budget_usd).run(Trial(scenario, executable, _repository(ref, dirty), ref, dirty))


def run_suite(
    path: str | PathLike[str],
    *,
    tag: str | None = None,
    changed: Iterable[str] | None = None,
    shard: str | None = None,
    concurrency: int | None = None,
    executable: str | Path | None = None,
    ref: str = "HEAD",
    dirty: bool = False,
    max_budget_usd: float | None = None,
) -> Report:
    """Run a suite file, as `canary suite` does in the current folder. An option left out is the file's own."""
    _check_budget(max_budget_usd)
    _repository(ref, dirty)
    if concurrency is not None and not 1 <= concurrency <= suites.MAX_CONCURRENCY:
        raise CanaryError("USAGE", f"concurrency must be from 1 to {suites.MAX_CONCURRENCY}, not {concurrency}")
    if isinstance(changed, str):  # its letters would affect nothing, and a suite that selects nothing passes
        raise CanaryError("USAGE", "changed must be a list of paths, not one text")
    suite = suites.load_suite(Path(path))
    suite = suite._replace(
        concurrency=concurrency or suite.concurrency, max_budget_usd=max_budget_usd or suite.max_budget_usd
    )
    filters = Filters(tag, list(changed or ()) or None, None if shard is None else parse_shard(shard))
    return running.run_suite(suite, filters, executable=executable, ref=ref, dirty=dirty)


def load_report(path: str | PathLike[str]) -> Report:
    """Read a stored result or the saved output of `--json`, also one of claude-code-canary's."""
    return stored.load_report(Path(path))


def load_manifests(*paths: str | PathLike[str]) -> list[Manifest]:
    """The compatibility claims of these manifests and registries, each once."""
    return manifests.load_all(map(Path, paths))


def _repository(ref: str, dirty: bool) -> Path | None:
    if dirty and ref != "HEAD":
        raise CanaryError("USAGE", "dirty runs on HEAD, so it cannot go with another ref")
    repository = git.root(Path.cwd())
    if repository is None and (dirty or ref != "HEAD"):
        raise CanaryError("USAGE", "dirty and ref need a git repository, and this folder is in none")
    return repository


def _check_budget(dollars: float | None) -> None:
    if dollars is not None and not 0 < dollars < float("inf"):
        raise CanaryError("USAGE", f"max_budget_usd must be an amount above 0, not {dollars}")
