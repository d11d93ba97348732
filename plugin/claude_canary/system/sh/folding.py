"""Commands that were written on lines of their own, and that YAML has made one line."""

from __future__ import annotations

import re
import shutil
from typing import NamedTuple

from claude_canary.system.sh import syntax

_USUAL_PROGRAM = re.compile(
    r"npm|npx|pnpm|yarn|bun|make|pytest|tox|tsc|jest|vitest|eslint|ruff|mypy|uv|poetry|bundle"
    r"|node|python3?|cargo|go|git|grep|[!\[]|\[\[|\S+\.sh|\./gradlew|\S*/\.?bin/\S+"
)
_BUILTINS = ("cd", "export", "source", "exit")
_TAKES_NO_COMMAND = ("cd", "pushd", "export", "unset", "set", "source", ".")
# What follows these is a command or a script by design.
_TAKES_A_COMMAND = re.compile(
    r"(?:^| )(?:env|sudo|xargs|timeout|time|nice|npx|bunx|uvx|exec|ssh|-exec|-m|--|cross-env"
    r"|(?:docker|podman|compose|uv|poetry|pipenv|pdm|conda) run|xvfb-run|install|add"
    r"|shellcheck|shfmt|chmod|which)(?: |$)|^(?:\w+=\S* ?)+$|^(?:ba)?sh(?: -\S+)*$|(?:^| )run$"
)


class Folded(NamedTuple):
    line: str
    is_certain: bool  # else it may be meant as arguments
    cure: str = 'start the text with "|", or join its commands with "&&"'

    @property
    def problem(self) -> str:
        return f'does not run "{self.line}", which YAML joins to the line before'


def swallowed(text: str, spelling: str) -> Folded | None:
    """The first line of the spelling that starts a command, and in the text is another's arguments."""
    commands = list(syntax.all_commands(syntax.parse(text) or ()))
    lines = [line.strip() for line in spelling.splitlines() if line.strip()]
    for before, line in zip(lines, lines[1:]):
        joint = re.search(rf"{re.escape(before)} +({re.escape(line)})", text)
        if not joint or not _starts_a_command(line.split()):
            continue
        for command in commands:
            starts = [span.start for span in command.word_spans]
            if joint.start(1) not in starts[1:]:
                continue
            earlier = command.words[: starts.index(joint.start(1))]
            if earlier[0] in _TAKES_NO_COMMAND and len(earlier) > 1:
                return Folded(line, is_certain=True)
            if not _TAKES_A_COMMAND.search(" ".join(earlier)):
                return Folded(line, is_certain=False)
    return None


def _starts_a_command(words: list[str]) -> bool:
    program = words[0]
    if _USUAL_PROGRAM.fullmatch(program) or program in _BUILTINS:
        return True
    if "/" in program:
        return bool(shutil.which(program))
    return len(words) > 1 and bool(shutil.which(program))  # alone, `test` is a folder or a target
