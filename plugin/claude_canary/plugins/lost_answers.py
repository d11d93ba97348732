"""The verdict on answers of a plugin's hook that Claude Code ignores."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from claude_canary.host.ignored_answers import losses
from claude_canary.host.setup.components import Hook
from claude_canary.plugins import generator
from claude_canary.plugins.answers import HookAnswer
from claude_canary.plugins.runs import Remark
from claude_canary.report import Check


def remarks(hook: Hook, heard: Sequence[HookAnswer]) -> Iterator[Remark]:
    """Only exit status 0 needs its output to be read, and an async hook decides nothing."""
    if generator.is_async(hook):
        return
    printed = [answer.stdout.strip() for answer in heard if answer.status == 0]
    for loss in dict.fromkeys(loss for text in printed for loss in losses(hook.event, text)):
        if loss.is_refusal:
            expected = "Claude Code acts on the hook's decision"
            yield Check(f"answer: hook {hook.event}", "fail", expected, loss.problem)
        else:
            yield f"hook {hook.event}: {loss.problem}"
