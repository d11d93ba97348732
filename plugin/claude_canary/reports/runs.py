"""The result of one run of a scenario, with named fields. Their names in JSON are spelt here and nowhere else."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, TypeVar

from claude_canary.report import Result, failures

T = TypeVar("T")


class Metrics(NamedTuple):
    """What a run used. What was not reported is None, never 0. In JSON each name is camelCase."""

    tool_calls: int | None = None
    tool_names: list[str] | None = None
    turns: int | None = None
    model_calls: int | None = None  # replies of the model, to subagents too
    permission_prompts: int | None = None
    permission_requests: list[dict[str, str]] | None = None  # of {toolName, toolUseId}
    permission_denied: int | None = None
    hook_events: list[str] | None = None
    hook_event_sequence: list[str] | None = None
    hook_failures: int | None = None
    failed_hook_events: list[str] | None = None
    input_tokens: float | None = None
    output_tokens: float | None = None
    cache_read_tokens: float | None = None
    cache_creation_tokens: float | None = None
    total_tokens: float | None = None
    cost_usd: float | None = None
    duration_ms: float | None = None
    cache_read_share: float | None = (
        None  # this and the next are simulated, so a live run has neither
    )
    uncached_tokens: int | None = None
    scripted_calls: list[dict[str, Any]] | None = None  # see `scripted_calls.py`
    mcp_servers: dict[str, str] | None = None  # the status of each
    deferred_mcp_tools: int | None = None  # offered by name only, for ToolSearch to load
    # Of a scripted run; see `conduct.py`.
    hook_endings: dict[str, dict[str, int]] | None = None
    file_edits: dict[str, str] | None = None
    subagents: dict[str, dict[str, list[str]]] | None = None

    def to_json(self) -> dict[str, Any]:
        return dict(zip(_METRIC_KEYS, self))

    @staticmethod
    def from_json(document: Mapping[str, Any]) -> Metrics:
        return Metrics._make(map(document.get, _METRIC_KEYS))


def _camel_case(name: str) -> str:
    first, *others = name.split("_")
    return first + "".join(map(str.capitalize, others))


_METRIC_KEYS = tuple(map(_camel_case, Metrics._fields))
NOTHING_USED = Metrics()


class CommandRun(NamedTuple):
    """A setup or verify command."""

    command: str
    code: int | None  # None: it ran out of time
    duration_ms: int

    def to_json(self) -> dict[str, Any]:
        return {
            "command": self.command,
            "code": self.code,
            "durationMs": self.duration_ms,
            "timedOut": self.code is None,
        }


@dataclass(frozen=True)
class RunResult(Result):
    """`data` and `metrics` are its JSON, and follow the named fields. Canary's own code reads only the fields."""

    used: Metrics = NOTHING_USED
    scenario: str | None = None  # its own name, where `name` may add to it
    scenario_hash: str | None = None
    executable: str | None = None
    model_name: str | None = None
    git_commit: str | None = None
    dirty: bool = False
    label: str | None = None  # the side, variant or release that it ran for
    attempt: int = 1
    error_code: str | None = None  # why it could not be measured
    warnings: Sequence[str] = field(default_factory=list)
    exit_code: int | None = None  # Claude Code's
    changed_files: Sequence[str] = field(default_factory=list)
    setup: Sequence[CommandRun] = field(default_factory=list)
    verification: Sequence[CommandRun] = field(default_factory=list)
    reused: bool = False
    # its JSON stays as it was read, with nothing filled in
    as_stored: bool = field(default=False, compare=False)

    def __post_init__(self) -> None:
        if self.as_stored:
            return
        object.__setattr__(self, "data", {**self.data, **self._json_fields()})
        if self.started:
            object.__setattr__(self, "metrics", {**self.metrics, **self.used.to_json()})

    @property
    def started(self) -> bool:
        return self.used != NOTHING_USED or bool(self.metrics)

    @property
    def reports_duration(self) -> bool:
        """Even as unknown, which a result that is no run does not."""
        return "durationMs" in self.metrics

    @property
    def timed_out(self) -> bool:
        return self.error_code == "HOST_TIMEOUT"

    @property
    def paid(self) -> float | None:
        """What it really cost; None if that is not known."""
        if self.model == "scripted" or self.reused or self.used.duration_ms is None:
            return 0
        return self.used.cost_usd

    def plain(self) -> Result:
        """To make a result of another kind from it, whose `data` is then its own."""
        return Result(**_common_fields(self))

    def origin(self) -> dict[str, Any]:
        """The JSON fields by which `canary repro` finds what ran."""
        return {
            "scenario": self.scenario,
            "scenarioHash": self.scenario_hash,
            "gitCommit": self.git_commit,
        }

    def _json_fields(self) -> dict[str, Any]:
        written = {
            **self.origin(),
            "executable": self.executable,
            "modelName": self.model_name,
            "dirty": self.dirty,
            "label": self.label,
            "attempt": self.attempt,
            "errorCode": self.error_code,
            "failures": failures(self.checks),
            "warnings": list(self.warnings),
            "claudeExitCode": self.exit_code,
            "claudeTimedOut": self.timed_out,
            "durationMs": self.used.duration_ms,
            "changedFiles": list(self.changed_files),
            "setup": [command.to_json() for command in self.setup],
            "verification": [command.to_json() for command in self.verification],
        }
        if self.reused:
            written["cacheHit"] = True
        return written


def is_whole_run(result: Result) -> bool:
    """Whether a stored result has all the fields of a run, as opposed to a lane's case or an imported one."""
    return "scenarioHash" in result.data and "errorCode" in result.data


def as_run(result: Result) -> RunResult:
    """Any result, by the named fields. One that it lacks, or holds in another type, has its default."""
    if isinstance(result, RunResult):
        return result
    data = result.data
    return RunResult(
        **_common_fields(result),
        used=Metrics.from_json(result.metrics),
        scenario=_field(data, "scenario", str),
        scenario_hash=_field(data, "scenarioHash", str),
        executable=_field(data, "executable", str),
        model_name=_field(data, "modelName", str),
        git_commit=_field(data, "gitCommit", str),
        dirty=bool(data.get("dirty")),
        label=_field(data, "label", str),
        attempt=_field(data, "attempt", int) or 1,
        error_code=_field(data, "errorCode", str),
        warnings=_items(data, "warnings", str),
        exit_code=_field(data, "claudeExitCode", int),
        changed_files=_items(data, "changedFiles", str),
        setup=[_command(item) for item in _items(data, "setup", dict)],
        verification=[_command(item) for item in _items(data, "verification", dict)],
        reused=bool(data.get("cacheHit")),
        as_stored=True,
    )


def _common_fields(result: Result) -> dict[str, Any]:
    return {common.name: getattr(result, common.name) for common in fields(Result)}


def _command(document: Mapping[str, Any]) -> CommandRun:
    return CommandRun(
        command=_field(document, "command", str) or "",
        code=_field(document, "code", int),
        duration_ms=_field(document, "durationMs", int) or 0,
    )


def _field(document: Mapping[str, Any], key: str, kind: type[T]) -> T | None:
    value = document.get(key)
    if isinstance(value, kind):
        return value
    return None


def _items(document: Mapping[str, Any], key: str, kind: type[T]) -> list[T]:
    return [item for item in _field(document, key, list) or () if isinstance(item, kind)]
