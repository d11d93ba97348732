"""Parts that are dead because Claude Code ignores their whole settings file."""

from __future__ import annotations

from pathlib import Path

from claude_canary.guards.calls import shown_path
from claude_canary.guards.reading import asking, hook_files
from claude_canary.host.setup.discovery import Setup
from claude_canary.scenarios.permission_rules import Places
from claude_canary.upgrade.findings import Findings


def explained(findings: Findings, setup: Setup, executable: Path) -> Findings:
    """A session does not say so, and asking takes a start of its own."""
    release = findings.sides.new
    places = Places(setup.project, Path.home().resolve())
    sources = hook_files.of_setup(setup._replace(plugins=()))
    files = {note.subject.file for note in findings.dead}
    if files.isdisjoint(shown_path(source.path, places) for source in sources):
        return findings
    reading = asking.ask(str(executable), release, sources, (), ())
    causes = {
        shown_path(path, places): ": ".join(
            filter(None, [f"{release} ignores its whole file", why])
        )
        for path, why in reading.ignored.items()
    }
    dead = [one._replace(reason=causes.get(one.subject.file, one.reason)) for one in findings.dead]
    return findings._replace(dead=dead, ignored_files=sorted(files.intersection(causes)))
