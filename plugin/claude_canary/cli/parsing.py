"""What every command's parser shares."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

from claude_canary.errors import CanaryError

if TYPE_CHECKING:
    from claude_canary.report import Report

    Handler = Callable[[argparse.Namespace], Report | None]


class Parser(argparse.ArgumentParser):
    """Refuses abbreviations, which a later flag could make ambiguous, and raises where argparse would exit."""

    def __init__(self, **options: Any) -> None:
        super().__init__(
            allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **options
        )
        self.register("action", None, _Single)
        self.subcommands: dict[str, Parser] = {}
        self._choice: argparse._SubParsersAction[Parser] | None = None

    def error(self, message: str) -> NoReturn:
        raise CanaryError("USAGE", message, hint=f"see `{self.prog} --help`")

    def subcommand(self, name: str, summary: str) -> Parser:
        """A subcommand. If this parser has a handler too, that runs when the first word names no subcommand."""
        if self.get_default("handler"):
            child = Parser(prog=f"{self.prog} {name}", description=summary)
            self.epilog = f"{self.epilog}\n\nsee also: {child.prog} --help"
        else:
            self._choice = self._choice or self.add_subparsers(required=True, metavar="COMMAND")
            child = self._choice.add_parser(name, help=summary, description=summary)
            self.epilog = self.epilog or f"example:\n  {child.prog} --help"
        self.subcommands[name] = child
        return child

    def runs(
        self, handler: Handler, *, example: str, reports: bool = True, judges: bool = False
    ) -> None:
        """Make this a command. One that `judges` gives a verdict that CI may gate on.

        The verdict is the exit status, unless the command turns `args.gates` off and only reports it.
        """
        self.epilog = f"example:\n  {example}"
        self.set_defaults(handler=handler, json=False, judges=judges, gates=True)
        if reports:
            self.add_argument(
                "--json", action="store_true", help="print one JSON value and nothing else"
            )
        if judges:
            self.add_argument("--junit", metavar="FILE", help="also write the results as JUnit XML")
            self.add_argument(
                "--sarif", metavar="FILE", help="also write what did not pass as SARIF 2.1.0"
            )
            self.set_defaults(handler=partial(_judge, handler, self.prog.removeprefix("canary ")))


class _Single(argparse.Action):
    """For a flag that takes one value: the last counts, and `args.replaced` names each flag that lost another."""

    def __call__(
        self, parser: object, namespace: argparse.Namespace, values: object, flag: object = None
    ) -> None:
        given = vars(namespace).setdefault("given", set())
        if flag and self.dest in given and getattr(namespace, self.dest) != values:
            vars(namespace).setdefault("replaced", []).append(flag)
        given.add(self.dest)
        setattr(namespace, self.dest, values)


class Joined(argparse.Action):
    """For a flag that may be repeated: its values, parted by commas."""

    def __call__(
        self, parser: object, namespace: argparse.Namespace, values: object, flag: object = None
    ) -> None:
        if earlier := getattr(namespace, self.dest):
            values = f"{earlier},{values}"
        setattr(namespace, self.dest, values)


def _judge(handler: Handler, command: str, args: argparse.Namespace) -> Report | None:
    if args.junit is None and args.sarif is None:
        return handler(args)
    from claude_canary.cli.output import with_files

    return with_files(handler, command, args)


def whole_number(least: int, most: int) -> Callable[[str], int]:
    """An argument type."""

    def convert(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(
                f"{text!r} is not a whole number from {least} to {most}"
            )
        return int(text)

    return convert
