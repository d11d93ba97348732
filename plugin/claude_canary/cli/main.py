"""Dispatch, and the one error boundary."""

from __future__ import annotations

import importlib
import io
import json
import os
import signal
import sys
from collections.abc import Sequence

from claude_canary import __version__
from claude_canary.cli.commands import COMMANDS, FIRST, GROUPS
from claude_canary.cli.parsing import Parser
from claude_canary.errors import CanaryError
from claude_canary.system.terminal import printable

EXIT_STATUS = {"pass": 0, "fail": 1, "error": 3}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    clean_up_when_ended()
    try:
        return _dispatch(words)
    except KeyboardInterrupt:
        _complain(CanaryError("INTERRUPTED", "interrupted", retryable=True), words)
        return 130
    except BrokenPipeError:
        # or Python complains again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 3
    except CanaryError as error:
        return _complain(error, words)
    except OSError as error:
        return _complain(CanaryError("SYSTEM_ERROR", str(error), unmeasured=True), words)
    except Exception as error:
        if os.environ.get("CANARY_DEBUG"):
            raise
        hint = "this is a bug in Canary, and CANARY_DEBUG=1 shows where"
        return _complain(
            CanaryError("INTERNAL", f"{type(error).__name__}: {error}", hint=hint, unmeasured=True),
            words,
        )


def claudemd_check() -> int:
    return main(["rules", *sys.argv[1:]])


def parser_for(name: str) -> Parser:
    if name not in COMMANDS:
        from difflib import get_close_matches

        hints = [f'did you mean "{match}"?' for match in get_close_matches(name, COMMANDS, 1)]
        raise CanaryError(
            "USAGE", f'unknown command "{name}"', hint=hints[0] if hints else "see `canary --help`"
        )
    parser = Parser(prog=f"canary {name}", description=COMMANDS[name])
    module = name.replace("-", "_")
    importlib.import_module(f"claude_canary.cli.commands.{module}").configure(parser)
    return parser


def overview() -> str:
    lines = [
        "usage: canary COMMAND [options]",
        "",
        "Tells you when Claude Code stops doing what you rely on.",
    ]
    for purpose, names in {"Start here": FIRST, **GROUPS}.items():
        lines += ["", f"{purpose}:"]
        lines += [f"  {name:<16}{COMMANDS[name]}" for name in names]
    lines += [
        "",
        "`canary COMMAND --help` gives a command's options and an example.",
        "Exit status: 0 pass, 1 fail, 2 wrong usage or an invalid file, 3 could not measure, 130 interrupted.",
    ]
    return "\n".join(lines)


def clean_up_when_ended() -> None:
    """A cancelled CI job or a closed terminal must leave as little behind as Ctrl-C does."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.platform != "win32":
        for number in (signal.SIGHUP, signal.SIGQUIT):
            if signal.getsignal(number) != signal.SIG_IGN:  # nohup means it
                signal.signal(number, signal.default_int_handler)


def _dispatch(words: list[str]) -> int:
    if not words or words[0] in ("-h", "--help", "help"):
        print(overview())
        return 0
    if words[0] == "--version" or "-V" in words:
        print(__version__)
        return 0
    parser, rest = parser_for(words[0]), words[1:]
    while rest and rest[0] in parser.subcommands:
        parser, rest = parser.subcommands[rest[0]], rest[1:]
    args = parser.parse_args(rest)
    for flag in dict.fromkeys(getattr(args, "replaced", ())):
        print(
            f"warning: {flag} was given more than once, and only the last counts", file=sys.stderr
        )
    try:
        report = args.handler(args)
    except KeyboardInterrupt:
        if "runner" in args:
            args.runner.store_finished(words[0])
        raise
    if report is None:
        return 0
    from claude_canary.cli.output import deliver

    deliver(report, args)
    return EXIT_STATUS[report.verdict] if args.gates else 0


def _complain(error: CanaryError, words: Sequence[str]) -> int:
    from claude_canary.system.redaction import redact, secret_values

    message = redact(str(error), secret_values(os.environ))
    if "--json" in words:
        print(json.dumps({**error.to_json(), "message": message}, indent=2))
    else:
        print(f"canary: {printable(message)}", file=sys.stderr)
    return 3 if error.unmeasured else 2
