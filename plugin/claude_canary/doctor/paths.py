"""Instructions that are not loaded, and scripts that are not found, for a slip in a path."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary.doctor import words
from claude_canary.doctor.findings import Lack, Level, Remark
from claude_canary.errors import CanaryError
from claude_canary.host.requests import leaves
from claude_canary.host.setup import front_matter
from claude_canary.host.setup.component_files import markdown_below
from claude_canary.host.setup.project import file_names
from claude_canary.host.setup.prose import prose_of
from claude_canary.host.setup.strays import NOTES
from claude_canary.scenarios import shell
from claude_canary.system import files
from claude_canary.system.text import is_slip

INSTRUCTIONS = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md")

_IMPORT = re.compile(r"(?<![^\s*_])@([\w./-]+\.\w+)")
_ALONE = re.compile(r"(?m)^(?:[-*] +)?@(\S+) *$")
_AFTER_A_MARK = re.compile(r"""[("':]@([\w./-]+\.md)\b""")
_PLAIN_START = re.compile(r"(?:[\w.-]+/)+")
_PLAIN_PATH = re.compile(r"[\w.-]+(?:/[\w.-]+)+")
_MAY_DO_WITHOUT = re.compile(r"\|\||\b(?:cd|pushd|test|if)\b|\[ ")
_OF_OTHER_PROGRAMS = ("globs", "glob", "applyTo")
_MOST_HOPS = 4


class _Text(NamedTuple):
    front: Mapping[str, Any]
    prose: str  # without code and comments, where nothing is imported


def examine(project: Path) -> Iterator[Remark]:
    """A file that is nowhere may be on another branch, or be made later."""
    rules: list[Path] = []
    with suppress(CanaryError):
        rules = markdown_below(project / ".claude" / "rules")
    tops = [project / name for name in INSTRUCTIONS]
    texts = _with_imports([*tops, *rules])
    loaded = {os.path.realpath(path) for path in texts}
    for path, text in texts.items():
        loaded.update(os.path.realpath(_folder_of(path) / name) for name in _imports(text.prose))
    names = cache(partial(file_names, project))
    found = [(path, lack) for path in tops for lack in _of_its_case(path)]
    for path, text in texts.items():
        lacks = list(_of_imports(path, text.prose, project, loaded, names))
        if path in rules:
            lacks += [*_of_keys(text.front), *_of_globs(text.front, project)]
        found += [(path, lack) for lack in lacks]
    for path, lack in found:
        yield Remark(lack.level, f"instructions {path.name}", *lack[1:], str(path))


def of_line(line: str, project: Path, is_its_own: bool) -> Iterator[Lack]:
    """Of a skill's inline command. A user's skill may be for other projects."""
    is_needed = is_its_own and not _MAY_DO_WITHOUT.search(line)
    with suppress(CanaryError):
        for command in shell.commands(line):
            for word, _ in words.needed(words.from_program(command.words)):
                detail = f"{word} does not exist"
                if "/" in word and (meant := _respelt(word, project)):
                    yield Lack("warning", detail, f"write {meant}")
                elif is_needed and _PLAIN_PATH.fullmatch(word) and not _is_there(word, project):
                    yield Lack("warning", detail, "restore the file, or correct the path")


def _with_imports(paths: Sequence[Path]) -> dict[Path, _Text]:
    texts: dict[Path, _Text] = {}
    seen = set()
    for _ in range(_MOST_HOPS):
        imported = []
        for path in filter(os.path.isfile, paths):
            if os.path.realpath(path) in seen:
                continue
            seen.add(os.path.realpath(path))
            with suppress(CanaryError):
                front, body = front_matter.split(files.read_text(path))
                texts[path] = _Text(front, prose_of(body))
                imported += [_folder_of(path) / name for name in _imports(texts[path].prose)]
        paths = [Path(os.path.normpath(path)) for path in imported if path.suffix == ".md"]
    return texts


def _folder_of(path: Path) -> Path:
    """Where its imports start."""
    if path.is_symlink():
        return path.resolve().parent
    return path.parent


def _of_its_case(path: Path) -> Iterator[Lack]:
    if not os.path.exists(path):
        for name in _names_in(path.parent):
            if name != path.name and name.lower() == path.name.lower():
                detail = f"Claude Code does not read {name} on this file system"
                yield Lack("warning", detail, f"rename it to {path.name}")


def _of_imports(
    path: Path, prose: str, project: Path, loaded: Collection[str], names: Callable[[], list[str]]
) -> Iterator[Lack]:
    """In a sentence, one may only point the model to a file."""
    folder = _folder_of(path)
    for name in _imports(prose):
        if name.startswith("/") or _is_there(name, folder) or _is_there(name, path.parent):
            continue
        detail = f"it imports @{name}, which does not exist"
        if os.path.isfile(project / name):
            if os.path.realpath(project / name) not in loaded:
                level: Level = "fail" if name in _ALONE.findall(prose) else "warning"
                fix = f"write @{_from(folder, project / name)}"
                yield Lack(level, f"{detail} from this file's folder", fix)
        elif meant := _respelt(name, folder):
            yield Lack("warning", detail, f"write @{meant}")
        elif (moved := _moved(name, names())) and os.path.realpath(project / moved) not in loaded:
            yield Lack("warning", detail, f"write @{_from(folder, project / moved)}")
    for name in _AFTER_A_MARK.findall(prose):
        if os.path.isfile(folder / name) and os.path.realpath(folder / name) not in loaded:
            detail = f"@{name} is not imported, as no space stands before it"
            yield Lack("warning", detail, "put one there; for a mere mention, use backticks")


def _moved(name: str, names: Sequence[str]) -> str | None:
    """The one file of its name."""
    namesakes = [one for one in names if posixpath.basename(one) == posixpath.basename(name)]
    if len(namesakes) == 1 and posixpath.basename(name) not in NOTES:
        return namesakes[0]
    return None


def _from(folder: Path, path: Path) -> str:
    return Path(os.path.relpath(path, folder)).as_posix()


def _of_keys(front: Mapping[str, Any]) -> Iterator[Lack]:
    """Of a rule. Another program's key may be there for that program."""
    if "paths" in front or front.get("alwaysApply") is True:
        return
    for key, value in front.items():
        globs = [glob for glob in leaves(value) if glob not in ("", "*", "**", "**/*")]
        is_a_slip = str(key).lower() in ("path", "paths") or is_slip(str(key), "paths")
        if globs and (is_a_slip or key in _OF_OTHER_PROGRAMS):
            level: Level = "fail" if is_a_slip and "*" in "".join(globs) else "warning"
            detail = f'"{key}" in its front matter is not read, so the rule is always loaded'
            yield Lack(level, detail, 'write "paths"')


def _of_globs(front: Mapping[str, Any], project: Path) -> Iterator[Lack]:
    globs = [one.strip() for text in leaves(front.get("paths")) for one in _listed(text)]
    for glob in globs:
        start = _PLAIN_START.match(glob)
        if glob.startswith("./"):
            if glob[2:] not in globs:
                detail = f'{glob} in its "paths" matches no file, as it starts with ./'
                yield Lack("fail", detail, f"write {glob[2:] or '**'}")
        elif start and (meant := _respelt(start[0], project)):
            detail = f'there is no {start[0]}, so {glob} in its "paths" matches no file'
            yield Lack("warning", detail, f"write {meant}")


def _listed(text: str) -> list[str]:
    """A comma between braces is the glob's own."""
    return re.split(r",(?![^{]*\})", text)


def _imports(prose: str) -> list[str]:
    return [name.rstrip(".,;:!?)_") for name in _IMPORT.findall(prose)]


def _is_there(name: str, folder: Path) -> bool:
    return os.path.lexists(folder / name)


def _respelt(path: str, folder: Path) -> str | None:
    """A path that is there, for one that is not."""
    if path.startswith(("/", "~")) or os.path.lexists(folder / path):
        return None
    parts: list[str] = []
    for part in path.split("/"):
        here = folder.joinpath(*parts)
        if not os.path.lexists(here / part):
            meant = next((name for name in _names_in(here) if _is_alike(part, name)), None)
            if meant is None:
                return None
            part = meant
        parts.append(part)
    return "/".join(parts)


def _is_alike(written: str, name: str) -> bool:
    is_shuffled = len(name) == 3 and sorted(written) == sorted(name)  # too short for a slip
    return is_shuffled or written.lower() == name.lower() or is_slip(written, name)


def _names_in(folder: Path) -> list[str]:
    with suppress(OSError, ValueError):
        return sorted(os.listdir(folder))
    return []
