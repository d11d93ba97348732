"""One scripted turn of Claude Code with some servers, to see what it sends the model of each."""

from __future__ import annotations

import json
import os
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.host import sandbox
from claude_canary.host.model import ScriptedModel
from claude_canary.host.requests import Request
from claude_canary.host.script import Script
from claude_canary.host.session import Session, conversation
from claude_canary.host.setup.components import tool_prefix
from claude_canary.mcp.contracts import Written
from claude_canary.mcp.hosts import debug_log
from claude_canary.mcp.targets import Local, Remote, Target
from claude_canary.mcp.wire import Json
from claude_canary.system import files

_CONNECT_SECONDS = 30  # Claude Code's own limit for one server
_SPARE_SECONDS = 90
_POLL_SECONDS = 0.03
_LISTING_SECONDS = 2  # after this, a server that Claude Code has not named was not loaded
# The user's settings that decide whether a server is reached, and what is kept of its text.
_PASSED_ON = (
    *("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"),
    *("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    "MCP_TIMEOUT",
)
_LAUNCHER = Path(__file__).with_name("launcher.py")


class Host(NamedTuple):
    release: str
    executable: Path


class Received(NamedTuple):
    """What Claude Code made of one server."""

    status: str  # connected, failed, needs-auth, refused, or absent if it is not listed
    error: str | None
    tools: Mapping[str, Json]  # as the model was sent them, by its name for them
    instructions: str | None  # the request's text from where the server's instructions start
    log: Sequence[debug_log.Entry]


def ask(
    host: Host,
    servers: Mapping[str, Target],
    timeout: float | None = None,
    pause: float = 0,
    written: Mapping[str, Written] = {},
) -> dict[str, Received]:
    """`timeout` replaces Claude Code's limit for connecting. It prompts `pause` seconds after.

    `written` has those of the servers that are entries of the user's.
    """
    scratch = tempfile.TemporaryDirectory(prefix="canary-mcp-")
    with scratch, ScriptedModel(Script()) as model:
        folder = Path(scratch.name)
        project = folder / "project"
        project.mkdir()
        environment = _environment(folder / "home", model.url, timeout)
        entries = {
            name: {**_options(written.get(name)), **_entry(target, written.get(name), environment)}
            for name, target in servers.items()
        }
        files.write_json(folder / "servers.json", {"mcpServers": entries})
        flags = [
            *("--mcp-config", str(folder / "servers.json"), "--strict-mcp-config"),
            *("--debug-file", str(folder / "debug.log")),
        ]
        limit = _SPARE_SECONDS + len(servers) * (timeout or _CONNECT_SECONDS)
        with conversation(
            host.executable,
            cwd=project,
            env=environment,
            args=flags,
            timeout=limit,
            show_hooks=False,
        ) as session:
            statuses = _settled(session, list(servers))
            time.sleep(pause)
            session.say("Hello.")
        log = debug_log.read(folder / "debug.log")
    request = next((one for one in model.requests if one.kind == "main"), None)
    if request is None:
        message = f"Claude Code {host.release} sent the model no request"
        raise CanaryError("HOST_STOPPED", message, unmeasured=True)
    tools = _tools_by_server(request, list(servers))
    received = {}
    for name in servers:
        status = statuses.get(name, {"status": "absent"})
        received[name] = Received(
            str(status.get("status")),
            status.get("error"),
            tools[name],
            _instructions(request, name),
            log.get(name, ()),
        )
    return received


def _environment(home: Path, model_url: str, timeout: float | None) -> dict[str, str]:
    environment = sandbox.environment(home, model_url)
    environment.update({name: os.environ[name] for name in _PASSED_ON if name in os.environ})
    unproxied = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    for name in ("NO_PROXY", "no_proxy"):
        environment[name] = ",".join(filter(None, ("127.0.0.1", "localhost", unproxied)))
    # With tool search the model is sent only names, and asks for a definition when it needs one.
    environment["ENABLE_TOOL_SEARCH"] = "false"
    environment["CLAUDE_CONFIG_DIR"] = str(home / ".claude")
    if timeout:
        environment["MCP_TIMEOUT"] = str(round(timeout * 1000))
    return environment


def _options(written: Written | None) -> Json:
    """An entry's other keys, less those that may hold a secret or name something to run."""
    if written is None:
        return {}
    return {key: value for key, value in written.config.items() if isinstance(value, (int, float))}


def _entry(target: Target, written: Written | None, environment: dict[str, str]) -> Json:
    """The server's configuration. Whatever may be secret is put into `environment`."""

    def variable(value: str) -> str:
        name = f"CANARY_MCP_{len(environment)}"
        environment[name] = value
        return name

    if isinstance(target, Local):
        unfilled = written.unfilled if written else ()
        launched = {
            "is_configured": written is not None,
            "unfilled": unfilled,
            "argv": list(target.argv),
            "cwd": str(target.cwd or Path.cwd()),
            "env": {**os.environ, **target.env},
        }
        arguments = ["-I", "-S", str(_LAUNCHER), variable(json.dumps(launched))]
        arguments += [f"${{{name}}}" for name in unfilled]
        return {"type": "stdio", "command": sys.executable, "args": arguments}
    headers = {name: f"${{{variable(value)}}}" for name, value in target.headers.items()}
    return {"type": _type_of(target), "url": f"${{{variable(target.url)}}}", "headers": headers}


def _type_of(target: Remote) -> str:
    if target.sse:
        return "sse"
    return "http"


def _settled(session: Session, names: Sequence[str]) -> dict[str, Json]:
    """Each server's status, once none is still connecting."""
    patient_until = None
    while True:
        statuses = {str(status.get("name")): status for status in session.server_statuses()}
        patient_until = patient_until or time.monotonic() + _LISTING_SECONDS
        are_listed = all(name in statuses for name in names) or time.monotonic() > patient_until
        if are_listed and all(status.get("status") != "pending" for status in statuses.values()):
            return statuses
        time.sleep(_POLL_SECONDS)


def _tools_by_server(request: Request, names: Sequence[str]) -> dict[str, dict[str, Json]]:
    found: dict[str, dict[str, Json]] = {name: {} for name in names}
    prefixes = {name: tool_prefix(name) for name in names}
    for tool in request.body.get("tools") or ():
        owners = [name for name in names if tool["name"].startswith(prefixes[name])]
        if owners:
            found[max(owners, key=len)][tool["name"]] = tool
    return found


def _instructions(request: Request, name: str) -> str | None:
    _, _, section = request.text.partition("# MCP Server Instructions")
    _, heading, text = section.partition(f"\n## {name}\n")
    if not heading:
        return None
    return text
