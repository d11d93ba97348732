"""`canary serve`."""

from __future__ import annotations

from argparse import Namespace

from claude_canary.cli.parsing import Parser, whole_number
from claude_canary.monitors import service, tokens
from claude_canary.monitors.registry import Allowance
from claude_canary.system.terminal import printable


def configure(parser: Parser) -> None:
    parser.description = (
        f"{parser.description}, until it is interrupted.\n"
        f"Requests under /v1 need the bearer token: ${tokens.VARIABLE}, "
        "or else the file api-token that is made in CANARY_HOME.\n"
        "/healthz, /openapi.json and /llms.txt need none."
    )
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="the address to listen on (%(default)s)",
    )
    parser.add_argument(
        "--port",
        type=whole_number(0, 65535),
        default=8765,
        help="0 picks a free one (%(default)s)",
    )
    parser.add_argument(
        "--allow-env",
        action="append",
        default=[],
        metavar="VAR",
        help="let API callers send this variable's value to any URL (repeatable)",
    )
    parser.add_argument(
        "--allow-login",
        action="append",
        default=[],
        metavar="URL",
        help="let API callers' monitors use your `mcp-login` to this server (repeatable)",
    )
    parser.runs(_serve, example="canary serve --port 8765 --allow-env DOCS_TOKEN", reports=False)


def _serve(args: Namespace) -> None:
    service.serve(args.host, args.port, Allowance(args.allow_env, args.allow_login), _announce)


def _announce(line: str) -> None:
    print(printable(line), flush=True)
