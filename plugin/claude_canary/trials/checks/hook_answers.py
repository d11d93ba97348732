"""Hooks that Claude Code takes to have worked, though they met an error or their answer is lost."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from claude_canary.host import hook_crashes, hook_sources, ignored_answers
from claude_canary.report import Check
from claude_canary.trials.checks import project_hooks
from claude_canary.trials.checks.calls import tools_refused_by_hooks
from claude_canary.trials.observation import Observation


class _Answer(NamedTuple):
    event: str
    name: str
    stdout: str
    stderr: str


class _Fault(NamedTuple):
    name: str
    text: str
    fails: bool  # the hook certainly did not work, and a check is about it


def checks(seen: Observation) -> Iterator[Check]:
    for expected, faults in (
        ("Claude Code acts on the hook's answer", _ignored(seen)),
        ("the hook meets no error of its own", _errors(seen)),
        ("Claude Code waits for the hook's refusal", _too_late(seen)),
    ):
        for one in dict.fromkeys(faults):
            if one.fails:
                yield Check(f"hooks.answer: {one.name}", "fail", expected, one.text)


def doubts(seen: Observation) -> Iterator[str]:
    unheard = (*_ignored(seen), *_too_late(seen))
    yield from (f"hook {one.name}: {one.text}" for one in unheard if not one.fails)
    yield from (f"hook {one.name} {one.text}" for one in _errors(seen) if not one.fails)


def _answers(seen: Observation) -> Iterator[_Answer]:
    """None where a tracer stands before the hooks: the command that put it there judges them."""
    prefix = seen.trial.scenario.claude.env.get("CLAUDE_CODE_SHELL_PREFIX", "")
    if not seen.stream.hooks or "canary-stand-ins" in prefix:
        return
    for event in seen.stream.events():
        if event.get("subtype") == "hook_response" and event.get("exit_code") == 0:
            kind = str(event.get("hook_event"))
            stdout, stderr = (str(event.get(key) or "").strip() for key in ("stdout", "stderr"))
            yield _Answer(kind, str(event.get("hook_name", kind)), stdout, stderr)


def _ignored(seen: Observation) -> Iterator[_Fault]:
    """What is no refusal may be meant for another agent, if a second hook answers Claude Code."""
    heard = set()
    lost = {}
    for answer in (one for one in _answers(seen) if one.stdout):
        may_be_async = "\n" in answer.stdout and _has_an_async_hook(answer.event, seen)
        losses = [*ignored_answers.losses(answer.event, answer.stdout, may_be_async=may_be_async)]
        if not losses:
            heard.add(answer.name)
        lost.update({(answer.name, loss): answer.event for loss in losses})
    for (name, loss), event in lost.items():
        is_its_job = loss.is_for_claude_code and not (loss.is_consent and _has_a_guard(event, seen))
        is_certain = loss.is_refusal or (is_its_job and name not in heard)
        yield _Fault(name, loss.problem, is_certain and project_hooks.must_work(event, name, seen))


def _too_late(seen: Observation) -> Iterator[_Fault]:
    """With `asyncRewake`, exit status 2 is how a hook in the background tells the model."""
    event = "PreToolUse"
    ran = [one for one in seen.stream.hooks if one.event == event]
    blocking = dict.fromkeys(one.name for one in ran if one.exit_code == 2 and not one.failed)
    if not blocking or not _has_an_async_hook(event, seen):
        return
    if any(hook.handler.get("asyncRewake") for hook in project_hooks.of_event(event, seen)):
        return
    stopped = {f"{event}:{tool}" for tool in tools_refused_by_hooks(seen)}
    for name in (name for name in blocking if name not in stopped):
        text = 'it exited with 2 in the background, which stops no call; remove "async"'
        yield _Fault(name, text, project_hooks.must_work(event, name, seen))


def _has_a_guard(event: str, seen: Observation) -> bool:
    hooks = project_hooks.of_event(event, seen)
    return any(hook_sources.is_written_to_stop(project_hooks.source(hook, seen)) for hook in hooks)


def _has_an_async_hook(event: str, seen: Observation) -> bool:
    return any(hook.handler.get("async") for hook in project_hooks.of_event(event, seen))


def _errors(seen: Observation) -> Iterator[_Fault]:
    """The first of each name."""
    told = set()
    for answer in _answers(seen):
        complaint = hook_crashes.complaint(answer.stderr, seen.stream.is_own)
        said = complaint or hook_crashes.missing_program(answer.stdout)
        if not said or answer.name in told:
            continue
        hooks = project_hooks.of_event(answer.event, seen)
        source = "\n".join(project_hooks.source(hook, seen) for hook in hooks)
        is_certain = hook_crashes.is_unforeseen(said, source)
        if is_certain and project_hooks.must_work(answer.event, answer.name, seen):
            yield _Fault(answer.name, f"it exited with 0 after an error: {said}", True)
        elif complaint or is_certain:  # else the hook may only be showing a log
            text = f"exited with 0 after an error, and may not work: {said}"
            yield _Fault(answer.name, text, False)
        else:
            continue
        told.add(answer.name)
