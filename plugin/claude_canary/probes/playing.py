"""Holding a conversation of probes with one release, and reading what each probe shows."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.host import session as headless
from claude_canary.host.model import ScriptedModel
from claude_canary.host.requests import Kind, Request
from claude_canary.host.script import Reply, Script, ToolCall
from claude_canary.host.stream import Call, Stream
from claude_canary.probes import stand_ins, triggers
from claude_canary.probes.probe import (
    Conversation,
    Decided,
    Fired,
    Given,
    Offered,
    Outcome,
    Permission,
    Probe,
    ReachesModel,
)
from claude_canary.probes.triggers import Trigger
from claude_canary.scenarios.scenario import Step
from claude_canary.trials import launch, observation
from claude_canary.trials.trial import Trial, Workspace
from claude_canary.trials.workspace import disposable, filled, locate

# Reported for each reply, so that a long conversation is not compacted in the middle.
USAGE: Mapping[str, int] = {"input_tokens": 1000}


class Outcomes(NamedTuple):
    values: Mapping[int, Outcome]  # by the probe's place in the plan
    kinds: Mapping[str, Sequence[Kind]]  # of the requests that each prompt led to


class Exchange(NamedTuple):
    """What one turn led to."""

    requests: Sequence[Request]
    call_ids: Mapping[str, str]  # by `triggers.key`
    new_session: bool


class Played:
    """A conversation that has ended, for as long as its workspace exists."""

    def __init__(self, workspace: Workspace, stream: Stream, exchanges: Mapping[str, Exchange]) -> None:
        self.workspace = workspace
        self.exchanges = exchanges
        self._stream = stream
        self._logs: dict[str, list[str]] = {}

    @cached_property
    def _calls(self) -> dict[str, Call]:
        return {call.id: call for call in self._stream.calls()}

    @cached_property
    def _everything(self) -> str:
        """Each line that the model was shown, once."""
        texts = (request.text for exchange in self.exchanges.values() for request in exchange.requests)
        return "\n".join({line for text in texts for line in text.split("\n")})

    def call(self, trigger: Trigger) -> Call | None:
        ids = self.exchanges[trigger.turn.prompt].call_ids
        return self._calls.get(ids.get(triggers.key(trigger.call), "")) if trigger.call else None

    def read(self, probe: Probe) -> Outcome:
        watch, trigger = probe.watch, probe.trigger
        if isinstance(watch, Decided):
            return self._permission(self.call(trigger))
        if isinstance(watch, Fired):
            return self._fired(watch, trigger)
        if isinstance(watch, Given):
            lines = self._lines(watch.number)
            return any(re.search(watch.pattern, line) for line in lines) if lines else None
        if isinstance(watch, ReachesModel):
            return self._shown(watch, trigger)
        if isinstance(watch, Offered):
            own = [request for request in self.exchanges[trigger.turn.prompt].requests if watch.marker in request.text]
            return watch.tool in own[0].tools if own else None
        states = {one.get("name"): one.get("status", "connected") for one in self._stream.init.get(watch.what, ())}
        return None if states.get(watch.name) == "pending" else states.get(watch.name) == "connected"

    def _permission(self, call: Call | None) -> Permission | None:
        if call and call.failed and "No such tool available" in str(call.result):
            return "unavailable"
        return self._stream.permission(call) if call else None

    def _fired(self, watch: Fired, trigger: Trigger) -> Outcome:
        sign = trigger.sign
        if trigger.turn.prompt == "/clear" and not self.exchanges["/clear"].new_session:
            return None  # 2.1.113 has no /clear in a headless run
        if trigger.call:
            call = self.call(trigger)
            permission = self._permission(call)
            if permission == "unavailable":
                return permission
            if not (call and permission and _is_due(watch.event, call, permission)):
                return None
            by_subject = watch.event == "PermissionRequest"  # its input has no id of the call
            sign = filled(triggers.spelling(trigger.call), self.workspace) if by_subject else call.id
        return any(sign in line for line in (self._asked(watch) if watch.by_model else self._lines(watch.number)))

    def _shown(self, watch: ReachesModel, trigger: Trigger) -> bool | None:
        if watch.when == "ever":
            return watch.text in self._everything
        requests = [request for request in self.exchanges[trigger.turn.prompt].requests if request.kind == "main"]
        if watch.when == "call":
            call = self.call(trigger)
            if call is None or call.failed:
                return None
            requests = [request for request in requests if call.id in request.answered_calls]
        return any(watch.text in request.text or watch.text in request.tool_text for request in requests[:1])

    def _lines(self, number: str) -> list[str]:
        if number not in self._logs:
            path = locate(stand_ins.log_of(number), self.workspace)
            self._logs[number] = path.read_text("utf-8", "replace").split("\n")[:-1] if path.exists() else []
        return self._logs[number]

    def _asked(self, watch: Fired) -> list[str]:
        if watch.number not in self._logs:
            texts = (request.text for one in self.exchanges.values() for request in one.requests if not request.tools)
            marker = stand_ins.context_of(watch.number)
            self._logs[watch.number] = [text.rpartition(marker)[2] for text in texts if marker in text]
        return self._logs[watch.number]


def observe(conversation: Conversation, executable: Path) -> Outcomes:
    with play(conversation, executable) as played:
        values = {place: played.read(probe) for place, probe in conversation.probes.items()}
        kinds = {prompt: [request.kind for request in one.requests] for prompt, one in played.exchanges.items()}
        return Outcomes(values, kinds)


@contextmanager
def play(conversation: Conversation, executable: Path) -> Iterator[Played]:
    """Unlike a scenario's script, each turn's steps end with it: one that goes astray cannot spoil the next."""
    trial, script = Trial(conversation.scenario, executable), Script()
    with disposable(trial) as workspace, ExitStack() as services, ScriptedModel(script) as model:
        for command in conversation.scenario.setup:
            ran = observation.run_command(command, trial, workspace, services)
            if ran.code != 0:
                raise CanaryError("SETUP_FAILED", f"`{command}`: {observation.ending(ran)}", unmeasured=True)
        env, stream = launch.environment(trial, workspace, model.url), Stream(workspace.scratch / "events.jsonl")
        args, timeout = launch.arguments(trial, workspace, env), conversation.scenario.claude.timeout_seconds
        approve = conversation.scenario.claude.permission_prompts == "allow"
        talking = headless.conversation(
            executable, cwd=workspace.root, env=env, args=args, timeout=timeout, approve=approve
        )
        exchanges = {}
        with stream.path.open("w", encoding="ascii") as file, talking as session:
            for turn, steps in conversation.turns:
                requests, calls, session_id = len(model.requests), len(stream.tool_names), session.id
                script.replace(*(_reply(step, workspace) for step in (*steps, Step("Done."))))
                for event in session.turn(turn.prompt):
                    stream.add(event, file)
                ids = _call_ids(steps, list(stream.tool_names.items())[calls:])
                exchanges[turn.prompt] = Exchange(model.requests[requests:], ids, session.id != session_id)
                if stream.failure:
                    reason = stream.failure.get("result") or stream.failure.get("errors")
                    raise CanaryError("HOST_FAILED", f"Claude Code reported an error: {reason}", unmeasured=True)
        yield Played(workspace, stream, exchanges)


def _is_due(event: str, call: Call, permission: Permission) -> bool:
    """Whether the call got as far as the event. A denied path stops before any hook, a denied command after."""
    return {
        "PreToolUse": permission != "refused" or call.name == "Bash",
        "PermissionRequest": permission == "asked",
        "PostToolUse": not call.failed,
        "PostToolUseFailure": call.failed and permission != "refused",
    }[event]


def _reply(step: Step, workspace: Workspace) -> Reply:
    calls = [ToolCall(use.tool, filled(dict(use.input), workspace)) for use in step.tools]
    return Reply(step.text, calls, step.usage or USAGE, step.to)


def _call_ids(steps: Sequence[Step], made: Sequence[tuple[str, str]]) -> dict[str, str]:
    """By their order, as Claude Code may rewrite a call's input."""
    scripted = (use for step in steps for use in step.tools)
    return {triggers.key(use): call_id for use, (call_id, tool) in zip(scripted, made) if use.tool == tool}
