"""What the package's public names stand for. Nothing here prints, exits or stores a result."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Literal, Union

from claude_canary.errors import CanaryError
from claude_canary.report import Check as Check
from claude_canary.report import Report
from claude_canary.report import Result as Result
from claude_canary.report import Verdict as Verdict
from claude_canary.reports import stored
from claude_canary.reports.runs import Metrics as Metrics
from claude_canary.reports.runs import RunResult
from claude_canary.scenarios import loading
from claude_canary.scenarios.scenario import Scenario
from claude_canary.sharing.compat import manifests
from claude_canary.sharing.compat.manifests import Manifest as Manifest
from claude_canary.sharing.compat.queries import explain as explain
from claude_canary.sharing.compat.queries import first_bad as first_bad
from claude_canary.sharing.compat.queries import latest_good as latest_good
from claude_canary.sharing.compat.queries import query as query
from claude_canary.trials.runner import Runner

FilePath = Union[str, "PathLike[str]"]
Format = Literal["text", "json", "markdown", "html", "junit", "sarif"]


def load_scenario(path: FilePath) -> Scenario:
    """Read and check a YAML, JSON or TOML scenario. A mistake raises CanaryError, with its file and line."""
    return loading.load_scenario(Path(path))


def run_scenario(
    scenario: Scenario | FilePath,
    *,
    executable: str | Path | None = None,
    release: str | None = None,
    ref: str = "HEAD",
    dirty: bool = False,
    max_budget_usd: float | None = None,
) -> RunResult:
    """Run once, as `canary run` does in the current folder. What could not be measured has the verdict `error`."""
    runner = Runner(
        executable=executable, release=release, ref=ref, dirty=dirty, max_budget_usd=max_budget_usd
    )
    return runner.run(runner.trial(_scenario(scenario)))


def run_suite(
    path: FilePath,
    *,
    tag: str | None = None,
    changed: Iterable[str] | None = None,
    since: str | None = None,
    shard: str | None = None,
    concurrency: int | None = None,
    executable: str | Path | None = None,
    release: str | None = None,
    ref: str = "HEAD",
    dirty: bool = False,
    max_budget_usd: float | None = None,
) -> Report:
    """Run a suite file, as `canary suite` does in the current folder. An option left out is the file's own."""
    from claude_canary.suites import running, selection, suite_file

    runner = Runner(
        executable=executable,
        release=release,
        ref=ref,
        dirty=dirty,
        max_budget_usd=max_budget_usd,
        concurrency=concurrency,
    )
    paths = _texts("changed", changed or ())
    suite = suite_file.load_suite(Path(path))
    filters = selection.filters(
        suite, tag=tag, changed=paths, since=since, shard=shard, at=ref, dirty=dirty
    )
    return running.run_suite(runner, suite, filters)


def compare(
    scenario: Scenario | FilePath,
    baseline: str | Path,
    candidate: str | Path = "latest",
    *,
    runs: int = 1,
    requests: bool = False,
    ref: str = "HEAD",
    dirty: bool = False,
    max_budget_usd: float | None = None,
) -> Report:
    """As `canary compare`. A side is a release if it is text, and an executable if it is a Path."""
    from claude_canary.compare.releases import Program, compare_releases

    def program(side: str | Path) -> Program:
        if isinstance(side, str):
            return Program(release=side)
        return Program(executable=str(side.absolute()))

    _check_runs(runs)
    runner = Runner(ref=ref, dirty=dirty, max_budget_usd=max_budget_usd)
    loaded = _scenario(scenario)
    return compare_releases(
        runner, loaded, program(baseline), program(candidate), runs=runs, requests=requests
    )


def bisect(
    scenario: Scenario | FilePath,
    good: str | None = None,
    bad: str | None = None,
    *,
    executables: Iterable[str | Path] = (),
    scan: bool = False,
    errors_are_bad: bool = False,
    runs: int | None = None,
    ref: str = "HEAD",
    dirty: bool = False,
    max_budget_usd: float | None = None,
) -> Report:
    """As `canary bisect`, over the releases from `good` to `bad`, or over `executables`."""
    from claude_canary.bisect import bisection, candidates

    if runs is not None:
        _check_runs(runs)
    runner = Runner(ref=ref, dirty=dirty, max_budget_usd=max_budget_usd)
    chosen = candidates.chosen(runner, good, bad, _texts("executables", executables))
    return bisection.find_change(
        runner,
        _scenario(scenario),
        chosen,
        runs=runs,
        scan=scan,
        errors_are_bad=errors_are_bad,
    )


def run_plugin_suite(
    plugin: FilePath,
    *,
    releases: Iterable[str] = (),
    last: int | None = None,
    suite: FilePath | None = None,
    max_budget_usd: float | None = None,
) -> Report:
    """As `canary plugin-suite`, on these `releases` or on the `last` few."""
    from claude_canary.host.releases.choice import ReleaseChoice
    from claude_canary.plugins import testing

    choice = ReleaseChoice(_texts("releases", releases), newest=last)
    folder = Path(suite) if suite else None
    return testing.run_plugin_suite(
        Runner(max_budget_usd=max_budget_usd), Path(plugin), choice, suite_folder=folder
    )


def upgrade_check(
    old: str | None = None,
    new: str | None = None,
    *,
    plugins: Iterable[FilePath] = (),
    bisect: bool = False,
    shard: str | None = None,
    concurrency: int | None = None,
    dry_run: bool = False,
) -> Report:
    """As `canary upgrade-check --from old --to new`, on the setup of the current folder."""
    from claude_canary.trials.shards import parse_shard
    from claude_canary.upgrade import check

    return check.upgrade_check(
        Runner(concurrency=concurrency),
        old,
        new,
        plugins=[Path(folder) for folder in _texts("plugins", plugins)],
        bisect=bisect,
        shard=parse_shard(shard),
        dry_run=dry_run,
    )


def render(report: Report | Result, format: Format = "text") -> str:
    """A report, or a single result, as the commands print or write it."""
    from claude_canary.reports import rendering

    if isinstance(report, Result):
        report = Report("run", report.verdict, results=[report], created_at=report.created_at)
    return rendering.render(report, format)


def load_report(path: FilePath) -> Report:
    """Read a stored result or the saved output of `--json`, also one of claude-code-canary's."""
    return stored.load_report(Path(path))


def load_manifests(*paths: FilePath) -> list[Manifest]:
    """The compatibility claims of these manifests and registries, each once."""
    return manifests.load_all(map(Path, paths))


def _scenario(given: Scenario | FilePath) -> Scenario:
    if isinstance(given, Scenario):
        return given
    return load_scenario(given)


def _texts(name: str, given: Iterable[object]) -> Sequence[str]:
    if isinstance(given, str):  # it would be taken letter by letter
        raise CanaryError("USAGE", f"{name} must be a list, not one text")
    return [str(item) for item in given]


def _check_runs(runs: int) -> None:
    if runs < 1:
        raise CanaryError("USAGE", f"runs must be at least 1, not {runs}")
