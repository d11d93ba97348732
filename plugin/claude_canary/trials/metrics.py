"""What a run used. What was not reported is None, never 0."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from claude_canary.host import prompt_cache
from claude_canary.host.requests import AGENT_TOOLS, Request
from claude_canary.host.session import Event
from claude_canary.host.stream import Hook, Stream
from claude_canary.reports import conduct
from claude_canary.reports.runs import Metrics
from claude_canary.trials import edits
from claude_canary.trials.observation import Observation


class _TokenKind(NamedTuple):
    """Claude Code spells each kind in two ways."""

    in_model_usage: str
    in_usage: str


_INPUT = _TokenKind("inputTokens", "input_tokens")
_OUTPUT = _TokenKind("outputTokens", "output_tokens")
_CACHE_READ = _TokenKind("cacheReadInputTokens", "cache_read_input_tokens")
_CACHE_CREATION = _TokenKind("cacheCreationInputTokens", "cache_creation_input_tokens")


def measure(seen: Observation) -> Metrics:
    duration_ms = seen.conversation.duration_ms
    if seen.conversation.problem:  # whatever was counted until then is not the run's total
        return Metrics(duration_ms=duration_ms)
    stream = seen.stream
    metrics = Metrics(
        tool_calls=len(stream.tool_names),
        tool_names=sorted(set(stream.tool_names.values())),
        turns=stream.turns,
        model_calls=len(stream.model_replies),
        cost_usd=_total(result.get("total_cost_usd") for result in stream.results.values()),
        duration_ms=duration_ms,
    )
    if not stream.undecided:
        metrics = metrics._replace(permission_denied=len(stream.denied))
    scenario = seen.trial.scenario
    if scenario.terminal or scenario.watches_prompts or _nothing_asked(seen):
        metrics = _with_prompts(metrics, stream)
    if seen.conversation.hooks_shown:
        metrics = _with_hooks(metrics, stream)
    if scenario.model == "scripted":
        metrics = _with_conduct(metrics, seen)
    metrics = _with_cache(metrics, seen.conversation.requests)
    return _with_tokens(_with_servers(metrics, seen), seen)


def _with_conduct(metrics: Metrics, seen: Observation) -> Metrics:
    if seen.conversation.hooks_shown:
        metrics = metrics._replace(hook_endings=_hook_endings(seen.stream.hooks))
    return metrics._replace(
        file_edits=edits.digests(seen), subagents=_subagents(seen.conversation.requests)
    )


def _hook_endings(hooks: Sequence[Hook]) -> dict[str, dict[str, int]]:
    found: dict[str, Counter[str]] = {}
    for hook in hooks:
        name = hook.name
        if name == f"{hook.event}:Task":  # as older releases call it
            name = f"{hook.event}:Agent"
        found.setdefault(name, Counter())[_ending(hook)] += 1
    return {name: dict(sorted(endings.items())) for name, endings in found.items()}


def _ending(hook: Hook) -> str:
    if hook.timed_out:
        return conduct.TIMED_OUT
    if not hook.finished or hook.cancelled:
        return conduct.UNFINISHED
    if hook.failed:
        return conduct.FAILED
    if hook.exit_code == 2:
        return conduct.BLOCKED
    if hook.output.startswith("Output truncated (0KB total)"):  # for any async hook, in 2.1.113
        return conduct.RAN
    if hook.output.strip():
        return conduct.PRINTED
    return conduct.SILENT


def _subagents(requests: Sequence[Request]) -> dict[str, dict[str, list[str]]]:
    """As each was started. MCP tools are left out, as their servers may still be connecting."""
    found: dict[str, dict[str, list[str]]] = {}
    for request in requests:
        name = request.agent_type
        if name and name not in found and request.kind == "subagent":
            tools = sorted(tool for tool in request.offered_tools if not tool.startswith("mcp__"))
            found[name] = {"tools": tools, "models": [request.model]}
    return found


def _with_servers(metrics: Metrics, seen: Observation) -> Metrics:
    init = seen.stream.init
    if "mcp_servers" in init:
        states = {str(one.get("name")): str(one.get("status")) for one in init["mcp_servers"]}
        metrics = metrics._replace(mcp_servers=states)
    if "tools" not in init:
        return metrics
    deferred = set()
    if "ToolSearch" in init["tools"]:
        deferred = {tool for tool in init["tools"] if tool.startswith("mcp__")}
    for request in seen.conversation.requests:
        deferred.difference_update(request.tools)
    return metrics._replace(deferred_mcp_tools=len(deferred))


def _with_cache(metrics: Metrics, requests: Sequence[Request]) -> Metrics:
    use = prompt_cache.of_agents(requests)
    if use.read_share is None:
        return metrics
    return metrics._replace(
        cache_read_share=round(use.read_share, 4), uncached_tokens=use.uncached_tokens
    )


def _with_prompts(metrics: Metrics, stream: Stream) -> Metrics:
    requests = [{"toolName": tool, "toolUseId": call} for call, tool in stream.prompted.items()]
    return metrics._replace(permission_prompts=len(requests), permission_requests=requests)


def _with_hooks(metrics: Metrics, stream: Stream) -> Metrics:
    events = [hook.event for hook in stream.hooks]
    failed = [hook.event for hook in stream.hooks if hook.failed]
    return metrics._replace(
        hook_events=sorted(set(events)),
        hook_event_sequence=events,
        hook_failures=len(failed),
        failed_hook_events=sorted(set(failed)),
    )


def _with_tokens(metrics: Metrics, seen: Observation) -> Metrics:
    def total(kind: _TokenKind) -> float | None:
        return _total(_tokens(result, kind, seen) for result in seen.stream.results.values())

    totals = {kind: total(kind) for kind in (_INPUT, _OUTPUT, _CACHE_READ, _CACHE_CREATION)}
    return metrics._replace(
        input_tokens=totals[_INPUT],
        output_tokens=totals[_OUTPUT],
        cache_read_tokens=totals[_CACHE_READ],
        cache_creation_tokens=totals[_CACHE_CREATION],
        total_tokens=_total(totals.values()),
    )


def _nothing_asked(seen: Observation) -> bool:
    """Unwatched, a prompt ends as a denial, unless a hook answers it."""
    unanswered = seen.conversation.hooks_shown and all(
        hook.event != "PermissionRequest" for hook in seen.stream.hooks
    )
    return unanswered and not seen.stream.denied


def _tokens(result: Event, kind: _TokenKind, seen: Observation) -> float | None:
    by_model = result.get("modelUsage")
    last_turn = _total([_count(result.get("usage"), kind.in_usage)])
    if isinstance(by_model, dict) and by_model:
        total = _total(_count(usage, kind.in_model_usage) for usage in by_model.values())
        # 2.0.30 leaves input tokens out of `modelUsage`
        if total is None or total >= (last_turn or 0):
            return total
    # `usage` covers one turn of the main agent, so it is the total only if there was nothing else.
    delegated = any(tool in AGENT_TOOLS for tool in seen.stream.tool_names.values())
    alone = by_model == {} or (len(seen.trial.scenario.prompts) == 1 and not delegated)
    alone = alone and not seen.trial.scenario.terminal
    return last_turn if alone else None


def _count(usage: object, key: str) -> Any:
    return (
        usage.get(key, 0 if key.startswith("cache") else None) if isinstance(usage, dict) else None
    )


def _total(values: Iterable[Any]) -> float | None:
    numbers = list(values)
    known = all(
        isinstance(number, (int, float)) and 0 <= number < float("inf") for number in numbers
    )
    return sum(numbers) if numbers and known else None
