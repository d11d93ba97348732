"""Commands of git that do something else in the clone than the user takes them to."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile

from claude_canary.errors import CanaryError
from claude_canary.report import Check
from claude_canary.reports.checks import listing
from claude_canary.scenarios import shell
from claude_canary.system import git, lazy
from claude_canary.trials.checks.calls import ended_calls
from claude_canary.trials.observation import Observation

_HOOKS_OF_A_COMMIT = ("pre-commit", "prepare-commit-msg", "commit-msg")
_SHOWS_CHANGES = lazy.pattern(r"--(?:cached|staged)|[^-].*|--")
# These claim that there is a change, so one that git misses makes them fail.
_WANTS_A_CHANGE = lazy.pattern(
    r"\s*(?:! git diff [^|;&\n]*|git diff [^|;&\n]*\| grep (?!-\w*[vc])[^|;&\n]*"
    r"|(?:test|\[) -n [^;&\n]*)\s*"
)
_DENIES_BY_GREP = lazy.pattern(r"\s*! git grep (?!.*--(?:untracked|no-index))[^|;&$`<>()\n]*\s*")
_OF_A_BRANCH = lazy.pattern(
    r"git (?:(?:log|show|rev-list|rev-parse)(?: -\S+)* (?:main|master)(?![\w./:])"
    r"|branch --show-current|rev-parse --abbrev-ref HEAD)"
)


def checks(seen: Observation) -> Iterator[Check]:
    """`! git grep` holds of a new file, whatever is in it."""
    for text in _plain_greps(seen):
        with suppress(CanaryError):  # also where git finds nothing
            [command] = shell.commands(text)
            words = command.words[command.words.index("grep") + 1 :]
            arguments = [word for word in words if word not in ("-q", "--quiet")]
            hits = git.paths(seen.workspace.root, "grep", "-l", "--untracked", *arguments)
            if new := [path for path in hits if path not in seen.before]:
                actual = f"git grep passes over the new {listing(new)}, which would match; add --untracked"
                yield Check(
                    "verify", "error", f"{text.strip()} searches what the run wrote", actual
                )


def _plain_greps(seen: Observation) -> list[str]:
    """Those that can be asked again without a shell."""
    texts = seen.trial.scenario.verify
    if any("cd " in text for text in texts):
        return []
    return list(filter(_DENIES_BY_GREP.fullmatch, texts))


def doubts(seen: Observation) -> Iterator[str]:
    scenario = seen.trial.scenario
    yield from _without_its_hooks(seen)
    for text in scenario.verify:
        yield from _missed_by_a_diff(text, seen)
        created = [path for path in seen.changed_files if path not in seen.before]
        misses_them = "! git grep " in text and "--untracked" not in text
        if created and misses_them and text not in _plain_greps(seen):
            yield f"verify: git grep passes over new files such as {created[0]}; add --untracked"
        branch = _OF_A_BRANCH.search(text)
        if branch and not re.search(
            "git (?:checkout|switch)", f"{scenario.setup} {scenario.script}"
        ):
            yield (
                f"verify: {branch[0]} asks about a branch, and the workspace starts on none; "
                'put "git checkout -B main" in setup'
            )


def _without_its_hooks(seen: Observation) -> Iterator[str]:
    """Git's hooks are set up in a checkout's own configuration, which no clone has."""
    project = seen.trial.repository
    scenario = seen.trial.scenario
    if project is None or "Bash" not in seen.stream.tool_names.values():
        return
    if re.search("hooks|husky|pre-commit", str(scenario.setup)):
        return
    ran = (one.call for one in ended_calls(seen) if one.outcome == "succeeded")
    if not any("git commit" in str(call.input.get("command")) for call in ran):
        return
    with suppress(CanaryError):
        folder = project / git.run(project, "rev-parse", "--git-path", "hooks").strip()
        if names := [one for one in _HOOKS_OF_A_COMMIT if os.access(folder / one, os.X_OK)]:
            yield f"the run committed without your git hooks, {listing(names)}; to have them, install them in setup"


def _missed_by_a_diff(text: str, seen: Observation) -> Iterator[str]:
    """Git is asked which files each `git diff` of the text shows, and that is held against the disk."""
    if not seen.changed_files or "git diff" not in text or _WANTS_A_CHANGE.fullmatch(text):
        return
    with suppress(CanaryError):  # the command itself has said what git cannot do
        for command in shell.commands(text):
            words = list(dropwhile(("!", "if").__contains__, command.words))
            if words[:2] != ["git", "diff"] or {"--no-index", "--check"} & set(words):
                continue
            if missed := _missed(list(filter(_SHOWS_CHANGES.fullmatch, words[2:])), seen):
                yield (
                    f"verify: {' '.join(words)} does not show {listing(missed)}, which the run changed; "
                    "to forbid a change, committed or not, use changed_files"
                )


def _missed(arguments: list[str], seen: Observation) -> list[str]:
    root = seen.workspace.root
    shown = set(git.paths(root, "diff", "--name-only", "--no-renames", *arguments))
    paths = [word for word in arguments if not word.startswith("-") and (root / word).exists()]
    if "--" in arguments:
        paths = arguments[arguments.index("--") + 1 :]
    known = git.paths(root, "ls-files", "--cached", "--others", "--exclude-standard", "--", *paths)
    changed = set(known).intersection(seen.changed_files)
    return sorted(changed - shown)
