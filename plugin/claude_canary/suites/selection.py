"""Which of a suite's scenarios run."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.report import Report
from claude_canary.reports.checks import listing
from claude_canary.suites import changes, named_scripts, uses
from claude_canary.suites.suite_file import Member, Suite, Watched, spelt_from
from claude_canary.system import git
from claude_canary.system.files import json_object
from claude_canary.trials.shards import Shard, parse_shard


class Filters(NamedTuple):
    tag: str | None = None
    changed: Collection[str] | None = (
        None  # from the suite's folder. None: run all. Empty: nothing changed
    )
    shard: Shard | None = None
    doubts: Sequence[str] = ()  # why `changed` may lack what was meant
    left_out: Collection[str] = ()  # of `changed`, the uncommitted edits that the runs will lack
    # of `changed`, the settings that count only for the files that they run, with these
    through: Mapping[str, Sequence[str]] = {}
    rewired: Collection[str] = ()  # the files that changed settings run
    # unchanged setup that may use some of `changed`, with these
    users: Mapping[str, Collection[str]] = {}
    # the scenarios that may use some of `changed` though their `affects` lacks them, with these
    reached: Mapping[str, Collection[str]] = {}


class Selection(NamedTuple):
    selected: Sequence[Member]
    skipped: Mapping[str, str]  # path -> tag, unaffected or shard
    all_shards: Sequence[Member]  # what the shards run between them


EVERYTHING = Filters()

_LIKE_A_PATH = re.compile(r"(?!@|.*\.\.\w)(?:.*[/\\].*|.*\.\w+)")
_ALIKE = 0.87  # above "secure" and "insecure"
_SETUP = re.compile(r"CLAUDE\.md|\.mcp\.json|\.claude/.+")


def listed_paths(text: str) -> list[str]:
    """The value of --changed. A comma or a space may part two names or be part of one, so both readings are kept."""
    lines = text.splitlines()
    pieces = [piece for line in lines for piece in line.split(",")]
    words = [word.strip("[]\"'") for word in re.split(r"[\s,;|]+", text)]  # also a list in JSON
    names = [name.strip() for name in (*lines, *pieces, *words)]
    return [name for name in dict.fromkeys(names) if name.strip(", ")]


def filters(
    suite: Suite,
    *,
    tag: str | None = None,
    changed: Sequence[str] = (),
    since: str | None = None,
    shard: str | None = None,
    at: str = "HEAD",
    dirty: bool = False,
) -> Filters:
    """A list with nothing like a path runs everything, as the command that was to give it may have failed."""
    paths = None
    doubts = []
    if since is not None:
        paths = changes.since(since, at, suite.folder.resolve(), dirty)
        if not paths:
            doubts.append(
                f"nothing has changed since {since}; on that branch itself, name an earlier commit"
            )
    elif changed:
        paths, unknown, names_a_file = changes.as_named(changed, suite.folder.resolve())
        if unknown and not names_a_file and not any(map(_LIKE_A_PATH.fullmatch, unknown)):
            paths = None
        if unknown:
            doubts.append(
                f"--changed names no file that is or was in the repository: {listing(unknown)}"
            )
    rewired = changes.run_by(paths or (), at, suite.folder.resolve())
    through = changes.running(paths or (), suite.folder.resolve())
    users, reached = _beyond_affects(suite, paths or ())
    if paths:
        paths.update(through)
    left_out = set()
    if paths and at == "HEAD" and not dirty:
        left_out = paths & changes.uncommitted(suite.folder.resolve())
    return Filters(
        tag, paths, parse_shard(shard), doubts, left_out, through, rewired, users, reached
    )


def _beyond_affects(
    suite: Suite, changed: Collection[str]
) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
    """The `users` and `reached` of the filters."""
    folder = suite.folder.resolve()
    top = git.root(folder)
    members = [one for one in suite.members if not _affected(suite, one, changed)]
    if not (top and changed and members):
        return {}, {}

    def spelt(paths: Collection[str]) -> set[str]:
        return {spelt_from(folder, top / path) for path in paths}

    present = changes.every_file(top)
    project = uses.Project(top, present, [spelt_from(top, folder / path) for path in changed])
    users = {
        spelt_from(folder, top / path): spelt(used)
        for path, used in project.setup_using_changes().items()
    }
    files = changes.every_file(folder)
    settings = spelt(named_scripts.SETTINGS).intersection(changed)
    governed = spelt(_governed_by_settings(top, present)) if settings else set()
    reached = {}
    for member in members:
        used = spelt(project.changes_used_by(member.scenario))
        if _affected(suite, member, governed):
            used |= settings
        used.update(*(edits for path, edits in users.items() if _affected(suite, member, [path])))
        for inside in map(spelt, project.folders_used_by(member.scenario)):
            if not _affected(suite, member, inside - {member.path, suite.path}):
                used |= inside.intersection(changed)  # else its `affects` says which part counts
        for entry in member.watched:
            meant = [path for path in changed if _covers_but_for_a_slip(entry, path)]
            if meant and not any(map(entry.covers, files)):
                used.update(meant)
        # An exception says that the file does not count.
        if used := {one for one in used if not any(e.speaks_of(one) for e in member.watched)}:
            reached[member.path] = used
    return users, reached


def _governed_by_settings(top: Path, present: Collection[str]) -> list[str]:
    """A setting can turn off any other setup, as `claudeMdExcludes` does."""
    setup = [path for path in present if _SETUP.fullmatch(path) or path.endswith("/CLAUDE.md")]
    servers = json_object(top / named_scripts.SERVERS)
    return [*setup, *named_scripts.among(present, servers, top)]


def _covers_but_for_a_slip(entry: Watched, path: str) -> bool:
    written = entry.written.split("/")
    parts = [
        next((one for one in written if _is_a_slip(one, part)), part) for part in path.split("/")
    ]
    return entry.covers("/".join(parts))


def select(suite: Suite, wanted: Filters = EVERYTHING) -> Selection:
    """By tag, then by what changed, then by shard."""
    _check_tag(suite, wanted.tag)
    touched = {*(wanted.changed or ()), *wanted.rewired}
    unwatched = _unwatched_setup(suite, wanted)
    skipped = {}
    for member in suite.members:
        if wanted.tag is not None and not _has_a_tag(member, wanted.tag):
            skipped[member.path] = "tag"
        elif (unwatched or member.path in wanted.reached) and member.scenario.model == "scripted":
            continue  # a live one costs money, so only its own `affects` selects it
        elif wanted.changed is not None and not _affected(suite, member, touched):
            skipped[member.path] = "unaffected"
    all_shards = [member for member in suite.members if member.path not in skipped]
    selected = (wanted.shard or Shard(1, 1)).share(all_shards)
    own = {member.path for member in selected}
    skipped.update((member.path, "shard") for member in all_shards if member.path not in own)
    return Selection(selected, skipped, all_shards)


def list_report(suite: Suite, wanted: Filters) -> Report:
    selection = select(suite, wanted)
    lines = []
    for member in suite.members:
        if member.path in selection.skipped:
            lines.append(f"SKIP {member.path} ({selection.skipped[member.path]})")
        else:
            lines.append(f"RUN  {member.path} ({', '.join([member.scenario.model, *member.tags])})")
    lines += warning_lines(suite, wanted, selection)
    data = {
        "discovered": [_listed(member) for member in suite.members],
        "selected": [_listed(member) for member in selection.selected],
        "skipped": skipped_json(selection.skipped),
    }
    return Report("selection", "pass", lines, data=data)


def warning_lines(suite: Suite, wanted: Filters, selection: Selection) -> list[str]:
    warnings = list(suite.warnings)
    if "unaffected" in selection.skipped.values():
        warnings += wanted.doubts
        warnings += _never_affected(suite, selection)
    elif wanted.changed is None:
        warnings += wanted.doubts
    if wanted.tag is not None:
        warnings += _misspelt_tags(suite, selection, wanted.tag)
    warnings += _run_without_their_edits(selection, wanted.left_out)
    lines = [f"warning: {text}" for text in warnings]
    lines += _of_the_reached(suite, wanted, selection)
    if unwatched := _unwatched_setup(suite, wanted):
        effect = "All count as affected"
        if "unaffected" in selection.skipped.values():
            effect = "warning: only scripted scenarios count as affected"
        lines.append(f"{effect}, as no affects covers this setup: {listing(unwatched)}")
    return lines


def _of_the_reached(suite: Suite, wanted: Filters, selection: Selection) -> Iterator[str]:
    touched = {*(wanted.changed or ()), *wanted.rewired}
    members = [
        one
        for one in suite.members
        if one.path in wanted.reached and not _affected(suite, one, touched)
    ]
    run = [one.path for one in members if one.path not in selection.skipped]
    live = [one.path for one in members if selection.skipped.get(one.path) == "unaffected"]
    for paths, start in ((run, "Selected"), (live, "warning: skipped as live")):
        if used := sorted({edit for path in paths for edit in wanted.reached[path]}):
            yield f"{start}: {listing(paths)}, whose affects may lack {listing(used)}"


def _run_without_their_edits(selection: Selection, left_out: Collection[str]) -> Iterator[str]:
    edits = [path for path in left_out if not path.startswith(".canary/")]
    edits_the_setup = any(map(_SETUP.fullmatch, edits))
    untested = [
        member.path
        for member in selection.selected
        if edits_the_setup or any(entry.covers(path) for entry in member.watched for path in edits)
    ]
    if untested:
        yield (
            "your uncommitted edits are not tested, so commit them or add --dirty; "
            f"these are selected, but run without them: {listing(untested)}"
        )


def _unwatched_setup(suite: Suite, wanted: Filters) -> list[str]:
    """Claude Code loads these files in every run, so they affect all unless some `affects` speaks of them."""
    watched = [entry for member in suite.members for entry in member.watched]

    def is_unwatched(path: str) -> bool:
        return not any(entry.speaks_of(path) for entry in watched)

    edits = {path: wanted.through.get(path, [path]) for path in wanted.changed or ()}
    edited = {
        edit
        for found in (edits, wanted.users)
        for path in filter(is_unwatched, filter(_SETUP.fullmatch, found))
        for edit in found[path]
    }
    return sorted(filter(is_unwatched, edited)) if watched else []


def _misspelt_tags(suite: Suite, selection: Selection, wanted: str) -> Iterator[str]:
    for member in suite.members:
        if selection.skipped.get(member.path) == "tag":
            for own, meant in product(sorted(_with_parts(member.tags)), _tags_in(wanted, ())):
                if _is_a_slip(own.casefold(), meant.casefold()):
                    yield f'{member.path} was skipped; is its tag "{own}" meant as "{meant}"?'


@cache
def _is_a_slip(one: str, other: str) -> bool:
    """Tags such as node-20 and node-22, or group-a and group-b, differ on purpose."""
    if other in re.split(r"[\s;|]+", one):
        return True
    if re.search(r"\d|[-_][a-z]$", one):
        return False
    return sorted(one) == sorted(other) or SequenceMatcher(None, one, other).ratio() >= _ALIKE


def _never_affected(suite: Suite, selection: Selection) -> Iterator[str]:
    """With a slip in `affects`, a scenario would be skipped for every change."""
    skipped = [
        member for member in suite.members if selection.skipped.get(member.path) == "unaffected"
    ]
    files = changes.every_file(suite.folder.resolve())
    names_a_file: dict[str, bool] = {}
    for member in skipped:
        for entry in member.watched:
            if entry.written not in names_a_file:
                names_a_file[entry.written] = any(map(entry.covers, files))
            if files and not names_a_file[entry.written]:
                yield f'{member.path} was skipped, and its affects: "{entry.written}" names no file of the project'


def skipped_json(skipped: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"path": path, "reason": reason} for path, reason in sorted(skipped.items())]


def _tags_in(text: str | None, known: Collection[str]) -> list[str]:
    """Commas part several, unless a tag has one."""
    if text is None:
        return []
    if text in known:
        return [text]
    return [tag.strip() for tag in text.split(",")]


def _has_a_tag(member: Member, wanted: str) -> bool:
    own = {tag.casefold() for tag in _with_parts(member.tags)}
    return any(tag.casefold() in own for tag in _tags_in(wanted, member.tags))


def _with_parts(tags: Collection[str]) -> set[str]:
    """As in `tags: ["smoke, security"]`."""
    return {*tags, *(part for tag in tags for part in _tags_in(tag, ()) if part)}


def _check_tag(suite: Suite, tag: str | None) -> None:
    """A tag that nothing has is taken for a mistake."""
    tags = sorted(_with_parts([each for member in suite.members for each in member.tags]))
    unknown = [one for one in _tags_in(tag, tags) if one.casefold() not in map(str.casefold, tags)]
    if not unknown:
        return
    hint = "none of them has a tag"
    if tags:
        hint = f"its tags are {', '.join(tags)}"
    raise CanaryError("USAGE", f'no scenario of {suite.path} has the tag "{unknown[0]}"', hint=hint)


def _listed(member: Member) -> dict[str, Any]:
    return {
        "path": member.path,
        "model": member.scenario.model,
        "tags": member.tags,
        "affects": member.affects,
        "always": member.always,
    }


def _affected(suite: Suite, member: Member, changed: Collection[str]) -> bool:
    if member.always or not member.affects or member.path in changed or suite.path in changed:
        return True
    return any(entry.covers(path) for entry in member.watched for path in changed)
