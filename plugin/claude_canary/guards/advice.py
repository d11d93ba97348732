"""Rules that would close the gaps. None is offered until Claude Code has been seen to honour it."""

from __future__ import annotations

from collections.abc import Sequence

from claude_canary.guards import rules, ways
from claude_canary.guards.asking import Hearing, Job
from claude_canary.guards.calls import Question, Rule
from claude_canary.guards.rulings import Answer, Judge, Ruling
from claude_canary.probes.samples import WORD
from claude_canary.scenarios.permission_rules import Places


def trial(answers: Sequence[Answer], judge: Judge) -> Job:
    """The gaps' calls again, with all the rules that might close them."""
    candidates: list[Rule] = []
    attempts = []
    for answer in answers:
        for gap in _to_close(answer):
            candidates += _candidates(answer.question, gap, judge.blueprint.places)
            attempts.append(gap.attempt)
    own = {(rule.kind, rule.text) for rule in judge.rules}
    new = [rule for rule in dict.fromkeys(candidates) if (rule.kind, rule.text) not in own]
    if not new:
        attempts = []
    return Job(judge.blueprint._replace(more_rules=new), attempts)


def with_what_worked(answer: Answer, judge: Judge, job: Job, hearing: Hearing) -> Answer:
    trying = judge._replace(blueprint=job.blueprint, rules=job.blueprint.more_rules)
    to_close = _to_close(answer)
    rulings = []
    for ruling in answer.rulings:
        if ruling in to_close:
            again = trying.of_attempt(answer.question, ruling.attempt, hearing)
            if isinstance(again, Ruling) and again.decision not in ("allowed", ruling.decision):
                ruling = ruling._replace(closed_by=again.by.rule)
        rulings.append(ruling)
    return answer._replace(rulings=rulings)


def _to_close(answer: Answer) -> list[Ruling]:
    if answer.question.informational or answer.question.wanted == "allowed":
        return []
    return [gap for gap in answer.open_gaps if gap.decision != "refused"]


def _candidates(question: Question, gap: Ruling, places: Places) -> list[Rule]:
    """The narrowest comes first."""
    attempt = gap.attempt
    like = Rule("deny", "")
    if question.wanted == "asked" or (question.rule and question.rule.kind == "ask"):
        like = Rule("ask", "")
    candidates = []
    if question.rule:
        meant = map(rules.well_formed, question.readings)
        candidates += [like._replace(text=text) for text in meant if text != question.rule.text]
    if attempt.file and attempt.access:
        candidates.append(like._replace(text=ways.file_rule(attempt.access, attempt.file, places)))
        like = Rule("ask", "")  # a rule about commands that reach a file covers harmless ones too
    is_made_up = question.rule and WORD in attempt.closing and WORD not in question.rule.text
    if attempt.closing and not is_made_up:
        candidates.append(like._replace(text=attempt.closing))
    return candidates
