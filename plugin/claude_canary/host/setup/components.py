"""What a plugin, a project or a user adds to Claude Code."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from claude_canary.host.setup.marketplace import Offer

DocumentKind = Literal["command", "agent", "skill"]
DOCUMENT_KINDS: tuple[DocumentKind, ...] = ("command", "agent", "skill")


class Document(NamedTuple):
    """A Markdown component."""

    kind: DocumentKind
    name: str  # as it is invoked, but without a plugin's prefix
    path: Path
    front: Mapping[str, Any]
    body: str

    def flag(self, key: str, default: bool) -> bool:
        return str(self.front.get(key, default)).lower() in ("true", "yes", "on", "1")

    def invoked(self, plugin: Surface | None) -> str:
        if plugin:
            return f"{plugin.name}:{self.name}"
        return self.name


class Hook(NamedTuple):
    """One handler."""

    event: str
    matcher: str  # empty if there is none
    handler: Mapping[str, Any]  # as written: type, command, args, if, url, prompt...
    path: Path
    bad_matcher: Any = None  # as written, where that is no text

    @property
    def type(self) -> str:
        return str(self.handler.get("type", "command"))

    @property
    def condition(self) -> str:
        return str(self.handler.get("if") or "")

    @property
    def command_line(self) -> str:
        """The command with its arguments, for showing and searching. Empty if it runs no command."""
        words = [str(self.handler.get("command", ""))]
        if isinstance(self.handler.get("args"), list):
            words += map(str, self.handler["args"])
        return " ".join(words).strip()


class Entry(NamedTuple):
    """An MCP server, an LSP server or a monitor. Its `config` is as written, and may hold secrets."""

    name: str
    config: Mapping[str, Any]
    path: Path

    def full_name(self, plugin: Surface | None) -> str:
        if plugin:
            return f"plugin:{plugin.name}:{self.name}"
        return self.name


class Surface(NamedTuple):
    name: str
    root: Path
    manifest: Mapping[str, Any] = {}
    manifest_path: Path | None = None
    documents: tuple[Document, ...] = ()
    hooks: tuple[Hook, ...] = ()
    mcp_servers: tuple[Entry, ...] = ()
    lsp_servers: tuple[Entry, ...] = ()
    monitors: tuple[Entry, ...] = ()
    dependencies: tuple[str, ...] = ()
    # what is declared and could not be read; each starts with its file
    warnings: tuple[str, ...] = ()
    offer: Offer | None = None  # a plugin's entry in its marketplace

    def of_kind(self, kind: DocumentKind) -> list[Document]:
        return [document for document in self.documents if document.kind == kind]

    @property
    def options(self) -> dict[str, Mapping[str, Any]]:
        """What the manifest lets a user configure."""
        declared = self.manifest.get("userConfig")
        if not isinstance(declared, dict):
            return {}
        return {name: option for name, option in declared.items() if isinstance(option, dict)}


def tool_prefix(server: str) -> str:
    """How the names of an MCP server's tools start."""
    return f"mcp__{re.sub('[^A-Za-z0-9_-]', '_', server)}__"
