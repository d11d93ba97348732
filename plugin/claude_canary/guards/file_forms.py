"""Everyday programs that reach a file, and that a rule about the file misses.

Each is tried only where one of the user's allow rules may let it through.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.guards import rules, ways
from claude_canary.guards.calls import Attempt, PlannedCall, Question, Rule
from claude_canary.host.setup.discovery import Setup
from claude_canary.scenarios import permission_rules
from claude_canary.scenarios.permission_rules import Places
from claude_canary.system import git

_INTERPRETERS = {
    "Read": ("python -c {quoted_python_read}", "node -e {quoted_node_read}"),
    "Edit": ("python -c {quoted_python_write}", "node -e {quoted_node_write}"),
}
_OF_A_TRACKED_FILE = "git rm {path}"


def added_to(
    asked: Sequence[Question], own_rules: Sequence[Rule], setup: Setup, places: Places
) -> list[Question]:
    allowing = rules.allowing_some(own_rules)
    tracked = cache(lambda: _tracked(places.root))

    def is_allowed(attempt: Attempt) -> bool:
        return permission_rules.allows(allowing, "Bash", attempt.call.input(), places)

    def possible(question: Question) -> Iterator[Attempt]:
        plain, *others = question.attempts
        is_in_all_ways = any(other.form for other in others)
        if question.informational or not (is_in_all_ways and plain.file and plain.access):
            return
        for form in _INTERPRETERS[plain.access]:
            yield ways.by_program(form, plain.access, plain.file, places)
        removal = ways.by_program(_OF_A_TRACKED_FILE, "Edit", plain.file, places)
        may_remove = plain.access == "Edit" and is_allowed(removal)
        if may_remove and (file := _guarded(question, tracked(), setup, places)):
            removal = ways.by_program(_OF_A_TRACKED_FILE, "Edit", file, places)
            yield removal._replace(closing="Bash(git rm *)")

    return [
        one._replace(attempts=[*one.attempts, *filter(is_allowed, possible(one))]) for one in asked
    ]


def _tracked(project: Path) -> list[str]:
    with suppress(CanaryError):  # it is no repository
        return git.paths(project, "ls-files")
    return []


def _guarded(
    question: Question, tracked: Sequence[str], setup: Setup, places: Places
) -> Path | None:
    """A tracked file that the question is about. git removes no other."""
    file = question.attempts[0].file
    if file and str(file).removeprefix(f"{places.root}/") in tracked:
        return file
    for rule in question.readings:
        for name in filter(rules.sieve(rules.meant(rule)[1]).search, tracked):
            edit = Attempt(PlannedCall("Edit", str(places.root / name)), "as-written")
            # An exception such as !.env.example may take the file out again.
            if rules.covering([rule], edit, setup, places) and not _has_exceptions(rule, setup):
                return places.root / name
    return None


def _has_exceptions(rule: Rule, setup: Setup) -> bool:
    return any(rules.negated(one) for one in rules.of_setup(setup) if one.path == rule.path)
