"""What Claude Code has loaded when a session starts: plugins, servers, and its own components."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from claude_canary.probes.kinds import causes
from claude_canary.probes.kinds.requests import offered_tools
from claude_canary.probes.playing import Played
from claude_canary.probes.probe import Category, Probe, ReleasePair, Shift, Watch
from claude_canary.probes.recorder import SLOW_SECONDS
from claude_canary.probes.triggers import Trigger


@dataclass(frozen=True)
class Started(Watch[bool]):
    """Whether a plugin is reported as loaded, or an MCP server as connected."""

    what: Literal["plugins", "mcp_servers"]
    name: str

    def read(self, played: Played, trigger: Trigger) -> bool | None:
        for entry in played.stream.init.get(self.what, ()):
            if entry.get("name") == self.name:
                status = entry.get("status", "connected")
                if status == "pending":
                    return None
                return bool(status == "connected")
        return False

    def shifts(self, probe: Probe, old: bool, new: bool, sides: ReleasePair) -> Iterator[Shift]:
        kind = probe.subject.kind
        if old and not new:
            closing = sides.contrast("was loaded", "is not")
            yield Shift("lost", causes.not_loaded(kind), " ", "", closing, old, new)
        if new and not old:
            closing = sides.contrast("was not loaded", "is")
            yield Shift("changed", f"loaded {kind}", " ", "", closing, old, new)

    def failure(self, probe: Probe, outcome: bool) -> str | None:
        if outcome:
            return None
        return "was not loaded"

    def expectations(self, probe: Probe, outcome: bool) -> Iterator[tuple[str, object]]:
        if outcome and self.what == "plugins":
            yield "plugins_loaded", self.name
        elif outcome:
            yield "mcp_connected", self.name


@dataclass(frozen=True)
class WaitedFor(Watch[bool]):
    """Whether the first request has the tool of a server that is slow to start."""

    tool: str

    def read(self, played: Played, trigger: Trigger) -> bool | None:
        requests = played.requests(trigger)
        if not requests:
            return None
        return self.tool in offered_tools(requests[0])

    def shifts(self, probe: Probe, old: bool, new: bool, sides: ReleasePair) -> Iterator[Shift]:
        opening = f": if it takes {SLOW_SECONDS} s to start, the first request under `-p` "
        if old and not new:
            closing = sides.contrast("had its tools", "does not")
            yield Shift("lost", "slow-server", opening, "", closing, old, new)
        if new and not old:
            closing = sides.contrast("lacked its tools", "waits for them")
            yield Shift("note", "slow-server", opening, "", closing, old, new)


@dataclass(frozen=True)
class Announced(Watch[Sequence[str]]):
    """A list in the event with which a headless run starts."""

    key: str
    loss: Category

    def read(self, played: Played, trigger: Trigger) -> Sequence[str] | None:
        names = played.stream.init.get(self.key)
        if not isinstance(names, list):
            return None
        return sorted(map(str, names))

    def shifts(
        self,
        probe: Probe,
        old: Sequence[str],
        new: Sequence[str],
        sides: ReleasePair,
    ) -> Iterator[Shift]:
        cause = f"announced {self.key}"
        for name in sorted(set(old) - set(new)):
            closing = sides.contrast("", "does not")
            yield Shift(
                self.loss,
                cause,
                f" had the {probe.label} ",
                f"`{name}`",
                closing,
                True,
                False,
            )
        for name in sorted(set(new) - set(old)):
            closing = f" on {sides.new}"
            yield Shift(
                "note",
                cause,
                f" gains the {probe.label} ",
                f"`{name}`",
                closing,
                False,
                True,
            )
