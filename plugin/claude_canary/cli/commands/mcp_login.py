"""`canary mcp-login`."""

from __future__ import annotations

import argparse

from claude_canary.cli import mcp_flags
from claude_canary.cli.parsing import Parser, whole_number
from claude_canary.mcp.oauth import login
from claude_canary.mcp.targets import header_variables
from claude_canary.report import Report


def configure(parser: Parser) -> None:
    mcp_flags.add_target(parser)
    mcp_flags.add_client(parser, "log in as the registered client whose id is in VAR")
    mcp_flags.add_header_env(parser)
    parser.add_argument(
        "--port",
        type=whole_number(0, 65535),
        default=0,
        help="the port on 127.0.0.1 that the browser comes back to (default: a free one)",
    )
    parser.add_argument(
        "--timeout",
        type=mcp_flags.seconds,
        default=login.DEFAULT_WAIT_SECONDS,
        metavar="SECONDS",
        help="how long to wait for the browser (default: %(default)s)",
    )
    parser.add_argument("--no-browser", action="store_true", help="only print the address to open")
    parser.add_argument("--forget", action="store_true", help="revoke and delete the stored login")
    parser.runs(_log_in, example="canary mcp-login https://example.com/mcp")


def _log_in(args: argparse.Namespace) -> Report:
    if args.forget:
        return login.forget(args.target)
    options = login.Options(
        scope=args.scope,
        issuer=args.issuer,
        client_id_env=args.client_id_env,
        client_secret_env=args.client_secret_env,
        header_env=header_variables(args.header_env),
        port=args.port,
        wait_seconds=args.timeout,
    )
    if args.no_browser:
        options = options._replace(open_page=None)
    return login.log_in(args.target, options)
