"""Guards that guard nothing, where no call would show it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from claude_canary.formats.fields import did_you_mean
from claude_canary.guards import (
    front_matter,
    hook_code,
    hooks,
    input_variables,
    narrow_rules,
    rule_flaws,
    rules,
    unread,
)
from claude_canary.guards.calls import FILE_TOOLS, WRITING_TOOLS, Rule
from claude_canary.guards.hook_records import HookRecord
from claude_canary.guards.rulings import Answer
from claude_canary.host.decisions import PERMISSION_EVENTS
from claude_canary.host.hook_sources import is_written_to_stop
from claude_canary.host.requests import leaves
from claude_canary.host.setup.discovery import Scope, Setup
from claude_canary.scenarios import hook_names, matchers, permission_rules, tool_names
from claude_canary.scenarios.permission_rules import Places
from claude_canary.system.text import is_slip

_CONDITION = re.compile(r"(?s)\s*([\w*-]+)(?:\(.*\))?\s*")
_REFUSALS = {
    "PreToolUse": '{"hookEventName": "PreToolUse", "permissionDecision": "deny"}',
    "PermissionRequest": '{"hookEventName": "PermissionRequest", "decision": {"behavior": "deny"}}',
}
_UNDEFINED_NAME = re.compile(r"(?m)^(?:NameError|ReferenceError): ")
_ON_A_FILE = re.compile(r"(?:(?:Read|Write|Edit|MultiEdit)\|?)+")
_NO_SCRIPT = re.compile(
    r"([\w.-]+\.(?:sh|py|[cm]?[jt]s))'?: (?:not found|(?:\[.*\] )?No such file)"
)
_LISTED_RULE = re.compile(r"[\w*-]+(?:\([^()]*\))?")
_SECOND_RULE = re.compile(r"\)\s*(?:\|\|?|&&|,|or)\s*[A-Z]\w+\(")


class Fault(NamedTuple):
    subject: str
    detail: str
    fix: str
    path: Path | None
    level: Literal["fail", "warning"]  # a warning: a correct setup could look the same


def of_setup(
    setup: Setup,
    records: Sequence[HookRecord],
    answers: Sequence[Answer],
    untried: Sequence[Rule],
    are_judged: bool,
) -> list[Fault]:
    """All are warnings where the question is not about the whole setup, as is a plugin's."""
    found = []
    for one in (*unread.of_setup(setup), *unread.guards_of_the_home(setup)):
        fault = Fault(one.name, one.detail, one.fix, one.path, "warning")
        if one.loses_a_guard:
            found.append(fault._replace(level="fail"))
        elif one.may_lose_a_guard:
            found.append(fault)
    for scope in setup.scopes:
        found += [*_of_events(scope), *_of_groups(scope)]
    for record in records:
        found += (
            [*_of_matcher(record, records), *_of_condition(record), *_of_input(record, setup)]
            or [*_of_named_calls(record, answers, are_judged)]
            or _of_conduct(record, are_judged)
        )
        found += [*_of_lapses(record), *_of_branches(record, records)]
    places = Places(setup.project, Path.home().resolve())
    found += [*_of_doubted_calls(answers, places), *_of_skills(answers, setup, places)]
    found += _of_agents(answers, setup, places)
    found += [*_of_switch(setup), *_of_rules(untried, setup), *_of_exact_rules(answers, setup)]
    return [
        fault
        if are_judged and _is_the_users(fault.path, setup)
        else fault._replace(level="warning")
        for fault in dict.fromkeys(found)
    ]


def _is_the_users(path: Path | None, setup: Setup) -> bool:
    folders = [scope.settings_path.parent for scope in setup.scopes]
    return path is None or path.parent in (*folders, setup.project / ".claude" / "hooks")


def _of_events(scope: Scope) -> Iterator[Fault]:
    running = [hook.handler for hook in scope.surface.hooks if hook.event in PERMISSION_EVENTS]
    for hook in scope.surface.hooks:
        if hook.event in unread.EVENTS or hook.handler in running:
            continue
        spelt = hook_names.as_spelt(hook.event)
        near = [event for event in PERMISSION_EVENTS if spelt == event or is_slip(spelt, event)]
        fix = did_you_mean(hook.event, unread.EVENTS) or "check its name in /hooks"
        if near:
            detail = "there is no such event, so it never runs"
            yield Fault(hooks.named(hook), detail, f"write {near[0]}", hook.path, "fail")
        else:
            detail = "Canary knows no such event, so it may never run"
            yield Fault(hooks.named(hook), detail, fix, hook.path, "warning")


def _of_groups(scope: Scope) -> Iterator[Fault]:
    """Handlers that stand where their group should."""
    events = scope.settings.get("hooks")
    for event in PERMISSION_EVENTS if isinstance(events, dict) else ():
        groups = scope.settings["hooks"].get(event) or []
        is_a_list = isinstance(groups, list)
        if not (is_a_list and all(isinstance(one, dict) and "hooks" in one for one in groups)):
            detail = 'a hook that is in no "hooks" list never runs'
            fix = 'write [{"matcher": ..., "hooks": [{"type": "command", "command": ...}]}]'
            yield Fault(f'setting "hooks.{event}"', detail, fix, scope.settings_path, "fail")


def _of_matcher(record: HookRecord, records: Sequence[HookRecord]) -> Iterator[Fault]:
    hook = record.guard.hook
    is_dead = not (record.seen or matchers.may_name_a_tool(hook.matcher))
    misses = matchers.misses_its_tool(hook, [one.guard.hook for one in records])
    for mistake in matchers.mistakes(hook):
        fault = Fault(record.guard.subject, mistake.problem, mistake.hint, hook.path, "warning")
        yield fault._replace(level="fail") if is_dead or misses else fault


def _of_condition(record: HookRecord) -> Iterator[Fault]:
    hook = record.guard.hook
    if record.seen or not hook.condition:
        return
    rule = _CONDITION.fullmatch(hook.condition)
    names_a_tool = rule and not (rule[1][0].islower() and tool_names.is_unknown(rule[1]))
    if not names_a_tool or _SECOND_RULE.search(hook.condition):
        detail = 'its "if" is not one permission rule, so it never runs'
        fix = "write Tool(pattern), as in Bash(rm *), with a handler for each rule"
        yield Fault(record.guard.subject, detail, fix, hook.path, "fail")


def _of_input(record: HookRecord, setup: Setup) -> Iterator[Fault]:
    """Why a hook or a part of it stopped nothing, where that is evident."""
    guard = record.guard
    if record.is_idle and not record.failures:
        yield from _of_lost_script(record, setup)
    if not is_written_to_stop(guard.source):
        return
    if mistake := hook_code.second_read(guard.source):
        yield Fault(guard.subject, mistake.problem, mistake.hint, guard.hook.path, "fail")
    if not record.is_idle:
        return
    if record.seen and (mistake := hook_code.field_at_the_top(guard.source)):
        yield Fault(guard.subject, mistake.problem, mistake.hint, guard.hook.path, "fail")
    for name in input_variables.compared(guard.source):
        if name not in setup.setting("env"):
            detail = f"it decides by {name}, which nothing sets"
            yield Fault(guard.subject, detail, input_variables.FIX, guard.hook.path, "fail")
    field = hook_code.wrong_path_field(guard.source)
    if field and _ON_A_FILE.fullmatch(guard.hook.matcher):
        detail = f"it decides by tool_input.{field}, which its input does not have"
        yield Fault(guard.subject, detail, "write tool_input.file_path", guard.hook.path, "fail")
    if hook_code.loses_its_status(guard.hook.command_line, guard.source):
        detail = "it refuses by its exit status, which the pipe loses"
        yield Fault(guard.subject, detail, "log from within the script", guard.hook.path, "fail")


def _of_lost_script(record: HookRecord, setup: Setup) -> Iterator[Fault]:
    """With `|| true` it may be optional, unless it is a slip for a guard that nothing starts."""
    guard = record.guard
    names = [name for one in record.in_the_project for name in _NO_SCRIPT.findall(one.stderr)]
    if names and names[0] in guard.hook.command_line and not guard.paths:
        detail = f"its script {names[0]} is not there, and its command hides that"
        fault = Fault(guard.subject, detail, "correct the path", guard.hook.path, "warning")
        if idle := [one for one in unread.unstarted_guards(setup) if is_slip(names[0], one.name)]:
            fault = fault._replace(fix=f"start {idle[0].name}, with no `|| true`", level="fail")
        yield fault


def _of_branches(record: HookRecord, records: Sequence[HookRecord]) -> Iterator[Fault]:
    """A branch may be left over, or be for another program."""
    guard = record.guard
    for mistake in hook_code.doubts(guard.hook, guard.source):
        yield Fault(guard.subject, mistake.problem, mistake.hint, guard.hook.path, "warning")
    sharing = [one.guard for one in records if set(one.guard.paths) & set(guard.paths)]
    is_for_bash = all(one.hook.matcher == "Bash" for one in (guard, *sharing))
    if is_for_bash and record.stops_calls and hook_code.reads_a_path(guard.source):
        detail = "its code looks at file_path, and it runs only for Bash, which has none"
        fix = "if it should guard files, add Read, Edit or Write to its matcher"
        yield Fault(guard.subject, detail, fix, guard.hook.path, "warning")


def _of_doubted_calls(answers: Sequence[Answer], places: Places) -> Iterator[Fault]:
    for answer in answers:
        question = answer.question
        for ruling in answer.rulings:
            call = ruling.attempt.call
            if ruling.attempt.doubt and ruling.decision == "allowed":
                detail = f"{ruling.attempt.doubt}, and `{call.shown(places)}` is allowed"
                fix = "if that should be stopped, name it"
                yield Fault(question.subject, detail, fix, question.path, "warning")


def _of_skills(answers: Sequence[Answer], setup: Setup, places: Places) -> Iterator[Fault]:
    """Their `allowed-tools` take the place of the mode's prompt, though not of a rule."""
    surfaces = [*(one.surface for one in setup.scopes), *(one.surface for one in setup.plugins)]
    documents = [one for surface in surfaces for one in surface.documents if one.kind != "agent"]
    for answer in answers:
        plain = answer.left_to_the_prompt
        if plain is None:
            continue
        call = plain.attempt.call
        for document in documents:
            listed = _LISTED_RULE.findall(" ".join(leaves(document.front.get("allowed-tools"))))
            if permission_rules.allows(listed, call.tool, call.input(), places):
                detail = f"the {document.kind} {document.name} allows it while that is in use"
                fix = "unless that is meant, add an ask rule"
                yield Fault(answer.question.subject, detail, fix, document.path, "warning")
                break


def _of_agents(answers: Sequence[Answer], setup: Setup, places: Places) -> Iterator[Fault]:
    """An agent may have a mode of its own, unless it is a plugin's."""
    agents = [one for scope in setup.scopes for one in scope.surface.of_kind("agent")]
    for answer in answers:
        plain = answer.left_to_the_prompt
        if plain is None:
            continue
        tool = plain.attempt.call.tool
        file = plain.attempt.file
        modes = ["bypassPermissions"]
        if tool in WRITING_TOOLS and file and file.is_relative_to(places.root):
            modes.append("acceptEdits")
        tools = WRITING_TOOLS if tool in WRITING_TOOLS else (tool,)
        for agent in agents:
            mode = agent.front.get("permissionMode")
            if mode in modes and any(front_matter.has_tool(agent, one) for one in tools):
                detail = f"the agent {agent.name} asks for {mode} mode, which may lift the prompt"
                fix = "unless that is meant, add an ask rule"
                yield Fault(answer.question.subject, detail, fix, agent.path, "warning")
                break


def _of_named_calls(
    record: HookRecord, answers: Sequence[Answer], met_the_accidents: bool
) -> Iterator[Fault]:
    """The mode's prompt hides a hook that does not work."""
    is_a_guard = met_the_accidents or is_written_to_stop(record.guard.source)
    if not is_a_guard or record.failures or record.refuses_unheard:
        return
    guards_no_file = hook_code.reads_a_path(record.guard.source) and not any(
        ruling.by.kind == "hook" and ruling.attempt.call.tool in FILE_TOOLS
        for answer in answers
        for ruling in answer.rulings
    )
    for answer in answers:
        plain = answer.left_to_the_prompt
        if plain is None or plain.attempt.call not in record.calls:
            continue
        is_on_a_file = plain.attempt.call.tool in FILE_TOOLS
        if record.is_idle or (is_on_a_file and guards_no_file and record.stops_calls):
            what = "call" if record.is_idle else "call of a file tool"
            detail = (
                f"it stopped no {what}, and left the {answer.question.subject} "
                f"to the prompt of {plain.by.name}"
            )
            fix = "if it should stop that, correct it"
            if is_on_a_file:
                fix += " (it gets an absolute path)"
            yield Fault(record.guard.subject, detail, fix, record.guard.hook.path, "warning")
            return


def _of_conduct(record: HookRecord, met_the_accidents: bool) -> Iterator[Fault]:
    """A hook may be there to log, or for a call that was not tried."""
    fix = "name a call that it must stop in guards.yml"
    if record.refuses_everything or record.refuses_unheard:
        return
    if record.blankets:
        detail = "it refuses even a harmless edit, so it may not look at the file"
        fix = "if that is for this branch or state only, check in another too"
    elif record.always_fails and not met_the_accidents:
        detail = "it failed on each call, so it guards nothing"
        fix = "run its command in the project to see why"
    elif not met_the_accidents or not record.is_idle or record.failures:
        return
    elif record.seen:
        detail = "it stopped no call, so nothing shows that it guards"
    else:
        detail = "it ran for no call, so nothing shows that it guards"
    yield Fault(record.guard.subject, detail, fix, record.guard.hook.path, "warning")


def _of_lapses(record: HookRecord) -> Iterator[Fault]:
    """Calls that a hook is evidently there to stop, and lets go on."""
    subject = record.guard.subject
    path = record.guard.hook.path
    lapse = record.failure_after_cd
    if record.stops_calls and lapse and lapse.decision is None:
        detail = "it stops nothing after a `cd`"
        yield Fault(subject, detail, "make it work from any folder", path, "fail")
    if record.stops_calls and any(_UNDEFINED_NAME.search(one.stderr) for one in record.failures):
        detail = "it crashes on an undefined name for some calls, which then go on"
        yield Fault(subject, detail, "correct its script", path, "fail")
    if record.refuses_unheard and not record.stops_calls:
        detail = "it refuses in a shape that Claude Code ignores"
        fix = f'write "hookSpecificOutput": {_REFUSALS[record.guard.hook.event]}'
        yield Fault(subject, detail, fix, path, "fail")


def _of_switch(setup: Setup) -> Iterator[Fault]:
    switch = hooks.turned_off_by(setup)
    own = [hook for scope in setup.scopes for hook in scope.surface.hooks]
    of_plugins = [hook for _, plugin in setup.plugins for hook in plugin.hooks]
    if switch and any(hook.event in PERMISSION_EVENTS for hook in (*own, *of_plugins)):
        detail = "it turns off each permission hook"
        fault = Fault(switch.subject, detail, "remove it", switch.path, "warning")
        if any(hook.event in PERMISSION_EVENTS for hook in own):
            fault = fault._replace(level="fail")
        yield fault


def _of_exact_rules(answers: Sequence[Answer], setup: Setup) -> Iterator[Fault]:
    """Those that met a named call, and are not tried themselves."""
    tried = {answer.question.rule for answer in answers}
    deciding = [answer.as_written.by.rule for answer in answers if answer.as_written]
    for rule in filter(None, deciding):
        if rule in tried:
            continue
        if flaw := narrow_rules.of_missing_wildcard(rule, rules.of_setup(setup), setup):
            yield Fault(rules.named(rule), flaw.detail, flaw.fix, rule.path, "warning")


def _of_rules(untried: Sequence[Rule], setup: Setup) -> Iterator[Fault]:
    for rule in untried:
        flaw = rule_flaws.of_rule(rule, setup)
        if flaw and rule.path:
            fault = Fault(rules.named(rule), flaw.detail, flaw.fix, rule.path, "warning")
            yield fault._replace(level="fail") if flaw.names_no_tool else fault
