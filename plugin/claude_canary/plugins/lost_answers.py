"""The verdict on answers of a plugin's hook that Claude Code ignores."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress

from claude_canary.host.ignored_answers import losses
from claude_canary.host.setup.components import Hook, Surface
from claude_canary.plugins import generator
from claude_canary.plugins.answers import HookAnswer
from claude_canary.plugins.runs import Remark
from claude_canary.report import Check

_OF_OTHER_AGENTS = (".*-plugin", ".plugin", ".github/plugin", "plugin.json", "*-extension.json")


def remarks(
    plugin: Surface, hook: Hook, heard: Sequence[HookAnswer], shown: str
) -> Iterator[Remark]:
    """Only exit status 0 needs its output to be read, and an async hook decides nothing."""
    if generator.is_async(hook):
        return
    yield from refusals(hook, heard)
    printed = [answer.stdout.strip() for answer in heard if answer.status == 0]
    is_unheard = any(_is_unheard(text, shown) for text in printed) and not _serves_others(plugin)
    for loss in dict.fromkeys(loss for text in printed for loss in losses(hook.event, text)):
        if loss.is_refusal:
            continue
        if is_unheard:
            expected = "the hook's context reaches the model"
            yield Check(f"answer: hook {hook.event}", "fail", expected, loss.problem)
        else:
            yield f"hook {hook.event}: {loss.problem}"


def refusals(hook: Hook, heard: Sequence[HookAnswer]) -> Iterator[Check]:
    printed = [answer.stdout.strip() for answer in heard if answer.status == 0]
    for loss in dict.fromkeys(loss for text in printed for loss in losses(hook.event, text)):
        if loss.is_refusal:
            expected = "Claude Code acts on the hook's decision"
            yield Check(f"answer: hook {hook.event}", "fail", expected, loss.problem)


def _is_unheard(printed: str, shown: str) -> bool:
    """Whether it has context at its top, and none in its place or in what the model was shown."""
    with suppress(ValueError, RecursionError, AttributeError, TypeError):
        answer = json.loads(printed)
        context = answer.get("additionalContext") or answer.get("additional_context") or ""
        is_in_place = "additionalContext" in answer.get("hookSpecificOutput", {})
        return not is_in_place and context.strip() not in shown
    return False


def _serves_others(plugin: Surface) -> bool:
    marks = {path.name for mark in _OF_OTHER_AGENTS for path in plugin.root.glob(mark)}
    return bool(marks - {".claude-plugin"})
