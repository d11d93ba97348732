"""The servers that a project's `.mcp.json` names, read as Claude Code reads them."""

from __future__ import annotations

import os
import re
from pathlib import Path

from claude_canary.formats import documents
from claude_canary.formats.fields import Fields
from claude_canary.mcp.contracts import Contract, read_url
from claude_canary.mcp.targets import Local, Remote
from claude_canary.system.redaction import secret_values

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
_SECRET_HEADER = re.compile(r"(?i)auth|key|token|secret|pass|cookie|credential|signature")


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
    kind = entry.choice("type", ("stdio", "http", "streamable-http", "sse"), "http" if "url" in entry else "stdio")
    variables = {"CLAUDE_PROJECT_DIR": str(path.parent), "CLAUDE_PLUGIN_ROOT": str(path.parent), **os.environ}
    used: dict[str, str] = {}

    def filled(key: str, text: str) -> str:
        def value(match: re.Match[str]) -> str:
            variable, default = match.groups()
            if not variables.get(variable) and default is not None:
                return str(default)
            if variable not in variables:
                raise entry.error(f"the environment variable {variable} is not set", key=key)
            used[variable] = variables[variable]
            return variables[variable]

        return _VARIABLE.sub(value, text)

    if kind == "stdio":
        argv = [filled("command", entry.text("command"))]
        argv += [filled("args", word) for word in entry.strings("args", (), empty=True)]
        env = {key: filled("env", text) for key, text in entry.string_map("env").items()}
        return Contract(name, Local(argv, env, path.parent, secret_values(used)), path)
    written = entry.string_map("headers")
    headers = {key: filled("headers", text) for key, text in written.items()}
    # Masking a setting such as "X-Toolsets: issues" would garble every tool that has the word in it.
    public = [text for key, text in written.items() if not _SECRET_HEADER.search(key)]
    in_headers = list(used.values())
    url = read_url(entry, filled("url", entry.text("url")))
    return Contract(name, Remote(url, headers, kind == "sse", [*in_headers, *secret_values(used)], public), path)


def _servers(path: Path) -> Fields:
    root = Fields(documents.load(path), skip_nulls=True)
    return root.mapping("mcpServers") if "mcpServers" in root else root  # a plugin's file may leave the wrapper out
