"""The flags that several commands share, each declared once, and the Runner that they describe."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from claude_canary.cli.parsing import Joined, Parser, whole_number
from claude_canary.errors import CanaryError
from claude_canary.system.project import in_project
from claude_canary.system.terminal import progress

if TYPE_CHECKING:
    from claude_canary.host.releases.choice import ReleaseChoice
    from claude_canary.trials.runner import Runner

    _Flags = argparse._ActionsContainer  # a parser, or a group of its flags

_MAX_CONCURRENCY = 32
_RUNNER_OPTIONS = (
    "executable",
    "release",
    "platform",
    "ref",
    "dirty",
    "max_budget_usd",
    "concurrency",
)
_RELEASE_NAMES = "x.y.z, stable or latest"


def runner(args: argparse.Namespace) -> Runner:
    """From whichever of the flags below the command has. It stays in `args`, where an interruption finds it."""
    from claude_canary.trials.runner import Runner

    options = {name: getattr(args, name) for name in _RUNNER_OPTIONS if hasattr(args, name)}
    built = Runner(**options, progress=progress, stores=True)
    args.runner = built
    return built


def project_path(text: str) -> Path:
    """An argument type for a file in .canary/, which is found from a subfolder too. Give its default as text."""
    return in_project(Path(text))


def dollars(text: str) -> float:
    """An argument type."""
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError(f"{text!r} is not an amount above 0")
    return float(text)


def add_scenario(parser: Parser, default: str = ".canary/basic.canary.yml") -> None:
    parser.add_argument(
        "scenario", nargs="?", type=project_path, default=default, help="default: %(default)s"
    )


def add_claude(
    parser: Parser, default: str = "the scenario's", old_spelling: str | None = None
) -> None:
    """-e or --release, and --platform."""
    which = parser.add_mutually_exclusive_group()
    add_executable(which, default)
    which.add_argument(
        "--release", metavar="V", help=f"the release to fetch and run instead: {_RELEASE_NAMES}"
    )
    if old_spelling:
        which.add_argument(old_spelling, dest="release", help=argparse.SUPPRESS)
    add_platform(parser)


def add_executable(parser: _Flags, default: str) -> None:
    parser.add_argument(
        "-e", "--executable", metavar="PATH", help=f"the Claude Code to run (default: {default})"
    )


def add_platform(parser: Parser) -> None:
    parser.add_argument(
        "--platform", help="the build to fetch, such as linux-x64-musl (default: this machine's)"
    )


def add_from(parser: _Flags, meaning: str, old_spelling: str | None = None) -> None:
    """--from, as `args.from_release`."""
    parser.add_argument(
        "--from", dest="from_release", metavar="V", help=f"{meaning}: {_RELEASE_NAMES}"
    )
    if old_spelling:
        parser.add_argument(old_spelling, dest="from_release", help=argparse.SUPPRESS)


def add_to(parser: _Flags, meaning: str, old_spelling: str | None = None) -> None:
    """--to, as `args.to_release`."""
    parser.add_argument("--to", dest="to_release", metavar="V", help=meaning)
    if old_spelling:
        parser.add_argument(old_spelling, dest="to_release", help=argparse.SUPPRESS)


def add_workspace(parser: Parser) -> None:
    """--ref or --dirty."""
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--ref", default="HEAD", help="the commit to run at (default: %(default)s)")
    add_dirty(where)


def add_plugin_source(parser: Parser) -> None:
    """The same flags, where a plugin is tested."""
    where = parser.add_mutually_exclusive_group()
    meaning = "the commit of project and plugin (default: %(default)s, with the plugin as on disk)"
    where.add_argument("--ref", default="HEAD", help=meaning)
    add_dirty(where)


def add_dirty(parser: _Flags) -> None:
    parser.add_argument(
        "--dirty", action="store_true", help="run on HEAD with your uncommitted edits"
    )


def add_budget(parser: Parser) -> None:
    parser.add_argument(
        "--max-budget-usd", type=dollars, metavar="USD", help="stop at this cost, over all runs"
    )


def add_dry_run(parser: Parser) -> None:
    parser.add_argument(
        "--dry-run", action="store_true", help="say what would run, and run nothing"
    )


def add_spending(parser: Parser) -> None:
    """--max-budget-usd and --dry-run."""
    add_budget(parser)
    add_dry_run(parser)


def add_concurrency(parser: Parser) -> None:
    parser.add_argument(
        "--concurrency",
        type=whole_number(1, _MAX_CONCURRENCY),
        metavar="N",
        help="runs at once (default: the file's; else by the cores, or 1 if any is live)",
    )


def add_shard(parser: Parser) -> None:
    parser.add_argument(
        "--shard", metavar="N/M", help="only the Nth of M shares, for a CI job matrix"
    )


def add_tag(parser: Parser) -> None:
    parser.add_argument(
        "--tag", action=Joined, help="only the scenarios with this tag, or with one of several"
    )


def add_runs_per_side(parser: Parser, default: int = 1) -> None:
    parser.add_argument(
        "--runs",
        type=whole_number(1, 50),
        default=default,
        metavar="N",
        help="how often to run the scenario on each side (default: %(default)s)",
    )


def add_save_script(parser: Parser) -> None:
    parser.add_argument(
        "--save-script",
        nargs="?",
        const="",
        metavar="FILE",
        help="if the live run passes, save it as a scripted scenario (default: NAME-scripted.canary.yml beside it)",
    )


def add_plugin(parser: Parser, meaning: str, *, required: bool = False) -> None:
    """--plugin, which may also be spelt as Claude Code's --plugin-dir."""
    spellings = parser.add_mutually_exclusive_group(required=required)
    spellings.add_argument("--plugin", type=Path, metavar="DIR", help=meaning)
    spellings.add_argument("--plugin-dir", dest="plugin", type=Path, help=argparse.SUPPRESS)


def add_plugins(parser: Parser, meaning: str) -> None:
    """The same flag, repeatable, as the list `args.plugins`."""
    for spelling, shown in (("--plugin", meaning), ("--plugin-dir", argparse.SUPPRESS)):
        parser.add_argument(
            spelling,
            dest="plugins",
            action="append",
            type=Path,
            default=[],
            metavar="DIR",
            help=shown,
        )


def add_recorded_task(parser: Parser) -> None:
    parser.add_argument("name", nargs="?", help="the recording's name")
    parser.add_argument("--name", dest="named", metavar="NAME", help="the same")
    for flag, when in (("--setup", "before"), ("--verify", "after")):
        explained = f"to run {when} each replay"
        parser.add_argument(
            flag, nargs="+", action="extend", default=[], metavar="COMMAND", help=explained
        )


def recording_name(args: argparse.Namespace) -> str:
    names = {name for name in (args.name, args.named) if name}
    if len(names) != 1:
        raise CanaryError("USAGE", "give the recording one name")
    return str(names.pop())


def add_stored_results(parser: Parser) -> None:
    explained = "folders of results, or result files (default: .canary/results)"
    parser.add_argument("results", nargs="*", type=project_path, metavar="PATH", help=explained)


def add_release_matrix(parser: Parser) -> None:
    """Several releases, for `release_choice`."""
    from claude_canary.host.releases.choice import MOST, USUAL

    add = parser.add_argument
    add(
        "--versions",
        "--release",
        nargs="+",
        action="extend",
        default=[],
        metavar="V",
        help="these releases",
    )
    add_from(parser, "every release from this one")
    add_to(parser, "up to this one (default: latest)")
    add(
        "--last",
        type=whole_number(1, MOST),
        metavar="N",
        help=f"the newest N releases (default: {USUAL})",
    )
    add_platform(parser)
    add("--allow-incompatible", action="store_true", help="exit with 0 even if a scenario fails")


def release_choice(args: argparse.Namespace) -> ReleaseChoice:
    from claude_canary.host.releases.choice import ReleaseChoice

    return ReleaseChoice(args.versions, args.from_release, args.to_release, args.last)
