"""`canary serve`: the schedule and the API in one process."""

from __future__ import annotations

import os
from collections.abc import Callable

from claude_canary.errors import CanaryError
from claude_canary.monitors import schedule, server, tokens
from claude_canary.monitors.api import Service
from claude_canary.monitors.database import opened
from claude_canary.monitors.registry import Allowance
from claude_canary.report import now
from claude_canary.system import http
from claude_canary.system.redaction import redact, secret_values
from claude_canary.system.sockets import Origin
from claude_canary.system.terminal import progress


def serve(host: str, port: int, allowance: Allowance, announce: Callable[[str], None]) -> None:
    """Until it is interrupted."""
    if not host.strip():  # which a socket would take for every interface
        raise CanaryError("USAGE", "--host is empty")
    for url in allowance.logins:
        http.origin(url)
    address = Origin("http", host.strip("[]"), port)
    pulse = schedule.Pulse()
    with opened() as database:
        token = tokens.load(database.path.parent, loopback=address.is_loopback)
        service = Service(database, token.value, allowance, pulse, _complain)
        with server.listening(address, service) as origin:
            announce(f"Listening on {origin}/v1")
            announce(f"The bearer token is in {token.source}")
            if not address.is_loopback:
                progress("This is plain HTTP beyond loopback: put a proxy with TLS in front of it.")
            schedule.run_forever(database, pulse, _complain)


def _complain(error: Exception) -> None:
    progress(redact(f"{now()} {type(error).__name__}: {error}", secret_values(os.environ)))
