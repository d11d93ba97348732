"""Parts of a plugin that Claude Code passes over without a word, so that no scenario would be made for them."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from claude_canary.host.setup.component_files import Reader
from claude_canary.host.setup.components import Document, Hook, Surface
from claude_canary.report import Check
from claude_canary.scenarios import hook_names

_BESIDE_THE_MANIFEST = ("commands", "agents", "skills", "hooks")


def checks(plugin: Surface) -> Iterator[Check]:
    """For what is certainly lost."""
    for name in _BESIDE_THE_MANIFEST:
        folder = plugin.root / ".claude-plugin" / name
        if folder.is_dir() and not (plugin.root / name).exists() and not _is_read(folder, plugin):
            yield _lost(f".claude-plugin/{name}", f"move it to {name}/ at the top of the plugin")
    for skill in _unread_skills(plugin):
        if skill.path.name.lower() == "skill.md":
            yield _lost(_spelt(skill.path, plugin), "name it SKILL.md")
    events = {hook.event for hook in plugin.hooks}
    for event in sorted(events):
        meant = hook_names.as_spelt(event)
        if meant not in events:  # beside the right one, it may be for another program
            yield _lost(f"hook {event}", f"spell it {meant}")


def doubts(plugin: Surface) -> Iterator[str]:
    """For what may also be a note, or meant for another program."""
    for skill in _unread_skills(plugin):
        if skill.path.name.lower() != "skill.md":
            yield f"{_spelt(skill.path, plugin)} is not loaded; move it to skills/{skill.name}/SKILL.md"
    for name in ("hooks.json", ".claude-plugin/hooks.json"):
        if (plugin.root / name).is_file() and not plugin.hooks:
            yield f"{name} is not loaded; move it to hooks/hooks.json"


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
