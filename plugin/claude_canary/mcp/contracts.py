"""The contract file, `*.mcp.yml`: how to reach a server, and what to expect of it."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.formats import documents
from claude_canary.formats.fields import Fields
from claude_canary.mcp.expectations import Expectations, read_expectations
from claude_canary.mcp.targets import Local, Remote, Target
from claude_canary.mcp.wire import VERSIONS

DEFAULT_TIMEOUT = 30
LONGEST_TIMEOUT = 300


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


def load_contract(path: Path) -> Contract:
    with Fields(documents.load(path)) as fields:
        fields.version()
        name = fields.text("name")
        server = fields.mapping("server", required=True)
        transport = server.choice("transport", ("stdio", "http", "sse"), "http" if "url" in server else "stdio")
        is_local = transport == "stdio"
        return Contract(
            name,
            _program(server, path.parent) if is_local else Remote(read_url(server), sse=transport == "sse"),
            path,
            None if is_local else server.text("bearer_env", None),
            {} if is_local else server.string_map("header_env"),
            server.number("timeout_seconds", DEFAULT_TIMEOUT, above=0, most=LONGEST_TIMEOUT),
            server.choice("protocol_version", VERSIONS, None),
            read_expectations(fields.mapping("expect")),
        )


def read_url(server: Fields, url: str | None = None) -> str:
    """The mapping's `url`, or what it became when its variables were filled in."""
    from claude_canary.system import http

    url = server.text("url") if url is None else url
    try:
        http.origin(url)
    except CanaryError as error:
        raise server.error(error.message, key="url") from None
    return url


def _program(server: Fields, folder: Path) -> Local:
    argv = [server.text("command"), *server.strings("args", (), empty=True)]
    return Local(argv, server.string_map("env"), folder.absolute() / server.text("cwd", "."))
