"""Running the scenario of one hook of a plugin."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from claude_canary.guards import hook_code, hooks
from claude_canary.host.releases import order
from claude_canary.host.setup.components import Hook, Surface
from claude_canary.plugins import (
    answers,
    async_hooks,
    branches,
    broken_hooks,
    conduct,
    copies,
    generator,
    lost_answers,
    named_files,
    runs,
)
from claude_canary.plugins.answers import HookAnswer
from claude_canary.plugins.runs import PluginRun, Remark
from claude_canary.report import Check, overall
from claude_canary.scenarios import tool_names
from claude_canary.scenarios.hook_names import OF_A_TOOL
from claude_canary.scenarios.permission_rules import Places
from claude_canary.scenarios.scenario import Hooks, Scenario
from claude_canary.trials.observation import Observation
from claude_canary.trials.runner import Runner
from claude_canary.trials.trial import Trial

_CLEARS_HEADLESS = "2.1.140"  # 2.1.113 has /clear only in a terminal
_NEEDING_NO_CALL = ("claude", "plugins_loaded")


def run(runner: Runner, plugin: Surface, trial: Trial, hook: Hook) -> PluginRun:
    """Releases differ in their tools, so only a run tells which of a matcher's can be called."""
    offered: list[str] = []
    unstarted: list[Remark] = []
    is_unannounced = False

    def remarks(seen: Observation) -> Iterator[Remark]:
        nonlocal is_unannounced
        is_unannounced = async_hooks.is_unannounced(hook, seen)
        offered.extend(seen.stream.init.get("tools", ()))
        if _unoffered(trial.scenario, hook, offered):
            unstarted.extend(named_files.missing(plugin, [named_files.of_hook(hook)], seen))
        elif not is_unannounced:
            yield from _remarks(runner, plugin, trial, hook, seen)

    result = runs.run(
        runner, _observed(plugin, trial, hook, copies.installed_place(plugin)), remarks
    )
    if is_unannounced:
        return run(runner, plugin, *async_hooks.announced(trial, hook))
    lacking = _unoffered(trial.scenario, hook, offered)
    if not lacking:
        return result
    for other in generator.alternatives(plugin, hook):
        if not _unoffered(other, hook, offered):
            return run(runner, plugin, _with_calls_of(other, trial), hook)
        lacking += _unoffered(other, hook, offered)
    return _untested(result, hook, lacking, unstarted)


def _unoffered(scenario: Scenario, hook: Hook, offered: Sequence[str]) -> list[str]:
    if hook.event not in OF_A_TOOL or not offered:
        return []
    called = [call.tool for step in scenario.script or () for call in step.tools]
    return [tool for tool in called if not any(tool_names.names(tool, one) for one in offered)]


def _with_calls_of(other: Scenario, trial: Trial) -> Trial:
    """The user's edits to options and variables stay."""
    saved = trial.scenario
    scenario = saved._replace(
        prompts=other.prompts,
        script=other.script,
        files={**other.files, **saved.files},
        claude=saved.claude._replace(env={**other.claude.env, **saved.claude.env}),
    )
    return trial._replace(scenario=scenario)


def _untested(
    result: PluginRun, hook: Hook, lacking: Sequence[str], remarks: Sequence[Remark]
) -> PluginRun:
    checks = [one for one in result.checks if one.id.startswith(_NEEDING_NO_CALL)]
    checks += [one for one in remarks if isinstance(one, Check)]
    reason = (
        f"hook {hook.event} is not tested, as Claude Code offers no "
        f"{' or '.join(dict.fromkeys(lacking))} in the run, and Canary can safely call nothing "
        "else that it matches"
    )
    return replace(
        result,
        checks=checks,
        verdict=overall(one.verdict for one in checks),
        doubts=[reason, *(one for one in remarks if isinstance(one, str))],
        tested=False,
    )


def _remarks(
    runner: Runner, plugin: Surface, trial: Trial, hook: Hook, seen: Observation
) -> Iterator[Remark]:
    if hook.type != "command":
        return
    installed = answers.heard(seen, hook)
    if generator.is_async(hook):
        yield from async_hooks.checks(hook, seen, installed)
        if not installed:
            if answers.has_started(seen):
                late = f"had not ended after {async_hooks.SECONDS} s"
                yield f"hook {hook.event} {late}, so only its start is tested"
            return
    misuses = broken_hooks.of_answers(hook, installed)
    yield from misuses or _blankets(runner, plugin, trial, hook, installed)
    complaints = broken_hooks.of_complaints(plugin, hook, installed)
    yield from complaints or conduct.caught_errors(hook, installed)
    shown = "\n".join(request.text for request in seen.conversation.requests)
    yield from lost_answers.remarks(plugin, hook, installed, shown)
    yield from conduct.unheard_texts(hook, installed)
    yield from _beside_its_folder(runner, plugin, trial, hook, seen)
    yield from _of_branches(runner, plugin, trial, hook, seen)


def _of_branches(
    runner: Runner, plugin: Surface, trial: Trial, hook: Hook, seen: Observation
) -> Iterator[Remark]:
    source = hooks.source_of(hook, plugin, Places(plugin.root, seen.workspace.scratch))
    found: list[Remark] = []
    if scenario := branches.reaching(hook, source, trial.scenario):
        other = trial._replace(scenario=scenario, label="with calls that it looks for")
        heard = _answers(runner, plugin, other, hook, copies.installed_place(plugin)) or []
        found += branches.of_status(hook, heard)
        found += branches.of_passed_calls(hook, source, heard)
        found += branches.of_programs(hook, heard, answers.heard(seen, hook))
        answered = [
            *lost_answers.refusals(hook, heard),
            *broken_hooks.of_complaints(plugin, hook, heard),
        ]
        found += [one for one in answered if isinstance(one, Check)]
    if hook.event == "PreToolUse" and not found:
        found += [
            f"hook {hook.event}: {one.problem}; {one.hint}"
            for one in hook_code.doubts(hook, source)
        ]
    yield from found


def _blankets(
    runner: Runner, plugin: Surface, trial: Trial, hook: Hook, heard: Sequence[HookAnswer]
) -> list[str]:
    doubts = list(conduct.blankets(hook, trial.scenario, heard))
    everyday = conduct.with_an_everyday_command(trial.scenario)
    if not (doubts and everyday):
        return doubts
    control = trial._replace(scenario=everyday, label="with an everyday command")
    again = _answers(runner, plugin, control, hook, copies.installed_place(plugin))
    if again is None:
        return doubts
    return list(conduct.blankets(hook, everyday, again))


def _beside_its_folder(
    runner: Runner, plugin: Surface, trial: Trial, hook: Hook, seen: Observation
) -> list[Check]:
    """A hook that speaks only once leaves a mark, in its folder or where the next run finds it."""
    place = copies.folder_place(plugin)
    marks = copies.remade(plugin, seen.workspace)
    from_folder = runs.loading(trial, place, partial(copies.copy_folder, plugin, without=marks))
    at_home = _answers(runner, plugin, from_folder._replace(label="from its folder"), hook, place)
    checks = answers.compared(hook, answers.heard(seen, hook), at_home)
    if all(one.verdict != "fail" for one in checks):
        return checks
    again = _answers(
        runner,
        plugin,
        trial._replace(label="installed, again"),
        hook,
        copies.installed_place(plugin),
    )
    if not again:
        return checks
    return answers.compared(hook, again, at_home)


def _observed(plugin: Surface, trial: Trial, hook: Hook, place: str) -> Trial:
    if hook.type != "command":
        return trial
    is_old = order(trial.release or _CLEARS_HEADLESS) < order(_CLEARS_HEADLESS)
    if is_old and "/clear" in trial.scenario.prompts and generator.is_traced(hook):
        trial = _in_terminal(trial)
    if generator.is_async(hook):
        trial = async_hooks.awaited(trial, plugin, hook, place)
    return answers.listened_to(trial, hook)


def _in_terminal(trial: Trial) -> Trial:
    """It reports neither plugins nor hooks, but the trace shows that the plugin's hook ran."""
    expect = trial.scenario.expect._replace(plugins_loaded=(), hooks=Hooks())
    return trial._replace(scenario=trial.scenario._replace(terminal=True, expect=expect))


def _answers(
    runner: Runner, plugin: Surface, trial: Trial, hook: Hook, place: str
) -> list[HookAnswer] | None:
    """None if that run could not be measured."""
    heard: list[list[HookAnswer]] = []

    def listen(seen: Observation) -> list[Check]:
        heard.append(answers.heard(seen, hook))
        return []

    runner.run(_observed(plugin, trial, hook, place), listen)
    return next(iter(heard), None)
