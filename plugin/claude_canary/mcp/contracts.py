"""The contract file, `*.mcp.yml`: how to reach a server, and what to expect of it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.formats import keys
from claude_canary.formats.fields import Fields
from claude_canary.formats.keys import Given, Key, Value
from claude_canary.formats.tree import Node, quoted
from claude_canary.mcp.calls import CALL, Call
from claude_canary.mcp.expectations import EXPECT, Expectations
from claude_canary.mcp.lint.tools import ANY_SERVER
from claude_canary.mcp.oauth.credentials import Credentials
from claude_canary.mcp.policy import IGNORE, SEVERITY, Policy
from claude_canary.mcp.targets import Local, Remote, Target
from claude_canary.mcp.wire import VERSIONS

DEFAULT_TIMEOUT = 30
LONGEST_TIMEOUT = 300
OWN_HOST = "installed"  # the user's own Claude Code
HOST_NAME = re.compile(rf"v?[0-9]+\.[0-9]+\.[0-9]+|stable|latest|{OWN_HOST}")


class Written(NamedTuple):
    """A server's entry, as Claude Code is to get it."""

    config: Mapping[str, Any]
    target: Target  # with only those variables filled in that are set
    unfilled: Sequence[str] = ()  # those that Claude Code fills in only for a plugin
    unexpanded: Sequence[str] = ()  # of these, those that no shell of its own fills in either


class Contract(NamedTuple):
    """Holds the names of the variables with secrets, so that it loads where they are not set."""

    name: str
    target: Target
    file: Path | None = None
    bearer_env: str | None = None
    header_env: Mapping[str, str] = {}
    timeout: float = DEFAULT_TIMEOUT  # for each request
    protocol: str | None = None
    expect: Expectations = Expectations()
    calls: Sequence[Call] = ()
    hosts: Sequence[str] = ()
    policy: Policy = Policy()
    written: Written | None = None  # if it is an entry of Claude Code's own configuration
    unloadable: str | None = None  # why Claude Code skips that entry
    credentials: Credentials = Credentials()

    @property
    def name_in_host(self) -> str:
        """The name that its tools get as a prefix. A bare URL has none of the user's choosing."""
        if self.file is None and isinstance(self.target, Remote):
            return ANY_SERVER
        return self.name


def load_contract(path: Path) -> Contract:
    contract = CONTRACT.load(path)._replace(file=path)
    target = contract.target
    if isinstance(target, Local):
        cwd = path.parent.absolute() / (target.cwd or ".")
        return contract._replace(target=Local(target.argv, target.env, cwd))
    return contract


def checked_url(url: str, node: Node, name: str = "url") -> str:
    from claude_canary.system import http

    try:
        http.origin(url)
    except CanaryError as error:
        raise node.error(error.message) from None
    return url


def _checked_host(host: str, node: Node, name: str) -> str:
    if not HOST_NAME.fullmatch(host):
        hint = f"write a version such as 2.1.218, stable, latest, or {OWN_HOST} for your own"
        raise node.error(f"{quoted(host)} names no release", hint)
    return host


def _program(server: Given) -> Contract:
    argv = [server["command"], *server.get("args", ())]
    target = Local(argv, server.get("env", {}), Path(server.get("cwd", ".")))
    return Contract("", target, **keys.arguments(_CONNECTION_KEYS, server))


def _remote(server: Given) -> Contract:
    target = Remote(server["url"], sse=server.get("transport") == "sse")
    contract = Contract("", target, **keys.arguments([*_SECRET_KEYS, *_CONNECTION_KEYS], server))
    return contract._replace(credentials=Credentials(**keys.arguments(_CLIENT_KEYS, server)))


def _server(node: Node, name: str) -> Contract:
    """A contract that has only what `server` says."""
    written = Fields(node, name)
    transport = written.choice("transport", ("stdio", "http", "sse"), None)
    if transport == "stdio" or (transport is None and "url" not in written):
        return _PROGRAM.read(node, name)
    contract = _REMOTE.read(node, name)
    if contract.credentials.fault:
        raise node.error(contract.credentials.fault)
    if contract.credentials.are_given and contract.bearer_env:
        raise node.error("give either bearer_env or client credentials")
    return contract


def _contract(given: Given) -> Contract:
    server: Contract = given["server"]
    policy = Policy(**keys.arguments(_POLICY_KEYS, given))
    return server._replace(name=given["name"], policy=policy, **keys.arguments(_CHECK_KEYS, given))


_URL = keys.TEXT.then(checked_url, pattern="^[Hh][Tt][Tt][Pp][Ss]?://")
_HOST = keys.TEXT.then(_checked_host, pattern=f"^({HOST_NAME.pattern})$")
_CONNECTION_KEYS = [
    Key("timeout_seconds", keys.number(above=0, most=LONGEST_TIMEOUT), field="timeout"),
    Key("protocol_version", keys.choice(VERSIONS), field="protocol"),
]
_SECRET_KEYS = [
    Key("bearer_env", keys.TEXT),
    Key("header_env", keys.STRING_MAP),
]
_CLIENT_KEYS = [
    Key("client_id_env", keys.TEXT),
    Key("client_secret_env", keys.TEXT),
    Key("scope", keys.TEXT),
    Key("issuer", _URL),
]
_PROGRAM = keys.table(
    [
        Key("command", keys.TEXT, required=True),
        Key("transport", keys.choice(["stdio"])),
        Key("args", keys.STRINGS),
        Key("env", keys.STRING_MAP),
        Key("cwd", keys.TEXT),
        *_CONNECTION_KEYS,
    ],
    _program,
)
_REMOTE = keys.table(
    [
        Key("url", _URL, required=True),
        Key("transport", keys.choice(["http", "sse"])),
        *_SECRET_KEYS,
        *_CLIENT_KEYS,
        *_CONNECTION_KEYS,
    ],
    _remote,
    also={
        "dependentRequired": {
            key.name: ["client_id_env", "client_secret_env"] for key in _CLIENT_KEYS
        }
    },
)
_CHECK_KEYS = [
    Key("expect", EXPECT),
    Key("calls", keys.list_of(CALL)),
    Key("hosts", keys.list_of(_HOST)),
]
_POLICY_KEYS = [
    Key("ignore", IGNORE),
    Key("severity", SEVERITY),
]
CONTRACT = keys.table(
    [
        keys.version(),
        Key("name", keys.TEXT, required=True),
        Key("server", Value(_server, {"oneOf": [_PROGRAM.schema, _REMOTE.schema]}), required=True),
        *_CHECK_KEYS,
        *_POLICY_KEYS,
    ],
    _contract,
)
