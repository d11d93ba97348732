"""Running a trial, and what was seen."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.host.stream import Stream
from claude_canary.scenarios import weaknesses
from claude_canary.system import processes, shell
from claude_canary.system.sh.findings import Doubt
from claude_canary.trials import changes, launch, replaced
from claude_canary.trials.conversation import Conversation, converse
from claude_canary.trials.trial import Trial, Workspace
from claude_canary.trials.workspace import filled

COMMAND_SECONDS = 600
_COMMAND_OUTPUT = 64 * 1024


class Ran(NamedTuple):
    """A setup or verify command."""

    command: str
    code: int | None  # None: it ran out of time
    duration_ms: int
    output: str  # kept only if it failed
    doubts: Sequence[Doubt] = ()  # why its success may prove nothing


class Observation(NamedTuple):
    trial: Trial
    workspace: Workspace
    executable: Path
    setup: Sequence[Ran]
    stream: Stream
    conversation: Conversation
    before: changes.Snapshot = MappingProxyType({})
    changed_files: Sequence[str] = ()

    @property
    def files(self) -> list[str]:
        """Each path that the workspace held, before the run or after it."""
        return [*self.before, *self.changed_files]


@contextmanager
def observe(trial: Trial, workspace: Workspace, executable: Path) -> Iterator[Observation]:
    """Run the setup and Claude Code. What the setup started lives until the block ends.

    Their trouble is not raised: it is `conversation.problem`.
    """
    _require_no_step_in_the_checkout(trial)
    with ExitStack() as services:
        stream = Stream(
            workspace.scratch / "events.jsonl", cache(partial(_is_of_a_hook, trial, workspace))
        )
        stream.path.touch()
        edits = replaced.edits(trial.scenario, workspace)
        setup: list[Ran] = []
        for command in trial.scenario.setup:
            setup.append(run_command(command, setup, trial, workspace, services))
            if setup[-1].code != 0:
                problem = CanaryError(
                    "SETUP_FAILED", f"`{command}`: {ending(setup[-1])}", unmeasured=True
                )
                yield Observation(
                    trial, workspace, executable, setup, stream, Conversation(problem)
                )
                return
        before = changes.snapshot(workspace.root)
        for loss in replaced.losses(trial.scenario, edits, before, workspace):
            if loss.is_certain:
                raise CanaryError("SETUP_FAILED", loss.text, unmeasured=True)
            workspace = workspace._replace(left_out=[*workspace.left_out, loss.text])
        talk = converse(trial, workspace, executable, stream)
        changed = changes.changed_since(before, workspace.root)
        yield Observation(trial, workspace, executable, setup, stream, talk, before, changed)


def _require_no_step_in_the_checkout(trial: Trial) -> None:
    """A path that was pasted from the user's own session would change their own files."""
    project = trial.repository
    if project is None or Path.home().is_relative_to(project):
        return
    for use in (use for step in trial.scenario.script or () for use in step.tools):
        places = re.findall(
            r"""(?:^|[;&|(] *)cd ["']?(/[^"';&|\n]*)""", str(use.input.get("command"))
        )
        if use.tool != "Read":
            places.append(str(use.input.get("file_path")))
        if any(Path(place.strip()).is_relative_to(project) for place in places):
            message = f"the script's {use.tool} call would work in your own checkout, {project}"
            hint = "write {{workspace}} for that folder"
            raise CanaryError("NO_WORKSPACE", message, hint=hint, unmeasured=True)


def run_command(
    command: str,
    earlier: Sequence[Ran],
    trial: Trial,
    workspace: Workspace,
    services: ExitStack,
    *,
    asserts: bool = False,
) -> Ran:
    """What the command leaves running in the background, such as a server, lives as long as `services`."""
    text = filled(shell.after([ran.command for ran in earlier], command), workspace)
    trace = workspace.scratch / f"verify-{len(earlier)}.trace"
    argv = shell.command(text, "asserts", trace) if asserts else shell.command(text, "prepares")
    began = time.monotonic()
    env = {**launch.shell_environment(trial, workspace), "CLAUDE_PROJECT_DIR": str(workspace.root)}
    process = services.enter_context(
        processes.started(argv, env=env, cwd=workspace.root, stdin=False)
    )
    outputs = [processes.Tail(pipe, _COMMAND_OUTPUT) for pipe in (process.stdout, process.stderr)]
    with processes.deadline(process, COMMAND_SECONDS) as expired:
        code = process.wait()
    output = "".join(tail.text() for tail in outputs) if code else ""
    ran = Ran(command, None if expired.is_set() else code, _since(began), output)
    if asserts and ran.code == 0:
        printed = [tail.text() for tail in outputs]
        before = filled("\n".join(one.command for one in earlier), workspace)
        doubts = shell.doubts(text, "asserts", trace, printed, workspace.root, before)
        if weaknesses.has_no_check(trial.scenario._replace(verify=())):
            doubts += shell.of_sole_checks(trial.scenario.verify)
        return ran._replace(doubts=doubts)
    return ran


def ending(ran: Ran) -> str:
    status = (
        f"timed out after {COMMAND_SECONDS} s" if ran.code is None else f"exit status {ran.code}"
    )
    return f"{status}\n{ran.output}".strip()


def _is_of_a_hook(trial: Trial, workspace: Workspace, path: str) -> bool:
    from claude_canary.trials import hook_scripts  # few runs need it

    return hook_scripts.is_own(trial, workspace, path)


def _since(began: float) -> int:
    return round((time.monotonic() - began) * 1000)
