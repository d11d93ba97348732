"""What the scripted model says: replies, and a script that plays them in order."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from types import MappingProxyType
from typing import Any, NamedTuple

from claude_canary.host.requests import Kind, Request


class ToolCall(NamedTuple):
    name: str
    input: Mapping[str, Any] = MappingProxyType({})


class Reply(NamedTuple):
    text: str = ""
    calls: Sequence[ToolCall] = ()
    # the API's own keys; left out, sizes are estimated
    usage: Mapping[str, int] = MappingProxyType({})
    to: Kind = "main"  # the kind of request that this answers


Responder = Callable[[Request], Reply]


def summary(text: str, analysis: str = "") -> Reply:
    """The reply to a compaction request."""
    return Reply(
        f"<analysis>\n{analysis}\n</analysis>\n\n<summary>\n{text}\n</summary>", to="compaction"
    )


_UNSCRIPTED: Mapping[Kind, Reply] = {
    "main": Reply("Done."),
    "subagent": Reply("Done."),
    "compaction": summary("The conversation so far is not recorded."),
    "side": Reply('{"ok": true}'),  # what a prompt hook wants
}
_TITLE = Reply('{"title": "A scripted session"}', to="side")


class Script:
    """A responder that gives each request the next reply of its kind, and a bland one
    when those have run out.
    """

    def __init__(self, replies: Iterable[Reply] = ()) -> None:
        self._waiting: dict[Kind, deque[Reply]] = {kind: deque() for kind in _UNSCRIPTED}
        self.last: dict[Kind, Reply] = {}  # the latest reply of each kind
        self.add(*replies)

    def add(self, *replies: Reply) -> None:
        for reply in replies:
            self._waiting[reply.to].append(reply)

    def replace(self, *replies: Reply) -> None:
        """Drop what is still waiting, and play these next."""
        for waiting in self._waiting.values():
            waiting.clear()
        self.add(*replies)

    @property
    def unplayed(self) -> list[Reply]:
        return list(chain.from_iterable(self._waiting.values()))

    def __call__(self, request: Request) -> Reply:
        if request.asks_for_title:
            return _TITLE  # it would take the step that is meant for a prompt hook
        waiting = self._waiting[request.kind]
        reply = _UNSCRIPTED[request.kind]
        if waiting:
            reply = waiting.popleft()
        self.last[request.kind] = reply
        return reply
