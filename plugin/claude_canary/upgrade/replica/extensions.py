"""Plugins and MCP servers, in the replica."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from claude_canary.host.setup.components import Entry, Surface, tool_prefix
from claude_canary.host.setup.discovery import Plugin
from claude_canary.probes import samples, stand_ins, triggers
from claude_canary.probes.probe import Decided, Started
from claude_canary.probes.triggers import START, Trigger
from claude_canary.upgrade.replica import documents, hooks
from claude_canary.upgrade.replica.draft import Draft

_INERT_KEYS = ("name", "version", "description", "author")
_OPTION_KEYS = ("type", "title", "description", "required", "sensitive", "multiple", "min", "max")


def plugin_folder(plugin: Surface) -> str:
    return "~/canary-plugins/" + re.sub(r"[^\w-]", "-", plugin.name)


def replicate_plugin(draft: Draft, plugin: Plugin) -> None:
    """All but its MCP servers, whose tools are known only when every rule and matcher has been read."""
    surface, folder = plugin.surface, plugin_folder(plugin.surface)
    subject = draft.subject("plugin", f"plugin `{surface.name}`", surface.manifest_path or surface.root)
    draft.probe(subject, Trigger("", START), Started("plugins", surface.name), vital=True)
    manifest = {"name": surface.name, **{key: surface.manifest[key] for key in _INERT_KEYS if key in surface.manifest}}
    if surface.options:
        manifest["userConfig"] = {name: _option(option) for name, option in surface.options.items()}
    for key in ("commands", "agents", "skills"):
        declared = surface.manifest.get(key)
        if paths := [path for path in (declared if isinstance(declared, list) else [declared]) if _is_inner(path)]:
            manifest[key] = paths if isinstance(declared, list) else declared
    listed = isinstance(surface.manifest.get("commands"), dict)
    for document in surface.documents:
        place = document.path.relative_to(surface.root).as_posix()
        if listed and document.kind == "command":
            place = f"listed/{draft.number()}.md"
            manifest.setdefault("commands", {})[document.name] = {"source": f"./{place}"}
        draft.files[f"{folder}/{place}"] = documents.replicate(draft, document, surface)
    if events := hooks.replicate(draft, surface.hooks, f" of plugin `{surface.name}`", surface.root):
        draft.files[f"{folder}/hooks/hooks.json"] = as_json({"hooks": events})
        if surface.manifest.get("hooks") == "./hooks/hooks.json":  # releases differ on whether this is a duplicate
            manifest["hooks"] = surface.manifest["hooks"]
    draft.files[f"{folder}/.claude-plugin/plugin.json"] = as_json(manifest)
    others = {"LSP servers": surface.lsp_servers, "monitors": surface.monitors, "dependencies": surface.dependencies}
    if left_out := [name for name, entries in others.items() if entries]:
        draft.skip(subject, f"it was probed without its {' and '.join(left_out)}")


def option_values(draft: Draft) -> dict[str, Any]:
    """The value of "pluginConfigs". The user's own values may be secret, and a hook's command would hold them."""
    configs = {
        f"{surface.name}@inline": {
            "options": {name: stand_ins.option_value(option) for name, option in surface.options.items()}
        }
        for _, surface in draft.setup.plugins
    }
    return {name: config for name, config in configs.items() if config["options"]}


def probe_servers(draft: Draft, servers: Iterable[Entry], plugin: Surface | None = None) -> None:
    for server in servers:
        name = server.full_name(plugin)
        subject = draft.subject("mcp", f"MCP server `{name}`", server.path)
        trigger = triggers.of_tool(tool_prefix(name) + samples.WORD)
        assert trigger
        draft.probe(subject, trigger, Started("mcp_servers", name), vital=True)
        draft.probe(subject, trigger, Decided(), "a call of its tool")
        if "url" in server.config:
            draft.skip(subject, "its transport was not probed, as a local stand-in took its place")


def stand_in(prefix: str, called: Iterable[str]) -> dict[str, Any]:
    """A server's configuration, with those of the called tools that start with its prefix."""
    tools = sorted({tool.removeprefix(prefix) for tool in called if tool.startswith(prefix)})
    args = [re.sub(r"[^\w.-]", "_", word) for word in (prefix, *tools)]
    return {"command": triggers.absolute(stand_ins.SERVER), "args": args}


def as_json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def _is_inner(path: Any) -> bool:
    return isinstance(path, str) and not Path(path).is_absolute() and not re.search(r"\.\.|[$~\\]", path)


def _option(option: Mapping[str, Any]) -> dict[str, Any]:
    kept = {key: option[key] for key in _OPTION_KEYS if key in option}
    return {**kept, "default": stand_ins.option_value(option)} if "default" in option else kept
