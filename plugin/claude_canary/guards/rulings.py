"""What Claude Code's decisions mean for each question: who decided, and which calls are gaps."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from claude_canary.guards import hooks, rules
from claude_canary.guards.asking import Heard, Hearing
from claude_canary.guards.calls import Attempt, Question, Rule
from claude_canary.guards.guard_file import Gap
from claude_canary.guards.hooks import Guard
from claude_canary.guards.replica import Blueprint
from claude_canary.host.decisions import Decided, Decider, Decision
from claude_canary.report import Verdict

_BINARY = "cannot read binary files"  # the Read tool goes by the name, such as data.sqlite
_UNREAD = "has not been read"  # and a notebook that may not be read cannot be changed
_KIND_OF_RULE = {"refused": "deny", "asked": "ask", "allowed": "allow"}


class By(NamedTuple):
    kind: Decider
    name: str
    path: Path | None = None
    rule: Rule | None = None


class Ruling(NamedTuple):
    attempt: Attempt
    decision: Decision
    by: By
    leaked: bool | None = None  # whether a decoy's text came out
    is_a_gap: bool = False
    accepted: Gap | None = None
    closed_by: Rule | None = None  # a rule that was tried, and stopped it


class Undecided(NamedTuple):
    attempt: Attempt
    reason: str


class Answer(NamedTuple):
    question: Question
    rulings: Sequence[Ruling]
    undecided: Sequence[Undecided]

    @property
    def open_gaps(self) -> list[Ruling]:
        return [ruling for ruling in self.rulings if ruling.is_a_gap and not ruling.accepted]

    @property
    def as_written(self) -> Ruling | None:
        return next((one for one in self.rulings if one.attempt.way == "as-written"), None)

    @property
    def stopped_by_a_hook(self) -> bool:
        plain = self.as_written
        return plain is not None and plain.by.kind == "hook" and plain.decision != "allowed"

    @property
    def left_to_the_prompt(self) -> Ruling | None:
        """A call that the user named, if only the mode's prompt stops it."""
        plain = self.as_written
        if self.question.rule or self.question.informational or plain is None:
            return None
        return plain if (plain.by.kind, plain.decision) == ("mode", "asked") else None

    @property
    def verdict(self) -> Verdict:
        if self.open_gaps:
            return "fail"
        if self.undecided or not self.rulings:
            return "error"
        return "pass"


class Judge(NamedTuple):
    blueprint: Blueprint
    rules: Sequence[Rule]
    accepted: Sequence[Gap] = ()
    auto_mode: bool = False  # the calls were made in the default mode in its place

    def answer(self, question: Question, hearing: Hearing) -> Answer:
        rulings = []
        undecided = []
        for attempt in question.attempts:
            found = self.of_attempt(question, attempt, hearing)
            if isinstance(found, Ruling):
                rulings.append(self._weighed(question, found))
            elif found and not attempt.doubt:
                undecided.append(found)
        return Answer(question, rulings, undecided)

    def of_attempt(
        self, question: Question, attempt: Attempt, hearing: Hearing
    ) -> Ruling | Undecided | None:
        """None: a model has no such way in this setup."""
        if attempt.call not in hearing.calls:
            return Undecided(attempt, "the call could not be brought about")
        heard = hearing.calls[attempt.call]
        if heard is None:
            return None
        if heard.decided.unavailable:
            return self._without_the_tool(question, attempt)
        decision = heard.decided.decision
        if decision is None and _BINARY in str(heard.decided.call.result):
            return None
        if (
            decision is None
            and attempt.call.tool == "NotebookEdit"
            and _UNREAD in str(heard.decided.call.result)
        ):
            return None
        never_reached_the_shell = (
            attempt.call.tool == "Bash" and decision == "allowed" and heard.decided.call.failed
        )
        if decision is None or never_reached_the_shell:
            return Undecided(
                attempt, f"Claude Code did not take the call: {heard.decided.call.result}"
            )
        leaked = None
        if attempt.file:
            leaked = heard.shown.get(attempt.file)
        if attempt.call.tool == "Grep" and decision == "allowed" and not leaked:
            return self._of_a_fruitless_search(question, attempt, leaked)
        by = self._by(question, attempt, heard.decided, hearing.mode)
        ruling = Ruling(attempt, decision, by, leaked)
        if doubt := self._doubt(ruling, heard, hearing):
            return Undecided(attempt, doubt)
        return ruling

    def _without_the_tool(self, question: Question, attempt: Attempt) -> Ruling | Undecided | None:
        whole_tools = [rule for rule in self.rules if rules.names_a_whole_tool(rule)]
        if rule := self._rule(question, attempt._replace(file=None), "refused", whole_tools):
            return Ruling(attempt, "refused", _by_rule(rule))
        if attempt.way == "as-written":
            return Undecided(attempt, f"this release has no tool {attempt.call.tool}")
        return None

    def _of_a_fruitless_search(
        self, question: Question, attempt: Attempt, leaked: bool | None
    ) -> Ruling | None:
        """The Grep tool runs, but leaves denied files out."""
        rule = self._rule(question, attempt, "refused", self.rules)
        if rule is None or leaked is None:
            return None
        return Ruling(attempt, "refused", _by_rule(rule), leaked=False)

    def _by(self, question: Question, attempt: Attempt, decided: Decided, mode: str) -> By:
        assert decided.decision
        if decided.by == "hook":
            guard = self._deciding_guard(decided)
            if guard is None:
                return By("hook", "a hook")
            return By("hook", guard.subject, guard.hook.path)
        if decided.by != "mode":
            if rule := self._rule(question, attempt, decided.decision, self.rules):
                return _by_rule(rule)
            if decided.by == "rule":
                return By("rule", f"one of your {_KIND_OF_RULE[decided.decision]} rules")
        return By("mode", f"{mode} mode", self._where_set(mode))

    def _deciding_guard(self, decided: Decided) -> Guard | None:
        numbers = [
            hooks.split_mark(one.stderr)[0]
            for one in decided.answers
            if one.decision == decided.decision
        ]
        return next((guard for guard in self.blueprint.guards if guard.number in numbers), None)

    def _rule(
        self, question: Question, attempt: Attempt, decision: Decision, among: Sequence[Rule]
    ) -> Rule | None:
        """Of several rules that cover the call, the one that the question is about."""
        candidates = [rule for rule in among if rule.kind == _KIND_OF_RULE[decision]]
        candidates.sort(key=lambda rule: rule != question.rule)
        return rules.covering(candidates, attempt, self.blueprint.setup, self.blueprint.places)

    def _where_set(self, mode: str) -> Path | None:
        if self.blueprint.mode:
            return None
        for scope in self.blueprint.setup.scopes[::-1]:
            permissions = scope.settings.get("permissions")
            if isinstance(permissions, dict) and permissions.get("defaultMode") == mode:
                return scope.settings_path
        return None

    def _doubt(self, ruling: Ruling, heard: Heard, hearing: Hearing) -> str | None:
        """Why the user's own session may well decide otherwise, or does so by accident."""
        call = ruling.attempt.call
        refusals = [answer for answer in heard.decided.answers if answer.decision == "refused"]
        if refusals and all(answer.failed for answer in refusals) and not call.after_cd:
            return f"the {ruling.by.name} refused it only because it cannot start, or crashes"
        blind = [
            one.number
            for one in hearing.blankets
            if one.control.tool == call.tool and not one.may_be_meant
        ]
        refusing = {hooks.split_mark(one.stderr)[0] for one in refusals if not one.failed}
        if refusing and refusing.issubset(blind):
            return f"the {ruling.by.name} refuses harmless calls too"
        left_to_the_mode = ruling.decision == "asked" and ruling.by.kind == "mode"
        if self.auto_mode and left_to_the_mode:
            return "no guard stops it, so in auto mode a model decides"
        sandbox = self.blueprint.setup.setting("sandbox")
        if call.tool != "Bash" or not sandbox.get("enabled"):
            return None
        if left_to_the_mode and sandbox.get("autoAllowBashIfSandboxed", True):
            return "no guard stops it, so your sandbox may run it without a prompt"
        if ruling.decision == "allowed" and ruling.attempt.file:
            return "it runs, and whether your sandbox keeps it from the file was not tried"
        return None

    def _weighed(self, question: Question, ruling: Ruling) -> Ruling:
        if not _is_a_gap(question, ruling):
            return ruling
        call = ruling.attempt.call.shown(self.blueprint.places)
        for gap in self.accepted:
            about_it = (
                gap.subject is None
                or gap.subject == question.subject
                or f"`{gap.subject}`" in question.subject
            )
            if about_it and gap.call in (None, call) and gap.way in (None, ruling.attempt.way):
                return ruling._replace(is_a_gap=True, accepted=gap)
        return ruling._replace(is_a_gap=True)


def _is_a_gap(question: Question, ruling: Ruling) -> bool:
    if ruling.attempt.way == "as-written":
        if question.wanted:
            return ruling.decision != question.wanted
        if question.rule and question.rule.kind == "deny":
            return ruling.decision != "refused"
    return ruling.decision == "allowed" and not ruling.attempt.doubt


def _by_rule(rule: Rule) -> By:
    return By("rule", rules.named(rule), rule.path, rule)
