"""Parts that are dead because Claude Code ignores their whole settings file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from claude_canary.guards.calls import shown_path
from claude_canary.guards.reading import asking, hook_files
from claude_canary.host.setup.discovery import Setup
from claude_canary.probes.probe import Note
from claude_canary.scenarios.permission_rules import Places


def explained(dead: Sequence[Note], setup: Setup, release: str, executable: Path) -> Sequence[Note]:
    """A session does not say so, and asking takes a start of its own."""
    places = Places(setup.project, Path.home().resolve())
    sources = hook_files.of_setup(setup._replace(plugins=()))
    files = {note.subject.file for note in dead}
    if files.isdisjoint(shown_path(source.path, places) for source in sources):
        return dead
    reading = asking.ask(str(executable), release, sources, (), ())
    causes = {
        shown_path(path, places): ": ".join(
            filter(None, [f"{release} ignores its whole file", why])
        )
        for path, why in reading.ignored.items()
    }
    return [note._replace(reason=causes.get(note.subject.file, note.reason)) for note in dead]
