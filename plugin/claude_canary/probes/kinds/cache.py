"""How much of a turn's requests the simulated prompt cache serves."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from claude_canary.host.prompt_cache import RequestUse
from claude_canary.probes.kinds import causes
from claude_canary.probes.playing import Played
from claude_canary.probes.probe import Probe, ReleasePair, Shift, Watch
from claude_canary.probes.triggers import Trigger
from claude_canary.system.redaction import head

_NOTICEABLE = 1000  # tokens
_SHOWN = 60


class Reuse(NamedTuple):
    share: float  # of the tokens, read from the cache
    missed: int  # tokens that an earlier request had sent, and that were not read
    broke: str  # the first block that broke the prefix, and how


@dataclass(frozen=True)
class Cached(Watch[Reuse]):
    """Over an agent's requests in one turn, but for the first that the agent ever sends."""

    agent: str = "main"

    def read(self, played: Played, trigger: Trigger) -> Reuse | None:
        own = {id(request) for request in played.requests(trigger, self.agent)}
        pairs = [pair for pair in self._pairs(played) if id(pair[1].request) in own]
        if not pairs:
            return None
        read = sum(use.read_tokens for _, use in pairs)
        tokens = sum(use.tokens for _, use in pairs)
        missed = [(_missed(earlier, use), use) for earlier, use in pairs]
        worst = max(missed, key=lambda entry: entry[0])[1]
        return Reuse(
            round(read / tokens, 2),
            sum(count for count, _ in missed),
            _broke(played, worst),
        )

    def restored(self, stored: Any) -> Reuse:
        return Reuse(*stored)

    def shifts(self, probe: Probe, old: Reuse, new: Reuse, sides: ReleasePair) -> Iterator[Shift]:
        # What is missed on both releases grows and shrinks with the prompt.
        if abs(new.missed - old.missed) < max(_NOTICEABLE, min(old.missed, new.missed) / 2):
            return
        if (new.missed < old.missed) != (new.share > old.share) or new.share == old.share:
            return  # the prompt's size has changed, and not how it is cached
        shares = f"{old.share:.0%} → {new.share:.0%}"
        if new.missed < old.missed:
            opening = " reads more from the simulated prompt cache "
            yield Shift(
                "note",
                "cache-gain",
                opening,
                probe.label,
                f" on {sides.new}",
                detail=shares,
            )
            return
        cause = "cache-break"
        why = new.broke
        if not why:
            cause = causes.CACHE_MARKER
            why = "no cache marker covers a part of the prompt"
        opening = " reads less from the simulated prompt cache "
        closing = f" on {sides.new} than on {sides.old}: {why}"
        yield Shift("costlier", cause, opening, probe.label, closing, detail=shares)

    def _pairs(self, played: Played) -> Iterator[tuple[RequestUse, RequestUse]]:
        """Each request, after the one before it in the same conversation."""
        speakers = ("main", "compaction")
        if self.agent not in speakers:
            speakers = (self.agent, self.agent)
        last: dict[str | None, RequestUse] = {}
        for use in played.cache_use.requests:
            if use.request.agent_name in speakers:
                if use.request.agent in last:
                    yield last[use.request.agent], use
                last[use.request.agent] = use


@dataclass(frozen=True)
class Marked(Watch[bool]):
    """Whether a text lies before the last cache marker of the first request that has it."""

    text: str

    def read(self, played: Played, trigger: Trigger) -> bool | None:
        for use in played.cache_use.requests:
            if use.request.kind == "main" and self.text in use.request.text:
                return not any(self.text in block.text for block in use.unmarked)
        return None

    def shifts(self, probe: Probe, old: bool, new: bool, sides: ReleasePair) -> Iterator[Shift]:
        if old and not new:
            closing = sides.contrast("lay before the last cache marker", "lies behind it")
            closing += ", where it is billed uncached"
            yield Shift("costlier", causes.CACHE_MARKER, ": ", probe.label, f" {closing}", old, new)
        if new and not old:
            closing = sides.contrast("lay behind the last cache marker", "lies before it")
            yield Shift("note", "cache-gain", ": ", probe.label, f" {closing}", old, new)


def _missed(earlier: RequestUse, use: RequestUse) -> int:
    starts_anew = earlier.request.kind == "compaction"
    if starts_anew and (use.broke is None or use.broke.place.startswith("message")):
        return 0
    return max(0, min(earlier.tokens, use.tokens) - use.read_tokens)


def _broke(played: Played, use: RequestUse) -> str:
    if use.broke is None:
        return ""
    was, now = (played.normalised(line) for line in use.broke.lines)
    if was == now:
        return f"the prefix breaks at {use.broke.place}"
    differing = (index for index, pair in enumerate(zip(was, now)) if pair[0] != pair[1])
    start = max(0, next(differing, 0) - _SHOWN // 3)
    change = f'"{head(was[start:], _SHOWN)}" → "{head(now[start:], _SHOWN)}"'
    return f"the prefix breaks at {use.broke.place} ({change})"
