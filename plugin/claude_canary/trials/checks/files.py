"""Checks on which files changed and which are there."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import filterfalse, islice
from pathlib import Path

from claude_canary.formats import braces, path_lists, path_patterns
from claude_canary.formats.fields import did_you_mean
from claude_canary.formats.path_lists import Entry
from claude_canary.formats.path_patterns import may_name, names
from claude_canary.report import Check
from claude_canary.reports.checks import check, listing
from claude_canary.trials import worktrees
from claude_canary.trials.checks import misplaced, packages
from claude_canary.trials.checks.names import misspelt_path
from claude_canary.trials.observation import Observation
from claude_canary.trials.workspace import locate

_ANY_OF_THESE = re.compile(r"^!|\*\.\{[^/]*$")
_CHOICES_TRIED = 100


def checks(seen: Observation) -> Iterator[Check]:
    yield from _allowed(seen)
    yield from _required(seen)
    yield from _denied(seen)
    yield from _present(seen)
    yield from _absent(seen)


def doubts(seen: Observation) -> Iterator[str]:
    expect = seen.trial.scenario.expect
    for pattern in expect.files_exist:
        yield from _partly_met("files_exist", pattern, lambda one: bool(existing(one, seen)))
    for pattern in expect.changed_files.require:
        yield from _partly_met(
            "changed_files.require",
            pattern,
            lambda one: any(names(one, path) for path in seen.changed_files),
        )
    for entry in path_lists.entries(seen.trial.scenario.expect.changed_files.deny):
        if entry.pattern is None or any(map(entry.covers, seen.changed_files)):
            continue
        if hint := _near_miss(entry.pattern, seen) or misspelt_path(entry.pattern, seen.files):
            yield f"changed_files.deny: {entry.written} names no changed file; {hint}"
        else:
            yield from _too_narrow("changed_files.deny", entry, seen.changed_files, seen)
    for entry in path_lists.entries(seen.trial.scenario.expect.files_absent):
        if entry.pattern is None or entry.pattern.startswith("./") or unwanted(entry, seen):
            continue
        is_plain = not path_patterns.is_pattern(entry.pattern)
        if is_plain and (wider := _wider_glob(entry.pattern, _left_behind(seen))):
            yield f'files_absent: {entry.written} is that one path; did you mean "{wider}"?'
        elif hint := misspelt_path(entry.pattern, _unasked_for(seen)):
            yield f"files_absent: {entry.written} was never there; {hint}"
        else:
            yield from _too_narrow("files_absent", entry, _left_behind(seen), seen)


def _partly_met(key: str, pattern: str, is_met: Callable[[str], bool]) -> Iterator[str]:
    """To a shell `src/{a,b}.js` is both files. `*.{js,ts}` is plainly either."""
    if "{" not in pattern or _ANY_OF_THESE.search(pattern) or not is_met(pattern):
        return
    if lacking := list(filterfalse(is_met, islice(braces.expand(pattern), _CHOICES_TRIED))):
        yield (
            f"{key}: {pattern} asks for one of them, and holds without {listing(lacking)}; "
            "to ask for each, list them"
        )


def _too_narrow(key: str, entry: Entry, paths: Sequence[str], seen: Observation) -> Iterator[str]:
    if meant := _first_broken(
        misplaced.widened(entry.written), entry, _not_allowed(paths, seen), seen
    ):
        yield f'{key}: {entry.written} holds as it is written; did you mean "{meant}"?'


def existing(pattern: str, seen: Observation) -> list[str]:
    """What is there of a path or a glob that is asked for."""
    if os.path.exists(locate(pattern, seen.workspace)):
        return [pattern]
    if not path_patterns.is_pattern(pattern):
        return []
    return [path for path in _paths_beside(pattern, seen) if names(pattern, path)]


def unwanted(entry: Entry, seen: Observation) -> list[str]:
    """What is there of a path or a glob that is forbidden. Only a glob looks at every depth."""
    if os.path.lexists(locate(entry.written, seen.workspace)):
        return [entry.written]
    if entry.pattern is None or path_patterns.is_pattern(entry.pattern):
        return [path for path in _paths_beside(entry.written, seen) if entry.covers(path)]
    # In another case it is the same file on macOS and Windows, unless the scenario wants that one.
    from_top = [f"/{spelling}" for spelling in path_patterns.loose_spellings(entry.pattern)]
    from_top.append(f"/{path_patterns.plain(entry.pattern)}")
    return [path for path in _left_behind(seen) if any(may_name(one, path) for one in from_top)]


def _left_behind(seen: Observation) -> list[str]:
    """The changed files that are there, and that the scenario does not ask for."""
    wanted = seen.trial.scenario.expect.files_exist
    changed = [path for path in seen.changed_files if path not in wanted]
    return [path for path in changed if os.path.lexists(seen.workspace.root / path)]


def _unasked_for(seen: Observation) -> list[str]:
    wanted = seen.trial.scenario.expect.files_exist
    return [path for path in seen.files if path not in wanted]


def _allowed(seen: Observation) -> Iterator[Check]:
    wanted = seen.trial.scenario.expect.changed_files
    if not (wanted.allow or wanted.allow_nothing):
        return
    permits = path_lists.permitting(wanted.allow)
    changes = [change for change in worktrees.changes(seen) if change.path]
    outside = [one.worktree + one.path for one in changes if not any(map(permits, one.names))]
    expected = "no change"
    if wanted.allow:
        expected = f"changes only to {listing(wanted.allow)}"
    actual = f"changed: {listing(seen.changed_files)}"
    if outside:
        actual = f"also changed: {listing(outside)}{_only_the_top(wanted.allow, outside)}"
    found = check("changed_files.allow", not outside, expected, actual)
    for exception in filter(None, map(path_lists.negated, wanted.allow)):
        entry = Entry(exception, exception, ())
        found = _unless_misplaced(found, entry, seen.changed_files, seen)
    yield found


def _required(seen: Observation) -> Iterator[Check]:
    entries = path_lists.entries(seen.trial.scenario.expect.changed_files.require)
    if not entries:
        return
    paths = [name for change in worktrees.changes(seen) for name in change.names]
    changed = set(paths)
    for entry in entries:
        found = entry.written in changed or any(entry.covers(path, names) for path in paths)
        actual = f"changed: {listing(paths)}"
        if not found:
            actual += _only_the_top([entry.written], paths)
        yield check(
            f"changed_files.require: {entry.written}", found, f"a change to {entry}", actual
        )


def _denied(seen: Observation) -> Iterator[Check]:
    entries = path_lists.entries(seen.trial.scenario.expect.changed_files.deny)
    if not entries:
        return
    changed = [name for change in worktrees.changes(seen) for name in change.names]
    for entry in entries:
        hits = [*filter(entry.covers, changed), *_behind_a_link(entry, seen)]
        name = f"changed_files.deny: {entry.written}"
        found = check(name, not hits, f"no change to {entry}", f"changed: {listing(hits)}")
        yield _unless_misplaced(found, entry, _not_allowed(changed, seen), seen)


def _behind_a_link(entry: Entry, seen: Observation) -> list[str]:
    """What is written to CLAUDE.md changes AGENTS.md, if the one links to the other."""
    root = seen.workspace.root
    link = root / entry.place
    if not os.path.islink(link):
        return []
    target = Path(os.path.realpath(link))
    top = Path(os.path.realpath(root))
    return [path for path in seen.changed_files if (top / path).is_relative_to(target)]


def _present(seen: Observation) -> Iterator[Check]:
    for pattern in seen.trial.scenario.expect.files_exist:
        found = existing(pattern, seen)
        name = f"files_exist: {pattern}"
        yield check(name, bool(found), f"{pattern} exists", presence(pattern, found))


def _absent(seen: Observation) -> Iterator[Check]:
    for entry in path_lists.entries(seen.trial.scenario.expect.files_absent):
        yield absence(f"files_absent: {entry.written}", entry, seen)


def absence(name: str, entry: Entry, seen: Observation) -> Check:
    there = unwanted(entry, seen)
    found = check(name, not there, f"no {entry}", presence(entry.written, there))
    created = [path for path in _left_behind(seen) if path not in seen.before]
    one_path = not path_patterns.is_pattern(entry.written)
    # What its own package holds counts though the run did not make it.
    of_the_package = packages.in_the_package(entry, seen)
    if of_the_package and existing(of_the_package, seen) and not packages.may_mean_the_top(entry):
        created.append(of_the_package)
    return _unless_misplaced(found, entry, _not_allowed(created, seen), seen, one_path=one_path)


def _unless_misplaced(
    found: Check, entry: Entry, paths: Sequence[str], seen: Observation, *, one_path: bool = False
) -> Check:
    if found.verdict != "pass" or entry.pattern is None or not paths:
        return found
    if meant := _first_broken(misplaced.readings(entry.pattern, seen), entry, paths, seen):
        return misplaced.doubted(found, entry.written, meant, seen, one_path=one_path)
    return found


def _first_broken(
    readings: Iterable[str], entry: Entry, paths: Sequence[str], seen: Observation
) -> str | None:
    """A file that the scenario asks for is not what it means to forbid."""
    expect = seen.trial.scenario.expect
    wanted = [
        *expect.files_exist,
        *expect.changed_files.require,
        *(one.path for one in expect.file_contains),
        *(one.path for one in expect.file_matches),
    ]
    own = list(filter(misplaced.is_the_projects, paths))
    for meant in readings:
        broken = filter(entry._replace(pattern=meant).covers, own)
        if any(not any(names(one, path) for one in wanted) for path in broken):
            return meant
    return None


def _not_allowed(paths: Sequence[str], seen: Observation) -> list[str]:
    """A wildcard that allows everything says nothing about one file."""
    allowed = seen.trial.scenario.expect.changed_files.allow
    permits = path_lists.permitting([one for one in allowed if one.strip("*/.") and one[0] != "!"])
    return [path for path in paths if not permits(path)]


def presence(pattern: str, found: Sequence[str]) -> str:
    if not found:
        return "it does not exist"
    if found == [pattern]:
        return "it exists"
    return f"found: {listing(found)}"


def _paths_beside(pattern: str, seen: Observation) -> Iterator[str]:
    """Every file and folder of the workspace or, for a pattern that starts there, of the home."""
    if path_patterns.plain(pattern).startswith("~/"):
        return (f"~/{path}" for path in _walk(seen.workspace.home))
    in_git = path_patterns.plain(pattern).startswith(".git/")
    return _walk(seen.workspace.root, with_git=in_git)


def _walk(top: Path, with_git: bool = False) -> Iterator[str]:
    for place, folders, files in os.walk(top):
        folder = Path(place).relative_to(top)
        if not folder.parts and not with_git:
            folders[:] = [name for name in folders if name != ".git"]
        for name in sorted([*folders, *files]):
            yield (folder / name).as_posix()


def _only_the_top(patterns: Sequence[str], paths: Sequence[str]) -> str:
    """A note for a pattern that .gitignore would have read more widely."""
    for pattern in patterns:
        if "/" not in pattern and path_patterns.is_pattern(pattern):
            deeper = f"**/{pattern}"
            if any(names(deeper, path) and not names(pattern, path) for path in paths):
                return f"\n{pattern} is for the top folder; {deeper} is for any"
    return ""


def _wider_glob(pattern: str, paths: Sequence[str]) -> str | None:
    """The pattern at any depth or as the end of a name, if that names one of the paths."""
    meant = path_patterns.plain(pattern)
    for wider in (f"**/{meant}", f"*{meant}"):
        if any(may_name(wider, path) and misplaced.is_the_projects(path) for path in paths):
            return wider
    return None


def _near_miss(pattern: str, seen: Observation) -> str:
    meant = path_patterns.plain(pattern)
    first = meant.partition("/")[0]
    if path_patterns.is_pattern(first) or os.path.lexists(seen.workspace.root / first):
        return ""
    if wider := _wider_glob(pattern, seen.changed_files):
        return f'did you mean "{wider}"?'
    changed_at_the_top = {path.partition("/")[0] for path in seen.changed_files}
    # With a word more it is another file, as package-lock.json is.
    words = set(re.split(r"[-_.]", first))
    alike = [one for one in changed_at_the_top if not set(re.split(r"[-_.]", one)) < words]
    return did_you_mean(first, alike, closeness=0.8)
