"""`canary watch`."""

from __future__ import annotations

import argparse
import hashlib
import os
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from claude_canary.cli.commands.scenario import dollars
from claude_canary.cli.parsing import Parser, whole_number
from claude_canary.errors import CanaryError
from claude_canary.report import Report
from claude_canary.suites.suite_file import DEFAULT_PATH, MAX_CONCURRENCY, load_suite
from claude_canary.system import files, locks
from claude_canary.system.terminal import progress

if TYPE_CHECKING:
    from claude_canary.bisect.watch import Watch

_STATE = Path(".canary", "watch-state.json")
_WAIT_SECONDS = 600


def watch(parser: Parser) -> None:
    parser.add_argument("--suite", type=Path, default=DEFAULT_PATH, metavar="FILE", help="default: %(default)s")
    state = "where it remembers what it has tested (default: %(default)s)"
    parser.add_argument("--state", type=Path, default=_STATE, metavar="FILE", help=state)
    parser.add_argument("--good", metavar="VERSION", help="while no release is known to be good, test this one first")
    action = parser.add_mutually_exclusive_group()
    check = "say what is new and what would run; fetch, run and store nothing"
    action.add_argument("--check-only", "--dry-run", action="store_true", help=check)
    action.add_argument("--accept", action="store_true", help="accept the failures that are open, and run nothing")
    parser.add_argument("--tag", help="only the scenarios with this tag")
    parser.add_argument("--shard", metavar="N/M", help="only the Nth of M parts")
    concurrency = whole_number(1, MAX_CONCURRENCY)
    parser.add_argument("--concurrency", type=concurrency, metavar="N", help="how many scenarios run at once")
    parser.add_argument("--platform", help="the build to fetch, such as linux-x64-musl (default: this machine's)")
    parser.add_argument("--max-budget-usd", type=dollars, metavar="USD", help="stop at this cost, over all runs")
    parser.runs(_watch, example="canary watch --suite .canary/release.suite.yml --good 2.1.200", judges=True)


def _watch(args: argparse.Namespace) -> Report:
    report = _accept(args.state) if args.accept else _look(args)
    return replace(report, data={**report.data, "statePath": str(args.state.absolute())})


def _accept(path: Path) -> Report:
    from claude_canary.bisect.watch import accept
    from claude_canary.bisect.watch_report import accepted_report
    from claude_canary.bisect.watch_state import load_state, save_state

    with _locked(path):
        before = load_state(path)
        state = accept(before)
        save_state(path, state)
    return accepted_report(before, state)


def _look(args: argparse.Namespace) -> Report:
    from claude_canary.bisect.watch import advance, current, is_due
    from claude_canary.bisect.watch_report import idle_report, status_after, tested_report
    from claude_canary.bisect.watch_state import load_state, save_state
    from claude_canary.reports.stored_page import with_page
    from claude_canary.system import git
    from claude_canary.trials import results

    watched = _watched(args)
    if args.check_only:
        return idle_report(watched, current(load_state(args.state), watched.suite))
    with _locked(args.state):
        before = current(load_state(args.state), watched.suite)
        if not is_due(watched, before):
            return idle_report(watched, before)
        start = _start(args.good, watched.latest) if args.good and not before.known_good else before.unproven
        state, rounds = advance(watched, before, start)
        status = status_after(before, state, rounds)
        report = tested_report(watched, before, state, rounds, status)
        report = with_page(results.stored(report, git.root(Path.cwd()) or Path.cwd(), "release-watch"))
        if state != before:
            save_state(args.state, state._replace(last_result=status))
    return report


def _watched(args: argparse.Namespace) -> Watch:
    from claude_canary.bisect.watch import Watch
    from claude_canary.host import releases
    from claude_canary.suites.selection import Filters, parse_shard, select

    suite = load_suite(args.suite)
    suite = suite._replace(
        concurrency=args.concurrency or suite.concurrency, max_budget_usd=args.max_budget_usd or suite.max_budget_usd
    )
    filters = Filters(tag=args.tag, shard=parse_shard(args.shard) if args.shard else None)
    if not select(suite, filters).selected:
        raise CanaryError("USAGE", f"shard {filters.shard} of {suite.path} is empty", hint="use fewer shards")
    return Watch(suite, filters, releases.resolve("latest"), args.platform, progress)


def _start(name: str, latest: str) -> str:
    """Refused unless it is published, and no newer than the latest."""
    from claude_canary.host import releases

    return releases.between(name, latest)[0]


def _locked(state: Path) -> AbstractContextManager[None]:
    """The lock lies outside the project, where it cannot get committed."""
    name = hashlib.sha256(os.fsencode(state.resolve())).hexdigest()
    path = files.cache_folder() / "watch-locks" / name
    return locks.held(path, _WAIT_SECONDS, lambda: progress(f"Waiting for another watch of {state}"))
