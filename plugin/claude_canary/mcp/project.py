"""A server's entry in `.mcp.json` or in Claude Code's configuration, read as Claude Code does."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

from claude_canary.formats import documents
from claude_canary.formats.fields import Fields
from claude_canary.mcp.contracts import Contract, checked_url
from claude_canary.mcp.targets import Local, Remote
from claude_canary.system.redaction import secret_values

_VARIABLE = re.compile(r"\$\{((?:user_config\.)?\w+)(?::-([^}]*))?\}")
_SECRET_HEADER = re.compile(r"(?i)auth|key|token|secret|pass|cookie|credential|signature")
_TYPES = ("stdio", "http", "streamable-http", "sse")


class _Variables:
    """Fills in `${VAR}` and `${VAR:-default}`, and notes the values that it used."""

    def __init__(self, entry: Fields, values: Mapping[str, str]) -> None:
        self.used: dict[str, str] = {}
        self._entry = entry
        self._values = values

    def filled(self, key: str, text: str) -> str:
        return _VARIABLE.sub(lambda match: self._value(key, match[1], match[2]), text)

    def _value(self, key: str, variable: str, default: str | None) -> str:
        if not self._values.get(variable) and default is not None:
            return default
        if variable.startswith("user_config.") and variable not in self._values:
            message = f"it needs {variable}, and Canary does not read a plugin's options"
            raise self._entry.error(message, key=key)
        if variable not in self._values:
            raise self._entry.error(f"the environment variable {variable} is not set", key=key)
        self.used[variable] = self._values[variable]
        return self._values[variable]


def find_file(start: Path) -> Path | None:
    """The nearest one, in this folder or above it but not above the repository."""
    for folder in (start, *start.parents):
        if (folder / ".mcp.json").is_file():
            return folder / ".mcp.json"
        if (folder / ".git").exists():
            break
    return None


def server_names(path: Path) -> list[str]:
    return _servers(path).keys()


def load_server(path: Path, name: str) -> Contract:
    folder = str(path.parent)
    values = {"CLAUDE_PROJECT_DIR": folder, "CLAUDE_PLUGIN_ROOT": folder, **os.environ}
    return read_entry(name, _servers(path).mapping(name), path.parent, values)._replace(file=path)


def read_entry(name: str, entry: Fields, folder: Path, values: Mapping[str, str]) -> Contract:
    """A program starts in `folder`. `values` are those of the variables."""
    variables = _Variables(entry, values)
    kind = entry.choice("type", _TYPES, None)
    if kind == "stdio" or (kind is None and "url" not in entry):
        return Contract(name, _program(entry, folder, variables), is_configured=True)
    contract = Contract(name, _remote(entry, kind == "sse", variables), is_configured=True)
    if kind is None:
        reason = 'Claude Code skips an entry with a "url" and no "type"; add "type": "http"'
        return contract._replace(unloadable=reason)
    return contract


def _program(entry: Fields, folder: Path, variables: _Variables) -> Local:
    argv = [variables.filled("command", entry.text("command"))]
    argv += [variables.filled("args", word) for word in entry.strings("args", (), empty=True)]
    env = {key: variables.filled("env", text) for key, text in entry.string_map("env").items()}
    return Local(argv, env, folder, secret_values(variables.used))


def _remote(entry: Fields, sse: bool, variables: _Variables) -> Remote:
    written = entry.string_map("headers")
    headers = {key: variables.filled("headers", text) for key, text in written.items()}
    # Masking a setting such as "X-Toolsets: issues" would garble every tool with the word in it.
    public = [text for key, text in written.items() if not _SECRET_HEADER.search(key)]
    in_headers = list(variables.used.values())
    url = variables.filled("url", entry.text("url"))
    checked_url(url, entry.get("url") or entry.node)
    return Remote(url, headers, sse, [*in_headers, *secret_values(variables.used)], public)


def _servers(path: Path) -> Fields:
    root = Fields(documents.load(path), skip_nulls=True)
    if "mcpServers" in root:
        return root.mapping("mcpServers")
    return root  # a plugin's file may leave the wrapper out
