"""What the scripted model says: replies, and a script that plays them in order."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, count
from types import MappingProxyType
from typing import Any, NamedTuple

from claude_canary.host.requests import LAUNCHED_AGENT, UNNAMED_AGENT, Kind, Request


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


class _Step(NamedTuple):
    place: int  # in the script
    reply: Reply


class Script:
    """A responder that gives each request the next reply of its kind, and a bland one
    when those have run out.
    """

    def __init__(self, replies: Iterable[Reply] = ()) -> None:
        self._waiting: dict[Kind, deque[_Step]] = {kind: deque() for kind in _UNSCRIPTED}
        self._places = count()
        self._calling: dict[str | None, int] = {}  # each subagent's step whose calls still run
        self._ended: set[str | None] = set()  # subagents
        self.last: dict[Kind, Reply] = {}  # the latest reply of each kind
        self.overtook_a_subagent = False  # a step was played that was not due
        self.add(*replies)

    def add(self, *replies: Reply) -> None:
        for reply in replies:
            self._waiting[reply.to].append(_Step(next(self._places), reply))

    def replace(self, *replies: Reply) -> None:
        """Drop what is still waiting, and play these next."""
        for waiting in self._waiting.values():
            waiting.clear()
        self.add(*replies)

    @property
    def unplayed(self) -> list[Reply]:
        return [step.reply for step in chain.from_iterable(self._waiting.values())]

    def is_due(self, request: Request) -> bool:
        """False while a background agent is at steps that stand before the main agent's call."""
        if not (self._calling or self._waiting["subagent"]) or request.kind != "main":
            return True
        if not (self._waiting["main"] and self._waiting["main"][0].reply.calls):
            return True
        running = set(LAUNCHED_AGENT.findall(request.text)) - self._ended
        if not running or UNNAMED_AGENT in self._ended:
            return True
        unfinished = [*self._calling.values(), self._next_place("subagent")]
        return min(unfinished) > self._next_place("main")

    def __call__(self, request: Request) -> Reply:
        if request.asks_for_title:
            return _TITLE  # it would take the step that is meant for a prompt hook
        if not self.is_due(request):
            self.overtook_a_subagent = True
        kind = self._kind_of(request)
        step = _Step(sys.maxsize, _UNSCRIPTED[kind])
        if self._waiting[kind]:
            step = self._waiting[kind].popleft()
        if kind == "subagent":
            self._follow(request.agent, step)
        self.last[kind] = step.reply
        return step.reply

    def _kind_of(self, request: Request) -> Kind:
        """A forked skill takes steps of either kind, whichever come first."""
        is_next = self._next_place("subagent") < self._next_place("main")
        if is_next and request.kind == "main" and request.is_of_a_forked_skill:
            return "subagent"
        return request.kind

    def _next_place(self, kind: Kind) -> int:
        if self._waiting[kind]:
            return self._waiting[kind][0].place
        return sys.maxsize

    def _follow(self, agent: str | None, step: _Step) -> None:
        if step.reply.calls:
            self._calling[agent] = step.place
            self._ended.discard(agent)
        else:
            self._calling.pop(agent, None)
            self._ended.add(agent)
