"""`canary upgrade-check`."""

from __future__ import annotations

import argparse
import os
import shutil
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from claude_canary.cli.parsing import Parser
from claude_canary.errors import CanaryError
from claude_canary.report import Report

if TYPE_CHECKING:
    from claude_canary.host.setup.discovery import Setup
    from claude_canary.upgrade.check import Prober

_MOST_AT_ONCE = 6


def upgrade_check(parser: Parser) -> None:
    parser.add_argument("--from", dest="old", metavar="V", help="a version, stable or latest (default: your `claude`)")
    parser.add_argument("--to", dest="new", default="latest", metavar="V", help="likewise (default: %(default)s)")
    parser.add_argument("--bisect", action="store_true", help="find the release that brought each difference")
    parser.add_argument(
        "--save",
        nargs="?",
        type=Path,
        const=Path(".canary", "upgrade"),
        metavar="DIR",
        help="keep the probes as scenarios that expect what --from does (default: %(const)s)",
    )
    parser.add_argument(
        "--plugin-dir", action="append", type=Path, default=[], metavar="DIR", help="also probe the plugin in DIR"
    )
    parser.runs(_upgrade_check, example="canary upgrade-check --from 2.1.212 --to latest --bisect", judges=True)


def _upgrade_check(args: argparse.Namespace) -> Report:
    from claude_canary.host import releases
    from claude_canary.host.setup import project
    from claude_canary.probes import safeguards
    from claude_canary.scenarios import generated
    from claude_canary.system.terminal import progress
    from claude_canary.upgrade import check, replica

    safeguards.check_machine()
    if args.save:  # refused now, and not when the report is ready
        generated.replaceable(args.save, generated.UPGRADE_MARKER, force=True)
    setup = _setup(args.plugin_dir)
    installed = {} if args.old else _installed()
    old, new = releases.resolve(args.old or next(iter(installed))), releases.resolve(args.new)
    plan = replica.plan(setup, Path.home().resolve(), project.file_names(setup.project))
    if not plan.conversations:
        progress(f"Found nothing to probe in {setup.project} or {setup.configuration}")
    prober = check.Prober(plan, installed, min(os.cpu_count() or 1, _MOST_AT_ONCE), progress)
    report = check.compare(prober, old, new, args.bisect)
    return _saved(report, prober, old, args.save) if args.save and plan.conversations else report


def _setup(plugin_folders: list[Path]) -> Setup:
    from claude_canary.context.places import claude_folder
    from claude_canary.host.setup import project
    from claude_canary.host.setup.discovery import discover_setup
    from claude_canary.system import git

    here = Path.cwd().resolve()
    root = here if (here / ".claude").is_dir() else git.root(here) or here
    setup = discover_setup(root, Path(claude_folder()).resolve(), plugin_folders, project.plugin_folders(root))
    for scope in setup.scopes:
        for warning in setup.warnings if not scope.settings else ():
            if warning.startswith(f"{scope.settings_path}:"):
                raise CanaryError("INVALID_FILE", warning, hint="Claude Code cannot use this file either")
    return setup


def _installed() -> dict[str, Path]:
    from claude_canary.host import releases

    found = shutil.which("claude")
    version = releases.version_of(found) if found else None
    if not (found and version):
        message = "found no `claude` on the PATH that names its release"
        raise CanaryError("NO_EXECUTABLE", message, hint="name the release to start from with --from", unmeasured=True)
    return {version: Path(found).absolute()}


def _saved(report: Report, prober: Prober, old: str, folder: Path) -> Report:
    from claude_canary.scenarios import generated
    from claude_canary.upgrade import saving

    scenarios = [
        saving.scenario(conversation, prober.outcomes[old, conversation.name])
        for conversation in prober.plan.conversations
    ]
    heading = f"Written by `canary upgrade-check --save`. It expects what Claude Code {old} did."
    texts = {f"{scenario.name}.canary.yml": generated.text_of(scenario, heading) for scenario in scenarios}
    paths = generated.write(folder, generated.UPGRADE_MARKER, texts, force=True)
    summary = [*report.summary, *(f"Saved {path}" for path in paths)]
    return replace(report, summary=summary, data={**report.data, "saved": [path.as_posix() for path in paths]})
