"""Malformed settings, in the replica.

Claude Code may drop a whole file for one, so mending it would hide that.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from claude_canary.host.setup.components import Hook

REPLACED_TYPES = ("http", "agent", "mcp_tool")  # a recorder takes the place of such a handler
REASON = (
    "it is malformed, for which Claude Code may ignore the whole file; the probes keep the fault"
)

_LISTS = ("allow", "ask", "deny", "additionalDirectories")


def in_handler(recorder: Mapping[str, Any], hook: Hook) -> dict[str, Any]:
    """The recorder, with the faults of the handler that it stands for."""
    written = hook.handler
    copy = dict(recorder)
    if "type" not in written:
        del copy["type"]
    elif hook.type not in ("command", "prompt", *REPLACED_TYPES):
        copy["type"] = written["type"]
    elif hook.type in ("command", "prompt") and not isinstance(written.get(hook.type), str):
        del copy[hook.type]
    timeout = written.get("timeout", 1)
    if not (isinstance(timeout, (int, float)) and timeout > 0):
        copy["timeout"] = timeout
    return copy


def add_shapes(copy: dict[str, Any], written: Mapping[str, Any]) -> list[str]:
    """Gives the copy an empty value of each wrong shape that the file has. Returns their keys."""
    keys = []
    for key, value in _table(written, "permissions").items():
        if key in _LISTS and not isinstance(value, list):
            copy["permissions"][key] = _emptied(value)
            keys.append(f"permissions.{key}")
    for event, groups in _table(written, "hooks").items():
        if not isinstance(groups, list):
            copy.setdefault("hooks", {})[event] = _emptied(groups)
            keys.append(f"hooks.{event}")
        elif wrong := [one for one in groups if not _is_group(one)]:
            copy.setdefault("hooks", {}).setdefault(event, []).extend(map(_emptied, wrong))
            keys.append(f"hooks.{event}")
    return keys


def _is_group(value: object) -> bool:
    return isinstance(value, dict) and isinstance(value.get("hooks"), list)


def _table(settings: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    value = settings.get(key)
    if isinstance(value, dict):
        return value
    return {}


def _emptied(value: Any) -> Any:
    return type(value)()
