"""`canary save`."""

from __future__ import annotations

from argparse import Namespace

from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser
from claude_canary.report import Report
from claude_canary.scenarios.recorded_tasks import save


def configure(parser: Parser) -> None:
    flags.add_recorded_task(parser)
    where = "from the top of the repository (default: .canary/NAME.canary.yml)"
    parser.add_argument("-o", "--output", metavar="FILE", help=where)
    parser.add_argument("-f", "--force", action="store_true", help="replace that file if it exists")
    parser.runs(_save, example="canary save fix-login")


def _save(args: Namespace) -> Report:
    name = flags.recording_name(args)
    return save(
        name,
        setup=tuple(args.setup),
        verify=tuple(args.verify),
        output=args.output,
        force=args.force,
    )
