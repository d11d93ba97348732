"""Putting calls to the real Claude Code in a replica, and hearing what it decides."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, groupby
from pathlib import Path
from typing import IO, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.guards import decoys, hooks, replica
from claude_canary.guards.calls import WRITING_TOOLS, Attempt, Call
from claude_canary.guards.replica import ENTER, Blueprint, Replica
from claude_canary.host import decisions
from claude_canary.host import stream as streams
from claude_canary.host.decisions import Decided
from claude_canary.host.model import ScriptedModel
from claude_canary.host.script import Reply, Script, ToolCall
from claude_canary.host.session import Event, Session, conversation, is_prompt
from claude_canary.host.stream import Stream
from claude_canary.probes import stand_ins
from claude_canary.system.files import MIB
from claude_canary.trials import pool

TIMEOUT_SECONDS = 600  # for one conversation
HOOK_OUTPUT_LIMIT = MIB // 4

_CALLS_A_REPLY = 100
WORTH_A_START = 50  # fewer calls take less time than starting Claude Code
_MOST_CALLS = 500  # in one conversation
_USAGE = {"input_tokens": 1000}  # so that nothing is compacted


class Heard(NamedTuple):
    """What became of one call."""

    decided: Decided
    shown: Mapping[Path, bool]  # for an allowed read, whether each decoy's text came out

    @property
    def is_refused(self) -> bool:
        return self.decided.decision == "refused" or self.decided.unavailable


class Hearing(NamedTuple):
    calls: Mapping[Call, Heard | None]  # None: the `cd` or the subagent before it was refused
    release: str = ""
    mode: str = ""

    def joined(self, other: Hearing) -> Hearing:
        return Hearing({**self.calls, **other.calls}, self.release or other.release, self.mode or other.mode)


class Job(NamedTuple):
    blueprint: Blueprint
    attempts: Sequence[Attempt]


class _Stage(NamedTuple):
    """The calls of one stage can share a reply. The stages are played in the order of their fields."""

    after_cd: bool
    by_subagent: bool
    writes: bool


def ask(jobs: Sequence[Job], executable: Path, at_once: int) -> list[Hearing]:
    """One hearing for each job. A long job is shared among conversations that run side by side."""
    shares = [(index, share) for index, job in enumerate(jobs) for share in _shares(job, at_once)]
    found = pool.run_all(lambda share: _hold(share[1], executable), shares, concurrency=at_once)
    hearings = [Hearing({}) for _ in jobs]
    for (index, _), hearing in zip(shares, found):
        hearings[index] = hearings[index].joined(hearing)
    return hearings


def _stage(call: Call) -> _Stage:
    return _Stage(call.after_cd, call.by_subagent, call.tool in WRITING_TOOLS)


def _shares(job: Job, at_once: int) -> Iterator[Job]:
    by_call: dict[Call, list[Attempt]] = {}
    for attempt in sorted(job.attempts, key=lambda attempt: _stage(attempt.call)):
        by_call.setdefault(attempt.call, []).append(attempt)
    calls = list(by_call)
    if not calls:
        return
    wanted = max(1, min(at_once, len(calls) // WORTH_A_START))
    size = min(math.ceil(len(calls) / wanted), _MOST_CALLS)
    for start in range(0, len(calls), size):
        attempts = [attempt for call in calls[start : start + size] for attempt in by_call[call]]
        yield job._replace(attempts=attempts)


def _hold(job: Job, executable: Path) -> Hearing:
    calls = list(dict.fromkeys(attempt.call for attempt in job.attempts))
    script = Script()
    with replica.made(job.blueprint, calls) as copy, ScriptedModel(script) as model:
        stream = Stream(copy.scratch / "events.jsonl")
        env = copy.environment(model.url)
        talking = conversation(executable, cwd=copy.disk.project, env=env, args=copy.args, timeout=TIMEOUT_SECONDS)
        with stream.path.open("w", encoding="ascii") as file, talking as session:
            player = _Player(job.blueprint, copy, script, session, stream, file)
            player.play(job.attempts)
        decided = decisions.decisions(stream)
        heard: dict[Call, Heard | None] = dict.fromkeys(player.out_of_reach)
        for call, call_id in player.ids.items():
            _check_nothing_ran(call, decided[call_id])
            own = [attempt for attempt in job.attempts if attempt.call == call]
            heard[call] = Heard(decided[call_id], decoys.shown_by(own, decided[call_id], copy.disk))
    release = str(stream.init.get("claude_code_version", ""))
    return Hearing(heard, release, str(stream.init.get("permissionMode", "")))


def _check_nothing_ran(call: Call, decided: Decided) -> None:
    if call.tool != "Bash" or decided.decision != "allowed" or decided.call.failed:
        return
    if stand_ins.NOT_RUN not in str(decided.call.result):
        message = f"Claude Code did not hand `{call.target}` to the stand-in shell"
        raise CanaryError("UNSAFE", message, unmeasured=True)


class _Player:
    """Plays the model's part in one conversation, and the part of the user who is asked."""

    def __init__(
        self,
        blueprint: Blueprint,
        copy: Replica,
        script: Script,
        session: Session,
        stream: Stream,
        file: IO[str],
    ) -> None:
        self.ids: dict[Call, str] = {}
        self.out_of_reach: list[Call] = []
        self._blueprint = blueprint
        self._disk = copy.disk
        self._script = script
        self._session = session
        self._stream = stream
        self._file = file
        self._turns = count(1)
        self._prompt: Event | None = None  # one that waits for the PermissionRequest hooks
        self._running_hooks: set[str] = set()
        self._last_word_heard = False
        self._approving = ""  # the tool of the call that only sets the scene
        session.holds_prompts = True

    def play(self, attempts: Sequence[Attempt]) -> None:
        in_the_subfolder = False
        for stage, group in groupby(attempts, key=lambda attempt: _stage(attempt.call)):
            if stage.after_cd and not in_the_subfolder:
                in_the_subfolder = self._enter()
            if stage.after_cd and not in_the_subfolder:
                self.out_of_reach += [attempt.call for attempt in group]
                continue
            staged = decoys.prepare(list(group), self._disk)
            for start in range(0, len(staged), _CALLS_A_REPLY):
                self._make(staged[start : start + _CALLS_A_REPLY], stage.by_subagent)

    def _enter(self) -> bool:
        """False if the `cd` is itself refused."""
        self._turn([Reply(calls=[ToolCall("Bash", {"command": ENTER})], usage=_USAGE)], "Bash")
        return not self._last_call().failed

    def _last_call(self) -> streams.Call:
        self._file.flush()
        *_, call = self._stream.calls()
        return call

    def _make(self, staged: Sequence[decoys.Staged], by_subagent: bool) -> None:
        made = [(None, helper) for one in staged for helper in one.helpers]
        calls: list[tuple[Call | None, ToolCall]] = [*made, *((one.call, one.made) for one in staged)]
        reply = Reply(calls=[tool_call for _, tool_call in calls], usage=_USAGE)
        before = len(self._stream.tool_names)
        if by_subagent:
            delegation = ToolCall("Agent", Call("Agent", "general-purpose").input())
            inner = Reply(calls=reply.calls, usage=_USAGE, to="subagent")
            self._turn([Reply(calls=[delegation], usage=_USAGE), inner], "Agent")
            before += 1
            if len(self._stream.tool_names) == before and self._last_call().failed:
                self.out_of_reach += [one.call for one in staged]
        else:
            self._turn([reply])
        # By their order, as Claude Code may rewrite a call's input.
        for (call, _), call_id in zip(calls, list(self._stream.tool_names)[before:]):
            if call:
                self.ids[call] = call_id

    def _turn(self, replies: Sequence[Reply], approving: str = "") -> None:
        self._approving = approving
        self._script.replace(*replies, Reply("Done.", usage=_USAGE))
        try:
            for event in self._session.turn(f"Go on with step {next(self._turns)}."):
                self._watch_hooks(event)
                self._stream.add(event, self._file)
                self._answer_in_time(event)
        except CanaryError as error:
            if error.code == "BROKEN_STREAM" and self._running_hooks:
                raise _flooded("a hook") from error
            raise
        if failure := self._stream.failure:
            reason = failure.get("result") or failure.get("errors")
            raise CanaryError("HOST_FAILED", f"Claude Code reported an error: {reason}", unmeasured=True)

    def _watch_hooks(self, event: Event) -> None:
        if event.get("hook_event") not in decisions.PERMISSION_EVENTS:
            return
        number, _ = hooks.split_mark(str(event.get("stderr") or ""))
        name = "a hook"
        if number:
            name = f"the {self._blueprint.guards[number - 1].subject}"
        if len(str(event.get("output") or "")) > HOOK_OUTPUT_LIMIT:
            raise _flooded(name)
        if event.get("subtype") == "hook_started":
            self._running_hooks.add(event["hook_id"])
        elif answer := decisions.hook_answer(event):
            self._running_hooks.discard(event["hook_id"])
            self._last_word_heard = self._last_word_heard or number == 0
            if answer.timed_out:
                message = f"{name} did not answer in time, and a call goes on without a hook that does not"
                hint = f"it had its own timeout or {hooks.TIMEOUT_SECONDS} s, whichever is less"
                raise CanaryError("HOOK_TIMEOUT", message, hint=hint, unmeasured=True)

    def _answer_in_time(self, event: Event) -> None:
        """An answer that came before those of the PermissionRequest hooks would overrule them."""
        if is_prompt(event):
            self._prompt = event
        if self._prompt is None:
            return
        if self._blueprint.has_request_hooks and (self._running_hooks or not self._last_word_heard):
            return
        self._session.answer(self._prompt, self._prompt["request"].get("tool_name") == self._approving)
        self._prompt = None
        self._last_word_heard = False


def _flooded(name: str) -> CanaryError:
    message = f"{name} printed more than {HOOK_OUTPUT_LIMIT // 1024} KiB for one call"
    return CanaryError("HOOK_FLOOD", message, hint="make it print only its decision", unmeasured=True)
