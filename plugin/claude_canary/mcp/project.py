"""A server's entry in `.mcp.json` or in Claude Code's configuration, read as Claude Code does."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from claude_canary.formats import documents
from claude_canary.formats.fields import Fields
from claude_canary.host.setup import marketplace
from claude_canary.host.setup.plugin import MANIFEST
from claude_canary.mcp.contracts import Contract, Written, checked_url
from claude_canary.mcp.targets import Local, Remote
from claude_canary.system.redaction import secret_values

PROJECT_DIR = "CLAUDE_PROJECT_DIR"

_PLUGIN_ROOT = "CLAUDE_PLUGIN_ROOT"
_PARTS_OF_A_PLUGIN = ("commands", "agents", "skills", "hooks/hooks.json")
_VARIABLE = re.compile(r"\$\{((?:user_config\.)?\w+)(?::-([^}]*))?\}")
_SECRET_HEADER = re.compile(r"(?i)auth|key|token|secret|pass|cookie|credential|signature")
_SHELL = re.compile(r"(?:.*/)?(?:ba|da|z)?sh")
_QUOTED = re.compile(r"\"[^\"]*\"|'[^']*'")
_TYPES = ("stdio", "http", "streamable-http", "sse")


class _Variables:
    """Fills in `${VAR}` and `${VAR:-default}`, and notes the values that it used."""

    def __init__(self, entry: Fields, values: Mapping[str, str], meant: Mapping[str, str]) -> None:
        self.unfilled: set[str] = set()
        self._meant = meant
        self.used: dict[str, str] = {}
        self._entry = entry
        self._values = values

    def filled(self, key: str, text: str) -> str:
        return _VARIABLE.sub(lambda match: self._value(key, match[1], match[2]), text)

    def _value(self, key: str, variable: str, default: str | None) -> str:
        if variable not in self._values and default is not None:  # not for an empty one
            return default
        if variable not in self._values and variable in self._meant:
            self.unfilled.add(variable)
            return self._meant[variable]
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
    entry = _servers(path).mapping(name)
    of_a_plugin = dict.fromkeys((PROJECT_DIR, _PLUGIN_ROOT), str(path.parent))
    values = dict(os.environ)
    if _is_a_plugins(path, entry):
        values = {**of_a_plugin, **values}
    return read_entry(name, entry, path.parent, values, of_a_plugin)._replace(file=path)


def _is_a_plugins(path: Path, entry: Fields) -> bool:
    """A plugin needs no manifest."""
    folder = path.parent
    if (folder / MANIFEST.parent).exists() or marketplace.offer_of_folder(folder.resolve()):
        return True
    if "mcpServers" not in Fields(documents.load(path)):
        return True
    has_parts = any((folder / part).exists() for part in _PARTS_OF_A_PLUGIN)
    return has_parts and _PLUGIN_ROOT in str(entry.node.plain())


def read_entry(
    name: str, entry: Fields, folder: Path, values: Mapping[str, str], meant: Mapping[str, str]
) -> Contract:
    """A program starts in `folder`. `values` are those of the variables.

    `meant` are those that Canary fills in for itself, and leaves to a host.
    """
    variables = _Variables(entry, values, meant)
    config = entry.node.plain()
    kind = entry.choice("type", _TYPES, None)
    if kind == "stdio" or (kind is None and "url" not in entry):
        program = _program(entry, folder, variables)
        program = replace(program, env={PROJECT_DIR: str(folder), **program.env})
        left = _Variables(entry, values, {one: f"${{{one}}}" for one in meant})
        as_written = _program(entry, folder, left)
        unfilled = sorted(variables.unfilled)
        unexpanded = [one for one in unfilled if not _is_left_to_a_shell(one, as_written)]
        written = Written(config, as_written, unfilled, unexpanded)
        return Contract(name, program, written=written)
    remote = _remote(entry, kind == "sse", variables)
    unfilled = sorted(variables.unfilled)
    contract = Contract(name, remote, written=Written(config, remote, unfilled, unfilled))
    if kind is None:
        reason = 'Claude Code skips an entry with a "url" and no "type"; add "type": "http"'
        return contract._replace(unloadable=reason)
    return contract


def _is_left_to_a_shell(variable: str, program: Local) -> bool:
    """A server gets the project's folder in its environment (2.1.358), so `sh -c` fills it in."""
    argv = list(program.argv)
    flags = (place for place, word in enumerate(argv[:-1]) if re.fullmatch("-[a-z]*c", word))
    flag = next(flags, 0)
    if variable != PROJECT_DIR or not any(map(_SHELL.fullmatch, argv[:flag])):
        return False
    line = argv.pop(flag + 1)
    literal = [part for part in _QUOTED.findall(line) if part.startswith("'")]
    return not any(f"${{{variable}}}" in one for one in (*argv, *literal, *program.env.values()))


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
