"""`canary record`, `canary save` and `canary replay`."""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path

from claude_canary.cli.commands.scenario import (
    add_executable,
    add_save_script,
    add_scenario,
    add_spending,
    run_once,
    trial_of,
)
from claude_canary.cli.parsing import Parser
from claude_canary.errors import CanaryError
from claude_canary.report import Report
from claude_canary.scenarios import recording, saving
from claude_canary.scenarios.loading import load_scenario
from claude_canary.suites.suite_file import from_here
from claude_canary.system import git
from claude_canary.system.terminal import progress

_REWORDED = "Secrets or paths of your own were taken out of the prompt: check that it still says what you meant."


def record(parser: Parser) -> None:
    _add_task(parser)
    parser.add_argument("--prompt", required=True, metavar="TEXT", help="what you are about to ask Claude Code")
    parser.add_argument("-e", "--executable", default="claude", metavar="PATH", help="the Claude Code that you use")
    parser.add_argument("--model", help="the model for replays")
    parser.add_argument("-f", "--force", action="store_true", help="restart a recording of this name")
    parser.runs(_record, example='canary record fix-login --prompt "Fix the login test." --verify "npm test"')


def save(parser: Parser) -> None:
    _add_task(parser)
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="from the top of the repository (default: .canary/NAME.canary.yml)"
    )
    parser.add_argument("-f", "--force", action="store_true", help="replace that file if it exists")
    parser.runs(_save, example="canary save fix-login")


def replay(parser: Parser) -> None:
    add_scenario(parser)
    add_executable(parser)
    add_spending(parser)
    add_save_script(parser)
    parser.runs(_replay, example="canary replay .canary/fix-login.canary.yml --max-budget-usd 1", judges=True)


def _add_task(parser: Parser) -> None:
    parser.add_argument("name", nargs="?", help="the recording's name")
    parser.add_argument("--name", dest="named", metavar="NAME", help="the same")
    for flag, when in (("--setup", "before"), ("--verify", "after")):
        parser.add_argument(
            flag, nargs="+", action="extend", default=[], metavar="COMMAND", help=f"to run {when} each replay"
        )


def _record(args: argparse.Namespace) -> Report:
    task = recording.Task(_name(args), args.prompt, tuple(args.setup), tuple(args.verify), args.executable, args.model)
    pending = recording.start(_repository(), task, args.force)
    summary = [
        f"Recording {task.name} from commit {pending.commit[:12]}.",
        *([_REWORDED] if pending.prompt_redacted else ()),
        f"Next: do the task in Claude Code as you always do, then `canary save {task.name}`.",
    ]
    data = {"name": task.name, "gitCommit": pending.commit, "promptRedacted": pending.prompt_redacted}
    return Report("record", "pass", summary, data=data)


def _save(args: argparse.Namespace) -> Report:
    name, repository = _name(args), _repository()
    scenario = recording.finish(repository, name, tuple(args.setup), tuple(args.verify))
    target = repository / (args.output or f".canary/{name.lower()}.canary.yml")
    if repository not in target.resolve().parents:
        raise CanaryError("USAGE", f"{args.output} is outside the repository", hint="save it inside, then move it")
    path = Path(from_here(target))
    saving.check_target(path, None if args.force else "name another with -o, or replace it with --force")
    saving.save_scenario(scenario, path)
    recording.forget(repository, name)
    changed = sorted(scenario.expect.files_exist + scenario.expect.files_absent)
    summary = [
        f"Wrote {path}, which expects changes to:",
        *(f"  {file}" for file in changed),
        *(() if scenario.verify else ["It checks which files change, not how: add `verify` commands for that."]),
        f"Next: `canary replay {shlex.quote(str(path))}`, which uses a live model and costs money.",
    ]
    return Report("save", "pass", summary, data={"scenarioPath": path.as_posix(), "changedFiles": changed})


def _replay(args: argparse.Namespace) -> Report:
    scenario = load_scenario(args.scenario)
    if scenario.recording is None:
        raise CanaryError("USAGE", f"{args.scenario} was not recorded", hint="use `canary run`")
    if scenario.recording.prompt_redacted:
        progress(_REWORDED)
    args.ref, args.dirty = git.commit(_repository(), scenario.recording.git_commit), False
    return run_once(trial_of(scenario, args), args)


def _name(args: argparse.Namespace) -> str:
    names = set(filter(None, (args.name, args.named)))
    if len(names) != 1:
        raise CanaryError("USAGE", "give the recording one name")
    return str(names.pop())


def _repository() -> Path:
    repository = git.root(Path.cwd())
    if repository is None:
        raise CanaryError("USAGE", "a recording needs a git repository, and this folder is in none")
    return repository
