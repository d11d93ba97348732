"""The flags that the MCP commands share."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from functools import partial
from typing import Any

from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser
from claude_canary.errors import CanaryError
from claude_canary.mcp.changes import FAILING
from claude_canary.mcp.contracts import HOST_NAME, OWN_HOST
from claude_canary.mcp.inventory import Options
from claude_canary.mcp.lookup import DEFAULT_CONTRACT
from claude_canary.mcp.oauth.credentials import Credentials
from claude_canary.mcp.targets import header_variables
from claude_canary.mcp.visiting import Hosts
from claude_canary.mcp.wire import VERSIONS

TARGET = "a URL, a contract file, or a server's name in Claude Code"
DEFAULT_SNAPSHOT = ".canary/mcp/baselines/NAME.json"
_LONGEST_TIMEOUT = 3600
_UNITS = {"s": 1, "m": 60, "h": 3600}


class _HostFlag(argparse.Action):
    """Takes the releases after --host, and leaves other words there to be targets."""

    def __call__(self, parser: Any, args: Any, words: Any, flag: str | None = None) -> None:
        releases = [word for word in words if HOST_NAME.fullmatch(word)]
        args.host = [*args.host, *(releases or [OWN_HOST])]
        args.after_host = [*args.after_host, *(word for word in words if word not in releases)]


def add_target(parser: Parser) -> None:
    explained = f"{TARGET}; default: {DEFAULT_CONTRACT}"
    parser.add_argument("target", nargs="?", metavar="TARGET", help=explained)


def add_connection(parser: Parser) -> None:
    add_access(parser)
    parser.add_argument(
        "--timeout",
        type=seconds,
        metavar="SECONDS",
        help="the limit for all of a server's answers together",
    )
    add_protocol(parser)


def add_access(parser: Parser) -> None:
    """The ways into a server, other than a stored login."""
    parser.add_argument(
        "--bearer-env",
        metavar="VAR",
        help="send this environment variable's value as a bearer token",
    )
    add_header_env(parser)
    add_client(parser, "get tokens with OAuth client credentials: the client's id is in VAR")
    parser.add_argument(
        "--token-command",
        metavar="COMMAND",
        help="send what this shell command prints as a bearer token",
    )


def add_header_env(parser: Parser) -> None:
    parser.add_argument(
        "--header-env",
        action="append",
        default=[],
        metavar="Name=VAR",
        help="send a variable's value as a header (repeatable)",
    )


def add_client(parser: Parser, meaning: str) -> None:
    add = parser.add_argument
    add("--client-id-env", metavar="VAR", help=meaning)
    add("--client-secret-env", metavar="VAR", help="that client's secret is in VAR")
    add(
        "--scope",
        help="the scopes to ask for, with spaces between (default: what the server wants)",
    )
    add("--issuer", metavar="URL", help="accept only this authorization server")


def add_protocol(parser: Parser) -> None:
    parser.add_argument(
        "--protocol",
        choices=VERSIONS,
        metavar="REVISION",
        help=f"the one to ask for: {', '.join(VERSIONS)}",
    )


def add_host(parser: Parser) -> None:
    parser.set_defaults(after_host=[])
    parser.add_argument(
        "--host",
        action=_HostFlag,
        nargs="*",
        default=[],
        metavar="V",
        help="see what Claude Code sends the model: your own, or x.y.z, stable or latest",
    )


class Classes(argparse.Action):
    """For a flag that names a class of changes: given twice, it stands for both."""

    def __call__(
        self, parser: object, namespace: argparse.Namespace, values: object, flag: object = None
    ) -> None:
        earlier = FAILING.get(getattr(namespace, self.dest), ())
        wanted = {*earlier, *FAILING[str(values)]}
        both = next(name for name, classes in FAILING.items() if wanted.issubset(classes))
        setattr(namespace, self.dest, both)


def add_fail_on(parser: Parser) -> None:
    explained = "the class that fails besides breaking and undecided, or any; default: breaking"
    parser.add_argument(
        "--fail-on", action=Classes, choices=FAILING, default="breaking", help=explained
    )


def options(args: argparse.Namespace) -> Options:
    headers = header_variables(args.header_env)
    return Options(args.bearer_env, headers, args.timeout, args.protocol, credentials(args))


def credentials(args: argparse.Namespace) -> Credentials:
    return Credentials(
        args.client_id_env,
        args.client_secret_env,
        args.scope,
        args.issuer,
        args.token_command,
    )


def hosts(args: argparse.Namespace) -> Hosts:
    return Hosts(args.host, partial(flags.runner, args))


def targets(args: argparse.Namespace, given: Sequence[str | None], most: int) -> list[str]:
    """The positional words, with those that stand after --host."""
    words = [word for word in given if word is not None]
    words += args.after_host
    if len(words) > most:
        hint = "after --host, write a release such as 2.1.218, stable or latest"
        raise CanaryError("USAGE", f"too many targets: {', '.join(words)}", hint=hint)
    return words


def target(args: argparse.Namespace) -> str | None:
    return next(iter(targets(args, [args.target], most=1)), None)


def seconds(text: str) -> float:
    """An argument type."""
    number = text
    unit = 1
    if text[-1:] in _UNITS:
        number = text[:-1]
        unit = _UNITS[text[-1]]
    try:
        amount = float(number) * unit
    except ValueError:
        amount = 0
    if not 0 < amount <= _LONGEST_TIMEOUT:
        message = f"{text!r} is not a time such as 10, 30s or 2m, of at most an hour"
        raise argparse.ArgumentTypeError(message)
    return amount
