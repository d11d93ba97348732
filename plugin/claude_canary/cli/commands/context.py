"""`canary context`."""

from __future__ import annotations

import argparse
import os
import re

from claude_canary.cli.commands import context_recall
from claude_canary.cli.parsing import Parser
from claude_canary.context import origins, transcript
from claude_canary.errors import CanaryError
from claude_canary.report import Report


def configure(parser: Parser) -> None:
    summary = "Explain a conversation's context health, and show what would be handed back"
    command = parser.subcommand("status", summary)
    _choose_conversation(command)
    command.runs(_status, example="canary context status")

    summary = "Show what each compaction of a transcript kept, reworded or lost"
    command = parser.subcommand("audit", summary)
    _choose_conversation(command)
    command.add_argument(
        "--track",
        action="append",
        default=[],
        metavar="TEXT",
        help="follow this text too; repeatable",
    )
    command.add_argument(
        "--html",
        nargs="?",
        const="canary-audit.html",
        metavar="PAGE",
        help="write a page (default: %(const)s)",
    )
    example = 'canary context audit --track "never touch billing/" --html audit.html'
    command.runs(_audit, example=example)

    summary = "Search all that a conversation said, before its compactions too"
    context_recall.configure(parser.subcommand("recall", summary))

    summary = "Grade the anchors that the model named from memory, for /canary:check"
    command = parser.subcommand("check", summary)
    command.add_argument("anchors", nargs="*", metavar="ANCHOR", help="what the model recalled")
    command.add_argument(
        "--session", metavar="ID", help="the conversation (default: this project's latest)"
    )
    command.runs(_check, example="canary context check CANARY-0123456789")

    summary = "Show context health in the status line, under your own line if you have one"
    parser.subcommand("wire", summary).runs(_wire, example="canary context wire")
    command = parser.subcommand("unwire", "Put the status line back as it was")
    command.runs(_wire, example="canary context unwire")
    command.set_defaults(undo=True)
    parser.epilog = "example:\n  canary context status"


def _choose_conversation(parser: Parser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "file", nargs="?", metavar="FILE", help="a transcript (default: this project's latest)"
    )
    choice.add_argument("--session", metavar="ID", help="the conversation with this id")


def _status(args: argparse.Namespace) -> Report:
    from claude_canary.cli import context_reports

    project = os.getcwd()
    if not (args.file or args.session or origins.latest_of_project(project)):
        return context_reports.of_status(None, project)
    return context_reports.of_status(_transcript(args), project)


def _audit(args: argparse.Namespace) -> Report:
    from claude_canary.cli import context_reports

    if any(not re.search(r"[^\W_]", text) for text in args.track):
        raise CanaryError("USAGE", "--track needs some words to look for")
    if args.html and args.html.endswith(".jsonl"):
        hint = "put the transcript before --html"
        raise CanaryError("USAGE", f"--html would overwrite {args.html}", hint=hint)
    return context_reports.of_audit(_transcript(args), args.track, args.html)


def _check(args: argparse.Namespace) -> Report:
    from claude_canary.cli import context_reports

    return context_reports.of_check(_transcript(args), args.anchors)


def _wire(args: argparse.Namespace) -> Report:
    from claude_canary.context import settings, wiring

    try:
        message = wiring.unwire() if "undo" in args else wiring.wire(os.getcwd())
    except settings.Untouchable as error:
        raise CanaryError("INVALID_FILE", str(error), hint="it is left untouched") from error
    line = message[0].upper() + message[1:]
    return Report("context-wiring", "pass", [line], data={"wired": wiring.is_wired()})


def _transcript(args: argparse.Namespace) -> str:
    if named := getattr(args, "file", None):
        return _named_transcript(named)
    if args.session:
        owner = f"session {args.session}"
        path = origins.of_session(args.session)
    else:
        owner = "this project"
        path = origins.latest_of_project(os.getcwd())
    if not path:
        message = f"Claude Code has no transcript of {owner}"
        raise CanaryError("NO_TRANSCRIPT", message, unmeasured=True)
    return path


def _named_transcript(path: str) -> str:
    if not os.path.isfile(path):
        raise CanaryError("UNREADABLE_FILE", f"{path}: no such file")
    if not any("type" in record for record in transcript.forward(path, 0)):
        hint = "a transcript is a .jsonl file, not compressed, with a JSON record on each line"
        raise CanaryError("INVALID_FILE", f"{path}:1: not a Claude Code transcript", hint=hint)
    return os.path.abspath(path)
