"""Claude Code's part of a trial: its prompts, its script, and how it ended."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.host.applied_settings import Applied
from claude_canary.host.driver import Driver, Start
from claude_canary.host.model import ScriptedModel
from claude_canary.host.requests import Request
from claude_canary.host.script import Reply, Script, ToolCall, summary
from claude_canary.host.session import SHOW_HOOKS, SHOW_PROMPTS, server_key
from claude_canary.host.stream import Stream
from claude_canary.scenarios.scenario import Scenario, Step
from claude_canary.system.background import meanwhile, preload
from claude_canary.trials import launch
from claude_canary.trials.trial import Trial, Workspace
from claude_canary.trials.workspace import filled

_CAPS = {"error_max_turns": "claude.max_turns", "error_max_budget_usd": "claude.max_budget_usd"}
_SERVER_TOOL = re.compile(r"/?mcp__(\S+?)__")
_NAMED_SERVER = re.compile(r"mcp__([\w-]+?)(?:__|(?![\w-]))")
_RESOURCE_TOOLS = ("ListMcpResourcesTool", "ReadMcpResourceTool")
_STILL_CONNECTING = "still connecting"


class Conversation:
    """How Claude Code's part ended. With a `problem`, nothing else that was seen is evidence."""

    def __init__(self, problem: CanaryError | None = None, hooks_shown: bool = True) -> None:
        self.problem = problem
        self.hooks_shown = hooks_shown
        self.exit_code: int | None = None
        self.stderr = ""
        self.duration_ms: int | None = None
        self.settings: Applied | None = None
        self.server_tools: Mapping[str, Sequence[str]] = {}
        # The rest is seen only in a scripted run.
        self.requests: Sequence[Request] = ()
        self.unplayed: Sequence[Reply] = ()
        self.overtook_a_subagent = False
        self.unanswered_prompts: list[str] = []  # which led to no request
        self.cut_turns = 0  # which ended at a tool call, before the model got its result
        self.servers: dict[str, str] = {}  # the status of each that was waited for
        self.screen = ""
        self.found_on_screen: list[str] = []  # of `expect.screen_contains`


def converse(trial: Trial, workspace: Workspace, executable: Path, stream: Stream) -> Conversation:
    steps = trial.scenario.script
    if steps is None:
        env = launch.environment(trial, workspace, None)
        return _on_any_release(trial, _start(trial, workspace, executable, env), stream, None)
    script = Script(scripted_reply(step, workspace) for step in steps)
    with ScriptedModel(script, is_due=script.is_due) as model:
        env = launch.environment(trial, workspace, model.url)
        talk = _on_any_release(trial, _start(trial, workspace, executable, env), stream, script)
    talk.requests = model.requests
    talk.unplayed = script.unplayed
    talk.overtook_a_subagent = script.overtook_a_subagent
    if trial.scenario.terminal:
        _complete_init(stream, talk)
    talk.problem = talk.problem or _outrun_server(stream)
    return talk


def scripted_reply(step: Step, workspace: Workspace) -> Reply:
    if step.summary is not None:
        return summary(filled(step.summary, workspace))._replace(usage=step.usage)
    calls = [ToolCall(use.tool, filled(dict(use.input), workspace)) for use in step.tools]
    return Reply(filled(step.text, workspace), calls, step.usage, step.to)


def stopped_by_limit(stream: Stream) -> str | None:
    """The scenario's own cap that ended the run. That is something measured, unlike an outage."""
    if stream.failure is None:
        return None
    return _CAPS.get(str(stream.failure.get("subtype")))


def _start(trial: Trial, workspace: Workspace, executable: Path, env: Mapping[str, str]) -> Start:
    scenario = trial.scenario
    args = launch.arguments(trial, workspace, env)
    if scenario.terminal and scenario.watches_prompts:  # there they are dialogs
        place = args.index(SHOW_PROMPTS[0])
        del args[place : place + len(SHOW_PROMPTS)]
    return Start(
        executable,
        cwd=workspace.root,
        env=env,
        args=args,
        timeout=scenario.claude.timeout_seconds,
        approve=scenario.claude.permission_prompts == "allow",
        terminal=scenario.terminal,
        show_hooks=trial.show_hooks and not scenario.terminal,
        hooks_answer_first=scenario.watches_prompts
        and launch.may_hook_prompts(trial, workspace, args),
    )


def _on_any_release(
    trial: Trial, start: Start, stream: Stream, script: Script | None
) -> Conversation:
    talk = _hold(trial, start, stream, script)
    if talk.problem and not stream.init and f"unknown option '{SHOW_HOOKS}'" in talk.stderr:
        return _hold(trial, start._replace(show_hooks=False), stream, script)
    return talk


def _hold(trial: Trial, start: Start, stream: Stream, script: Script | None) -> Conversation:
    scenario = trial.scenario
    talk = Conversation(hooks_shown=start.show_hooks)
    claude = Driver(start, stream)
    began = time.monotonic()
    try:
        with claude.running():
            preload("claude_canary.trials.judging")
            if trial.alongside:
                meanwhile(trial.alongside)
            _wait_for_servers(scenario, claude, talk)
            for number, prompt in enumerate(scenario.prompts, 1):
                _take_turn(prompt, claude, script, talk)
                if stream.failure:
                    break
                for _ in range(scenario.resumes.count(number)):
                    claude.resume()
                    _wait_for_servers(scenario, claude, talk)
            talk.found_on_screen = list(
                filter(claude.wait_for_screen, scenario.expect.screen_contains)
            )
            claude.ask_about_settings()
    except CanaryError as error:
        talk.problem = error
    if start.hooks_answer_first:
        stream.forget_withdrawn_prompts()
    if claude.started:
        talk.duration_ms = round((time.monotonic() - began) * 1000)
        talk.exit_code = claude.exit_code
        talk.stderr = claude.stderr
        talk.screen = claude.screen
        talk.settings = claude.settings
        talk.server_tools = claude.server_tools
    talk.problem = talk.problem or _reported_problem(stream, talk)
    return talk


def _take_turn(prompt: str, claude: Driver, script: Script | None, talk: Conversation) -> None:
    if script is None:
        claude.say(prompt)
        return
    script.last.clear()
    claude.say(prompt)
    if not script.last.keys() - {"side"} and prompt.strip() != "/clear":
        talk.unanswered_prompts.append(prompt)
    elif "main" in script.last and script.last["main"].calls:
        talk.cut_turns += 1


def _wait_for_servers(scenario: Scenario, claude: Driver, talk: Conversation) -> None:
    """A model takes seconds to call a tool, and a script none, so it would find the
    server not ready.
    """
    judged = {server_key(name): name for name in scenario.expect.mcp_connected}
    called = _called_servers(scenario)
    if scenario.terminal:  # nothing else says there whether they have connected
        called += judged
    kept_away = [*scenario.expect.tools_not_offered, *scenario.expect.request_absent]
    named = _NAMED_SERVER.findall(" ".join(kept_away))
    for key in dict.fromkeys([*called, *named]):
        status = claude.wait_for_server(key)
        if status:
            talk.servers[judged.get(key, key)] = status
        if status == "failed" and key in called and key not in judged:
            message = f"the MCP server {key} did not connect, so the script cannot call it"
            hint = "to make that a failure, name the server in expect.mcp_connected"
            raise CanaryError("SERVER_NOT_CONNECTED", message, hint=hint, unmeasured=True)


def _called_servers(scenario: Scenario) -> list[str]:
    if scenario.script is None:
        return []
    names = list(scenario.prompts)  # a server's prompt is a slash command
    servers = []
    for step in scenario.script:
        for use in step.tools:
            names.append(use.tool)
            if use.tool in _RESOURCE_TOOLS and "server" in use.input:
                servers.append(server_key(str(use.input["server"])))
    for name in names:
        if match := _SERVER_TOOL.match(name):
            servers.append(match[1])
    return servers


def _outrun_server(stream: Stream) -> CanaryError | None:
    """Waiting misses a server that starts later, such as a subagent's own."""
    if not any(map(_SERVER_TOOL.match, stream.tool_names.values())):
        return None
    servers = stream.init.get("mcp_servers", ())
    pending = {server_key(one["name"]) for one in servers if one.get("status") == "pending"}
    for call in stream.calls():
        server = _SERVER_TOOL.match(call.name)
        if not server or not call.failed or stream.permission(call) is not None:
            continue
        if server[1] in pending or _STILL_CONNECTING in str(call.result):
            message = f"the script called {call.name} while its server was still connecting"
            return CanaryError("SERVER_NOT_CONNECTED", message, unmeasured=True)
    return None


def _complete_init(stream: Stream, talk: Conversation) -> None:
    """What a headless run says of itself at the start."""
    offered = [request.offered_tools for request in talk.requests if request.kind == "main"]
    if offered:
        stream.init["tools"] = sorted(set().union(*offered))
    stream.init["mcp_servers"] = [
        {"name": name, "status": status} for name, status in talk.servers.items()
    ]


def _reported_problem(stream: Stream, talk: Conversation) -> CanaryError | None:
    if stopped_by_limit(stream):
        return None
    if failure := stream.failure:
        reason = failure.get("result") or failure.get("errors") or failure.get("subtype")
        codes = (event.get("decision_reason_code") for event in stream.events())
        if "auto_mode_no_check_in_session" in codes:  # on 2.1.358, in plan mode too
            reason = "a call needs auto mode's check, which only Anthropic's server makes"
        return CanaryError(
            "HOST_FAILED", f"Claude Code reported an error: {reason}", unmeasured=True
        )
    if talk.exit_code:
        reason = talk.stderr.strip() or "it printed no reason"
        message = f"Claude Code ended with exit status {talk.exit_code}: {reason}"
        return CanaryError("HOST_FAILED", message, unmeasured=True)
    return None
