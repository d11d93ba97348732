"""A suite file, and the scenarios that it names."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.formats import documents, globs, keys, path_lists, path_patterns, schema
from claude_canary.formats.keys import Given, Key
from claude_canary.formats.tree import Node, quoted
from claude_canary.scenarios import values
from claude_canary.scenarios.loading import load_scenario
from claude_canary.scenarios.scenario import Scenario, Texts
from claude_canary.system import files, git
from claude_canary.system.project import FOLDER, in_project, package_of, start_of

DEFAULT_PATH = Path(".canary", "release.suite.yml")
MAX_CONCURRENCY = 32
MAX_RUNS = 10_000

_NOT_SEARCHED = (".git", "node_modules", "dist", "coverage", "results")
_WRITTEN_BY_CANARY = ("plugins", "upgrade", "repro", "cache")
_FORMATS = ".{yml,yaml,json,toml}"
_ENDINGS = f".canary{_FORMATS}"
_OF_ALL = re.compile(r"(?:\./)?\.canary(?:/?$|/\*)")
_MISSAVED = re.compile(r"(?i).*\.canary(?:\.(?:ya?ml|json|toml))?(?:\.txt|\.rtf)?")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_WILDCARD = re.compile(r"[*?\[{(!\\]")


class Watched(NamedTuple):
    """An item of `affects`. In a package's suite, it may start at the package or above it."""

    entry: path_lists.Entry
    package: str  # from the suite's folder

    @property
    def written(self) -> str:
        return self.entry.written

    def covers(self, path: str) -> bool:
        if self.entry.covers(path):
            return True
        return self.package != "." and self.entry.covers(posixpath.relpath(path, self.package))

    def speaks_of(self, path: str) -> bool:
        """Also by making an exception of it."""
        return self._replace(entry=self.entry._replace(exceptions=())).covers(path)


class Member(NamedTuple):
    """A scenario, with what its own file and the suite say about selecting it."""

    path: str  # from the suite's folder, with forward slashes
    scenario: Scenario
    tags: Texts
    affects: Texts
    always: bool
    watched: Sequence[Watched] = ()  # `affects`, each list with its own exceptions


class Suite(NamedTuple):
    name: str
    path: str
    members: Sequence[Member]
    concurrency: int | None = None
    fail_fast: bool = False
    reuse_results: bool = False
    max_runs: int = 500
    max_budget_usd: float | None = None
    folder: Path = Path()  # where its own path and those of its members start
    warnings: Texts = ()
    left_out: Texts = ()  # the paths of scenarios that it seems meant to include


class _Entry(NamedTuple):
    pattern: Node
    tags: Texts = ()
    affects: Texts = ()
    always: bool = False


def load_suite(path: Path) -> Suite:
    """Loads every scenario too, so that a mistake in one is found before anything is spent."""
    if path == in_project(DEFAULT_PATH) and not path.exists():
        example = "{version: 1, name: release, include: [.canary/basic.canary.yml]}"
        hint = f"name a suite, or write this there: {example}"
        raise CanaryError("UNREADABLE_FILE", f"{path}: no such file", hint=hint)
    node = documents.load(path)
    if isinstance(node.value, dict) and node.value.keys() & {"prompt", "prompts"}:
        raise node.error(
            "this is a scenario, not a suite", "use `canary run`, or list it in a suite"
        )
    return SUITE.read(node, "")


def spelt_from(folder: Path, path: str | Path) -> str:
    """A path as a suite spells it."""
    return Path(os.path.relpath(path, folder)).as_posix()


def path_order(path: str) -> tuple[str, str]:
    """A sort key that no locale changes, so that every CI job deals out the same shards."""
    return path.casefold(), path


def _suite(given: Given) -> Suite:
    exclude = list(given.get("exclude", ()))
    entries = []
    for pattern in given.get("include", ()):
        if exception := path_lists.negated(str(pattern.value)):
            exclude.append(exception)
        else:
            entries.append(_Entry(pattern, given.get("tags", ())))
    entries += given.get("scenarios", ())
    if not entries:
        raise given.error("the suite names no scenario", hint='give it "include" or "scenarios"')
    folder = start_of(Path(given.node.source))
    path = spelt_from(folder, given.node.source)
    package = package_of(Path(given.node.source))
    home = _home(entries, exclude, folder, package)
    own_path = spelt_from(home, given.node.source)
    naming = _naming(entries, home, own_path)
    is_excluded = path_lists.permitting([_as_meant(pattern, naming) for pattern in exclude])
    kept = sorted((one for one in naming if not is_excluded(one)), key=path_order)
    members = [_member(folder, home, one, naming[one]) for one in kept]
    if not members:
        raise given.error("every scenario of the suite is excluded", key="exclude")
    missed = _missed(entries, kept, exclude, home, own_path)
    for one, why in missed.items():
        if why == "its ending" and _is_missaved(one, home, own_path):
            message = f"{spelt_from(folder, home / one)} is left out by its ending"
            raise given.error(message, hint="rename it, or add it to include or exclude")
    left_out = {
        one: f"is left out by {why}; add it to include or exclude" for one, why in missed.items()
    }
    left_out.update(_excluded_by_chance(naming.keys() - kept, exclude))
    left_out = {spelt_from(folder, home / one): why for one, why in left_out.items()}
    warnings = [f"{one} {why}" for one, why in left_out.items()]
    if package and home != package:
        inside = package.resolve()
        if not any((home / one).resolve().is_relative_to(inside) for one in kept):
            warnings.append(
                f"{path} runs no scenario of {package.as_posix()}, as its paths "
                "were read from the current folder"
            )
    return Suite(
        path=path,
        members=members,
        folder=folder,
        warnings=tuple(warnings),
        left_out=tuple(left_out),
        **keys.arguments(_KEYS, given),
    )


def _home(
    entries: Sequence[_Entry], exclude: Sequence[str], folder: Path, package: Path | None
) -> Path:
    """Where the patterns start. A package's suite may be written for the folder it is run from."""

    def all_match(start: Path) -> bool:
        return all(_matching(str(entry.pattern.value), start) for entry in entries)

    if package is None:
        return folder
    top = git.root(folder.resolve()) or folder
    is_inside = package.resolve().is_relative_to(top.resolve())  # else projects may share it
    place = f"{spelt_from(folder, package)}/"
    names_it = any(one.removeprefix("./").startswith(place) for one in exclude)
    if (is_inside and all_match(package) and not names_it) or not all_match(folder):
        return package
    return folder


def _excluded_by_chance(
    excluded: Collection[str], exclude: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """As `*live*` takes deliver-guard.canary.yml."""
    for path in sorted(excluded):
        taking = [one for one in exclude if path_lists.permitting([_as_meant(one, [path])])(path)]
        if taking and all(_splits_a_word(pattern, path) for pattern in taking):
            reason = f"is left out because {quoted(taking[0])} matches a part of a word"
            yield path, f"{reason}; narrow that, or add the file to exclude"


def _splits_a_word(pattern: str, path: str) -> bool:
    words = [word.casefold() for word in (*_WORD.findall(path), *re.findall("[A-Za-z]+", path))]
    for part in re.findall(r"(?<=\*)[a-z]+", pattern.casefold()):
        whole = re.compile(rf"{part}(?:e?s|e?d|e?r|ing|al|ly|y)?")
        if part in path.casefold() and not any(map(whole.fullmatch, words)):
            return True
    return False


def _missed(
    entries: Sequence[_Entry],
    members: Collection[str],
    exclude: Sequence[str],
    folder: Path,
    own_path: str,
) -> dict[str, str]:
    """A scenario saved as .yaml or in a subfolder would never run, and nobody would see."""
    missed: dict[str, str] = {}
    for entry in entries:
        stem, ending, _ = str(entry.pattern.value).rpartition(".canary.")
        if not (ending and "*" in stem):
            continue
        if stem.endswith(".canary/*"):
            below = _in_subfolders(stem.removesuffix("*"), folder, own_path)
            missed.update(dict.fromkeys(below, "its folder"))
        missed.update(dict.fromkeys(_matching(stem + _ENDINGS, folder), "its ending"))
        missaved = filter(_MISSAVED.fullmatch, _matching(f"{stem}.canary*", folder))
        missed.update(dict.fromkeys(missaved, "its ending"))
        if stem.endswith(".canary/*"):
            named = _matching(stem + _FORMATS, folder)
            others = [path for path in named if path not in missed and is_scenario(folder / path)]
            missed.update(dict.fromkeys(others, "its ending"))
    if any(_OF_ALL.match(str(entry.pattern.value)) for entry in entries):
        missed.update(dict.fromkeys(_in_packages(folder, own_path), "its folder"))
        missed.update(dict.fromkeys(_outside(folder, own_path), "its folder"))
    paths = missed.keys() - members
    is_excluded = path_lists.permitting([_as_meant(pattern, paths) for pattern in exclude])
    return {path: missed[path] for path in sorted(paths) if not is_excluded(path)}


def _is_missaved(path: str, folder: Path, own_path: str) -> bool:
    """Named as the others are but for its format, and of no other suite. `live.yml` may be kept apart."""
    if not _MISSAVED.fullmatch(path):
        return False
    others = _named_elsewhere(folder, own_path)
    if posixpath.basename(path) in others or f"*.canary{posixpath.splitext(path)[1]}" in others:
        return False
    with suppress(CanaryError):  # else it may be a result, as of `run --json > a.canary.json`
        return bool(re.search(r"\bprompts?\W? ?[:=]", files.read_text(folder / path)))
    return False


def is_scenario(path: Path) -> bool:
    if not (globs.matches(f"*{_FORMATS}", path.name) and os.path.isfile(path)):
        return False
    with suppress(CanaryError):
        load_scenario(path)
        return True
    return False


def _in_subfolders(top: str, folder: Path, own_path: str) -> Iterator[str]:
    """But for the folders that Canary writes, and those that another suite names."""
    others = _other_suites(top, folder, own_path)
    for path in _matching(f"{top}*/**/*{_ENDINGS}", folder):
        name = path.rpartition(".canary/")[2].partition("/")[0]
        if name not in _WRITTEN_BY_CANARY and f".canary/{name}" not in others:
            yield path


def _in_packages(folder: Path, own_path: str) -> Iterator[str]:
    """Those in a .canary/ further down, unless it has a suite or another suite names it."""
    others = _other_suites(".canary/", folder, own_path)
    with suppress(CanaryError):  # it is no repository
        for path in git.paths(folder, "ls-files", "-co", "--exclude-standard", "*/.canary/*"):
            top = posixpath.dirname(path)
            is_run = top in others or "*/.canary" in others or any((folder / top).glob("*.suite.*"))
            is_searched = not set(top.split("/")).intersection(_NOT_SEARCHED)
            if (
                top.endswith("/.canary")
                and is_searched
                and not is_run
                and is_scenario(folder / path)
            ):
                yield path


def _outside(folder: Path, own_path: str) -> Iterator[str]:
    """Those in no .canary/, unless a suite lies beside them, or another or a lane names them."""
    paths = {path.name for path in folder.glob("*.canary.*")}
    with suppress(CanaryError):  # it is no repository
        paths.update(git.paths(folder, "ls-files", "-co", "--exclude-standard", "*.canary.*"))
    others = _named_elsewhere(folder, own_path)
    for path in paths:
        top = posixpath.dirname(path)
        if set(top.split("/")).intersection([FOLDER, *_NOT_SEARCHED]):
            continue
        beside = {spelt_from(folder, one) for one in (folder / top).glob("*.suite.*")} - {own_path}
        is_named = path in others or (top and f"{top.partition('/')[0]}/" in others)
        if not (beside or is_named) and is_scenario(folder / path):
            yield path


def _named_elsewhere(folder: Path, own_path: str) -> str:
    """The text of the other suites and of the lanes."""
    others = _other_suites(".canary/", folder, own_path)
    with suppress(CanaryError):
        others += files.read_text(folder / FOLDER / "lanes.yml")
    return others


def _other_suites(top: str, folder: Path, own_path: str) -> str:
    """Their text."""
    others = ""
    for path in _matching(f"{top}**/*.suite.*", folder):
        with suppress(CanaryError):
            if path != own_path:
                others += files.read_text(folder / path)
    return others


def _naming(entries: Sequence[_Entry], folder: Path, own_path: str) -> dict[str, list[_Entry]]:
    """For each file, the entries that name it."""
    naming: dict[str, list[_Entry]] = {}
    for entry in entries:
        pattern = str(entry.pattern.value)
        paths = [path for path in _matching(pattern, folder) if path != own_path]
        if not paths:
            hint = f"correct or remove it; paths start at {folder.resolve()}"
            raise entry.pattern.error(f"{quoted(pattern)} matches no file", hint)
        if missing := [one for one in _listed_in_braces(pattern) if not _matching(one, folder)]:
            raise entry.pattern.error(
                f"{quoted(missing[0])} matches no file", "correct it, or take it out of the braces"
            )
        for path in paths:
            naming.setdefault(path, []).append(entry)
    return naming


def _listed_in_braces(pattern: str) -> list[str]:
    """The files of `{a,b}.canary.yml`. Of `a.canary.{yml,yaml}`, or with a wildcard, some may well be missing."""
    if not re.fullmatch(r"[^{*?\[]*\{[^{}*?\[]*,[^{}*?\[]*\}[^{*?\[]*", pattern) or ".{" in pattern:
        return []
    return globs.expanded(_without_spaces_in_braces(pattern))


def _without_spaces_in_braces(pattern: str) -> str:
    return re.sub(r"\{[^{}]*\}", lambda braces: re.sub(r" *([{,}]) *", r"\1", braces[0]), pattern)


def _as_meant(exclusion: str, paths: Collection[str]) -> str:
    """A bare name that is of no scenario at the top is one at any depth, as in .gitignore."""
    if "/" in exclusion.rstrip("/") or path_lists.negated(exclusion):
        return exclusion
    if any(path_patterns.names(exclusion, path) for path in paths):
        return exclusion
    return f"**/{exclusion}"


def _member(folder: Path, home: Path, name: str, entries: Sequence[_Entry]) -> Member:
    path = spelt_from(folder, home / name)
    scenario = load_scenario(folder / path)._replace(path=Path(path))
    tags = set(scenario.tags)
    affects = set(scenario.affects)
    items = path_lists.entries(scenario.affects)
    for entry in entries:
        tags.update(entry.tags)
        affects.update(entry.affects)
        items += path_lists.entries(entry.affects)
    watched = [Watched(item, spelt_from(folder, home)) for item in items]
    always = scenario.always_run or any(entry.always for entry in entries)
    return Member(path, scenario, tuple(sorted(tags)), tuple(sorted(affects)), always, watched)


def _matching(pattern: str, folder: Path) -> list[str]:
    """As it is written or, if that names nothing, as .gitignore or Windows would have it."""
    pattern = _without_spaces_in_braces(pattern)
    return list(_files(pattern, folder)) or list(_files(path_patterns.plain(pattern), folder))


def _files(pattern: str, folder: Path) -> Iterator[str]:
    if os.path.isfile(folder / pattern):
        yield spelt_from(folder, folder / pattern)
        return
    if os.path.isdir(folder / pattern) and not os.path.isabs(pattern):
        pattern = posixpath.normpath(f"{pattern or '.'}/**/*.canary.*")
    # Only the folder that the pattern spells out is searched, which spares a large repository a walk.
    top = Path(*takewhile(lambda name: not _WILDCARD.search(name), Path(pattern).parts[:-1]))
    for place, below, names in os.walk(folder / top):
        below[:] = [name for name in below if name not in _NOT_SEARCHED]
        for name in names:
            path = Path(place, name)
            if globs.matches(pattern, (top / path.relative_to(folder / top)).as_posix()):
                yield spelt_from(folder, path)


def _with_its_place(pattern: str, node: Node, name: str) -> Node:
    return node


_PATTERN = values.GLOB.then(_with_its_place)
_ENTRY = keys.record(
    _Entry,
    [
        Key("path", _PATTERN, required=True, field="pattern"),
        Key("tags", keys.TEXTS),
        Key("affects", values.AFFECTING_CHANGES),
        Key("always", keys.FLAG),
    ],
)
_KEYS = [
    keys.version(),
    Key("name", keys.TEXT, required=True),
    Key("include", keys.list_of(_PATTERN), kept=False),
    Key("exclude", values.GLOBS, kept=False),
    Key("tags", keys.TEXTS, kept=False),
    Key("scenarios", keys.list_of(_ENTRY), kept=False),
    Key("concurrency", keys.whole(1, MAX_CONCURRENCY)),
    Key("fail_fast", keys.FLAG),
    Key("reuse_results", keys.FLAG),
    Key("max_runs", keys.whole(1, MAX_RUNS)),
    Key("max_budget_usd", keys.POSITIVE),
]
_SOME = schema.list_of(schema.ANYTHING, least=1)
SUITE = keys.table(
    _KEYS,
    _suite,
    also={"anyOf": [schema.having({"include": _SOME}), schema.having({"scenarios": _SOME})]},
)
