"""Running a trial, and what was seen."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.host.model import ScriptedModel
from claude_canary.host.requests import Request
from claude_canary.host.script import Reply, Script, ToolCall, summary
from claude_canary.host.session import SHOW_HOOKS, conversation
from claude_canary.host.stream import Stream
from claude_canary.scenarios.scenario import Step
from claude_canary.system import processes
from claude_canary.trials import changes, launch
from claude_canary.trials.trial import Trial, Workspace
from claude_canary.trials.workspace import disposable, filled

COMMAND_SECONDS = 600
_COMMAND_OUTPUT = 64 * 1024


class Ran(NamedTuple):
    """A setup or verify command."""

    command: str
    code: int | None  # None: it ran out of time
    duration_ms: int
    output: str  # kept only if it failed


class Conversation(NamedTuple):
    """How Claude Code's part ended. With a `problem`, nothing else that was seen is evidence."""

    problem: CanaryError | None = None
    exit_code: int | None = None
    stderr: str = ""
    duration_ms: int | None = None
    requests: Sequence[Request] = ()  # only a scripted run's are seen
    unplayed: Sequence[Reply] = ()
    hooks_shown: bool = True


class Observation(NamedTuple):
    trial: Trial
    workspace: Workspace
    executable: Path
    setup: Sequence[Ran]
    stream: Stream
    conversation: Conversation
    before: changes.Snapshot = MappingProxyType({})
    changed_files: Sequence[str] = ()


@contextmanager
def observe(trial: Trial) -> Iterator[Observation]:
    """Run the setup and Claude Code. The workspace and the stream's events exist until the block ends.

    Raises CanaryError if there is no executable or no workspace. Later trouble is `conversation.problem`.
    """
    executable = launch.find_executable(trial)
    with disposable(trial) as workspace, ExitStack() as services:
        stream = Stream(workspace.scratch / "events.jsonl")
        stream.path.touch()
        setup: list[Ran] = []
        for command in trial.scenario.setup:
            setup.append(run_command(command, trial, workspace, services))
            if setup[-1].code != 0:
                problem = CanaryError("SETUP_FAILED", f"`{command}`: {ending(setup[-1])}", unmeasured=True)
                yield Observation(trial, workspace, executable, setup, stream, Conversation(problem))
                return
        before = changes.snapshot(workspace.root)
        talk = _with_model(trial, workspace, executable, stream)
        changed = changes.changed_since(before, workspace.root)
        yield Observation(trial, workspace, executable, setup, stream, talk, before, changed)


def run_command(command: str, trial: Trial, workspace: Workspace, services: ExitStack) -> Ran:
    """What the command leaves running in the background, such as a server, lives as long as `services`."""
    argv = [os.environ.get("COMSPEC", "cmd.exe"), "/c", command] if os.name == "nt" else ["/bin/sh", "-c", command]
    began = time.monotonic()
    env = launch.shell_environment(trial, workspace)
    process = services.enter_context(processes.started(argv, env=env, cwd=workspace.root, stdin=False))
    outputs = [processes.Tail(pipe, _COMMAND_OUTPUT) for pipe in (process.stdout, process.stderr)]
    with processes.deadline(process, COMMAND_SECONDS) as expired:
        code = process.wait()
    output = "".join(tail.text() for tail in outputs) if code else ""
    return Ran(command, None if expired.is_set() else code, _since(began), output)


def ending(ran: Ran) -> str:
    status = f"timed out after {COMMAND_SECONDS} s" if ran.code is None else f"exit status {ran.code}"
    return f"{status}\n{ran.output}".strip()


def _with_model(trial: Trial, workspace: Workspace, executable: Path, stream: Stream) -> Conversation:
    steps = trial.scenario.script
    script = Script(scripted_reply(step, workspace) for step in steps or ())
    with nullcontext() if steps is None else ScriptedModel(script) as model:
        env = launch.environment(trial, workspace, model.url if model else None)
        talk = _converse(trial, workspace, executable, env, stream)
        if talk.problem and not stream.init and f"unknown option '{SHOW_HOOKS}'" in talk.stderr:
            trial = replace(trial, show_hooks=False)
            talk = _converse(trial, workspace, executable, env, stream)
    requests = model.requests if model else ()
    return talk._replace(requests=requests, unplayed=script.unplayed, hooks_shown=trial.show_hooks)


def _converse(
    trial: Trial, workspace: Workspace, executable: Path, env: Mapping[str, str], stream: Stream
) -> Conversation:
    claude, args = trial.scenario.claude, launch.arguments(trial, workspace, env)
    approve = claude.permission_prompts == "allow"
    began, session, problem = time.monotonic(), None, None
    talking = conversation(
        executable,
        cwd=workspace.root,
        env=env,
        args=args,
        timeout=claude.timeout_seconds,
        approve=approve,
        show_hooks=trial.show_hooks,
    )
    try:
        with stream.path.open("w", encoding="ascii") as file, talking as session:
            for prompt in trial.scenario.prompts:
                for event in () if stream.failure else session.turn(prompt):
                    stream.add(event, file)
            for event in session.close():
                stream.add(event, file)
    except CanaryError as error:
        problem = error
    if session is None:
        return Conversation(problem)
    talk = Conversation(problem, session.exit_code, session.stderr.text(), _since(began))
    return talk._replace(problem=problem or _problem(stream, talk))


def stopped_by_limit(stream: Stream) -> str | None:
    """The scenario's own cap that ended the run. That is something measured, unlike an outage."""
    caps = {"error_max_turns": "claude.max_turns", "error_max_budget_usd": "claude.max_budget_usd"}
    return caps.get(str(stream.failure.get("subtype"))) if stream.failure else None


def _problem(stream: Stream, talk: Conversation) -> CanaryError | None:
    if stopped_by_limit(stream):
        return None
    if failure := stream.failure:
        reason = failure.get("result") or failure.get("errors") or failure.get("subtype")
        return CanaryError("HOST_FAILED", f"Claude Code reported an error: {reason}", unmeasured=True)
    if talk.exit_code:
        message = (
            f"Claude Code ended with exit status {talk.exit_code}: {talk.stderr.strip() or 'it printed no reason'}"
        )
        return CanaryError("HOST_FAILED", message, unmeasured=True)
    return None


def scripted_reply(step: Step, workspace: Workspace) -> Reply:
    if step.summary is not None:
        return Reply(summary(filled(step.summary, workspace)).text, usage=step.usage, to="compaction")
    calls = [ToolCall(use.tool, filled(dict(use.input), workspace)) for use in step.tools]
    return Reply(filled(step.text, workspace), calls, step.usage, step.to)


def _since(began: float) -> int:
    return round((time.monotonic() - began) * 1000)
