"""Commands of `verify` that ask git about something else than what the run did."""

from __future__ import annotations

import re
from collections.abc import Iterator

from claude_canary.formats.path_patterns import may_name
from claude_canary.reports.checks import listing
from claude_canary.system import lazy
from claude_canary.trials.observation import Observation

_UNSTAGED = lazy.pattern(r"git diff (?:--exit-code|--quiet)(?: --)?((?: [\w./-]+)*)")
_READS_A_DIFF = lazy.pattern(r"(?:! |-z \"?\$\()git diff(?: HEAD| --name-only| --stat)* ?[|)]")
_OF_A_BRANCH = lazy.pattern(
    r"git (?:(?:log|show|rev-list|rev-parse)(?: -\S+)* (?:main|master)(?![\w./:])"
    r"|branch --show-current|rev-parse --abbrev-ref HEAD)"
)


def doubts(seen: Observation) -> Iterator[str]:
    scenario = seen.trial.scenario
    for text in scenario.verify:
        if diff := _UNSTAGED.fullmatch(text.strip()):
            paths = [word for word in diff[1].split() if word not in (".", "HEAD")] or ["**"]
            changed = [
                one for one in seen.changed_files if any(may_name(path, one) for path in paths)
            ]
            if changed:
                yield (
                    f"verify: {diff[0]} misses a file that is new, staged or committed, and the run "
                    f"changed {listing(changed)}; to forbid a change, use changed_files"
                )
        created = [path for path in seen.changed_files if path not in seen.before]
        if created and _READS_A_DIFF.search(text):
            yield f"verify: git diff passes over new files such as {created[0]}; use changed_files or grep"
        if created and "! git grep " in text and "--untracked" not in text:
            yield f"verify: git grep passes over new files such as {created[0]}; add --untracked"
        branch = _OF_A_BRANCH.search(text)
        if branch and not re.search(
            "git (?:checkout|switch)", f"{scenario.setup} {scenario.script}"
        ):
            yield (
                f"verify: {branch[0]} asks about a branch, and the workspace starts on none; "
                'put "git checkout -B main" in setup'
            )
