"""The lint's rules, and what Claude Code loses by each."""

from __future__ import annotations

from typing import Literal, NamedTuple

from claude_canary.mcp.wire import Json

# Releases take a server in one of two ways, and each rule was seen on these.
NEWER = "2.1.358"
OLDER = "2.1.218"

Loss = Literal["nothing", "tool", "server"]


class Rule(NamedTuple):
    on_newer: Loss
    on_older: Loss
    is_intended: bool = False  # the server asks for the loss

    @property
    def loses_tools(self) -> bool:
        """On any release."""
        return self.on_newer != "nothing" or self.on_older != "nothing"


RULES = {
    "handshake_malformed": Rule("server", "server"),
    "handshake_missing": Rule("nothing", "server"),
    "tools_undeclared": Rule("server", "server"),
    "list_malformed": Rule("server", "server"),
    "cursor_null": Rule("nothing", "server"),
    "page_not_read": Rule("tool", "tool"),
    "input_schema_invalid": Rule("tool", "server"),
    "tool_malformed": Rule("tool", "server"),
    "field_null": Rule("nothing", "server"),
    "argument_schema_boolean": Rule("nothing", "server"),
    "output_schema_invalid": Rule("nothing", "server"),
    "argument_name_invalid": Rule("tool", "nothing"),
    "keyword_invalid": Rule("tool", "nothing"),
    "input_is_union": Rule("nothing", "tool"),
    "header_mark_invalid": Rule("tool", "nothing"),
    "tool_name_too_long": Rule("tool", "nothing"),
    "tool_name_collides": Rule("tool", "tool"),
    "visibility_invalid": Rule("tool", "nothing"),
    "tool_hidden": Rule("tool", "nothing", is_intended=True),
    "list_incomplete": Rule("nothing", "nothing"),
    "tool_renamed": Rule("nothing", "nothing"),
    "description_cut": Rule("nothing", "nothing"),
    "instructions_cut": Rule("nothing", "nothing"),
    "invisible_characters": Rule("nothing", "nothing"),
}
_LOST = {"tool": "the tool", "server": "all of the server's tools"}


class Problem(NamedTuple):
    code: str
    tool: str | None  # None: it is the server's as a whole
    message: str

    @property
    def rule(self) -> Rule:
        return RULES[self.code]

    @property
    def is_fault(self) -> bool:
        """Whether today's Claude Code loses a tool that the server means it to have."""
        return self.rule.on_newer != "nothing" and not self.rule.is_intended

    @property
    def path(self) -> str:
        """As a change has one."""
        if self.tool is None:
            return "server"
        if self.code in ("input_schema_invalid", "argument_name_invalid", "keyword_invalid"):
            return f"tools.{self.tool}.input"
        return f"tools.{self.tool}"

    @property
    def explanation(self) -> str:
        """The message, and what comes of it."""
        newer = _LOST.get(self.rule.on_newer)
        older = _LOST.get(self.rule.on_older)
        if newer and newer == older:
            return f"{self.message}, so Claude Code drops {newer}"
        if newer and older:
            return f"{self.message}, so Claude Code {NEWER} drops {newer}, and {OLDER} {older}"
        if newer:
            return f"{self.message}, so Claude Code {NEWER} drops {newer}"
        if older:
            return f"{self.message}, so Claude Code {OLDER} drops {older}"
        return self.message

    @property
    def sentence(self) -> str:
        if self.tool is None:
            return f"{self.explanation} [{self.code}]"
        return f"{self.tool}: {self.explanation} [{self.code}]"

    def to_json(self) -> Json:
        loses = {NEWER: self.rule.on_newer, OLDER: self.rule.on_older}
        return {**self._asdict(), "loses": loses}
