"""Hooks that exit with 0, though they met an error or Claude Code ignores their answer."""

from __future__ import annotations

from collections.abc import Iterator

from claude_canary.host import hook_crashes, ignored_answers
from claude_canary.host.ignored_answers import Loss
from claude_canary.host.session import Event
from claude_canary.report import Check
from claude_canary.scenarios import hook_names, tool_names
from claude_canary.trials.checks import hook_slips
from claude_canary.trials.observation import Observation


def checks(seen: Observation) -> Iterator[Check]:
    for (event, name), loss in _losses(seen):
        if loss.is_refusal and _must_work(event, name, seen):
            expected = "Claude Code acts on the hook's decision"
            yield Check(f"hooks.answer: {name}", "fail", expected, loss.problem)


def doubts(seen: Observation) -> Iterator[str]:
    for (event, name), loss in _losses(seen):
        if not (loss.is_refusal and _must_work(event, name, seen)):
            yield f"hook {name}: {loss.problem}"
    complaints: dict[str, str] = {}
    for answer in _answers(seen):
        if said := hook_crashes.complaint(str(answer.get("stderr") or ""), seen.stream.is_own):
            complaints.setdefault(str(answer.get("hook_name")), said)
    for name, said in complaints.items():
        yield f"hook {name} exited with 0 after an error, and may not work: {said}"


def _answers(seen: Observation) -> Iterator[Event]:
    """None where a tracer stands before the hooks: the command that put it there judges them."""
    prefix = seen.trial.scenario.claude.env.get("CLAUDE_CODE_SHELL_PREFIX", "")
    if not seen.stream.hooks or "canary-stand-ins" in prefix:
        return
    for event in seen.stream.events():
        if event.get("subtype") == "hook_response" and event.get("exit_code") == 0:
            yield event


def _losses(seen: Observation) -> list[tuple[tuple[str, str], Loss]]:
    """Each once, with its hook's event and name."""
    found = []
    for answer in _answers(seen):
        event = str(answer.get("hook_event"))
        text = str(answer.get("stdout") or "").strip()
        may_be_async = "\n" in text and _has_an_async_hook(event, seen)
        for loss in ignored_answers.losses(event, text, may_be_async=may_be_async):
            found.append(((event, str(answer.get("hook_name", event))), loss))
    return list(dict.fromkeys(found))


def _has_an_async_hook(event: str, seen: Observation) -> bool:
    return any(hook.handler.get("async") for hook in hook_slips.declared(event, seen))


def _must_work(event: str, name: str, seen: Observation) -> bool:
    wanted = seen.trial.scenario.expect.hooks
    named = map(hook_names.parse, tool_names.each_wanted([*wanted.fired, *wanted.sequence]))
    return wanted.max_failures == 0 or any(one.names(event, name) for one in named)
