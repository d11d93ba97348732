"""Which entries of servers a release refuses to load. It gets copies that can run nothing."""

from __future__ import annotations

import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.host import sandbox
from claude_canary.host.session import conversation
from claude_canary.system import files

_SECONDS = 120
_NOWHERE = "127.0.0.1:0"  # nothing can listen there
_SOUND = "canary-sound-entry"
_ACTIVE_KEYS = ("command", "args", "env", "headers", "headersHelper")
_WORD = re.compile(r"[a-z][a-z_-]{0,29}")
_LEAD = re.compile(r'Skipped \W (?:invalid MCP server config for ".*?": )?')


def refused(executable: Path, entries: Mapping[str, Mapping[str, Any]]) -> dict[str, str]:
    """By name, with its reasons. One of which it does not complain is not among them."""
    copies = {name: _inert(dict(entry), ()) for name, entry in entries.items()}
    copies[_SOUND] = {"command": "true"}
    with files.scratch_folder() as scratch:
        (scratch / "project").mkdir()
        files.write_json(scratch / "servers.json", {"mcpServers": copies})
        loaded = _loaded(executable, scratch)
        log = ""
        with suppress(OSError):
            log = (scratch / "debug.log").read_text(encoding="utf-8", errors="replace")
    # 2.1.113 does not start at all.
    if _SOUND not in loaded and "--mcp-config validation failed" not in log:
        return {}
    reasons = {}
    for name in entries.keys() - loaded:
        place = rf"mcpServers\.{re.escape(name)}"
        if said := re.search(rf"(?m){place}: (.*?)(?:; mcpServers\.|\\n|$)", log):
            reasons[name] = _LEAD.sub("", said[1])
    return reasons


def _loaded(executable: Path, scratch: Path) -> set[str]:
    flags = [
        *("--mcp-config", str(scratch / "servers.json"), "--strict-mcp-config"),
        *("--debug-file", str(scratch / "debug.log")),
    ]
    with (
        suppress(CanaryError),
        conversation(
            executable,
            cwd=scratch / "project",
            env=sandbox.environment(scratch / "home", f"http://{_NOWHERE}"),
            args=flags,
            timeout=_SECONDS,
            show_hooks=False,
        ) as session,
    ):
        return {str(status.get("name")) for status in session.server_statuses()}
    return set()


def _inert(value: Any, keys: tuple[str, ...]) -> Any:
    """Of the same shape. A word may be one of a few choices, so it is kept unless it is a program."""
    if isinstance(value, dict):
        return {key: _inert(item, (*keys, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [_inert(item, keys) for item in value]
    if not isinstance(value, str) or not value or keys == ("type",):
        return value
    if keys[0] in _ACTIVE_KEYS:
        return "true"
    if keys[-1].lower().endswith("url") or "://" in value:
        scheme = re.match("(?:http|ws)s?://", value)
        return f"{scheme[0] if scheme else 'https://'}{_NOWHERE}"
    if _WORD.fullmatch(value) and not shutil.which(value):
        return value
    return "true"
