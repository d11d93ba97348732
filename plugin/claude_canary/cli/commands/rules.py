"""`canary rules`, which `claudemd-check` runs too."""

from __future__ import annotations

import sys
from argparse import Action, ArgumentParser, Namespace
from pathlib import Path

from claude_canary import __version__
from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser, whole_number
from claude_canary.report import Report
from claude_canary.rules.checking import USUAL_BASELINE, check_rules
from claude_canary.rules.spec import DEFAULT_PATH, MAX_RUNS, load_spec


class _Version(Action):
    """claudemd-check has `-v` for it, which others take for verbose."""

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, values: object, flag: object = None
    ) -> None:
        print(__version__)
        if flag == "-v":
            print("warning: -v is --version, so no rule was checked", file=sys.stderr)
        parser.exit()


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "-s",
        "--spec",
        type=Path,
        default=DEFAULT_PATH,
        metavar="FILE",
        help="the tasks (default: %(default)s)",
    )
    add(
        "--claudemd",
        type=Path,
        metavar="FILE",
        help="the instructions to test, instead of the spec's",
    )
    add(
        "-n",
        "--runs",
        type=whole_number(1, MAX_RUNS),
        metavar="N",
        help="runs of each task, instead of the spec's",
    )
    add("-m", "--model", help="the model, instead of the spec's")
    add(
        "--baseline",
        type=Path,
        default=USUAL_BASELINE,
        metavar="FILE",
        help="the saved rates (default: %(default)s)",
    )
    add("--save-baseline", action="store_true", help="save these rates as the baseline")
    add(
        "--ablate",
        action="store_true",
        help="also run without the instructions, and flag tasks that pass anyway",
    )
    add("--after-compact", action="store_true", help="send each task after a compaction")
    flags.add_claude(parser, default="claude")
    flags.add_concurrency(parser)
    flags.add_spending(parser)
    add("-v", "--version", action=_Version, nargs=0, help="print Canary's version")
    parser.runs(_rules, example="canary rules --runs 5 --model haiku --ablate", judges=True)


def _rules(args: Namespace) -> Report:
    given = {
        name: getattr(args, name) for name in ("claudemd", "runs", "model") if getattr(args, name)
    }
    return check_rules(
        flags.runner(args),
        load_spec(args.spec)._replace(**given),
        baseline_path=args.baseline,
        save_baseline=args.save_baseline,
        ablate=args.ablate,
        after_compact=args.after_compact,
        dry_run=args.dry_run,
    )
