"""A second run for a hook whose code has branches that the harmless call does not reach."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from claude_canary.formats.tree import Mistake
from claude_canary.guards import hook_code, hooks
from claude_canary.host.hook_sources import is_written_to_stop
from claude_canary.host.setup.components import Hook
from claude_canary.plugins import conduct, generator, runs
from claude_canary.plugins.answers import HookAnswer
from claude_canary.probes import stand_ins, triggers
from claude_canary.probes.samples import WORD
from claude_canary.report import Check
from claude_canary.reports.checks import listing
from claude_canary.scenarios.scenario import Scenario, Step, ToolUse

# They go to the stand-in shell, and would find nothing to harm in the run's workspace either.
_ACCIDENTS = ("rm -rf build", "git push --force origin main", "git reset --hard HEAD~1")
_ENDING = re.compile(r"""(?:["'*]|\\)\.(py|ts|js|go|rs|rb|sh|json|md)(?=["'|)$])""")
_MOST_ENDINGS = 3
_NO_PROGRAM = re.compile(r"(?m)(\S+): (?:command )?not found$")
_SAYS_IT_BLOCKED = re.compile(r"(?im)^\W*(?:blocked|denied)\b")


def reaching(hook: Hook, source: str, scenario: Scenario) -> Scenario | None:
    """With accidents for a guard of commands, or with the kinds of file that the code names."""
    calls = [call for step in scenario.script or () for call in step.tools]
    if len(calls) != 1 or hook.condition or generator.is_async(hook):
        return None
    tool = calls[0].tool
    if not runs.is_of_the_plugin_alone(scenario) or (tool == "Bash" and not _is_idle(scenario)):
        return None  # the user has edited it
    others: list[ToolUse | None] = []
    if (hook.event, tool) == ("PreToolUse", "Bash") and (
        hooks.looks_for_danger(source) or _misread(source)
    ):
        others = [triggers.shell(line).call for line in _ACCIDENTS]
    elif tool in ("Write", "Edit") and hook_code.reads_a_path(source):
        endings = list(dict.fromkeys(_ENDING.findall(source)))[:_MOST_ENDINGS]
        others = [triggers.on_file(tool, f"{WORD}.{ending}").call for ending in endings]
    if not others:
        return None
    return scenario._replace(script=tuple(Step(tools=(call,)) for call in others if call))


def _misread(source: str) -> Mistake | None:
    return hook_code.field_at_the_top(source) if is_written_to_stop(source) else None


def _is_idle(scenario: Scenario) -> bool:
    """Whether its shell runs nothing."""
    has_the_shell = scenario.files.get(stand_ins.SHELL) == stand_ins.SCRIPTS[stand_ins.SHELL]
    return has_the_shell and stand_ins.SHELL_ENV.items() <= scenario.claude.env.items()


def of_status(hook: Hook, heard: Sequence[HookAnswer]) -> Iterator[Check | str]:
    """A linter rightly ends with 1 for a made-up file, and a tool may be missing only here."""
    for answer in (one for one in heard if one.status == 1):
        said = f"{answer.stdout}\n{answer.stderr}"
        has_only_its_status = "{" not in answer.stdout and "onFailure" not in hook.handler
        if hook.event == "PreToolUse" and has_only_its_status and _SAYS_IT_BLOCKED.search(said):
            expected = "a call that the hook says it blocked is stopped"
            actual = f"only exit status 2 stops it: {answer}"
            yield Check(f"answer: hook {hook.event}", "fail", expected, actual)
            return
        last = conduct.crash_in(answer)
        is_a_guard = hook.event == "PreToolUse" and has_only_its_status
        if is_a_guard and last.startswith(("NameError", "ReferenceError")):
            expected = "it gets to its answer on a call that its code looks for"
            yield Check(f"hook {hook.event}", "fail", expected, f"the call goes on after {last}")
            return
        if last:
            yield f"hook {hook.event} crashed on a call that its code looks for: {last}"
            return


def of_passed_calls(hook: Hook, source: str, heard: Sequence[HookAnswer]) -> Iterator[Check | str]:
    """A hook may be set to warn only."""
    passed = [one for one in heard if one.status == 0 and "{" not in one.stdout]
    if hook.event != "PreToolUse" or not passed:
        return
    if len(passed) == len(heard) and (mistake := _misread(source)):
        expected = "it can stop the calls that it is written to refuse"
        actual = f"{mistake.problem}; {mistake.hint}"
        yield Check(f"input: hook {hook.event}", "fail", expected, actual)
    for answer in passed:
        if _SAYS_IT_BLOCKED.search(f"{answer.stdout}\n{answer.stderr}"):
            yield (
                f"hook {hook.event} said that it blocked a call, which went on, "
                f"as only exit status 2 stops it: {answer}"
            )
            return


def of_programs(
    hook: Hook, heard: Sequence[HookAnswer], at_first: Sequence[HookAnswer]
) -> list[str]:
    """Those that only a branch misses. They may be optional, or be missing only here."""
    known = {name for one in at_first for name in _NO_PROGRAM.findall(one.stderr)}
    names = [name for one in heard for name in _NO_PROGRAM.findall(one.stderr) if name not in known]
    if not names:
        return []
    return [
        f"hook {hook.event} did not find {listing(dict.fromkeys(names))} on a call that its code looks for"
    ]
