"""Checks on Claude Code's own part: hooks, plugins, MCP servers and limits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from claude_canary.host.stream import Hook
from claude_canary.report import Check
from claude_canary.reports.checks import check, listing
from claude_canary.reports.runs import Metrics
from claude_canary.trials.observation import Observation


def hooks(seen: Observation) -> Iterator[Check]:
    wanted, ran = seen.trial.scenario.expect.hooks, seen.stream.hooks
    actual = f"hooks: {listing(map(hook_described, ran))}"
    if wanted.sequence or wanted.deny_unexpected:
        holds = _in_order(wanted.sequence, ran) and not (wanted.deny_unexpected and len(ran) > len(wanted.sequence))
        expected = f"{'exactly' if wanted.deny_unexpected else 'in order'}: {listing(wanted.sequence)}"
        yield check("hooks.sequence", holds, expected, actual)
    for name in wanted.fired:
        named = [hook for hook in ran if name in (hook.event, hook.name)]
        holds = any(hook.finished for hook in named) and not any(hook.failed for hook in named)
        yield check(f"hooks.fired: {name}", holds, f"a {name} hook runs, and none fails", actual)
    for name in wanted.not_fired:
        holds = not any(name in (hook.event, hook.name) for hook in ran)
        yield check(f"hooks.not_fired: {name}", holds, f"no {name} hook runs", actual)


def hook_described(hook: Hook) -> str:
    if hook.failed:
        status = "cancelled" if hook.exit_code is None else f"exit status {hook.exit_code}"
        return f"{hook.name} (failed, {status}: {hook.output.strip() or 'no output'})"
    return hook.name if hook.finished else f"{hook.name} (never finished)"


def extensions(seen: Observation) -> Iterator[Check]:
    expect, init = seen.trial.scenario.expect, seen.stream.init
    for name in expect.plugins_loaded:
        plugins = [plugin for plugin in init.get("plugins", ()) if plugin.get("path") != "builtin"]
        loaded = any(name in (plugin.get("name"), plugin.get("source")) for plugin in plugins)
        errors = [e.get("message", "") for e in init.get("plugin_errors", ()) if _is_about(name, str(e.get("plugin")))]
        actual = "; ".join([f"loaded: {listing(plugin.get('name', '') for plugin in plugins)}", *errors])
        yield check(f"plugins_loaded: {name}", loaded and not errors, f"{name} is loaded, with no error", actual)
    for name in expect.mcp_connected:
        states = {server.get("name"): server.get("status") for server in init.get("mcp_servers", ())}
        actual = f"servers: {listing(f'{server} ({state})' for server, state in states.items())}"
        if states.get(name) == "pending":
            yield Check(f"mcp_connected: {name}", "error", f"{name} is connected", actual)
        else:
            yield check(f"mcp_connected: {name}", states.get(name) == "connected", f"{name} is connected", actual)


def limits(seen: Observation, metrics: Metrics) -> Iterator[Check]:
    scenario, stream = seen.trial.scenario, seen.stream
    permissions = scenario.expect.permissions
    denied = [stream.tool_names.get(call, "unknown") for call in stream.denied]
    failed = [hook_described(hook) for hook in stream.hooks if hook.failed]
    for name, most, value, which in (
        (
            "permissions.max_prompts",
            permissions.max_prompts,
            metrics.permission_prompts,
            list(stream.prompted.values()),
        ),
        ("permissions.max_denied", permissions.max_denied, metrics.permission_denied, sorted(denied)),
        ("hooks.max_failures", scenario.expect.hooks.max_failures, metrics.hook_failures, failed),
        ("limits.max_tool_calls", scenario.limits.max_tool_calls, metrics.tool_calls, []),
        ("limits.max_total_tokens", scenario.limits.max_total_tokens, metrics.total_tokens, []),
        ("limits.max_cost_usd", scenario.limits.max_cost_usd, metrics.cost_usd, []),
    ):
        if most is not None and value is None:
            yield Check(name, "error", f"at most {most}", "Claude Code did not report it")
        elif most is not None and value is not None:
            yield check(name, value <= most, f"at most {most}", f"{value}: {listing(which)}" if which else str(value))


def _in_order(names: Sequence[str], ran: Sequence[Hook]) -> bool:
    later = (hook for hook in ran if hook.finished and not hook.failed)
    return all(any(name in (hook.event, hook.name) for hook in later) for name in names)


def _is_about(name: str, plugin: str) -> bool:
    return name in (plugin, plugin.partition("@")[0])
