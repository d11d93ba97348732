"""What a conversation's events say.

The events lie in a file, so that memory does not grow with their size.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.host import hook_crashes
from claude_canary.host.requests import content_blocks, texts
from claude_canary.host.session import Event
from claude_canary.system import lazy
from claude_canary.system.redaction import tail

CALL_LIMIT = 200_000
HOOK_LIMIT = 20_000
UNDECIDED = "canary_undecided"  # an event of our own, for a terminal session
_HOOK_OUTPUT_KEPT = 1000

# 2.1.113 leaves a path that a deny rule covers out of `permission_denials`.
_DENIED_PATH = "denied by your permission settings"
_DENIED_AGENT = "denied by permission rule"
# A call that is malformed, or that was dropped as its turn was interrupted.
_NEVER_TRIED = lazy.pattern(
    r"<tool_use_error>|^\[Tool call skipped|^The user doesn't want to take this action"
)


class Call(NamedTuple):
    id: str
    name: str
    input: Mapping[str, Any]
    result: str | None = None  # None: it never returned
    failed: bool = False
    by_subagent: bool = False


class Hook(NamedTuple):
    event: str  # PreToolUse
    name: str  # PreToolUse:Bash
    finished: bool = False
    exit_code: int | None = None
    failed: bool = False  # blocking on purpose is no failure
    output: str = ""
    complaint: str = ""  # an error of its own that it printed before it blocked
    cancelled: bool = False  # by its timeout, or by the end of the session
    timed_out: bool = False  # it was cancelled before a turn ended


class Stream:
    """A tally that is kept as events arrive, and lazy views of the events for as long as
    `path` exists.
    """

    def __init__(self, path: Path, is_own: hook_crashes.IsOwn = hook_crashes.is_any_script) -> None:
        self.path = path
        self.is_own = is_own
        self.init: Event = {}
        # By call id, in order, with subagents' calls: all of them, and those that asked for permission.
        self.tool_names: dict[str, str] = {}
        self.prompted: dict[str, str] = {}
        self.denied: set[str] = set()
        # Calls that failed or were refused: a terminal's transcript does not always say which.
        self.undecided: set[str] = set()
        # The last of each session, as /clear starts the totals anew.
        self.results: dict[str, Event] = {}
        self.failure: Event | None = None  # the first result that reports an error
        self.model_replies: set[str | None] = set()  # their ids; each block is an event
        self.turns: int | None = None
        self._hooks: dict[str, Hook] = {}
        self._before_restart: set[str] = set()  # the sessions of earlier processes

    @property
    def hooks(self) -> list[Hook]:
        """One for each handler, in the order in which they started."""
        return list(self._hooks.values())

    def add(self, event: Event, file: IO[str]) -> None:
        """Count an event, and keep it in `file`, which is open at `path`."""
        print(json.dumps(event), file=file)
        try:
            self._count(event)
        except (AttributeError, KeyError, TypeError) as error:
            message = f"Claude Code's event stream is broken: a malformed {event.get('type')} event"
            raise CanaryError("BROKEN_STREAM", message, unmeasured=True) from error
        if len(self.tool_names) > CALL_LIMIT or len(self._hooks) > HOOK_LIMIT:
            message = (
                f"the run is over the limit of {CALL_LIMIT:,} tool calls or {HOOK_LIMIT:,} hooks"
            )
            raise CanaryError("BROKEN_STREAM", message, unmeasured=True)

    def restart(self) -> None:
        """The events that follow come from a new process."""
        self._before_restart = set(self.results)

    def forget_withdrawn_prompts(self) -> None:
        """A PermissionRequest hook answered those, so no user would have had to."""
        calls = {}
        for event in self.events():
            if event.get("type") == "control_request":
                calls[event["request_id"]] = event["request"].get("tool_use_id")
            elif event.get("type") == "control_cancel_request":
                self.prompted.pop(calls.get(event.get("request_id")) or "", None)

    def events(self) -> Iterator[Event]:
        with self.path.open(encoding="ascii") as file:
            yield from map(json.loads, file)

    def replies(self) -> Iterator[str]:
        """What the user is told: the main agent's text, and the output of slash commands."""
        last = None
        for event in self.events():
            said = []
            if event.get("type") == "result" and event.get("result") != last:
                said = [event.get("result")]
            elif event.get("type") == "assistant" and not event.get("parent_tool_use_id"):
                said = [block.get("text") for block in blocks(event, "text")]
            for text in said:
                if text and isinstance(text, str):
                    last = text
                    yield text

    def calls(self) -> Iterator[Call]:
        """Each tool call, refused or not, in the order in which they returned."""
        waiting: dict[str, Call] = {}
        seen = set()
        returned = set(self._returned_calls())
        for event in self.events():
            for block in blocks(event, "tool_use"):
                if block.get("id") not in seen:
                    seen.add(block.get("id"))
                    call = _call(block, event)
                    if call.id in returned:
                        waiting[call.id] = call
                    else:
                        yield call
            for block in blocks(event, "tool_result"):
                if asked := waiting.pop(block.get("tool_use_id", ""), None):
                    result = "\n".join(texts(block.get("content")))
                    yield asked._replace(result=result, failed=bool(block.get("is_error")))
        yield from waiting.values()

    def permission(self, call: Call) -> Literal["refused", "asked", "allowed"] | None:
        """None: the call never got as far as the question.

        Prompts show only where they are watched.
        """
        if call.id in self.prompted:
            return "asked"
        if call.id in self.denied or (call.failed and _DENIED_AGENT in str(call.result)):
            return "refused"
        if call.id in self.undecided:
            return None
        if call.result is None or (call.failed and _NEVER_TRIED.search(call.result)):
            return None
        return "allowed"

    def _returned_calls(self) -> Iterator[object]:
        for event in self.events():
            for block in blocks(event, "tool_result"):
                yield block.get("tool_use_id")

    def _count(self, event: Event) -> None:
        kind = event.get("type")
        subtype = event.get("subtype")
        for block in blocks(event, "tool_use"):
            self.tool_names[block["id"]] = sys.intern(block["name"])
        for block in blocks(event, "tool_result"):
            if block.get("is_error") and _DENIED_PATH in str(block.get("content")):
                self.denied.add(block["tool_use_id"])
        for meta in event.get("tool_result_meta") or ():
            if meta.get("refused_by") == "hook":  # which has no event of its own
                self.denied.add(meta["id"])
        if kind == "result":
            self._count_result(event)
            for key, hook in self._hooks.items():
                if hook.cancelled:
                    self._hooks[key] = hook._replace(timed_out=True)
        elif kind == "control_request" and event["request"].get("subtype") == "can_use_tool":
            request = event["request"]
            self.prompted[request.get("tool_use_id") or event["request_id"]] = request["tool_name"]
        elif kind == "assistant":
            message = event.get("message") or {}
            if message.get("model") != "<synthetic>":  # Claude Code's own
                self.model_replies.add(message.get("id"))
        elif subtype == "permission_denied" and event.get("tool_use_id"):
            self.denied.add(event["tool_use_id"])  # the result's list lacks a background agent's
        elif subtype == UNDECIDED:
            self.undecided.add(event["tool_use_id"])
        elif subtype == "init":
            self.init = event
        elif subtype in ("hook_started", "hook_response"):
            self._hooks[str(event.get("hook_id", len(self._hooks)))] = hook_of(event, self.is_own)

    def _count_result(self, event: Event) -> None:
        self._keep_totals(event)
        for denial in event.get("permission_denials") or ():
            self.denied.add(denial["tool_use_id"])
        if "num_turns" in event:
            self.turns = (self.turns or 0) + event["num_turns"]
        failed = event.get("is_error") or event.get("subtype", "success") != "success"
        if failed and not self.failure:
            self.failure = event

    def _keep_totals(self, event: Event) -> None:
        session = str(event.get("session_id"))
        if session in self._before_restart:
            if "modelUsage" not in event:
                return  # a terminal session gives its totals only at its end
            self._before_restart.remove(session)
            earlier = self.results[session]
            if not _carries_on(earlier, event):
                self.results[f"{session} {len(self.results)}"] = earlier
        self.results[session] = event


def _carries_on(earlier: Event, resumed: Event) -> bool:
    """Whether the totals of a resumed session include those from before, as only some
    releases' do.
    """
    own = resumed.get("usage") or {}
    for total, name in (("inputTokens", "input_tokens"), ("outputTokens", "output_tokens")):
        if _model_total(resumed, total) < _model_total(earlier, total) + own.get(name, 0):
            return False
    return True


def _model_total(result: Event, name: str) -> int:
    by_model = result.get("modelUsage") or {}
    return sum(usage.get(name, 0) for usage in by_model.values())


def blocks(event: Event, kind: str) -> list[dict[str, Any]]:
    message = event.get("message")
    if not isinstance(message, dict) or not isinstance(message.get("content"), list):
        return []
    return [block for block in content_blocks(message["content"]) if block.get("type") == kind]


def _call(block: Mapping[str, Any], event: Event) -> Call:
    given = block.get("input")
    if not isinstance(given, dict):
        given = {}
    by_subagent = bool(event.get("parent_tool_use_id"))
    return Call(str(block.get("id")), str(block.get("name")), given, by_subagent=by_subagent)


def hook_of(event: Event, is_own: hook_crashes.IsOwn) -> Hook:
    kind = str(event.get("hook_event"))
    name = str(event.get("hook_name", kind))
    if event["subtype"] == "hook_started":
        return Hook(kind, name)
    code = event.get("exit_code")
    output = tail(str(event.get("output") or ""), _HOOK_OUTPUT_KEPT)
    if code == 2:
        stderr = str(event.get("stderr", output) or "")
        last_words = stderr.strip() or str(event.get("stdout") or "")  # as after 2>&1
        if not hook_crashes.crashed(last_words, is_own):
            return Hook(
                kind, name, True, code, False, output, hook_crashes.complaint(stderr, is_own)
            )
    succeeded = not code and event.get("outcome", "success") == "success"
    cancelled = event.get("outcome") == "cancelled"
    return Hook(kind, name, True, code, not succeeded, output, cancelled=cancelled)
