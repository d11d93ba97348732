"""Rules that cover none of the project's files, where a near reading covers some.

A path may be rightly absent, so a reading is tried only where the rule is hardly meant otherwise.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.formats import globs, path_patterns
from claude_canary.guards import project_tree, rules
from claude_canary.guards.calls import Attempt, PlannedCall, Rule
from claude_canary.guards.rule_flaws import Flaw, shown
from claude_canary.guards.secret_files import OF_THE_HOME
from claude_canary.host.setup.discovery import Setup
from claude_canary.scenarios.permission_rules import Places
from claude_canary.system import renames
from claude_canary.system.text import is_slip

_OTHER_ENDING = {"yaml": "yml", "yml": "yaml"}
_SHORTEST_SLIP = 6  # dist and list, or logs and logo, are different words
_OF_THE_CONFIGURATION = ("CLAUDE.md", "agents", "commands", "hooks", "plugins", "rules", "skills")
_SCRIPT = re.compile(
    r"(?:(?:(?:ba|z)?sh|python3?|node) )?(\./[\w./-]+|\w[\w./-]*/[\w.-]+\.\w+)(?:[ :].*|(?<=\.sh)\*)?"
)
_TEMPLATE = re.compile(r"(?i)example|sample|template|\.dist$")
_ASIDE = re.compile(
    r"(?:^|/)(?:vendor|third.party|tests?|testdata|fixtures?|examples?|docs?|build|dist|target)/"
)


class _Reading(NamedTuple):
    pattern: str
    is_evident: bool


class Finder:
    def __init__(self, guards: Sequence[Rule], setup: Setup, places: Places) -> None:
        self._guards = guards
        self._setup = setup
        self._places = places
        tree = project_tree.Tree([], [])
        if any(rules.meant(rule)[0] in ("Read", "Edit") or _script_of(rule) for rule in guards):
            tree = project_tree.of_project(places)
        self._files = [str(file).removeprefix(f"{places.root}/") for file in tree.files]
        self._names = {path.name for path in (*tree.folders, *tree.files)}
        self._is_whole = tree.is_whole

    def flaw(self, rule: Rule) -> Flaw | None:
        tool, pattern = rules.meant(rule)
        if script := _script_of(rule):
            return self._of_script(rule, script)
        if tool not in ("Read", "Edit") or not pattern:
            return None
        if flaw := self._of_the_home(rule, tool, pattern):
            return flaw
        for reading in self._readings(rule, pattern):
            file = self._covered(reading.pattern)
            if file is None or self._is_guarded(tool, file):
                continue
            meant = f"{tool}({reading.pattern})"
            detail = f"it covers no file of this project, such as {file}"
            if reading.is_evident and not _ASIDE.search(file):
                return Flaw(detail, f"write {meant}", [meant], [self._places.root / file])
            return Flaw(detail, f"if it should, write {meant}")
        return self._of_moved_files(rule, tool, pattern)

    @cached_property
    def _moved(self) -> dict[str, str]:
        return renames.of_project(self._places.root)

    def _of_moved_files(self, rule: Rule, tool: str, pattern: str) -> Flaw | None:
        """They may have been moved to free them, as a .env is that becomes .env.example."""
        is_outside = pattern.startswith(("//", "~/", "../"))
        if is_outside or not (self._is_the_projects(rule) and self._covers_nothing(pattern)):
            return None
        former = [
            old
            for old, new in self._moved.items()
            if os.path.isfile(self._places.root / new) and not _TEMPLATE.search(new)
        ]
        old = _first_covered(pattern, former)
        if old is None or self._is_guarded(tool, self._moved[old]):
            return None
        detail = f"it covers no file of this project, as {old} was moved to {self._moved[old]}"
        return Flaw(detail, "if that should be guarded, write its new path")

    def _of_script(self, rule: Rule, script: str) -> Flaw | None:
        """One that lies deeper may be run from there. User settings serve other projects too."""
        path = os.path.normpath(script)
        is_there = os.path.lexists(self._places.root / path) or not self._is_whole
        if is_there or not self._is_the_projects(rule):
            return None
        detail = f"this project has no {path}"
        namesakes = [file for file in self._files if Path(file).name == Path(path).name]
        if not namesakes:
            return Flaw(f"{detail}, so it may match nothing", "correct the path, or remove it")
        if any(
            one.text != rule.text and file in one.text for one in self._guards for file in namesakes
        ):
            return None
        meant = rule.text.replace(path, namesakes[0], 1)
        if len(namesakes) > 1 or namesakes[0].endswith(f"/{path}") or _ASIDE.search(namesakes[0]):
            return Flaw(detail, f"if it should cover {namesakes[0]}, write {shown(meant)}")
        return Flaw(detail, f"write {shown(meant)}", [meant])

    def _of_the_home(self, rule: Rule, tool: str, pattern: str) -> Flaw | None:
        path = pattern.removeprefix("./")
        first = path.partition("/")[0]
        if first not in OF_THE_HOME or first in self._names:
            return None
        meant = rule._replace(text=f"{tool}(~/{path})")
        samples = rules.meant_files(meant, self._setup, self._places)
        if not (samples and os.path.isdir(self._places.home / first)):
            return None
        if self._is_guarded(tool, str(samples[0])):
            return None
        detail = f"it is about the project's {first}, and only your home has one"
        if pattern.startswith("./") or first == ".docker":  # projects have one of these too
            return Flaw(detail, f"if it should cover that, write {meant.text}")
        return Flaw(detail, f"write {meant.text}", [meant.text])

    def _is_the_projects(self, rule: Rule) -> bool:
        return rule.path in [scope.settings_path for scope in self._setup.scopes[1:]]

    def _readings(self, rule: Rule, pattern: str) -> Iterator[_Reading]:
        is_the_users = rule.path == self._setup.scopes[0].settings_path
        is_the_projects = self._is_the_projects(rule)
        if pattern.startswith(("//", "~/")):
            # Another machine's path to this project.
            above, found, rest = pattern.partition(f"/{self._places.root.name}/")
            there = os.path.expanduser(above + found)
            if found and not path_patterns.is_pattern(above) and not os.path.exists(there):
                yield _Reading(f"./{rest}", is_the_projects)
        elif pattern.startswith("/") and is_the_users:
            # There, one slash starts from the folder of the settings.
            first = pattern.split("/")[1]
            is_there = os.path.lexists(self._setup.configuration / first)
            if not (is_there or path_patterns.is_pattern(first)):
                yield _Reading(f".{pattern}", first not in _OF_THE_CONFIGURATION)
        elif not pattern.startswith("../") and self._covers_nothing(pattern):
            for reading in self._near(pattern):
                if reading.pattern != pattern:
                    yield reading._replace(is_evident=reading.is_evident and is_the_projects)

    def _near(self, pattern: str) -> Iterator[_Reading]:
        path = pattern.removeprefix("./").lstrip("/")
        lead = pattern.removesuffix(path)
        first, _, rest = path.partition("/")
        yield _Reading(lead + path_patterns.with_literal_brackets(path), True)
        stem, _, ending = pattern.rpartition(".")
        if ending in _OTHER_ENDING:
            yield _Reading(f"{stem}.{_OTHER_ENDING[ending]}", True)
        if first == self._places.root.name and rest.strip("*/"):
            yield _Reading(f"./{rest}", first not in self._names)
        yield from self._respelt(lead, path.split("/"))
        # One name after a slash is anchored on purpose, as /build is beside docs/build.
        is_long = bool(rest.strip("*/")) and not path_patterns.is_pattern(rest.split("/")[0])
        if not path.startswith("**/"):
            yield _Reading(f"**/{path}", is_long and not os.path.exists(self._places.root / first))

    def _respelt(self, lead: str, parts: Sequence[str]) -> Iterator[_Reading]:
        for index, part in enumerate(parts):
            if not part or part in self._names or path_patterns.is_pattern(part):
                continue
            for name in sorted(name for name in self._names if abs(len(name) - len(part)) < 2):
                is_the_same_word = name.removesuffix("s") == part.removesuffix("s")
                is_misspelt = len(part) >= _SHORTEST_SLIP and is_slip(part.lower(), name.lower())
                if (is_the_same_word or is_misspelt) and Path(name).suffix == Path(part).suffix:
                    path = "/".join([*parts[:index], name, *parts[index + 1 :]])
                    is_a_folder = index < len(parts) - 1 and self._covered(f"/{path}") is not None
                    yield _Reading(lead + path, is_the_same_word and is_a_folder)

    def _covers_nothing(self, pattern: str) -> bool:
        """The listing has no links, and may be cut short."""
        parts = pattern.strip("/").split("/")
        plain = list(takewhile(lambda part: not path_patterns.is_pattern(part), parts))
        if os.path.lexists(self._places.root.joinpath(*plain)):
            is_all_below = parts[len(plain) :] in ([], ["*"], ["**"])
            if is_all_below or not self._is_whole:
                return False
        return self._covered(pattern) is None

    def _covered(self, pattern: str) -> str | None:
        return _first_covered(pattern, self._files)

    def _is_guarded(self, tool: str, file: str) -> bool:
        """Lists of rules often have several spellings of a name, to be safe."""
        attempt = Attempt(PlannedCall(tool, str(self._places.root / file)), "as-written")
        return rules.covering(self._guards, attempt, self._setup, self._places) is not None


def _first_covered(pattern: str, files: Sequence[str]) -> str | None:
    """The first file that a deny rule with this pattern covers."""
    glob = pattern.removeprefix("./").strip("/")
    if not pattern.startswith("/") and "/" not in glob.removesuffix("/**"):
        glob = f"**/{glob}"
    try:
        fits = [globs.matcher(glob), globs.matcher(f"{glob}/**")]
    except CanaryError:  # past the limits of a glob
        return None
    likely = filter(rules.sieve(glob).search, files)
    return next((file for file in likely if any(fit(file) for fit in fits)), None)


def _script_of(rule: Rule) -> str | None:
    """The project's own program that a Bash rule is about."""
    tool, pattern = rules.meant(rule)
    script = _SCRIPT.fullmatch(pattern)
    if tool != "Bash" or script is None:
        return None
    return script[1]
