"""`canary scrub`."""

from __future__ import annotations

from argparse import Namespace

from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser
from claude_canary.lanes.manifest import DEFAULT_PATH
from claude_canary.report import Report
from claude_canary.sharing.scrub import scrubbing


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("folder", type=flags.project_path, metavar="DIR", help="the artifacts")
    add(
        "--strict",
        action="store_true",
        help="fail unless all is clean; prune suspect copies of the commit's files",
    )
    add(
        "--commit",
        metavar="REF",
        help="the tested commit (default: the one in the lane's results.json, or HEAD)",
    )
    manifest = (
        f"also search for the values of its lanes' variables (default: {DEFAULT_PATH}, if there)"
    )
    add("--manifest", type=flags.project_path, metavar="FILE", help=manifest)
    parser.runs(_scrub, example="canary scrub .canary/results --strict", judges=True)


def _scrub(args: Namespace) -> Report:
    args.gates = args.strict
    variables = scrubbing.lane_variables(args.manifest)
    if args.strict:
        scrubbing.refuse_empty(args.folder)
    return scrubbing.scrub(args.folder, variables, strict=args.strict, commit=args.commit)
