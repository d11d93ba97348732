"""`canary record`."""

from __future__ import annotations

from argparse import Namespace

from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser
from claude_canary.report import Report
from claude_canary.scenarios.recorded_tasks import record
from claude_canary.scenarios.recording import Task


def configure(parser: Parser) -> None:
    flags.add_recorded_task(parser)
    parser.add_argument(
        "--prompt", required=True, metavar="TEXT", help="what you are about to ask Claude Code"
    )
    parser.add_argument("--model", help="the model for replays")
    parser.add_argument(
        "-f", "--force", action="store_true", help="restart a recording of this name"
    )
    flags.add_claude(parser, default="claude")
    parser.runs(
        _record,
        example='canary record fix-login --prompt "Fix the login test." --verify "npm test"',
    )


def _record(args: Namespace) -> Report:
    executable = args.executable or "claude"
    if args.release:
        executable = str(flags.runner(args).claude())
    task = Task(
        flags.recording_name(args),
        args.prompt,
        tuple(args.setup),
        tuple(args.verify),
        executable,
        args.model,
    )
    return record(task, force=args.force)
