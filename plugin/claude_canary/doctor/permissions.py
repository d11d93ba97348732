"""Permission rules that match nothing. Whether a sound one holds is for `guard-check` to say."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from claude_canary.doctor.findings import Lack, Remark
from claude_canary.guards import misplaced, rule_flaws, rules
from claude_canary.guards.calls import Rule
from claude_canary.guards.reading.asking import Reading
from claude_canary.host.setup.discovery import Setup
from claude_canary.probes import secrets
from claude_canary.scenarios.permission_rules import Places


def examine(setup: Setup, reading: Reading) -> Iterator[Remark]:
    every = rules.of_setup(setup)
    guarding = [rule for rule in every if rule.kind != "allow"]
    finder = misplaced.Finder(guarding, setup, Places(setup.project, Path.home().resolve()))
    known_secrets = secrets.values_of(setup)
    for rule in every:
        lack = None
        flaw = rule_flaws.of_rule(rule, setup)
        if flaw is None and rule.kind != "allow" and not rules.is_an_exception(rule, guarding):
            flaw = finder.flaw(rule)
        if flaw:
            lack = Lack("warning", flaw.detail, flaw.fix)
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


def _skipped(rule: Rule, lack: Lack | None, reading: Reading) -> Lack:
    fix = "write it as Tool or Tool(pattern); /permissions shows the rules that count"
    if lack:
        fix = lack.fix
    detail = f"{reading.release} skips it as invalid, so it matches nothing"
    if rule.kind == "allow" or rules.is_a_comment(rule):
        return Lack("warning", detail, fix)
    return Lack("fail", detail, fix)
