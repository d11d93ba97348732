"""`canary plugin-init`, `plugin-matrix` and `plugin-suite`."""

from __future__ import annotations

import argparse
import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from claude_canary.cli.commands.scenario import dollars
from claude_canary.cli.parsing import Parser, whole_number
from claude_canary.errors import CanaryError
from claude_canary.report import Report

if TYPE_CHECKING:
    from claude_canary.host.setup.components import Surface
    from claude_canary.scenarios.scenario import Scenario

RELEASE_LIMIT = 50
_USUAL_RELEASES = 10
_MOST_AT_ONCE = 4


def plugin_init(parser: Parser) -> None:
    parser.add_argument("plugin", type=Path, metavar="DIR", help="the plugin's folder")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="default: .canary/plugins/NAME")
    parser.add_argument("-f", "--force", action="store_true", help="replace the files that were generated before")
    parser.runs(_init, example="canary plugin-init ./my-plugin")


def plugin_matrix(parser: Parser) -> None:
    default = Path(".canary", "plugin-smoke.canary.yml")
    parser.add_argument("scenario", nargs="?", type=Path, default=default, help="default: %(default)s")
    _add_shared(parser)
    example = "canary plugin-matrix .canary/plugins/my-plugin/load.canary.yml --plugin ./my-plugin --last 5"
    parser.runs(_matrix, example=example, judges=True)


def plugin_suite(parser: Parser) -> None:
    _add_shared(parser)
    parser.add_argument("--suite", type=Path, metavar="DIR", help="default: .canary/plugins/NAME")
    parser.add_argument(
        "--max-runs", type=whole_number(1, 10_000), default=200, metavar="N", help="refuse more (default: %(default)s)"
    )
    parser.runs(_suite, example="canary plugin-suite --plugin ./my-plugin --last 3", judges=True)


def _add_shared(parser: Parser) -> None:
    parser.add_argument("--plugin", type=Path, required=True, metavar="DIR", help="the plugin's folder")
    parser.add_argument("--versions", nargs="+", metavar="V", help="these releases")
    parser.add_argument("--from", dest="first", metavar="V", help="every release from this one")
    parser.add_argument("--to", dest="final", metavar="V", help="up to this one (default: latest)")
    parser.add_argument(
        "--last",
        type=whole_number(1, RELEASE_LIMIT),
        metavar="N",
        help=f"the newest N releases (default: {_USUAL_RELEASES})",
    )
    parser.add_argument("--platform", help="the build to download (default: this machine's)")
    parser.add_argument("--allow-incompatible", action="store_true", help="exit with 0 even if a scenario fails")
    parser.add_argument("--max-budget-usd", type=dollars, metavar="USD", help="a cap on all live runs together")
    parser.add_argument("--dry-run", action="store_true", help="say what would run, and run nothing")


def _init(args: argparse.Namespace) -> Report:
    from claude_canary.host.setup import plugin as discovery
    from claude_canary.plugins import generator, suites

    plugin = discovery.discover_plugin(args.plugin)
    suite, folder = generator.generate(plugin), args.output or suites.default_folder(plugin)
    paths = suites.write(plugin, suite, folder, args.force)
    command = [
        "canary",
        "plugin-suite",
        "--plugin",
        str(args.plugin),
        *(["--suite", str(folder)] if args.output else []),
    ]
    summary = [
        f"Wrote scenarios for {plugin.name} to {folder}: {', '.join(one.name for one in suite.scenarios.values())}",
        *(f"Monitor {monitor.name}: listed, and never started" for monitor in plugin.monitors),
        *(f"Dependency {name}: listed, and never loaded" for name in plugin.dependencies),
        *(f"warning: {warning}" for warning in suites.warnings(plugin, suite)),
        f"Next: `{shlex.join(command)} --last 3`. It needs no key, and runs the plugin's own hooks and servers.",
    ]
    data = {**suites.described(plugin, suite), "outputDir": folder.as_posix(), "files": [p.as_posix() for p in paths]}
    return Report("plugin-init", "pass", summary, data=data)


def _matrix(args: argparse.Namespace) -> Report:
    from claude_canary.host.setup.plugin import discover_plugin
    from claude_canary.scenarios.loading import load_scenario

    plugin = discover_plugin(args.plugin)
    return _run("plugin-matrix", plugin, [load_scenario(args.scenario)], _versions(args), plugin.warnings, args)


def _suite(args: argparse.Namespace) -> Report:
    from claude_canary.host.setup import plugin as discovery
    from claude_canary.plugins import generator, suites

    plugin = discovery.discover_plugin(args.plugin)
    suite = generator.generate(plugin)
    scenarios, versions = suites.load(plugin, suite, args.suite or suites.default_folder(plugin)), _versions(args)
    if (runs := len(scenarios) * len(versions)) > args.max_runs:
        message = (
            f"{len(scenarios)} scenarios on {len(versions)} releases are {runs} runs, over --max-runs {args.max_runs}"
        )
        raise CanaryError("TOO_MANY_RUNS", message, hint="choose fewer releases, or raise --max-runs")
    return _run("plugin-suite", plugin, scenarios, versions, suites.warnings(plugin, suite), args)


def _versions(args: argparse.Namespace) -> list[str]:
    from claude_canary.host import releases

    if sum(map(bool, (args.versions, args.first or args.final, args.last))) > 1 or (args.final and not args.first):
        raise CanaryError("USAGE", "choose the releases with one of --versions, --from with --to, and --last")
    if args.versions:
        names = (name for word in args.versions for name in word.replace(",", " ").split())
        versions = sorted(set(map(releases.resolve, names)), key=releases.order)
    elif args.first:
        versions = releases.between(args.first, args.final or "latest")
    else:
        versions = releases.published()[-(args.last or _USUAL_RELEASES) :]
    if not 0 < len(versions) <= RELEASE_LIMIT:
        raise CanaryError("USAGE", f"that is {len(versions)} releases", hint=f"choose from 1 to {RELEASE_LIMIT}")
    return versions


def _run(
    kind: str,
    plugin: Surface,
    scenarios: Sequence[Scenario],
    versions: Sequence[str],
    notes: Sequence[str],
    args: argparse.Namespace,
) -> Report:
    from claude_canary.plugins import matrix as plugin_matrix
    from claude_canary.system import git
    from claude_canary.system.terminal import progress
    from claude_canary.trials import results
    from claude_canary.trials.budget import Budget

    live = sum(scenario.model == "live" for scenario in scenarios) * len(versions)
    if args.dry_run:
        return _plan(len(scenarios) * len(versions), live, versions, args.max_budget_usd)
    repository = git.root(Path.cwd())
    trials = [plugin_matrix.trial_of(plugin, scenario, repository) for scenario in scenarios]
    concurrency = 1 if live else min(os.cpu_count() or 1, _MOST_AT_ONCE)
    grid = plugin_matrix.run(trials, versions, args.platform, Budget(args.max_budget_usd), concurrency, progress)
    report = plugin_matrix.report(kind, plugin, grid, notes, args.allow_incompatible)
    return results.stored(report, repository or Path.cwd(), f"{plugin.name}-{kind}")


def _plan(runs: int, live: int, versions: Sequence[str], cap: float | None) -> Report:
    from claude_canary.trials.estimates import cost

    summary = [f"Would make {runs} run{'s' * (runs > 1)} on {', '.join(versions)}.", cost(live > 0, cap)]
    data = {"dryRun": True, "runs": runs, "liveRuns": live, "versions": list(versions), "maxBudgetUsd": cap}
    return Report("plan", "pass", summary, data=data)
