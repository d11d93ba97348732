"""`canary serve`."""

from __future__ import annotations

import os
from argparse import Namespace

from claude_canary.cli.parsing import Parser, whole_number
from claude_canary.errors import CanaryError
from claude_canary.monitors import schedule, server, tokens
from claude_canary.monitors.database import opened
from claude_canary.report import now
from claude_canary.system.redaction import redact, secret_values
from claude_canary.system.sockets import Origin
from claude_canary.system.terminal import printable, progress


def serve(parser: Parser) -> None:
    parser.description = (
        f"{parser.description}, until it is interrupted.\nEvery request needs the bearer token: ${tokens.VARIABLE}, "
        "or else the file api-token that is made in CANARY_HOME.\nGET /v1/openapi.json describes the API."
    )
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (%(default)s)")
    parser.add_argument("--port", type=whole_number(0, 65535), default=8765, help="0 picks a free one (%(default)s)")
    parser.add_argument(
        "--allow-env",
        action="append",
        default=[],
        metavar="VAR",
        help="let API callers send this variable's value to any URL (repeatable)",
    )
    parser.runs(_serve, example="canary serve --port 8765 --allow-env DOCS_TOKEN", reports=False)


def _serve(args: Namespace) -> None:
    if not args.host.strip():  # which a socket would take for every interface
        raise CanaryError("USAGE", "--host is empty")
    address = Origin("http", args.host.strip("[]"), args.port)
    with opened() as database:
        token = tokens.load(database.path.parent, loopback=address.is_loopback)
        with server.listening(address, server.Service(database, token.value, args.allow_env, _complain)) as origin:
            print(f"Listening on {origin}/v1")
            print(printable(f"The bearer token is in {token.source}"), flush=True)
            if not address.is_loopback:
                progress("This is plain HTTP beyond loopback: put a proxy with TLS in front of it.")
            schedule.run_forever(database, _complain)


def _complain(error: Exception) -> None:
    progress(redact(f"{now()} {type(error).__name__}: {error}", secret_values(os.environ)))
