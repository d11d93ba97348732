"""A pack's canary-pack.yml: its name, what it declares, and the hash of each file."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from claude_canary.formats import keys, schema
from claude_canary.formats.keys import Given, Key, Value
from claude_canary.formats.tree import Node
from claude_canary.sharing.folders import as_inner_path

_CAPABILITIES = ("network", "mutating")


class Pack(NamedTuple):
    name: str
    version: str
    description: str | None
    capabilities: Mapping[str, bool]
    hashes: Mapping[str, str]  # by path


class _File(NamedTuple):
    path: str
    sha256: str


def load_pack(path: Path) -> Pack:
    return PACK.load(path)


def _pack(given: Given) -> Pack:
    declared = given.get("capabilities", {})
    return Pack(
        name=given["name"],
        version=given["version"],
        description=given.get("description"),
        capabilities={key: declared.get(key, False) for key in _CAPABILITIES},
        hashes=dict(given["files"]),
    )


def _sha256(digest: str, node: Node, name: str) -> str:
    if not re.fullmatch("[0-9a-f]{64}", digest):
        raise node.error(f'"{name}" must be a SHA-256: 64 hexadecimal digits in lower case')
    return digest


_FILE = keys.record(
    _File,
    [
        Key("path", Value(as_inner_path, schema.TEXT), required=True),
        Key("sha256", keys.TEXT.then(_sha256, **schema.SHA256), required=True),
    ],
)
PACK = keys.table(
    [
        keys.version("schemaVersion"),
        Key("name", keys.TEXT, required=True),
        Key("version", keys.TEXT, required=True),
        Key("description", keys.TEXT),
        Key("capabilities", keys.record(dict, [Key(name, keys.FLAG) for name in _CAPABILITIES])),
        Key("files", keys.named_list(_FILE, "path", lambda file: file.path), required=True),
    ],
    _pack,
)
