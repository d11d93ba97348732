"""CLAUDE.md, its imports and rules, in the replica: each file keeps its imports and paths, and holds a marker."""

from __future__ import annotations

import os
import re
from collections import deque
from pathlib import Path
from typing import NamedTuple

from claude_canary.host.setup import front_matter
from claude_canary.host.setup.component_files import Reader, markdown_below
from claude_canary.probes import samples, triggers
from claude_canary.probes.probe import Note, ReachesModel, Subject
from claude_canary.probes.triggers import START, Trigger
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
    reader, waiting = Reader(), deque(_roots(draft))
    done: set[str] = set()
    while waiting:
        file = waiting.popleft()
        place, subject = draft.place(file.path), draft.subject("instructions", file.name, file.written_in)
        if place in done:
            continue
        done.add(place)
        if len(done) > _FILE_LIMIT:
            draft.skip(subject, f"it is past the limit of {_FILE_LIMIT} instruction files")
        elif (text := reader.text(file.path)) is None:
            draft.skip(subject, reader.warnings[-1])
        elif place in draft.files:
            draft.skip(subject, "the file is also another part of the setup")
        else:
            waiting += _replicate(draft, file, subject, text)
    for folder in draft.setup.project.parents:
        for path in (folder / name for name in _NAMES if os.path.isfile(folder / name)):
            draft.skip(draft.subject("instructions", f"`{draft.shown(path)}`", path), "it lies above the project")


def _roots(draft: Draft) -> list[_File]:
    project, configuration = draft.setup.project, draft.setup.configuration
    paths = [configuration / "CLAUDE.md", project / ".claude" / "CLAUDE.md", *(project / name for name in _NAMES)]
    if not any(path.is_file() for path in paths[1:]):
        paths.append(project / "AGENTS.md")
    paths += [*markdown_below(configuration / "rules"), *markdown_below(project / ".claude" / "rules")]
    found = [_File(path, f"`{draft.shown(path)}`", path) for path in paths if path.is_file()]
    for name in draft.repository:
        folder, _, last = name.rpartition("/")
        if folder and last in _NAMES and ".claude" not in folder.split("/") and samples.is_inside(name):
            found.append(_File(project / name, f"`{name}`", project / name, (_read(f"{folder}/canary.txt", 2, True),)))
    return found


def _replicate(draft: Draft, file: _File, subject: Subject, text: str) -> list[_File]:
    front, body = front_matter.split(text)
    written = front.get("paths") or []
    globs = re.split(r",\s*(?![^{]*\})", written) if isinstance(written, str) else written
    reads = file.reads
    if isinstance(globs, list) and globs and "rules" in file.path.parts:
        reads = _reads([str(glob) for glob in globs], draft)
        subject = subject._replace(name=f"{subject.name} (`paths: {', '.join(map(str, globs))}`)")
    marker = draft.marker()
    draft.probe(subject, Trigger("", START), ReachesModel(marker, "start"), "at the start", vital=not reads)
    for read in reads:
        draft.probe(subject, read, ReachesModel(marker, "call"), f"after a Read of {read.label}", vital=read.meant)
    imports = _imports(draft, file._replace(reads=reads), body)
    lines = [marker, *(f"@{spelling}" for spelling in imports)]
    draft.files[draft.place(file.path)] = front_matter.keeping(text, ["paths"]) + "\n\n".join(lines) + "\n"
    return list(imports.values())


def _reads(globs: list[str], draft: Draft) -> tuple[Trigger, ...]:
    """What is loaded stays loaded, so the paths that are least surely meant are read first."""
    found = [sample for glob in globs for sample in samples.paths(re.sub(r"^\.?/", "", glob), draft.repository)]
    return tuple(
        _read(path, 2 if meant else int(path.startswith(samples.NESTED)), meant) for path, meant in dict(found).items()
    )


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
                draft.dead.append(Note(draft.subject("instructions", title, file.path), "there is no such file"))
            continue
        here, there = draft.place(file.path), draft.place(path)
        stays = os.path.normpath(os.path.join(os.path.dirname(here), name)).startswith(there) or name.startswith(there)
        spelling = written if stays else triggers.absolute(there).replace(" ", "\\ ")
        found[spelling] = _File(path, title, file.path, file.reads)
    return found
