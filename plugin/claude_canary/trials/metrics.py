"""What a run used. What was not reported is None, never 0."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from claude_canary.host.requests import AGENT_TOOLS
from claude_canary.host.session import Event
from claude_canary.trials.observation import Observation

# our name -> (the key in `modelUsage`, the key in `usage`)
_TOKENS = {
    "inputTokens": ("inputTokens", "input_tokens"),
    "outputTokens": ("outputTokens", "output_tokens"),
    "cacheReadTokens": ("cacheReadInputTokens", "cache_read_input_tokens"),
    "cacheCreationTokens": ("cacheCreationInputTokens", "cache_creation_input_tokens"),
}


def measure(seen: Observation) -> dict[str, Any]:
    stream = seen.stream
    tokens = {name: _total(_tokens(result, name, seen) for result in stream.results.values()) for name in _TOKENS}
    prompts_known = seen.trial.scenario.watches_prompts or _nothing_asked(seen)
    requests = [{"toolName": tool, "toolUseId": call} for call, tool in stream.prompted.items()]
    hooks = {
        "hookEvents": sorted({hook.event for hook in stream.hooks}),
        "hookEventSequence": [hook.event for hook in stream.hooks],
        "hookFailures": sum(hook.failed for hook in stream.hooks),
        "failedHookEvents": sorted({hook.event for hook in stream.hooks if hook.failed}),
    }
    counts = {
        "toolCalls": len(stream.tool_names),
        "toolNames": sorted(set(stream.tool_names.values())),
        "turns": stream.turns,
        "permissionPrompts": len(requests) if prompts_known else None,
        "permissionRequests": requests if prompts_known else None,
        "permissionDenied": len(stream.denied),
        **(hooks if seen.conversation.hooks_shown else dict.fromkeys(hooks)),
        **tokens,
        "totalTokens": _total(tokens.values()),
        "costUsd": _total(result.get("total_cost_usd") for result in stream.results.values()),
    }
    complete = seen.conversation.problem is None
    return {**(counts if complete else dict.fromkeys(counts)), "durationMs": seen.conversation.duration_ms}


def _nothing_asked(seen: Observation) -> bool:
    """Unwatched, a prompt ends as a denial, unless a hook answers it."""
    unanswered = seen.conversation.hooks_shown and all(hook.event != "PermissionRequest" for hook in seen.stream.hooks)
    return unanswered and not seen.stream.denied


def _tokens(result: Event, name: str, seen: Observation) -> float | None:
    by_model, main = result.get("modelUsage"), result.get("usage")
    last_turn = _total([_count(main, _TOKENS[name][1])])
    if isinstance(by_model, dict) and by_model:
        total = _total(_count(usage, _TOKENS[name][0]) for usage in by_model.values())
        if total is None or total >= (last_turn or 0):  # 2.0.30 leaves input tokens out of `modelUsage`
            return total
    # `usage` covers one turn of the main agent, so it is the total only if there was nothing else.
    delegated = any(tool in AGENT_TOOLS for tool in seen.stream.tool_names.values())
    alone = by_model == {} or (len(seen.trial.scenario.prompts) == 1 and not delegated)
    return last_turn if alone else None


def _count(usage: object, key: str) -> Any:
    return usage.get(key, 0 if key.startswith("cache") else None) if isinstance(usage, dict) else None


def _total(values: Iterable[Any]) -> float | None:
    numbers = list(values)
    known = all(isinstance(number, (int, float)) and 0 <= number < float("inf") for number in numbers)
    return sum(numbers) if numbers and known else None
