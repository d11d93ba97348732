"""CLAUDE.md, its imports and rules, in the replica: each keeps its imports, paths and links."""

from __future__ import annotations

import os
import re
from collections import deque
from pathlib import Path
from typing import NamedTuple

from claude_canary.host.setup import folders, front_matter
from claude_canary.host.setup.component_files import Reader, markdown_below
from claude_canary.probes import samples, triggers
from claude_canary.probes.kinds.texts import ReachesModel
from claude_canary.probes.probe import Note, Probe, Subject
from claude_canary.probes.triggers import START, Trigger
from claude_canary.upgrade.replica import bodies, tour
from claude_canary.upgrade.replica.draft import Draft

_NAMES = ("CLAUDE.md", "CLAUDE.local.md")
_CODE_OR_COMMENT = re.compile(r"(?ms)^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)|`[^`\n]*`|<!--.*?-->")
_IMPORT = re.compile(r"(?:^|\s)@((?:\\ |[^\s\x00])+)")
_FILE_LIMIT = 500


class _File(NamedTuple):
    path: Path
    name: str
    written_in: Path
    reads: tuple[Trigger, ...] = ()  # what should make it load, if the start does not


def replicate(draft: Draft) -> None:
    reader = Reader()
    waiting = deque(_roots(draft))
    others = set(draft.files)
    done: set[str] = set()
    while waiting:
        file = waiting.popleft()
        subject = draft.subject("instructions", file.name, file.written_in)
        if draft.place(file.path) in done:
            continue
        done.add(draft.place(file.path))
        if len(done) > _FILE_LIMIT:
            draft.skip(subject, f"it is past the limit of {_FILE_LIMIT} instruction files")
        elif (text := reader.text(file.path)) is None:
            draft.skip(subject, reader.warnings[-1])
        elif draft.linked_place(file.path) in others:
            draft.skip(subject, "the file is also another part of the setup")
        else:
            waiting += _replicate(draft, file, subject, text)
    for folder in draft.setup.project.parents:
        for path in (folder / name for name in _NAMES if os.path.isfile(folder / name)):
            subject = draft.subject("instructions", f"`{draft.shown(path)}`", path)
            draft.skip(subject, "it lies above the project")


def may_import_from_outside(draft: Draft) -> bool:
    """Whether the user has said yes when Claude Code asked about this project's imports."""
    reader = Reader()
    path = draft.setup.configuration / ".claude.json"
    if not path.exists():
        path = draft.setup.configuration.parent / ".claude.json"
    projects = reader.mapping(reader.optional_object(path).get("projects"), path, "")
    own = reader.mapping(projects.get(folders.checkout(draft.setup.project).as_posix()), path, "")
    return own.get("hasClaudeMdExternalIncludesApproved") is True


def _roots(draft: Draft) -> list[_File]:
    project = draft.setup.project
    configuration = draft.setup.configuration
    own = [project / ".claude" / "CLAUDE.md", *(project / name for name in _NAMES)]
    if not any(path.is_file() for path in own):
        own.append(project / "AGENTS.md")
    paths = [configuration / "CLAUDE.md", *own]
    paths += markdown_below(configuration / "rules")
    paths += markdown_below(project / ".claude" / "rules")
    found = [_File(path, f"`{draft.shown(path)}`", path) for path in paths if path.is_file()]
    for name in draft.repository:
        folder, _, last = name.rpartition("/")
        is_nested = folder and last in _NAMES and ".claude" not in folder.split("/")
        if is_nested and samples.is_inside(name):
            read = _read(f"{folder}/canary.txt", 2, True)
            found.append(_File(project / name, f"`{name}`", project / name, (read,)))
    return found


def _replicate(draft: Draft, file: _File, subject: Subject, text: str) -> list[_File]:
    front, written = front_matter.split(text)
    globs = _globs(front.get("paths"))
    reads = file.reads
    if globs and "rules" in file.path.parts:
        reads = _reads(globs, draft)
        subject = subject._replace(name=f"{subject.name} (`paths: {', '.join(globs)}`)")
    body = bodies.replicate(draft, draft.marker(file.path), written)
    start = Trigger("", START)
    at_start = ReachesModel(body.marker, "start")
    label = "at the start"
    if _needs_approval(draft, file):
        label += " (it lies outside the project, and you have not approved such files)"
    draft.add(Probe(subject, start, at_start, label, vital=not reads))
    if not reads:
        draft.instructions.append((subject, body.marker))
        draft.add(Probe(subject, start, body.watch(), "at the start"))
        draft.add(Probe(subject, Trigger("", tour.FIRST), at_start, "at the start", "terminal"))
        for trigger, label in tour.LATER_MOMENTS:
            draft.add(Probe(subject, trigger, ReachesModel(body.marker, "start"), label, "tour"))
    for read in reads:
        read = read._replace(weight=len(body.text) // len(reads))
        label = f"after a Read of {read.label}"
        draft.add(Probe(subject, read, ReachesModel(body.marker, "call"), label, vital=read.meant))
    imports = _imports(draft, file._replace(reads=reads), written)
    lines = [body.text, *(f"@{spelling}" for spelling in imports)]
    draft.write(file.path, front_matter.keeping(text, ["paths"]) + "\n\n".join(lines) + "\n")
    return list(imports.values())


def _needs_approval(draft: Draft, file: _File) -> bool:
    project = draft.setup.project
    leads_out = not file.path.resolve().is_relative_to(project.resolve())
    if not (leads_out and file.written_in.is_relative_to(project)):
        return False
    return not may_import_from_outside(draft)


def _globs(written: object) -> list[str]:
    if isinstance(written, str) and written:
        return re.split(r",\s*(?![^{]*\})", written)
    if isinstance(written, list):
        return [str(glob) for glob in written]
    return []


def _reads(globs: list[str], draft: Draft) -> tuple[Trigger, ...]:
    """What is loaded stays loaded, so the paths that are least surely meant are read first."""
    found: dict[str, bool] = {}
    for glob in globs:
        found.update(samples.paths(re.sub(r"^\.?/", "", glob), draft.repository))
    reads = []
    for path, meant in found.items():
        stage = int(path.startswith(samples.NESTED))
        if meant:
            stage = 2
        reads.append(_read(path, stage, meant))
    return tuple(reads)


def _read(path: str, stage: int, meant: bool) -> Trigger:
    return triggers.on_file("Read", path, meant)._replace(turn=START, stage=stage)


def _imports(draft: Draft, file: _File, body: str) -> dict[str, _File]:
    """By their spelling in the replica."""
    found = {}
    for written in _IMPORT.findall(_CODE_OR_COMMENT.sub(" ", body)):
        name = written.replace("\\ ", " ").partition("#")[0]
        paths = [draft.located(one, file.path.parent) for one in (name, name.rstrip(".,;:!?)"))]
        path = next((one for one in paths if os.path.isfile(one)), None)
        title = f"import `@{written}`"
        if path is None:
            if paths[1].suffix == ".md":
                draft.dead.append(
                    Note(draft.subject("instructions", title, file.path), "there is no such file"),
                )
            continue
        here = draft.place(file.path)
        there = draft.place(path)
        led_to = os.path.normpath(os.path.join(os.path.dirname(here), name))
        spelling = written
        if not (led_to.startswith(there) or name.startswith(there)):
            spelling = triggers.absolute(there).replace(" ", "\\ ")
        found[spelling] = _File(path, title, file.path, file.reads)
    return found
