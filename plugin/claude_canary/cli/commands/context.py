"""`canary context` and `canary statusline`."""

from __future__ import annotations

import argparse
import os
import re
from pathlib import Path
from typing import Any

from claude_canary.cli.parsing import Parser
from claude_canary.context import config, entry, marks, origins, settings, state, status, transcript, wiring
from claude_canary.context.health import counted
from claude_canary.context.ledger import Compaction
from claude_canary.errors import CanaryError
from claude_canary.report import Report
from claude_canary.system.redaction import redact


def statusline(parser: Parser) -> None:
    parser.runs(_statusline, example="canary statusline < input-from-claude-code.json", reports=False)


def context(parser: Parser) -> None:
    command = parser.subcommand("status", "Explain a conversation's context health, and show what would be handed back")
    _choose_conversation(command)
    command.runs(_status, example="canary context status")

    command = parser.subcommand("audit", "Show what each compaction of a transcript kept, reworded or lost")
    _choose_conversation(command)
    command.add_argument(
        "--track", action="append", default=[], metavar="TEXT", help="follow this text too; repeatable"
    )
    command.add_argument(
        "--html", nargs="?", const="canary-audit.html", metavar="PAGE", help="write a page (default: %(const)s)"
    )
    command.runs(_audit, example='canary context audit --track "never touch billing/" --html audit.html')

    command = parser.subcommand("check", "Grade the anchors that the model named from memory, for /canary:check")
    command.add_argument("anchors", nargs="*", metavar="ANCHOR", help="what the model recalled")
    command.add_argument("--session", metavar="ID", help="the conversation (default: this project's latest)")
    command.runs(_check, example="canary context check CANARY-0123456789")

    command = parser.subcommand("wire", "Show context health in the status line, under your own line if you have one")
    command.runs(_wire, example="canary context wire")
    command = parser.subcommand("unwire", "Put the status line back as it was")
    command.runs(_wire, example="canary context unwire")
    command.set_defaults(undo=True)
    parser.epilog = "example:\n  canary context status"


def _choose_conversation(parser: Parser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("file", nargs="?", metavar="FILE", help="a transcript (default: this project's latest)")
    choice.add_argument("--session", metavar="ID", help="the conversation with this id")


def _statusline(args: argparse.Namespace) -> None:
    if line := entry.respond("statusline"):
        print(line)


def _status(args: argparse.Namespace) -> Report:
    """Showing the status succeeds whatever it is; `level` tells how the context stands."""
    project = os.getcwd()
    settings_in_force = config.load(project)
    if not (args.file or args.session or origins.latest_of_project(project)):
        lines = ["This project has no conversation yet.", *status.setup(settings_in_force, project)]
        return Report("context-status", "pass", lines, data={"watching": False, "level": "unknown", "compactions": []})
    found = status.gather(_state_of(_transcript(args)), settings_in_force, project)
    data = {
        "watching": found.health is not None,
        "health": found.health and found.health.score,
        "level": found.health.level if found.health else "unknown",
        "compactions": list(map(_compaction, found.compactions)),
        "restore": found.block and redact(found.block.text),
        "problems": settings_in_force.problems,
    }
    lines = redact("\n".join(found.lines)).split("\n")
    return Report("context-status", "pass", lines, data=data)


def _audit(args: argparse.Namespace) -> Report:
    from claude_canary.context import audit
    from claude_canary.reports import audit_page
    from claude_canary.system import files

    if any(not re.search(r"[^\W_]", text) for text in args.track):
        raise CanaryError("USAGE", "--track needs some words to look for")
    if args.html and args.html.endswith(".jsonl"):
        raise CanaryError("USAGE", f"--html would overwrite {args.html}", hint="put the transcript before --html")
    path = _transcript(args)
    found = audit.audit(path, args.track)
    compactions = [
        {
            **_compaction(compaction),
            "description": status.circumstances(compaction),
            "summarySeen": findings is not None,
            "tracked": [
                {"text": redact(said.text), "source": said.source, "status": fate, "handedBack": handed_back}
                for said, fate, handed_back in findings or ()
            ],
        }
        for compaction, findings in found.compactions
    ]
    instructions = [{"text": redact(each.text), "source": each.source} for each in found.instructions]
    lines = [f"{path}: {counted(len(compactions), 'compaction')}"]
    for compaction in compactions:
        lines += _audit_lines(compaction)
    lines += ["", f"Wrote {args.html}"] if args.html else []
    data = {"transcript": path, "instructions": instructions, "compactions": compactions}
    report = Report("context-audit", "pass", lines, data=data)
    if args.html:
        files.write_text(Path(args.html), audit_page.render(report, audit.sizes(path)))
    return report


def _audit_lines(compaction: dict[str, Any]) -> list[str]:
    lines = ["", f"Compaction {compaction['number']} ({compaction['description']})"]
    for finding in compaction["tracked"]:
        note = ", handed back" if finding["handedBack"] else ""
        lines.append(f"  {finding['status']:<9} {' '.join(finding['text'].split())}  ({finding['source']}{note})")
    if not compaction["summarySeen"]:
        lines.append("  The transcript does not hold its summary.")
    elif not compaction["tracked"]:
        lines.append("  Nothing before it is pinned or rule-like; --track TEXT follows any text.")
    return lines


def _check(args: argparse.Namespace) -> Report:
    """The model reads the answer, so it never names an anchor."""
    conversation = _state_of(_transcript(args))
    conversation.catch_up()
    anchors = conversation.ledger.anchors
    if not anchors:
        raise CanaryError("NO_ANCHORS", "this conversation has no anchors to recall", unmeasured=True)
    named = set(re.findall(marks.ANCHOR, " ".join(args.anchors).upper()))
    recalled = len(named.intersection(anchors))
    line = f"Recalled {recalled} of {counted(len(anchors), 'anchor')}."
    if others := len(named) - recalled:
        line += f" {others} of those named are outdated or made up."
    data = {"recalled": recalled, "anchors": len(anchors), "others": others}
    return Report("context-check", "pass" if recalled == len(anchors) else "fail", [line], data=data)


def _wire(args: argparse.Namespace) -> Report:
    try:
        message = wiring.unwire() if "undo" in args else wiring.wire(os.getcwd())
    except settings.Untouchable as error:
        raise CanaryError("INVALID_FILE", str(error), hint="it is left untouched") from error
    return Report("context-wiring", "pass", [message[0].upper() + message[1:]], data={"wired": wiring.is_wired()})


def _transcript(args: argparse.Namespace) -> str:
    if named := getattr(args, "file", None):
        if not os.path.isfile(named):
            raise CanaryError("UNREADABLE_FILE", f"{named}: no such file")
        if not any("type" in record for record in transcript.forward(named, 0)):
            hint = "a transcript is a .jsonl file, not compressed, with a JSON record on each line"
            raise CanaryError("INVALID_FILE", f"{named}:1: not a Claude Code transcript", hint=hint)
        return str(os.path.abspath(named))
    path = origins.of_session(args.session) if args.session else origins.latest_of_project(os.getcwd())
    if not path:
        owner = f"session {args.session}" if args.session else "this project"
        raise CanaryError("NO_TRANSCRIPT", f"Claude Code has no transcript of {owner}", unmeasured=True)
    return path


def _state_of(path: str) -> state.State:
    return state.load(Path(path).stem, path)


def _compaction(compaction: Compaction) -> dict[str, Any]:
    return {
        "number": compaction.number,
        "trigger": compaction.trigger,
        "preTokens": compaction.tokens,
        "anchors": len(compaction.anchors),
        "anchorsLost": len(compaction.lost) if compaction.anchors and compaction.lost is not None else None,
        "messagesHandedBack": compaction.handed_back,
    }
