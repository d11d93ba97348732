"""Parts of a plugin that Claude Code passes over without a word, so that no scenario would be made for them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

from claude_canary.host.setup import repeated_keys, strays
from claude_canary.host.setup.component_files import Reader
from claude_canary.host.setup.components import Document, Entry, Hook, Surface
from claude_canary.report import Check
from claude_canary.reports.checks import listing
from claude_canary.scenarios import hook_names
from claude_canary.system.text import is_slip

_BESIDE_THE_MANIFEST = ("commands", "agents", "skills", "hooks")
_PLACES_OF_HOOKS = ("hooks.json", ".claude-plugin/hooks.json", "hooks/*.json", "hook/hooks.json")
_PLACES_OF_SERVERS = ("mcp.json", ".claude-plugin/mcp.json", ".claude-plugin/.mcp.json")
_FILES_READ = ("hooks/hooks.json", ".mcp.json", ".lsp.json")


def checks(plugin: Surface) -> Iterator[Check]:
    """For what is certainly lost."""
    for name in _BESIDE_THE_MANIFEST:
        folder = plugin.root / ".claude-plugin" / name
        if folder.is_dir() and not (plugin.root / name).exists() and not _is_read(folder, plugin):
            yield _lost(f".claude-plugin/{name}", f"move it to {name}/ at the top of the plugin")
    for skill in _unread_skills(plugin):
        if skill.path.name.lower() == "skill.md":
            yield _lost(_spelt(skill.path, plugin), "name it SKILL.md")
    if not _has_components(plugin):  # so these are all that it has
        yield from (_lost(name, fix) for name, fix in _strays(plugin))
    for key, meant, has_some in _misspelt_keys(plugin):
        if not has_some:
            yield _lost(f'"{key}" in the manifest', f'spell it "{meant}"')
    yield from overwritten(plugin)
    events = {hook.event for hook in plugin.hooks}
    for event in sorted(events):
        meant = hook_names.as_spelt(event)
        if meant not in events:  # beside the right one, it may be for another program
            yield _lost(f"hook {event}", f"spell it {meant}")


def overwritten(plugin: Surface) -> Iterator[Check]:
    """A manifest with a repeated key is refused when it is read."""
    components: list[Hook | Entry] = [*plugin.hooks, *plugin.mcp_servers, *plugin.lsp_servers]
    paths = {*(plugin.root / name for name in _FILES_READ), *(one.path for one in components)}
    for path in sorted(paths - {plugin.manifest_path}):
        for repeat in repeated_keys.in_file(path):
            fix = f"{repeat.problem}; {repeated_keys.FIX}"
            yield _lost(f"{repeat.name} in {_spelt(path, plugin)}", fix)


def doubts(plugin: Surface) -> Iterator[str]:
    """For what may also be a note, or meant for another program."""
    for key, meant, has_some in _misspelt_keys(plugin):
        if has_some:
            yield f'"{key}" in the manifest is not read; spell it "{meant}"'
    yield from _left_out(plugin)
    if _has_components(plugin):
        yield from (f"{name} is not loaded; {fix}" for name, fix in _strays(plugin))
    elif not any(checks(plugin)):
        yield "it has no command, skill, agent, hook or server, so only its loading is tested"


def _left_out(plugin: Surface) -> Iterator[str]:
    """Plugins that share a marketplace's top folder each list their own part of it."""
    loaded = {document.path.resolve() for document in plugin.documents}
    is_shared = plugin.offer is not None and plugin.offer.top == plugin.root
    for key in ("commands", "agents"):
        if key not in plugin.manifest or (is_shared and key in _entry(plugin)):
            continue
        paths = sorted((plugin.root / key).rglob("*.md"))
        paths = [
            path for path in paths if path.resolve() not in loaded and path.name not in strays.NOTES
        ]
        if paths:
            names = listing(_spelt(path, plugin) for path in paths)
            yield f'not loaded, as "{key}" in the manifest takes the place of {key}/: {names}'


def _strays(plugin: Surface) -> Iterator[tuple[str, str]]:
    for skill in _unread_skills(plugin):
        if skill.path.name.lower() != "skill.md":
            yield _spelt(skill.path, plugin), f"move it to skills/{skill.name}/SKILL.md"
    yield from _in_the_singular(plugin)
    places = {}
    if not plugin.hooks:
        places.update(dict.fromkeys(_PLACES_OF_HOOKS, "hooks/hooks.json"))
    if not plugin.mcp_servers:
        places.update(dict.fromkeys(_PLACES_OF_SERVERS, ".mcp.json"))
    if not plugin.documents or "skills" not in {**plugin.manifest, **_entry(plugin)}:
        places.update(dict.fromkeys(strays.PLACES_OF_SKILLS, "skills/NAME/SKILL.md"))
    if not _has_components(plugin):  # else these are the author's own
        places.update({f".claude/{name}": f"{name}/" for name in ("commands", "agents", "skills")})
    for pattern, home in places.items():
        for path in sorted(plugin.root.glob(pattern)):
            if (
                path != plugin.root / home
                and not _is_read(path, plugin)
                and not strays.is_in_a_skill(path)
            ):
                yield _spelt(path, plugin), f"move it to {home}"


def _in_the_singular(plugin: Surface) -> Iterator[tuple[str, str]]:
    for kind, paths in strays.in_the_singular(plugin):
        yield _spelt(paths[0], plugin), f"move it to {kind}s/"


def _misspelt_keys(plugin: Surface) -> Iterator[tuple[str, str, bool]]:
    """Each with the key that is meant, and whether the plugin has such parts all the same."""
    parts = {
        "commands": plugin.of_kind("command"),
        "agents": plugin.of_kind("agent"),
        "skills": plugin.of_kind("skill"),
        "hooks": plugin.hooks,
        "mcpServers": plugin.mcp_servers,
        "lspServers": plugin.lsp_servers,
        "userConfig": plugin.options,
    }
    for key, value in plugin.manifest.items():
        folded = key.lower().replace("_", "").replace("-", "")
        for meant, found in parts.items():
            is_alike = folded == meant.lower() or is_slip(folded, meant.lower())
            if is_alike and value and meant not in plugin.manifest:
                yield key, meant, bool(found)


def _entry(plugin: Surface) -> Mapping[str, object]:
    return plugin.offer.entry if plugin.offer else {}


def _has_components(plugin: Surface) -> bool:
    return any((plugin.documents, plugin.hooks, plugin.mcp_servers, plugin.lsp_servers))


def _unread_skills(plugin: Surface) -> list[Document]:
    found = Reader().misplaced_skills(plugin.root / "skills")
    return [skill for skill in found if not _is_read(skill.path, plugin)]


def _is_read(place: Path, plugin: Surface) -> bool:
    components: list[Document | Hook] = [*plugin.documents, *plugin.hooks]
    return any(one.path.resolve().is_relative_to(place.resolve()) for one in components)


def _spelt(path: Path, plugin: Surface) -> str:
    return path.relative_to(plugin.root).as_posix()


def _lost(subject: str, fix: str) -> Check:
    return Check(f"found: {subject}", "fail", "Claude Code loads it", f"it does not; {fix}")
