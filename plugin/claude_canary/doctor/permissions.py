"""Permission rules that match nothing. Whether a sound one holds is for `guard-check` to say."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from claude_canary.doctor.findings import Lack, Remark
from claude_canary.guards import hooks, misplaced, narrow_rules, questions, rule_flaws, rules
from claude_canary.guards.calls import Rule
from claude_canary.guards.reading.asking import Reading
from claude_canary.guards.rule_flaws import Flaw
from claude_canary.host.requests import leaves
from claude_canary.host.setup.discovery import Setup
from claude_canary.mcp.wire import mapping
from claude_canary.probes import secrets
from claude_canary.scenarios.permission_rules import Places
from claude_canary.system import files


def examine(setup: Setup, reading: Reading) -> Iterator[Remark]:
    every = rules.of_setup(setup)
    guarding = [rule for rule in every if rule.kind != "allow"]
    finder = misplaced.Finder(guarding, setup, Places(setup.project, Path.home().resolve()))
    known_secrets = secrets.values_of(setup)
    for rule in every:
        lack = None
        flaw = rule_flaws.of_rule(rule, setup)
        if flaw is None and rule.kind != "allow" and not rules.is_an_exception(rule, guarding):
            flaw = narrow_rules.of_missing_wildcard(rule, guarding, setup) or finder.flaw(rule)
        if flaw:
            is_lost = _loses_a_guard(rule, flaw, guarding, setup)
            lack = Lack("fail" if is_lost else "warning", flaw.detail, flaw.fix)
        if rule.path and rule.path in reading.rules and rule.text not in reading.rules[rule.path]:
            lack = _skipped(rule, lack, reading)
        if lack:
            yield Remark(
                lack.level,
                f"{rule.kind} rule `{rule_flaws.shown(secrets.masked(rule.text, known_secrets))}`",
                lack.detail,
                secrets.masked(lack.fix, known_secrets),
                str(rule.path),
            )


def of_the_home_folder(setup: Setup) -> Iterator[Remark]:
    """Only a warning, as that file is right for a session in the home folder."""
    path = setup.configuration / "settings.local.json"
    if any(scope.settings_path.resolve() == path.resolve() for scope in setup.scopes):
        return
    in_force = {one for scope in setup.scopes for one in _guards(scope.settings)}
    if _guards(files.json_object(path)) - in_force:
        detail = "its deny rules, ask rules and hooks do not apply in this project"
        fix = "if they are for every project, move them to settings.json beside it"
        yield Remark("warning", "settings file", detail, fix, str(path))


def _loses_a_guard(rule: Rule, flaw: Flaw, guarding: Sequence[Rule], setup: Setup) -> bool:
    """Lists often have several spellings, to be safe. Only a call shows whether a hook does its job."""
    if rule.kind == "allow" and not rules.negated(rule):
        return False
    if not flaw.is_certain or any(hooks.permission_hooks(setup)):
        return flaw.names_no_tool
    places = Places(setup.project, Path.home().resolve())
    sound = [one for one in guarding if not rule_flaws.of_rule(one, setup)]
    calls = (questions.plain_call(rule._replace(text=text), setup, places) for text in flaw.meant)
    return any(not rules.covering(sound, call, setup, places) for call in filter(None, calls))


def _guards(settings: Mapping[str, Any]) -> set[str]:
    listed = mapping(settings.get("permissions"))
    return set(leaves([listed.get("deny"), listed.get("ask"), settings.get("hooks")]))


def _skipped(rule: Rule, lack: Lack | None, reading: Reading) -> Lack:
    fix = "write it as Tool or Tool(pattern); /permissions shows the rules that count"
    if lack:
        fix = lack.fix
    detail = f"{reading.release} skips it as invalid, so it matches nothing"
    if rule.kind == "allow" or rules.is_a_comment(rule):
        return Lack("warning", detail, fix)
    return Lack("fail", detail, fix)
