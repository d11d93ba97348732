"""Holding a scripted conversation with one release, and what there is to see afterwards."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.host import prompt_cache
from claude_canary.host.driver import Driver, Start, driven
from claude_canary.host.model import ScriptedModel
from claude_canary.host.requests import Request, texts
from claude_canary.host.script import Reply, Script, ToolCall
from claude_canary.host.session import SHOW_PROMPTS
from claude_canary.host.stream import Call, Stream
from claude_canary.probes import recorder, triggers
from claude_canary.probes.normalising import Normaliser
from claude_canary.probes.recorder import Recorder
from claude_canary.probes.triggers import Trigger, Turn
from claude_canary.scenarios.scenario import Scenario, Step, ToolUse
from claude_canary.system.redaction import head
from claude_canary.trials import launch
from claude_canary.trials.trial import Trial, Workspace
from claude_canary.trials.workspace import disposable, filled, locate, write_file

Permission = Literal["refused", "unavailable", "asked", "allowed"]

# Reported for each reply, so that a long conversation is not compacted in the middle.
USAGE: Mapping[str, int] = {"input_tokens": 1000, "output_tokens": 10}

_STOPS = ("HOST_STOPPED", "HOST_TIMEOUT", "HOST_WAITING", "HOST_FAILED", "BROKEN_STREAM")
_TURN_SECONDS = 120  # and one more for each call
_NO_USAGE: Mapping[str, int] = {"input_tokens": 0, "output_tokens": 0}
_WARNING = re.compile(
    r"\S+ \[(?:WARN\] |ERROR\] |DEBUG\] (?=Invalid|Skipping|Failed to parse))(.*)",
)
_WARNINGS_KEPT = 300
_REASON_KEPT = 200
# An empty repository in which no file shows as new, so that its status is the same at every turn.
_REPOSITORY = {
    ".git/HEAD": "ref: refs/heads/main\n",
    ".git/info/exclude": "*\n",
    ".git/objects/info/packs": "\n",
    ".git/refs/heads/.keep": "",
}


class Conversation(NamedTuple):
    scenario: Scenario  # with no script: each turn has its own steps
    turns: Sequence[tuple[Turn, tuple[Step, ...]]]
    links: Mapping[str, str] = {}  # each with its target, both spelt as a scenario's paths
    servers: Sequence[str] = ()  # the MCP servers to wait for
    in_repository: bool = False
    terminal: bool = False
    status_line: Recorder | None = None


class Exchange(NamedTuple):
    """What one turn led to."""

    requests: Sequence[Request]
    call_ids: Mapping[str, str]  # by `triggers.key`
    new_session: bool
    failed: bool


class Stop(NamedTuple):
    """Why a conversation ended before its last turn did."""

    code: str
    moment: str  # such as "at the start"
    reason: str


class Played:
    """A conversation that has ended, for as long as its workspace exists."""

    def __init__(self, workspace: Workspace, normalised: Normaliser) -> None:
        self.workspace = workspace
        self.normalised = normalised
        self.stream = Stream(workspace.scratch / "events.jsonl")
        self.exchanges: dict[str, Exchange] = {}  # by prompt, for the turns that ended
        self.stop: Stop | None = None
        self.stderr = ""
        self.status_line_shown = False
        self.status_line_input: str | None = None  # after the first turn
        self._logs: dict[str, list[str]] = {}

    def exchange(self, trigger: Trigger) -> Exchange:
        return self.exchanges[trigger.turn.prompt]

    def requests(self, trigger: Trigger, agent: str = "main") -> list[Request]:
        return [one for one in self.exchange(trigger).requests if one.agent_name == agent]

    def call(self, trigger: Trigger, use: ToolUse | None = None) -> Call | None:
        """The trigger's call, or another of its turn."""
        use = use or trigger.call
        if use is None:
            return None
        return self._calls.get(self.exchange(trigger).call_ids.get(triggers.key(use), ""))

    def permission(self, call: Call | None) -> Permission | None:
        if call is None:
            return None
        if call.failed and "No such tool available" in str(call.result):
            return "unavailable"
        return self.stream.permission(call)

    def reason_for(self, call: Call) -> str:
        """Why Claude Code asked about the call, or why the call failed."""
        reason = ""
        if call.id in self.stream.prompted:
            reason = self._prompt_reasons.get(call.id, "")
        elif call.failed:
            reason = re.sub("</?tool_use_error>", "", str(call.result))
        return head(" ".join(self.normalised(reason).split()), 200)

    def lines(self, path: str) -> list[str]:
        """Of a file that a stand-in wrote."""
        if path not in self._logs:
            self._logs[path] = _lines(locate(path, self.workspace))
        return self._logs[path]

    def new_texts(self, trigger: Trigger) -> Sequence[str]:
        """The blocks of text that the model was first shown in the trigger's turn."""
        return self._new_texts[trigger.turn.prompt]

    @cached_property
    def everything(self) -> str:
        """All that the model was shown, each block once."""
        return "\n".join(text for own in self._new_texts.values() for text in own)

    @cached_property
    def all_requests(self) -> list[Request]:
        return [request for exchange in self.exchanges.values() for request in exchange.requests]

    @cached_property
    def cache_use(self) -> prompt_cache.CacheUse:
        return prompt_cache.simulate(self.all_requests)

    def warnings(self) -> list[str]:
        """What Claude Code had to say, mostly about the setup."""
        found = self.stderr.splitlines()
        for key in ("plugin_errors", "plugin_warnings"):
            found += [str(one.get("message")) for one in self.stream.init.get(key) or ()]
        for line in _lines(_debug_file(self.workspace)):
            if warning := _WARNING.match(line):
                found.append(warning[1])
        plain = (head(" ".join(self.normalised(line).split()), 500) for line in found)
        about_calls = re.compile(r"\[Stall\]|telemetry")
        kept = dict.fromkeys(line for line in plain if line and not about_calls.search(line))
        return list(kept)[:_WARNINGS_KEPT]

    @cached_property
    def _calls(self) -> dict[str, Call]:
        return {call.id: call for call in self.stream.calls()}

    @cached_property
    def _prompt_reasons(self) -> dict[str, str]:
        reasons = {}
        for event in self.stream.events():
            if event.get("type") == "control_request":
                request = event["request"]
                reasons[request.get("tool_use_id")] = str(request.get("decision_reason") or "")
        return reasons

    @cached_property
    def _new_texts(self) -> dict[str, list[str]]:
        seen: set[str] = set()
        visited: set[int] = set()  # a message that a request repeats is the same object
        by_prompt: dict[str, list[str]] = {}
        for prompt, exchange in self.exchanges.items():
            by_prompt[prompt] = []
            for request in exchange.requests:
                messages = [message for message in request.messages if id(message) not in visited]
                visited.update(map(id, messages))
                for text in texts([request.body.get("system"), messages]):
                    if text not in seen:
                        seen.add(text)
                        by_prompt[prompt].append(text)
        return by_prompt


@contextmanager
def play(conversation: Conversation, executable: Path, version: str = "") -> Iterator[Played]:
    """A crash or a hang is no error here: it is what the release did, and is kept as `stop`."""
    trial = Trial(conversation.scenario, executable)
    script = Script()

    def respond(request: Request) -> Reply:
        if request.kind != "side":
            return script(request)
        # Titles are asked for at no certain time, so they must not count towards any total.
        if request.asks_for_title:
            return Reply('{"title": "Probes"}', usage=_NO_USAGE)
        return Reply(recorder.verdict(request.text) or script(request).text, usage=_NO_USAGE)

    with disposable(trial) as workspace:
        _furnish(conversation, workspace)
        played = Played(workspace, _normaliser(workspace, executable, version))
        with ScriptedModel(respond) as model:
            env = launch.environment(trial, workspace, model.url)
            args = launch.arguments(trial, workspace, env)
            if conversation.terminal:
                args = [word for word in args if word not in SHOW_PROMPTS]
            start = Start(
                executable,
                workspace.root,
                env,
                ["--debug-file", str(_debug_file(workspace)), *args],
                timeout=conversation.scenario.claude.timeout_seconds,
                turn_timeout=_TURN_SECONDS + _most_calls(conversation),
                approve=conversation.scenario.claude.permission_prompts == "allow",
                terminal=conversation.terminal,
                any_mode=True,
            )
            _Player(conversation, played, model, script).play(start)
        yield played


class _Player:
    """Unlike a scenario's script, each turn's steps end with it, and cannot spoil the next."""

    def __init__(
        self,
        conversation: Conversation,
        played: Played,
        model: ScriptedModel,
        script: Script,
    ) -> None:
        self._conversation = conversation
        self._played = played
        self._model = model
        self._script = script
        self._moment = "at the start"

    def play(self, start: Start) -> None:
        try:
            with driven(start, self._played.stream) as claude:
                self._take_turns(claude)
                self._moment = "on quitting"
            self._played.stderr = claude.stderr
        except CanaryError as error:
            if error.code not in _STOPS:
                raise
            reason = _shortened(" ".join(self._played.normalised(error.message).split()))
            self._played.stop = Stop(error.code, self._moment, reason)

    def _take_turns(self, claude: Driver) -> None:
        self._wait_for_servers(claude)
        for turn, steps in self._conversation.turns:
            is_first = not self._played.exchanges
            if turn.resumes:
                self._moment = "when told to resume a conversation"
                claude.resume()
                self._wait_for_servers(claude)
            elif not is_first:
                self._moment = f'at the prompt "{turn.prompt}"'
            self._played.exchanges[turn.prompt] = self._exchange(claude, turn, steps)
            if is_first and self._conversation.status_line:
                self._watch_status_line(claude, self._conversation.status_line)

    def _wait_for_servers(self, claude: Driver) -> None:
        for name in self._conversation.servers:
            claude.wait_for_server(name)

    def _watch_status_line(self, claude: Driver, status_line: Recorder) -> None:
        claude.wait_for_screen(recorder.STATUS_FRESH)
        self._played.status_line_shown = recorder.STATUS_SHOWN in claude.screen
        inputs = _lines(locate(status_line.log, self._played.workspace))
        if inputs:
            self._played.status_line_input = inputs[-1]

    def _exchange(self, claude: Driver, turn: Turn, steps: Sequence[Step]) -> Exchange:
        stream = self._played.stream
        requests_before = len(self._model.requests)
        calls_before = len(stream.tool_names)
        session_before = claude.session_id
        workspace = self._played.workspace
        self._script.replace(*(_reply(step, workspace) for step in (*steps, Step("Done."))))
        stream.failure = None
        claude.say(turn.prompt)
        if stream.failure and not turn.refused:
            reason = stream.failure.get("result") or stream.failure.get("errors")
            message = f"Claude Code reported an error: {reason}"
            raise CanaryError("HOST_FAILED", message, unmeasured=True)
        return Exchange(
            requests=self._model.requests[requests_before:],
            call_ids=_call_ids(steps, list(stream.tool_names.items())[calls_before:]),
            new_session=claude.session_id != session_before,
            failed=stream.failure is not None,
        )


def _most_calls(conversation: Conversation) -> int:
    """In one turn."""
    counts = [sum(len(step.tools) for step in steps) for _, steps in conversation.turns]
    return max(counts, default=0)


def _shortened(reason: str) -> str:
    """What happened comes first, and the last of the screen last."""
    if len(reason) <= _REASON_KEPT * 2:
        return reason
    return head(reason, _REASON_KEPT) + reason[-_REASON_KEPT:]


def _furnish(conversation: Conversation, workspace: Workspace) -> None:
    if conversation.in_repository:
        for path, text in _REPOSITORY.items():
            write_file(path, text, workspace)
    for link, target in conversation.links.items():
        place = locate(link, workspace)
        place.parent.mkdir(parents=True, exist_ok=True)
        place.symlink_to(locate(target, workspace))


def _normaliser(workspace: Workspace, executable: Path, version: str) -> Normaliser:
    places = {
        str(workspace.root): "<project>",
        str(workspace.home): "~",
        str(workspace.scratch): "<scratch>",
        re.sub("[^A-Za-z0-9]", "-", str(workspace.scratch)): "<scratch>",
        str(executable): "<claude>",
        str(executable.resolve()): "<claude>",
    }
    if os.environ.get("PATH"):
        places[os.environ["PATH"]] = "<path>"
    if version:
        places[version] = "<release>"
        places[version.replace(".", "-")] = "<release>"
    return Normaliser(places)


def _debug_file(workspace: Workspace) -> Path:
    return workspace.scratch / "debug.log"


def _lines(path: Path) -> list[str]:
    if not path.is_file():
        return []
    return path.read_text("utf-8", "replace").split("\n")[:-1]


def _reply(step: Step, workspace: Workspace) -> Reply:
    calls = [ToolCall(use.tool, filled(dict(use.input), workspace)) for use in step.tools]
    return Reply(step.text, calls, step.usage or USAGE, step.to)


def _call_ids(steps: Sequence[Step], made: Sequence[tuple[str, str]]) -> dict[str, str]:
    """By their order, as Claude Code may rewrite a call's input."""
    scripted = [use for step in steps for use in step.tools]
    pairs = zip(scripted, made)
    return {triggers.key(use): call_id for use, (call_id, tool) in pairs if use.tool == tool}
