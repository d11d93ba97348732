"""`canary lock`."""

from __future__ import annotations

from argparse import SUPPRESS, Namespace
from pathlib import Path

from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser
from claude_canary.host.releases.names import exact
from claude_canary.report import Report
from claude_canary.sharing.compat import manifests, writing
from claude_canary.sharing.compat.locks import Stated, check_lock

_LOCK = Path("canary.lock")


def configure(parser: Parser) -> None:
    create = parser.subcommand(
        "create", "Pin the release, platform and evidence of passing manifests"
    )
    create.add_argument(
        "files", nargs="+", type=Path, metavar="MANIFEST", help="all of one release and platform"
    )
    create.add_argument(
        "-o", "--output", type=Path, default=_LOCK, metavar="FILE", help="default: %(default)s"
    )
    create.runs(_create, example="canary lock create my-plugin.compat.json")

    check = parser.subcommand("check", "Check a lock against the Claude Code that is installed")
    check.add_argument("lock", nargs="?", type=Path, default=_LOCK, help="default: %(default)s")
    flags.add_executable(check, default="claude")
    check.add_argument(
        "--release",
        type=exact,
        metavar="V",
        help="a release to check, as well as the installed one",
    )
    check.add_argument("--claude", dest="release", type=exact, help=SUPPRESS)
    check.add_argument("--platform", help="a platform to check, instead of this machine's")
    check.add_argument(
        "--manifests",
        metavar="A,B",
        help="manifests or registries that must hold the locked evidence",
    )
    check.runs(_check, example="canary lock check --manifests my-plugin.compat.json", judges=True)


def _create(args: Namespace) -> Report:
    return writing.write_lock(args.files, args.output)


def _check(args: Namespace) -> Report:
    claims = None
    if args.manifests is not None:
        claims = manifests.load_all(
            Path(name.strip()) for name in args.manifests.split(",") if name.strip()
        )
    return check_lock(args.lock, Stated(args.executable, args.release, args.platform, claims))
