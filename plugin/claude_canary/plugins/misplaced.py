"""Parts of a plugin that Claude Code passes over without a word, so that no scenario would be made for them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

from claude_canary.host.setup.component_files import Reader
from claude_canary.host.setup.components import Document, Hook, Surface
from claude_canary.report import Check
from claude_canary.scenarios import hook_names

_BESIDE_THE_MANIFEST = ("commands", "agents", "skills", "hooks")
_PLACES_OF_HOOKS = ("hooks.json", ".claude-plugin/hooks.json", "hooks/*.json")
_PLACES_OF_SERVERS = ("mcp.json", ".claude-plugin/mcp.json", ".claude-plugin/.mcp.json")
_PLACES_OF_SKILLS = ("skill/*/SKILL.md", "skills/*/*/SKILL.md")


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
    events = {hook.event for hook in plugin.hooks}
    for event in sorted(events):
        meant = hook_names.as_spelt(event)
        if meant not in events:  # beside the right one, it may be for another program
            yield _lost(f"hook {event}", f"spell it {meant}")


def doubts(plugin: Surface) -> Iterator[str]:
    """For what may also be a note, or meant for another program."""
    if _has_components(plugin):
        yield from (f"{name} is not loaded; {fix}" for name, fix in _strays(plugin))
    elif not any(checks(plugin)):
        yield "it has no command, skill, agent, hook or server, so only its loading is tested"


def _strays(plugin: Surface) -> Iterator[tuple[str, str]]:
    for skill in _unread_skills(plugin):
        if skill.path.name.lower() != "skill.md":
            yield _spelt(skill.path, plugin), f"move it to skills/{skill.name}/SKILL.md"
    places = {}
    if not plugin.hooks:
        places.update(dict.fromkeys(_PLACES_OF_HOOKS, "hooks/hooks.json"))
    if not plugin.mcp_servers:
        places.update(dict.fromkeys(_PLACES_OF_SERVERS, ".mcp.json"))
    if not plugin.documents or "skills" not in {**plugin.manifest, **_entry(plugin)}:
        places.update(dict.fromkeys(_PLACES_OF_SKILLS, "skills/NAME/SKILL.md"))
    if not _has_components(plugin):  # else these are the author's own
        places.update({f".claude/{name}": f"{name}/" for name in ("commands", "agents", "skills")})
    for pattern, home in places.items():
        for path in sorted(plugin.root.glob(pattern)):
            if (
                path != plugin.root / home
                and not _is_read(path, plugin)
                and not _is_in_a_skill(path)
            ):
                yield _spelt(path, plugin), f"move it to {home}"


def _entry(plugin: Surface) -> Mapping[str, object]:
    return plugin.offer.entry if plugin.offer else {}


def _is_in_a_skill(path: Path) -> bool:
    return path.name == "SKILL.md" and (path.parent.parent / "SKILL.md").exists()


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
