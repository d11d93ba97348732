"""What a terminal session writes to its throwaway home, read as the events of a headless one."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary.host import terminal_hooks
from claude_canary.host.requests import content_blocks, texts
from claude_canary.host.session import Event
from claude_canary.host.stream import UNDECIDED, Call

Record = dict[str, Any]

_NOTIFIED = re.compile(r"<task-id>([^<]+)</task-id>")
_TASK_END = re.compile(r"(?s)<task-id>([^<]+)</task-id>.*?<status>(\w+)</status>")
_LOCAL_OUTPUT = re.compile(r"(?s)<local-command-std(?:out|err)>(.*)</local-command-std")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_INTERRUPTED = "[Request interrupted by user"
_BLOCKED = "operation blocked by hook"
# How releases that record no decision word a refusal.
_BY_USER = re.compile("The user doesn't want to proceed|Permission for this tool use was denied")
_BY_RULE = re.compile(r"(?:<tool_use_error>)?Permission (?:to use|for this)")
_BY_SETTINGS = re.compile(r"has been denied|denied by (?:your )?permission|deny rule")
_BY_HOOK = re.compile(
    r"(?:<tool_use_error>)?(?:Permission denied by hook|PreToolUse:\S+ hook"
    r"|Hook PreToolUse:|Execution stopped by PreToolUse hook)"
)
_BY_TOOL = re.compile("<tool_use_error>|Exit code |File does not exist")
_SERVER_FAILED = re.compile(r"Connection failed|[Aa]uthentication required")


class Transcripts:
    """Follows the transcripts that one process writes, its subagents' too."""

    def __init__(self, configuration: Path) -> None:
        self.session_id = ""
        self.waiting_calls: dict[str, Call] = {}
        self.approved: set[str] = set()  # the calls whose dialog we took ourselves to be answering
        self.background_agents: set[str] = set()  # whose end has not reached the main agent
        self._usage: dict[str, int] = {}  # of the main agent
        self._folder = configuration / "projects"
        self._offsets = {path: path.stat().st_size for path in self._paths()}
        self._counted: set[str] = set()
        self._model_named = False
        self._replies = 0
        self._denied: list[str] = []
        self._said = ""
        self._failed = False
        self.begin_turn()

    def begin_turn(self) -> None:
        self.opened = (
            False  # the prompt has its record; those before it are late ones of the last turn
        )
        self.reply_due = False
        self.closed = False  # a record says that the turn is over

    def result(self) -> Event:
        """What a headless run would print at the end of a turn, of all since the last call."""
        result = {
            "type": "result",
            "subtype": "success",
            "session_id": self.session_id,
            "is_error": self._failed,
            "result": self._said,
            "num_turns": self._replies,
            "permission_denials": [{"tool_use_id": call} for call in self._denied],
        }
        self._replies = 0
        self._denied = []
        self._said = ""
        return result

    def totals(self, state_file: Path) -> Event:
        """What the session had used, as Claude Code notes it on its way out."""
        for noted in read_object(state_file).get("projects", {}).values():
            if noted.get("lastSessionId") == self.session_id:
                return {
                    "usage": self._usage,
                    "modelUsage": noted.get("lastModelUsage"),
                    "total_cost_usd": noted.get("lastCost"),
                }
        return {}

    def read(self) -> list[Event]:
        """The events of the records that have been written since the last call."""
        events: list[Event] = []
        for path in self._paths():
            subagent = path.stem if path.name.startswith("agent-") else None
            for record in self._new_records(path):
                events += self._events(record, subagent)
        return events

    def _paths(self) -> list[Path]:
        subagents = sorted(self._folder.glob("*/*/subagents/agent-*.jsonl"))
        return [*subagents, *sorted(self._folder.glob("*/*.jsonl"))]

    def _new_records(self, path: Path) -> Iterator[Record]:
        offset = self._offsets.get(path, 0)
        with suppress(OSError), path.open("rb") as file:
            file.seek(offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                offset += len(line)
                self._offsets[path] = offset
                if record := _object(line):
                    yield record

    def _events(self, record: Record, subagent: str | None) -> Iterator[Event]:
        kind = record.get("type")
        if kind not in ("user", "assistant", "system", "attachment") or self._is_repeat(record):
            return
        if record.get("message", {}).get("model") == "<synthetic>" and not record.get(
            "isApiErrorMessage"
        ):
            return  # on resume, 2.1.113 makes up a reply to a slash command
        if not subagent:
            yield from self._introduction(record)
            self._follow_turn(record)
        if kind != "assistant" and "toolUseResult" not in record:
            for task, status in _TASK_END.findall(json.dumps(record)):
                ending = {"task_id": task, "status": status}
                yield {"type": "system", "subtype": "task_notification", **ending}
        yield from terminal_hooks.events(record)
        if kind in ("user", "assistant"):
            yield from self._follow_calls(record, subagent)
            yield {"type": kind, "message": record.get("message"), "parent_tool_use_id": subagent}
        elif kind == "attachment":
            yield from self._follow_hook(record["attachment"])
        elif record.get("subtype") == "compact_boundary":
            metadata = record.get("compactMetadata", {})
            yield {"type": kind, "subtype": "compact_boundary", "compact_metadata": metadata}
        elif record.get("subtype") == "informational":
            yield {"type": kind, "subtype": "informational", "content": record.get("content")}

    def _is_repeat(self, record: Record) -> bool:
        """A compaction can write the messages that it keeps a second time."""
        name = str(record.get("uuid"))
        repeated = name in self._counted
        self._counted.add(name)
        return repeated

    def _introduction(self, record: Record) -> Iterator[Event]:
        model = record.get("message", {}).get("model")
        if not self.session_id or (model and not self._model_named):
            self._model_named = bool(model)
            version = record.get("version")
            yield {
                "type": "system",
                "subtype": "init",
                "claude_code_version": version,
                "model": model,
            }
        self.session_id = record.get("sessionId", self.session_id)

    def _follow_turn(self, record: Record) -> None:
        kind = record["type"]
        if kind == "assistant":
            self._follow_reply(record)
            return
        if kind == "attachment":
            self.background_agents -= set(_NOTIFIED.findall(json.dumps(record["attachment"])))
            return
        blocks = content_blocks(record.get("message", record).get("content"))
        text = "\n".join(block.get("text", "") for block in blocks)
        self.background_agents -= set(_NOTIFIED.findall(text))
        is_prompt = kind == "user" and "toolUseResult" not in record and not record.get("isMeta")
        if output := _LOCAL_OUTPUT.search(text):
            self._answer_locally(_COLOUR.sub("", output[1]))
        elif text.startswith("Unknown command") or (kind == "system" and _BLOCKED in text):
            self._answer_locally(text)
        elif record.get("subtype") == "turn_duration" or text.startswith(_INTERRUPTED):
            self._close()
        elif kind == "user":
            self.opened = self.opened or is_prompt
            self.reply_due = True
            self.closed = False

    def _answer_locally(self, text: str) -> None:
        self._said = text
        self.opened = True
        self._close()

    def _close(self) -> None:
        self.reply_due = False
        self.closed = True

    def _follow_reply(self, record: Record) -> None:
        message = record["message"]
        self.closed = False
        self.reply_due = message.get("stop_reason") == "tool_use"
        self._said = ""
        if record.get("isApiErrorMessage"):
            self._failed = True
            self._said = "\n".join(texts(message))
        if message.get("id") not in self._counted:  # each block of a reply has a record
            self._counted.add(message.get("id"))
            self._replies += 1
            for name, count in message.get("usage", {}).items():
                if isinstance(count, int):
                    self._usage[name] = self._usage.get(name, 0) + count

    def _follow_hook(self, attachment: Record) -> Iterator[Event]:
        """In 2.1.113 the result of a call that a hook denies holds nothing but the hook's
        reason.
        """
        if (
            attachment.get("type") == "hook_blocking_error"
            and attachment.get("hookEvent") == "PreToolUse"
        ):
            self._denied.append(str(attachment.get("toolUseID")))
            yield _refused_by_a_hook(self._denied[-1])

    def _follow_calls(self, record: Record, subagent: str | None) -> Iterator[Event]:
        for block in content_blocks(record.get("message", {}).get("content")):
            if block.get("type") == "tool_use":
                call = Call(block["id"], block["name"], block["input"], by_subagent=bool(subagent))
                self.waiting_calls[call.id] = call
            elif block.get("tool_use_id") in self.waiting_calls:
                call = self.waiting_calls.pop(block["tool_use_id"])
                decision = _decision(record, block, call.id in self.approved)
                if decision.refused:
                    self._denied.append(call.id)
                if decision.refused and _is_by_a_hook(record, block):
                    yield _refused_by_a_hook(call.id)
                if decision.refused is None and call.id not in self._denied:
                    yield {"type": "system", "subtype": UNDECIDED, "tool_use_id": call.id}
                if decision.asked:
                    request = {
                        "subtype": "can_use_tool",
                        "tool_name": call.name,
                        "tool_use_id": call.id,
                    }
                    yield {"type": "control_request", "request": request}
        outcome = record.get("toolUseResult")
        if not subagent and isinstance(outcome, dict) and outcome.get("status") == "async_launched":
            self.background_agents.add(str(outcome.get("agentId")))


class _Decision(NamedTuple):
    asked: bool
    refused: bool | None  # None: a hook's reason and a tool's own error look alike


def _decision(record: Record, result: Mapping[str, Any], approved: bool) -> _Decision:
    text = ""
    if result.get("is_error"):
        text = "\n".join(texts(result))
    if _BY_USER.match(text):
        return _Decision(asked=True, refused=True)
    noted = record.get("permissionDecision")
    if isinstance(noted, dict):
        asked = noted.get("source") in ("user_temporary", "user_permanent", "user_reject")
        return _Decision(asked, refused=noted.get("decision") == "reject")
    if "toolDenialKind" in record or _BY_RULE.match(text) or _BY_HOOK.match(text):
        return _Decision(approved, refused=True)
    if approved or not text or _BY_TOOL.match(text):
        return _Decision(approved, refused=False)
    return _Decision(approved, refused=None)


def _is_by_a_hook(record: Record, result: Mapping[str, Any]) -> bool:
    noted = record.get("permissionDecision")
    if isinstance(noted, dict):
        return noted.get("source") == "hook"
    text = "\n".join(texts(result))
    if _BY_HOOK.match(text):
        return True
    # 2.1.213 gives a reason that came in JSON as it is, and has words of its own for all else.
    is_by_the_host = _BY_USER.match(text) or _BY_RULE.match(text) or _BY_SETTINGS.search(text)
    return record.get("toolDenialKind") == "permission-rule" and not is_by_the_host


def _refused_by_a_hook(call: str) -> Event:
    return {"type": "system", "tool_result_meta": [{"id": call, "refused_by": "hook"}]}


def status(configuration: Path, pid: int) -> str | None:
    """Busy, waiting or idle, by Claude Code's own list of sessions. 2.1.113 gives none."""
    return read_object(configuration / "sessions" / f"{pid}.json").get("status")


def server_logs(home: Path) -> set[Path]:
    """Each start of an MCP server has one, in the cache folder of Linux or of macOS."""
    logs = "claude-cli-nodejs/*/mcp-logs-*/*"
    return {*home.glob(f".cache/{logs}"), *home.glob(f"Library/Caches/{logs}")}


def server_status(name: str, logs: Iterable[Path]) -> str | None:
    """Connected, failed or pending, by the server's latest log. None: it has none."""
    folder = "mcp-logs-" + re.sub("[^A-Za-z0-9]", "-", name)
    own = [log for log in logs if log.parent.name.replace("_", "-") == folder]
    if not own:
        return None
    text = max(own).read_text(encoding="utf-8", errors="replace")
    if "Successfully connected" in text:
        return "connected"
    if _SERVER_FAILED.search(text):
        return "failed"
    return "pending"


def read_object(path: Path) -> Record:
    """Empty for a file that is missing or half written."""
    with suppress(OSError):
        return _object(path.read_bytes())
    return {}


def _object(data: bytes) -> Record:
    with suppress(ValueError, RecursionError):
        value = json.loads(data)
        if isinstance(value, dict):
            return value
    return {}
