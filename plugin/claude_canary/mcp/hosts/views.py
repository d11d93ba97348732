"""A server as one release of Claude Code sees it, as a verdict, as lines and as JSON."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from claude_canary.mcp.wire import Json
from claude_canary.report import Check, Verdict, overall
from claude_canary.system.text import counted

if TYPE_CHECKING:
    from claude_canary.mcp.hosts.differences import Difference


class View(NamedTuple):
    release: str
    differences: Sequence[Difference]
    listed: int | None = None  # tools, as are `sent` and `extra`
    sent: int | None = None
    extra: int = 0  # sent, and not listed to Canary, which declares no capabilities
    estimated_tokens: int | None = None

    @property
    def verdict(self) -> Verdict:
        return overall(check.verdict for check in self.checks)

    @property
    def checks(self) -> list[Check]:
        wanted = f"Claude Code {self.release} sends the model every tool"
        checks = []
        for difference in self.differences:
            if difference.severity != "warning":
                words = ("host", self.release, difference.code, difference.tool)
                name = " ".join(filter(None, words))
                checks.append(Check(name, difference.severity, wanted, difference.message))
        return checks or [Check(f"host {self.release}", "pass", wanted, self.heading)]

    @property
    def heading(self) -> str:
        name = f"Claude Code {self.release}"
        if self.sent is None:
            return f"{name} did not take the server"
        tools = counted(self.sent, "tool")
        if self.listed is not None:
            tools = f"{self.sent - self.extra:,} of {counted(self.listed, 'tool')}"
        if self.extra:
            tools += f" and {self.extra:,} that Canary was not offered"
        return f"{name} sends the model {tools}, about {self.estimated_tokens:,} tokens"

    def to_json(self) -> Json:
        return {
            "release": self.release,
            "model": "scripted",
            "verdict": self.verdict,
            "listed": self.listed,
            "sent": self.sent,
            "estimatedTokens": self.estimated_tokens,
            "differences": [difference.to_json() for difference in self.differences],
        }
