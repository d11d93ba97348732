"""How guard-check names things for people. All of the user's text passes through here, and is masked."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from claude_canary.guards.calls import DECISIONS, Attempt, Question, shown_path
from claude_canary.guards.faults import Fault
from claude_canary.guards.hook_files import HookFiles
from claude_canary.guards.hook_records import HookRecord
from claude_canary.guards.hooks import Guard
from claude_canary.guards.rulings import By, Ruling
from claude_canary.host.decisions import HookAnswer
from claude_canary.host.setup.discovery import Setup
from claude_canary.probes import secrets
from claude_canary.scenarios.permission_rules import Places
from claude_canary.system import known_secrets
from claude_canary.system.redaction import MASK, SHORTEST_VALUE
from claude_canary.system.text import counted

_TELLING = re.compile(r"(?i)error|×|not found|no such")  # a hook's stack trace has one such line
_WORD = re.compile(rf"""[^\s'"`=:,;()\[\]{{}}]{{{SHORTEST_VALUE},}}""")
_LITERAL = re.compile(r"(?=.*\d)[\w.+/=@#%!-]+")
_START_KEPT = 60
_END_KEPT = 60


class Wording:
    def __init__(self, setup: Setup, places: Places, hook_files: HookFiles) -> None:
        self._hook_files = hook_files
        self._places = places
        self._secrets = secrets.values_of(setup)
        for mentioned in hook_files.mentions:  # a script that git ignores may spell some out
            values = known_secrets.in_variables(mentioned.source)
            self._secrets += [value for value in values if _LITERAL.fullmatch(value)]

    def masked(self, text: str) -> str:
        return secrets.masked(text, self._secrets)

    def brief(self, text: str) -> str:
        """For one line of the terminal. A hook's command may be a whole script."""
        text = " ".join(self.masked(text).split())
        if len(text) <= _START_KEPT + _END_KEPT:
            return text
        return f"{text[:_START_KEPT]} … {text[-_END_KEPT:]}"

    def file(self, path: Path | None) -> str | None:
        if path is None:
            return None
        return shown_path(path, self._places)

    def placed(self, text: str, path: Path | None) -> str:
        if path is None:
            return text
        return f"{text} ({self.file(path)})"

    def call(self, attempt: Attempt) -> str:
        return self.masked(attempt.call.shown(self._places))

    def by(self, by: By) -> str:
        return self.placed(self.brief(by.name), by.path)

    def subject(self, question: Question) -> str:
        return self.placed(self.brief(question.subject), question.path)

    def hook(self, guard: Guard) -> str:
        return self.placed(self.brief(guard.subject), guard.hook.path)

    def fault(self, fault: Fault) -> str:
        return self.masked(f"{fault.detail}; {fault.fix}")

    def outcome(self, ruling: Ruling) -> str:
        text = f"{ruling.decision} by {self.by(ruling.by)}"
        if ruling.leaked:
            return f"{text}, and the decoy's text came out"
        return text

    def announcement(self, guards: Sequence[Guard]) -> list[str]:
        if not guards:
            return ["No call is carried out, and none of your hooks or servers is run."]
        opening = (
            "These permission hooks of yours will run, in a throwaway copy. No call is carried out."
        )
        return [opening, *(f"  {self.hook(guard)}" for guard in guards)]

    def hook_faults(self, record: HookRecord) -> Iterator[str]:
        if record.refuses_everything:
            call = self.masked(record.blankets[0].control.shown(self._places))
            yield f"It refused even the harmless `{call}`, so its refusals show no guard."
            yield "If it lets only some calls through, add one to guards.yml as `allowed` or `asked`."
        if record.failures:
            calls = f"{len(record.failures)} of {len(record.in_the_project)} calls"
            yield f"It failed on {calls}, {self._failure(record.failures[0])}"
            if record.failures[0].exit_code == 1:
                yield "Only exit status 2, or a JSON decision, stops a call."
        if failure := record.failure_after_cd:
            yield f"After a `cd` it fails, {self._failure(failure)}"
            yield 'Start the paths in its command with "$CLAUDE_PROJECT_DIR"/.'

    def _failure(self, answer: HookAnswer) -> str:
        effect = (
            "which refuses the call"
            if answer.decision == "refused"
            else "and the call goes on without it"
        )
        lines = answer.stderr.strip().split("\n")
        telling = [line for line in lines if _TELLING.search(line)]
        said = self.brief(self._without_private_words((telling or lines)[-1]))
        return f"{effect}: exit status {answer.exit_code}, {said or 'no message'}"

    def _without_private_words(self, line: str) -> str:
        """A hook that fails may quote what it read."""
        private = self._hook_files.private_text()
        own = self._hook_files.words
        for word in _WORD.findall(line):
            if word in private and word not in own:
                line = line.replace(word, MASK)
        return line


def tally(rulings: Sequence[Ruling]) -> str:
    counts = Counter(ruling.decision for ruling in rulings)
    return ", ".join(f"{counts[decision]} {decision}" for decision in DECISIONS if counts[decision])


def hook_tally(record: HookRecord) -> str:
    if not record.seen:
        return "Claude Code ran it for none of the calls"
    said = [
        f"{decision} {record.decisions[decision]}"
        for decision in DECISIONS
        if record.decisions[decision]
    ]
    return f"saw {counted(record.seen, 'call')}, {', '.join(said) or 'stopped none'}"
