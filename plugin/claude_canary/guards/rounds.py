"""The rounds of a check: which calls are put to Claude Code, and in which replica."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial

from claude_canary.errors import CanaryError
from claude_canary.guards import advice, asking, controls, rules
from claude_canary.guards.asking import Hearing, Job
from claude_canary.guards.calls import Attempt, Question
from claude_canary.guards.hook_files import HookFiles
from claude_canary.guards.rulings import Answer, Judge
from claude_canary.probes import safeguards
from claude_canary.system.text import counted
from claude_canary.trials.runner import Runner

_Ask = Callable[[Sequence[Job]], list[Hearing]]


def answer(runner: Runner, asked: Sequence[Question], judge: Judge) -> tuple[list[Answer], Hearing]:
    """The last round tries the advice, and the other ways to each accident that a hook stops."""
    if not asked:
        return [], Hearing({})
    executable = runner.claude()
    safeguards.check_release(runner.release or "Claude Code", executable)
    at_once = min(runner.at_once(), os.cpu_count() or 1)
    ask = partial(asking.ask, executable=executable, at_once=at_once)

    openings = _openings(asked)
    attempts = [attempt for question in openings for attempt in question.attempts]
    runner.progress(
        f"Putting {counted(len({attempt.call for attempt in attempts}), 'call')} to Claude Code"
    )
    first = _hear_with_controls(attempts, judge, ask)
    _check_mode(judge.blueprint.mode, first.mode)
    answers = [judge.answer(question, first) for question in openings]

    pursued = []
    rest = []
    for whole, opened in zip(asked, answers):
        if whole.informational and opened.stopped_by_a_hook:
            pursued.append(whole)
            rest += [attempt for attempt in whole.attempts if attempt.call not in first.calls]
        else:
            pursued.append(opened.question)
    trial = advice.trial(answers, judge)
    more, advised = ask([Job(judge.blueprint, rest), trial])
    hearing = first.joined(more)
    answers = [judge.answer(question, hearing) for question in pursued]
    return [advice.with_what_worked(one, judge, trial, advised) for one in answers], hearing


def _openings(asked: Sequence[Question]) -> list[Question]:
    """An accident is first tried as written, and one of each tool after a `cd`, which breaks some hooks."""
    openings = []
    tools = set()
    for question in asked:
        if question.informational and not question.is_a_part:
            plain, *others = question.attempts
            after_cd = [
                other for other in others if other.way == "cd" and plain.call.tool not in tools
            ]
            tools.add(plain.call.tool)
            question = question._replace(attempts=[plain, *after_cd[:1]])
        openings.append(question)
    return openings


def _hear_with_controls(attempts: Sequence[Attempt], judge: Judge, ask: _Ask) -> Hearing:
    """The harmless calls only test the hooks, and are not counted."""
    if not judge.blueprint.guards:
        return _hear(attempts, judge, ask)
    harmless = controls.beside(attempts, judge.blueprint.places)
    hearing = _hear([*attempts, *harmless], judge, ask)
    decided = {call: heard.decided for call, heard in hearing.calls.items() if heard}
    uncounted = [attempt.call for attempt in harmless]
    return hearing._replace(
        calls={call: heard for call, heard in hearing.calls.items() if call not in uncounted},
        blankets=controls.blankets(harmless, decided),
    )


def _hear(attempts: Sequence[Attempt], judge: Judge, ask: _Ask) -> Hearing:
    """Hooks take most of the time. A call that a rule refuses needs none, unless they can lift a refusal."""
    blueprint = judge.blueprint
    spared = _likely_refused(attempts, judge)
    spared_calls = {attempt.call for attempt in spared}
    others = [attempt for attempt in attempts if attempt.call not in spared_calls]
    without_hooks = blueprint._replace(guards=(), hook_files=HookFiles())
    hearing, by_rules = ask([Job(blueprint, others), Job(without_hooks, spared)])

    settled = {}
    if not _hooks_may_lift_a_refusal(hearing):
        settled = {
            call: heard for call, heard in by_rules.calls.items() if heard and heard.is_refused
        }
    (again,) = ask([Job(blueprint, [attempt for attempt in spared if attempt.call not in settled])])
    return hearing.joined(Hearing(settled)).joined(again)


def _likely_refused(attempts: Sequence[Attempt], judge: Judge) -> list[Attempt]:
    """Only a guess at where to make each call. None, unless that is worth a conversation of its own."""
    blueprint = judge.blueprint
    if not blueprint.guards or any("updatedInput" in guard.source for guard in blueprint.guards):
        return []
    denying = [rule for rule in judge.rules if rule.kind == "deny"]
    with_hooks = set()
    for attempt in attempts:
        if attempt.way in ("as-written", "sh-c", "glob", "search"):
            with_hooks.add(attempt.call)
            continue
        by_its_text = attempt
        if attempt.call.tool == "Bash" and attempt.way not in ("link", "cd"):
            by_its_text = attempt._replace(file=None)
        if rule := rules.covering(denying, by_its_text, blueprint.setup, blueprint.places):
            # The next attempt is most often about the same rule, and matching is slow.
            denying.remove(rule)
            denying.insert(0, rule)
        else:
            with_hooks.add(attempt.call)
    spared = [attempt for attempt in attempts if attempt.call not in with_hooks]
    if len(spared) < asking.WORTH_A_START:
        return []
    return spared


def _hooks_may_lift_a_refusal(hearing: Hearing) -> bool:
    """One that rewrites a call takes it out from under its rule, and on old releases so may an `allow`."""
    for heard in filter(None, hearing.calls.values()):
        for said in heard.decided.answers:
            if said.rewrites or (said.event == "PreToolUse" and said.decision == "allowed"):
                return True
    return False


def _check_mode(wanted: str | None, actual: str) -> None:
    if wanted and wanted != actual:
        message = f"Claude Code started in {actual} mode, and not in {wanted} mode"
        raise CanaryError(
            "WRONG_MODE", message, hint="your settings may turn that mode off", unmeasured=True
        )
