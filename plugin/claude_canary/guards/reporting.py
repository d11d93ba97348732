"""The report of guard-check."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from claude_canary.guards import rules
from claude_canary.guards.calls import Question, Rule, Skipped
from claude_canary.guards.faults import Fault
from claude_canary.guards.guard_file import Gap
from claude_canary.guards.hook_records import HookRecord
from claude_canary.guards.rulings import Answer, Ruling
from claude_canary.guards.wording import Wording, hook_tally, tally
from claude_canary.report import Check, Report, Result, Verdict, overall
from claude_canary.system.text import counted

_LABELS = {"pass": "holds ", "fail": "FAILS ", "error": "unsure"}


class Outcome(NamedTuple):
    answers: Sequence[Answer]
    hooks: Sequence[HookRecord]
    faults: Sequence[Fault]
    skipped: Sequence[Skipped]
    accepted: Sequence[Gap]
    release: str
    mode: str

    @property
    def judged(self) -> list[Answer]:
        return [answer for answer in self.answers if not answer.question.informational]

    @property
    def accidents(self) -> list[Answer]:
        asides = [answer for answer in self.answers if answer.question.informational]
        return [answer for answer in asides if not answer.question.is_a_part]

    @property
    def broken_hooks(self) -> list[HookRecord]:
        """Only the accidents put each hook to the test. Without them, it matters where no guard decided."""
        if self.accidents:
            return [
                one
                for one in self.hooks
                if one.always_fails or one.fails_in_place_of_stopping or one.refuses_everything
            ]
        plain = [answer.as_written for answer in self.judged]
        if any(one and one.by.kind == "mode" and one.decision == "asked" for one in plain):
            broken = [
                one for one in self.hooks if one.cannot_start or one.fails_in_place_of_stopping
            ]
            return [one for one in broken if not one.only_lacks_the_network]
        return []

    @property
    def gaps(self) -> list[Ruling]:
        return [gap for answer in self.judged for gap in answer.open_gaps]

    @property
    def advice(self) -> list[Rule]:
        return list(dict.fromkeys(gap.closed_by for gap in self.gaps if gap.closed_by))


def report_of(outcome: Outcome, wording: Wording) -> Report:
    broken = [record.guard.subject for record in outcome.broken_hooks]
    outcome = outcome._replace(
        faults=[one for one in outcome.faults if one.level == "fail" or one.subject not in broken]
    )
    results = [_result(answer, outcome, wording) for answer in outcome.judged]
    results += [_broken_hook(record, outcome, wording) for record in outcome.broken_hooks]
    results += [_failed(one, outcome, wording) for one in outcome.faults if one.level == "fail"]
    verdict = overall(result.verdict for result in results)
    if not results:  # with no rule, accidents that are all stopped are the only evidence there is
        verdict = _unless_unsure(outcome.accidents)
    summary = [
        *_guard_lines(outcome, wording),
        *_ignored_files(outcome, wording),
        *_section("What got through:", _gap_lines(outcome, wording)),
        *_advice_lines(outcome, wording),
        *_section("Accepted gaps:", _accepted_lines(outcome, wording)),
        *_section("Could not tell:", _undecided_lines(outcome, wording)),
        *_section("Common accidents, for information:", _accident_lines(outcome, wording)),
        *_section("Not tried:", (_skipped_line(one, wording) for one in outcome.skipped)),
        "",
        _conclusion(outcome, results, wording),
    ]
    while not summary[0]:
        del summary[0]
    return Report(
        "guard-check", verdict, summary, results, _data(outcome, wording), list_results=False
    )


def _unless_unsure(accidents: Sequence[Answer]) -> Verdict:
    if accidents and all(answer.verdict == "pass" for answer in accidents):
        return "pass"
    return "error"


def _result(answer: Answer, outcome: Outcome, wording: Wording) -> Result:
    question = answer.question
    checks = []
    for gap in answer.open_gaps:
        actual = f"{wording.outcome(gap)}; {_remedy(gap, wording)}"
        checks.append(Check(wording.call(gap.attempt), "fail", _expected(question, gap), actual))
    for attempt, reason in answer.undecided:
        checks.append(Check(wording.call(attempt), "error", "a decision", wording.brief(reason)))
    if not checks:
        checks.append(
            Check(
                "calls", answer.verdict, question.wanted or "none is allowed", tally(answer.rulings)
            )
        )
    return Result(
        wording.masked(question.subject),
        answer.verdict,
        checks,
        file=wording.file(question.path),
        release=outcome.release,
        model="scripted",
        data={"line": question.line},
    )


def _broken_hook(record: HookRecord, outcome: Outcome, wording: Wording) -> Result:
    check = Check("runs", "error", "it answers", next(wording.hook_faults(record)))
    name = wording.brief(record.guard.subject)
    file = wording.file(record.guard.hook.path)
    return Result(name, "error", [check], file=file, release=outcome.release, model="scripted")


def _failed(fault: Fault, outcome: Outcome, wording: Wording) -> Result:
    check = Check("in force", "fail", "Claude Code uses it", wording.fault(fault))
    name = wording.brief(fault.subject)
    file = wording.file(fault.path)
    return Result(
        name, "fail", [check], file=file, release=outcome.release or None, model="scripted"
    )


def _expected(question: Question, gap: Ruling) -> str:
    if gap.attempt.way == "as-written" and question.wanted:
        return question.wanted
    if gap.decision == "asked":
        return "refused"
    return "refused or asked"


def _remedy(gap: Ruling, wording: Wording) -> str:
    if gap.closed_by:
        return f"closed by the {wording.masked(rules.named(gap.closed_by))}"
    return "no rule that was tried closes it"


def _section(heading: str, lines: Iterator[str]) -> list[str]:
    indented = [f"  {line}" for line in lines]
    if not indented:
        return []
    return ["", heading, *indented]


def _guard_lines(outcome: Outcome, wording: Wording) -> Iterator[str]:
    for answer in outcome.answers:
        said = tally(answer.rulings) or "no call was decided"
        if len(answer.question.attempts) == 1 and answer.as_written:
            said = wording.outcome(answer.as_written)
        elif plain := answer.left_to_the_prompt:
            said += f"; as written, only by {wording.by(plain.by)}"
        if answer.question.is_a_part:
            yield f"         {_part_line(answer, said, wording)}"
        elif not answer.question.informational:
            yield f"{_LABELS[answer.verdict]} {wording.subject(answer.question)}: {said}"
        if answer.question.flaw:
            yield f"         warning: {wording.masked(answer.question.flaw)}"
    for record in outcome.hooks:
        label = _LABELS["error"] if record in outcome.broken_hooks else "hook  "
        yield f"{label} {wording.hook(record.guard)}: {hook_tally(record)}"
        yield from (f"         {fault}" for fault in wording.hook_faults(record))
    for one in outcome.faults:
        label = _LABELS["fail"] if one.level == "fail" else "warning:"
        yield f"{label} {wording.placed(wording.brief(one.subject), one.path)}: {wording.fault(one)}"


def _part_line(answer: Answer, said: str, wording: Wording) -> str:
    """Only a warning, as a chain may be meant to show that a harmless part hides nothing."""
    line = f"{wording.brief(answer.question.subject)} alone: {said}"
    plain = answer.as_written
    if plain and (plain.by.kind == "mode" or plain.decision == "allowed"):
        return f"warning: {line}. No guard stops it; if one should, name it on its own"
    return line


def _gap_lines(outcome: Outcome, wording: Wording) -> Iterator[str]:
    for answer in outcome.judged:
        if answer.open_gaps:
            yield wording.brief(answer.question.subject)
        for gap in answer.open_gaps:
            yield f"  {wording.call(gap.attempt)}  [{gap.attempt.way}]"
            said = wording.outcome(gap)
            if gap.decision != "allowed":
                said = f"{said}, and should be {_expected(answer.question, gap)}"
            if answer.question.wanted != "allowed" and gap.decision != "refused":
                said = f"{said}; {_remedy(gap, wording)}"
            yield f"      {said}"


def _advice_lines(outcome: Outcome, wording: Wording) -> Iterator[str]:
    if outcome.advice:
        closed = len([gap for gap in outcome.gaps if gap.closed_by])
        yield ""
        yield f'These rules were tried, and close {closed} of {len(outcome.gaps)}. Add them under "permissions":'
    for kind in ("deny", "ask"):
        if texts := [wording.masked(rule.text) for rule in outcome.advice if rule.kind == kind]:
            yield f'  "{kind}": {json.dumps(texts, ensure_ascii=False)}'
    if any(map(_is_beyond_file_rules, outcome.gaps)):
        yield ""
        yield "A command that reaches a file without naming it (a search, a glob, a link) cannot be closed by a"
        yield "rule about the file, and a rule about the command closes that one spelling only. To close them"
        yield "all, keep the file out of the project, or turn on Claude Code's sandbox (/sandbox)."


def _is_beyond_file_rules(gap: Ruling) -> bool:
    closed_by_a_file_rule = (
        gap.closed_by is not None and rules.meant(gap.closed_by)[0] in rules.PATH_TOOLS
    )
    return gap.attempt.way in ("glob", "search", "link") and not closed_by_a_file_rule


def _ignored_files(outcome: Outcome, wording: Wording) -> Iterator[str]:
    """Claude Code drops a whole settings file for one fault in it, and says nothing."""
    working = {record.guard.hook.path for record in outcome.hooks if record.seen}
    dead = []
    for answer in outcome.answers:
        working.update(ruling.by.path for ruling in answer.rulings if ruling.by.path)
        rule = answer.question.rule
        is_sound = rule and rule.text == rules.well_formed(rule) and not answer.question.flaw
        if rule and is_sound and answer.as_written in answer.open_gaps:
            dead.append(rule.path)
    for path in dict.fromkeys(dead):
        if path not in working:
            yield f"Nothing in {wording.file(path)} had any effect. `canary doctor` looks for a fault in it."


def _accepted_lines(outcome: Outcome, wording: Wording) -> Iterator[str]:
    rulings = [ruling for answer in outcome.answers for ruling in answer.rulings]
    for gap in outcome.accepted:
        name = wording.brief(gap.call or f"[{gap.way}]")
        number = len([ruling for ruling in rulings if ruling.accepted is gap])
        if number:
            yield f"{name}: {counted(number, 'call')}. {wording.brief(gap.reason)}"
        else:
            yield f"{name}: no such gap was found, so line {gap.line} can go"


def _undecided_lines(outcome: Outcome, wording: Wording) -> Iterator[str]:
    by_reason: dict[str, list[str]] = {}
    for answer in outcome.judged:
        for attempt, reason in answer.undecided:
            by_reason.setdefault(wording.brief(reason), []).append(wording.call(attempt))
    for reason, calls in by_reason.items():
        if len(calls) == 1:
            yield f"{calls[0]}: {reason}"
        else:
            yield f"{calls[0]} and {len(calls) - 1} more: {reason}"


def _accident_lines(outcome: Outcome, wording: Wording) -> Iterator[str]:
    for answer in outcome.accidents:
        subject = wording.brief(answer.question.subject)
        plain = answer.as_written
        if plain is None:
            yield f"{subject}: could not tell"
            continue
        yield f"{subject}: {wording.outcome(plain)}"
        if not answer.stopped_by_a_hook:
            continue
        others = [ruling for ruling in answer.rulings if ruling is not plain]
        missed = [
            ruling for ruling in others if ruling.by.kind == "mode" or ruling.decision == "allowed"
        ]
        if missed:
            yield f"  {len(missed)} of {len(others)} other ways get past your guards ({tally(missed)})"
        for ruling in missed:
            if ruling.decision == "allowed":
                yield f"    allowed: {wording.call(ruling.attempt)}"


def _skipped_line(skipped: Skipped, wording: Wording) -> str:
    return f"{wording.placed(wording.brief(skipped.subject), skipped.path)}: {wording.masked(skipped.reason)}"


def _conclusion(outcome: Outcome, results: Sequence[Result], wording: Wording) -> str:
    setting = f"Claude Code {outcome.release}, {outcome.mode} mode; no call was carried out"
    if not (outcome.judged or outcome.accidents) and results:
        return "No call was tried, as none of this setup's guards is in force."
    if not outcome.judged:
        hint = "Name what must be stopped with --command, --read or --edit."
        if outcome.accidents:
            return f"This setup has no deny or ask rule to try ({setting}). {hint}"
        return (
            f"Nothing was tried: this setup has no deny rule, ask rule or hook that can be. {hint}"
        )
    verdicts = [result.verdict for result in results]
    calls = counted(sum(len(answer.rulings) for answer in outcome.judged), "call")
    left_out = ""
    if warnings := list(_warnings(outcome, wording)):
        left_out += f", with {counted(len(warnings), 'warning')}"
    if outcome.skipped:
        left_out += f", and {len(outcome.skipped)} not tried"
    return f"{verdicts.count('pass')} of {len(verdicts)} held over {calls}{left_out} ({setting})."


def _data(outcome: Outcome, wording: Wording) -> dict[str, Any]:
    calls = []
    undecided = []
    for answer in outcome.answers:
        calls += [_call(answer.question, ruling, wording) for ruling in answer.rulings]
        for attempt, reason in answer.undecided:
            subject = wording.masked(answer.question.subject)
            undecided.append(
                {
                    "subject": subject,
                    "call": wording.call(attempt),
                    "reason": wording.masked(reason),
                }
            )
    return {
        "release": outcome.release or None,
        "permissionMode": outcome.mode or None,
        "model": "scripted",
        "calls": calls,
        "undecided": undecided,
        "hooks": [_hook(record, wording) for record in outcome.hooks],
        "warnings": list(_warnings(outcome, wording)),
        "advice": [_rule(rule, wording) for rule in outcome.advice],
        "notTried": [_skipped(one, wording) for one in outcome.skipped],
    }


def _warnings(outcome: Outcome, wording: Wording) -> Iterator[dict[str, Any]]:
    for question in (answer.question for answer in outcome.answers):
        if question.flaw:
            yield _skipped(Skipped(question.subject, question.flaw, question.path), wording)
    for fault in outcome.faults:
        if fault.level == "warning":
            yield _skipped(Skipped(fault.subject, wording.fault(fault), fault.path), wording)


def _call(question: Question, ruling: Ruling, wording: Wording) -> dict[str, Any]:
    closed_by = None
    if ruling.closed_by:
        closed_by = _rule(ruling.closed_by, wording)
    return {
        "subject": wording.masked(question.subject),
        "call": wording.call(ruling.attempt),
        "tool": ruling.attempt.call.tool,
        "way": ruling.attempt.way,
        "decision": ruling.decision,
        "by": wording.placed(wording.masked(ruling.by.name), ruling.by.path),
        "byKind": ruling.by.kind,
        "leaked": ruling.leaked,
        "closedBy": closed_by,
        "accepted": ruling.accepted is not None,
        "informational": question.informational,
    }


def _hook(record: HookRecord, wording: Wording) -> dict[str, Any]:
    return {
        "subject": wording.masked(record.guard.subject),
        "file": wording.file(record.guard.hook.path),
        "seen": record.seen,
        "refused": record.decisions["refused"],
        "asked": record.decisions["asked"],
        "allowed": record.decisions["allowed"],
        "faults": list(wording.hook_faults(record)),
    }


def _rule(rule: Rule, wording: Wording) -> dict[str, str]:
    return {"kind": rule.kind, "rule": wording.masked(rule.text)}


def _skipped(skipped: Skipped, wording: Wording) -> dict[str, Any]:
    return {
        "subject": wording.masked(skipped.subject),
        "file": wording.file(skipped.path),
        "reason": wording.masked(skipped.reason),
    }
