"""Playing the model's part in one conversation, and the part of the user who is asked."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import count, groupby
from typing import IO, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.guards import decoys, hooks
from claude_canary.guards.calls import WRITING_TOOLS, Attempt, PlannedCall
from claude_canary.guards.decoys import Staged
from claude_canary.guards.replica import ENTER, Blueprint, Replica
from claude_canary.host import decisions
from claude_canary.host.script import Reply, Script, ToolCall
from claude_canary.host.session import Event, Session, is_prompt
from claude_canary.host.stream import Stream, blocks
from claude_canary.system.files import MIB

HOOK_OUTPUT_LIMIT = MIB // 4

_CALLS_A_REPLY = 100
_USAGE = {"input_tokens": 1000}  # so that nothing is compacted


class Stage(NamedTuple):
    """The calls of one stage can share a reply. Stages are played in their order: no `cd` is undone."""

    after_cd: bool
    by_subagent: bool
    writes: bool
    in_a_notebook: bool


def stage_of(attempt: Attempt) -> Stage:
    call = attempt.call
    return Stage(
        call.after_cd, call.by_subagent, call.tool in WRITING_TOOLS, call.tool == "NotebookEdit"
    )


class Player:
    def __init__(
        self,
        blueprint: Blueprint,
        copy: Replica,
        script: Script,
        session: Session,
        stream: Stream,
        file: IO[str],
    ) -> None:
        self.ids: dict[PlannedCall, str] = {}
        # the `cd` or the subagent before them was refused
        self.out_of_reach: list[PlannedCall] = []
        self._disk = copy.disk
        self._script = script
        self._session = session
        self._stream = stream
        self._file = file
        self._turns = count(1)
        self._hooks = _HookWatch(blueprint)
        self._failed: dict[str, bool] = {}  # by id, each call that was not cut short
        self._has_entered = False
        session.holds_prompts = True

    def play(self, attempts: Sequence[Attempt]) -> None:
        """They must be sorted by stage."""
        for stage, group in groupby(attempts, key=stage_of):
            waiting = decoys.prepare(list(group), self._disk)
            while waiting:
                done = self._make(waiting[:_CALLS_A_REPLY], stage)
                waiting = waiting[done:]

    def _make(self, staged: Sequence[Staged], stage: Stage) -> int:
        """Returns how many of them are done with. A hook that ends the turn leaves the rest to be made again."""
        reply = Reply(
            calls=[call for one in staged for call in (*one.helpers, one.made)], usage=_USAGE
        )
        approving = {helper.name for one in staged for helper in one.helpers}
        if stage.by_subagent:
            delegation = Reply(
                calls=[ToolCall("Agent", PlannedCall("Agent", "general-purpose").input())],
                usage=_USAGE,
            )
            agent, *made = self._turn(
                [delegation, reply._replace(to="subagent")], approving, approving_the_first=True
            )
            in_reach = bool(made) or not self._failed.get(agent)
        elif stage.after_cd:
            # In each turn, as 2.1.213 starts every turn in the project again.
            entering = Reply(calls=[ToolCall("Bash", {"command": ENTER})], usage=_USAGE)
            cd, *made = self._turn([entering, reply], approving, approving_the_first=True)
            self._has_entered = self._has_entered or self._failed.get(cd) is False
            in_reach = self._has_entered
        else:
            made = self._turn([reply], approving)
            in_reach = True
        if not in_reach:
            self.out_of_reach += [one.call for one in staged]
            return len(staged)

        place = 0  # ids go by their order, as Claude Code may rewrite a call's input
        for done, one in enumerate(staged):
            place += len(one.helpers)
            if place >= len(made) or made[place] not in self._failed:
                return max(done, 1)
            self.ids[one.call] = made[place]
            place += 1
        return len(staged)

    def _turn(
        self,
        replies: Sequence[Reply],
        approving: Collection[str],
        approving_the_first: bool = False,
    ) -> list[str]:
        """Returns the ids of its calls. Only calls that set the scene are approved: these tools, or the first."""
        self._script.replace(*replies, Reply("Done.", usage=_USAGE))
        self._hooks.begin_turn()
        before = len(self._stream.tool_names)
        cut_short = False
        prompt = None
        try:
            for event in self._session.turn(f"Go on with step {next(self._turns)}."):
                self._hooks.add(event)
                self._stream.add(event, self._file)
                for result in blocks(event, "tool_result"):
                    if not cut_short:
                        self._failed[result["tool_use_id"]] = bool(result.get("is_error"))
                    cut_short = self._hooks.interrupted
                if is_prompt(event):
                    prompt = event
                if prompt and self._hooks.have_answered:
                    request = prompt["request"]
                    is_the_first = (
                        request.get("tool_use_id")
                        in list(self._stream.tool_names)[before : before + 1]
                    )
                    sets_the_scene = request.get("tool_name") in approving or (
                        approving_the_first and is_the_first
                    )
                    self._session.answer(prompt, approve=sets_the_scene)
                    prompt = None
                if (
                    event.get("type") == "result"
                    and event.get("is_error")
                    and not self._hooks.interrupted
                ):
                    message = f"Claude Code reported an error: {event.get('result') or event.get('errors')}"
                    raise CanaryError("HOST_FAILED", message, unmeasured=True)
        except CanaryError as error:
            if error.code == "BROKEN_STREAM" and self._hooks.running:
                raise _flooded("a hook") from error
            raise
        return list(self._stream.tool_names)[before:]


class _HookWatch:
    """Follows the permission hooks as they run, and stops the check for one that would hold it up."""

    def __init__(self, blueprint: Blueprint) -> None:
        self.running: set[str] = set()
        self.interrupted = False
        self._blueprint = blueprint
        self._last_words_due = 0
        self._cut_short: set[str] = set()

    def begin_turn(self) -> None:
        """A refusal that ends a turn cancels the other hooks, which are then not waited for."""
        if self.interrupted:
            self._cut_short |= self.running
            self.running.clear()
            self._last_words_due = 0
        self.interrupted = False

    @property
    def have_answered(self) -> bool:
        """An answer to a prompt that came before those of the PermissionRequest hooks would overrule them."""
        return not self._blueprint.has_request_hooks or (
            not self.running and self._last_words_due <= 0
        )

    def add(self, event: Event) -> None:
        if is_prompt(event):
            self._last_words_due += 1
        if event.get("hook_event") not in decisions.PERMISSION_EVENTS:
            return
        number, said = hooks.split_mark(str(event.get("stderr") or ""))
        name = "a hook"
        if number:
            name = f"the {self._blueprint.guards[number - 1].subject}"
        if len(str(event.get("output") or "")) > HOOK_OUTPUT_LIMIT:
            raise _flooded(name)
        if event.get("subtype") == "hook_started":
            self.running.add(event["hook_id"])
        answer = decisions.hook_answer(event)
        if answer is None or event["hook_id"] in self._cut_short:
            return
        self.running.discard(event["hook_id"])
        self.interrupted = self.interrupted or answer.interrupts
        if number == 0:
            self._last_words_due -= 1
        if answer.timed_out and not self.interrupted:
            message = (
                f"{name} did not answer in time, so Claude Code would let the call go on without it"
            )
            hint = f"it had its own timeout or {hooks.TIMEOUT_SECONDS} s, whichever is less"
            raise CanaryError("HOOK_TIMEOUT", message, hint=hint, unmeasured=True)
        if said.strip() == hooks.NO_ARGS:
            message = 'this release ignores the "args" of a hook, so one of yours cannot work on it'
            raise CanaryError(
                "HOOK_ARGS", message, hint='put them into its "command"', unmeasured=True
            )


def _flooded(name: str) -> CanaryError:
    message = f"{name} printed more than {HOOK_OUTPUT_LIMIT // 1024} KiB for one call"
    return CanaryError(
        "HOOK_FLOOD", message, hint="make it print only its decision", unmeasured=True
    )
