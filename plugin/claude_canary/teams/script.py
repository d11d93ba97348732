"""The scripted model for a team, in which the lead and each teammate have a script of their own."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Mapping

from claude_canary.host.requests import AGENT_TOOLS, Request, content_blocks, leaves, texts
from claude_canary.host.script import Reply, Script, ToolCall

_TEAM_CREATE = ToolCall("TeamCreate", {"team_name": "canary"})
_PLAIN_TYPE = "general-purpose"
_LISTED = re.compile(r"(?m)^- (.+?): ")
# A script may hold TeamCreate and TeamDelete for the releases that have them.
_TURNED_DOWN = re.compile(
    r"(?:<tool_use_error>)?(?:Error: )?(?:No such tool available|InputValidationError): (?!Team)([\w-]+)"
)


class TeamScript:
    """A responder. A teammate with no steps left is answered as any subagent is."""

    def __init__(self, lead: Iterable[Reply], teammates: Mapping[str, Iterable[Reply]]) -> None:
        self._lead = Script(lead)
        self._teammates = {name: deque(replies) for name, replies in teammates.items()}
        self._names_by_prompt: dict[str, str] = {}
        self.turned_down: set[str] = set()  # tools that are unknown, or did not take their input
        self.unknown_types: set[str] = set()  # of teammates, which then start as plain ones
        self.failed_calls: set[tuple[str, str]] = set()  # the caller and the tool
        self._has_team = any(
            call.name == _TEAM_CREATE.name for reply in self._lead.unplayed for call in reply.calls
        )

    @property
    def unplayed(self) -> dict[str, int]:
        """How many steps are left, for whoever has any."""
        left = {
            "the lead": len(self._lead.unplayed),
            **{name: len(steps) for name, steps in self._teammates.items()},
        }
        return {name: count for name, count in left.items() if count}

    def __call__(self, request: Request) -> Reply:
        self._note_turned_down(request)
        name = None
        if request.kind in ("main", "subagent"):
            name = self._teammate(request)
            self._note_failed(
                request, name or ("the lead" if request.kind == "main" else "a subagent")
            )
        if name is not None:
            steps = self._teammates.get(name)
            if steps:
                return steps.popleft()
            return self._lead(Request(request.body, name))
        if request.kind == "main" and not self._has_team and _TEAM_CREATE.name in request.tools:
            self._has_team = (
                True  # before 2.1.178 a team had to be made first, and one script should serve both
            )
            return Reply(calls=[_TEAM_CREATE])
        reply = self._lead(request)
        for call in reply.calls:
            if call.name in AGENT_TOOLS and "name" in call.input:
                self._names_by_prompt[str(call.input.get("prompt"))] = str(call.input["name"])
                self._note_unknown_type(call, request)
        return reply

    def _note_turned_down(self, request: Request) -> None:
        for message in request.messages:
            for block in content_blocks(message.get("content")):
                if block.get("is_error"):
                    found = map(_TURNED_DOWN.match, texts(block.get("content")))
                    self.turned_down.update(match[1] for match in found if match)

    def _note_failed(self, request: Request, caller: str) -> None:
        blocks = [one for each in request.messages for one in content_blocks(each.get("content"))]
        tools = {one.get("id"): one["name"] for one in blocks if one.get("type") == "tool_use"}
        for block in blocks:
            tool = tools.get(block.get("tool_use_id"), "Team")
            if block.get("is_error") and not tool.startswith("Team"):
                self.failed_calls.add((caller, tool))

    def _note_unknown_type(self, call: ToolCall, request: Request) -> None:
        """The lead is shown a list of the types, in a message or in the tool's description."""
        wanted = str(call.input.get("subagent_type") or _PLAIN_TYPE)
        shown = "\n".join([request.text, *leaves(request.body.get("tools"))])
        known = {_loosely(name) for name in _LISTED.findall(shown)}
        if _loosely(_PLAIN_TYPE) in known and _loosely(wanted) not in known:
            self.unknown_types.add(wanted)

    def _teammate(self, request: Request) -> str | None:
        if request.agent:
            return request.agent.rpartition("@")[0] or None
        if not request.opening.startswith("<teammate-message"):
            return None
        # Before 2.1.140 only its prompt tells who is asking.
        prompts = [prompt for prompt in self._names_by_prompt if prompt in request.opening]
        if not prompts:
            return "unnamed"
        return self._names_by_prompt[max(prompts, key=len)]


def _loosely(agent_type: str) -> str:
    return re.sub(r"[\s_-]", "", agent_type).casefold()
