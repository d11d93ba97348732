"""A plugin's MCP server: what it lists to Canary, beside what Claude Code offered the model in a run."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

from claude_canary.errors import CanaryError
from claude_canary.host.setup.components import Entry, Surface, tool_prefix
from claude_canary.mcp import configured, snapshots
from claude_canary.mcp.inventory import Inventory, Options, take_inventory
from claude_canary.mcp.lint import text
from claude_canary.mcp.lint.problems import Problem
from claude_canary.mcp.targets import Local
from claude_canary.plugins import copies, generator, mistakes, named_files, runs
from claude_canary.plugins.runs import Remark
from claude_canary.report import Check, overall
from claude_canary.reports.checks import check
from claude_canary.reports.runs import RunResult
from claude_canary.trials import launch
from claude_canary.trials.observation import Observation
from claude_canary.trials.runner import Runner
from claude_canary.trials.trial import Trial

_KEPT = "tools kept"
_WITHOUT_TOOLS = "prompts or resources"
_NOWHERE = "http://127.0.0.1:0"


def run(runner: Runner, plugin: Surface, trial: Trial, server: Entry) -> RunResult:
    """The scenario asks for a tool, as only the running server can tell that it has none by design."""
    result = runs.run(runner, trial, lambda seen: _remarks(plugin, server, seen))
    if all(one.id != _WITHOUT_TOOLS for one in result.checks):
        return result
    of_any_tool = f"tools_offered: {tool_prefix(server.full_name(plugin))}*"
    checks = [one for one in result.checks if one.id != of_any_tool]
    return replace(result, checks=checks, verdict=overall(one.verdict for one in checks))


def unconnected(plugin: Surface, seen: Observation) -> Iterator[Remark]:
    """A run has no login, token or network to give, so only a missing script is certain."""
    states = _states(seen)
    for server in plugin.mcp_servers:
        state = states.get(server.full_name(plugin))
        if state != "connected":
            yield from named_files.missing(plugin, [named_files.of_server(server)], seen)
        if state == "failed":
            yield f"the MCP server {server.name} did not connect; `canary plugin-suite` tests it"


def _states(seen: Observation) -> dict[str, str]:
    return {one.get("name"): one.get("status") for one in seen.stream.init.get("mcp_servers", ())}


def _remarks(plugin: Surface, server: Entry, seen: Observation) -> Iterator[Remark]:
    if _states(seen).get(server.full_name(plugin)) != "connected":
        return
    offered = set(seen.stream.init.get("tools", ()))
    yield from mistakes.unoffered_tools(plugin, server, offered)
    try:
        inventory = _inventory(plugin, server, seen)
    except CanaryError:  # Claude Code reaches servers that Canary cannot, as with a headersHelper
        return
    if inventory.raw_tools:
        losses = [one.sentence for one in inventory.problems if _has_cost(one, inventory, offered)]
        expected = "the model is offered each tool of the server"
        yield check(_KEPT, not losses, expected, "; ".join(losses) or "none is known to be lost")
    elif not snapshots.offers_nothing(inventory.snapshot):
        yield Check(_WITHOUT_TOOLS, "pass", "a server with no tool offers these", "it does")


def _has_cost(problem: Problem, inventory: Inventory, offered: Collection[str]) -> bool:
    """A tool that is missing for no known fault may be one that the server keeps from Claude Code."""
    if not problem.rule.loses_tools or problem.rule.is_intended:
        return False
    if problem.code == "tool_name_collides":  # the name is offered, for one of them
        return True
    names = [tool["name"] for tool in inventory.raw_tools]
    if problem.tool is not None:
        names = [problem.tool]
    return any(text.name_for_model(inventory.name, name) not in offered for name in names)


def _inventory(plugin: Surface, server: Entry, seen: Observation) -> Inventory:
    """The run's own copy is started again, with the run's home and variables."""
    workspace = seen.workspace
    data = workspace.scratch / "plugin-data"
    data.mkdir(exist_ok=True)
    environment = {
        **launch.environment(seen.trial, workspace, _NOWHERE),
        "CLAUDE_PROJECT_DIR": str(workspace.root),
        "CLAUDE_PLUGIN_ROOT": str(workspace.scratch / copies.installed_place(plugin)),
        "CLAUDE_PLUGIN_DATA": str(data),
    }
    options = generator.options_in(seen.trial.scenario)
    values = {**environment, **{f"user_config.{key}": str(one) for key, one in options.items()}}
    contract = configured.contract_of(server.full_name(plugin), server, workspace.root, values)
    if isinstance(contract.target, Local):
        env = {**environment, **contract.target.env}
        contract = contract._replace(target=replace(contract.target, env=env, inherits=False))
    return take_inventory(contract, Options())
