"""Plugins, in the replica, but for their MCP servers."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from claude_canary.host.setup.components import Surface
from claude_canary.host.setup.discovery import Plugin, Scope
from claude_canary.probes import stand_ins
from claude_canary.probes.kinds.loading import Started
from claude_canary.probes.probe import Probe
from claude_canary.probes.triggers import START, Trigger
from claude_canary.upgrade.replica import hooks
from claude_canary.upgrade.replica.documents import Documents
from claude_canary.upgrade.replica.draft import Draft, as_json

_INERT_KEYS = ("name", "version", "description", "author")
_OPTION_KEYS = ("type", "title", "description", "required", "sensitive", "multiple", "min", "max")
_USUAL_HOOKS = "./hooks/hooks.json"


def folder_of(plugin: Surface) -> str:
    return "~/canary-plugins/" + re.sub(r"[^\w-]", "-", plugin.name)


def replicate(draft: Draft, documents: Documents, plugin: Surface) -> None:
    folder = folder_of(plugin)
    name = f"plugin `{plugin.name}`"
    subject = draft.subject(
        "plugin",
        name,
        plugin.manifest_path or plugin.root,
        f"Plugin {plugin.name}",
    )
    draft.add(Probe(subject, Trigger("", START), Started("plugins", plugin.name), vital=True))
    manifest = _manifest(plugin)
    lists_commands = isinstance(plugin.manifest.get("commands"), dict)
    for document in plugin.documents:
        place = document.path.relative_to(plugin.root).as_posix()
        if lists_commands and document.kind == "command":
            place = f"listed/{draft.number()}.md"
            manifest.setdefault("commands", {})[document.name] = {"source": f"./{place}"}
        draft.files[f"{folder}/{place}"] = documents.replicate(document, plugin)
    if events := hooks.replicate(draft, plugin.hooks, f" of {name}", plugin.root):
        draft.files[f"{folder}/hooks/hooks.json"] = as_json({"hooks": events})
        if plugin.manifest.get("hooks") == _USUAL_HOOKS:  # some releases call that a duplicate
            manifest["hooks"] = _USUAL_HOOKS
    draft.files[f"{folder}/.claude-plugin/plugin.json"] = as_json(manifest)
    others = {
        "LSP servers": plugin.lsp_servers,
        "monitors": plugin.monitors,
        "dependencies": plugin.dependencies,
    }
    if left_out := [kind for kind, entries in others.items() if entries]:
        draft.skip(subject, f"it was probed without its {' and '.join(left_out)}")


def option_values(draft: Draft, scope: Scope) -> dict[str, Any]:
    """The scope's "pluginConfigs". The user's values may be secret, so they are replaced."""
    configs = {}
    for plugin in draft.setup.plugins:
        options = plugin.surface.options
        if options and scope.name in _configuring_scopes(draft, plugin):
            values = {name: stand_ins.option_value(option) for name, option in options.items()}
            configs[f"{plugin.surface.name}@inline"] = {"options": values}
    return configs


def _configuring_scopes(draft: Draft, plugin: Plugin) -> list[str]:
    found: list[str] = []
    for scope in draft.setup.scopes:
        configs = scope.settings.get("pluginConfigs")
        if isinstance(configs, dict) and {plugin.id, f"{plugin.surface.name}@inline"} & set(
            configs,
        ):
            found.append(scope.name)
    return found or ["user"]


def _manifest(plugin: Surface) -> dict[str, Any]:
    manifest: dict[str, Any] = {"name": plugin.name}
    manifest.update({key: plugin.manifest[key] for key in _INERT_KEYS if key in plugin.manifest})
    if plugin.options:
        manifest["userConfig"] = {name: _option(option) for name, option in plugin.options.items()}
    for key in ("commands", "agents", "skills"):
        declared = plugin.manifest.get(key)
        if _is_inner(declared):
            manifest[key] = declared
        elif isinstance(declared, list) and any(map(_is_inner, declared)):
            manifest[key] = list(filter(_is_inner, declared))
    return manifest


def _is_inner(path: object) -> bool:
    if not isinstance(path, str):
        return False
    return not Path(path).is_absolute() and not re.search(r"\.\.|[$~\\]", path)


def _option(option: Mapping[str, Any]) -> dict[str, Any]:
    kept = {key: option[key] for key in _OPTION_KEYS if key in option}
    if "default" in option:
        kept["default"] = stand_ins.option_value(option)
    return kept
