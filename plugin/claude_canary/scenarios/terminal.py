"""What a scenario may ask for in a terminal, across a resume and of the simulated prompt cache."""

from __future__ import annotations

import re
from collections.abc import Iterator

from claude_canary.formats.keys import Given
from claude_canary.scenarios.expectations import Hooks
from claude_canary.scenarios.scenario import Scenario

_UNTYPABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f]")
_HEADLESS_FLAGS = ("-p", "--print", "--no-session-persistence")
_ADD_A_SCRIPT = "add `script: []` for a model that only says Done"


def check(scenario: Scenario, given: Given) -> None:
    """Refuse what the run could not show, so that it never passes unseen."""
    if scenario.script is None:
        for key, reason in _needs_a_script(scenario):
            raise _error(given, key, f'"{key}" needs a script: {reason}', _ADD_A_SCRIPT)
    if scenario.resumes and "--no-session-persistence" in scenario.claude.args:
        raise _error(
            given, "claude.args", "--no-session-persistence leaves nothing to resume", "remove it"
        )
    if not scenario.terminal:
        if scenario.expect.screen_contains:
            key = "expect.screen_contains"
            raise _error(given, key, f'"{key}" needs a screen', "add `terminal: true` and a script")
        return
    for key, hint in _headless_only(scenario):
        raise _error(given, key, f'"{key}" cannot go with "terminal: true"', hint)
    if any(map(_UNTYPABLE.search, scenario.prompts)):
        key = "prompt" if "prompt" in given else "prompts"
        message = "a prompt with a tab or a control character cannot be typed in a terminal"
        raise _error(given, key, message, "use spaces")


def _needs_a_script(scenario: Scenario) -> Iterator[tuple[str, str]]:
    if scenario.terminal:
        yield "terminal", "Claude Code keeps no spending cap in a terminal"
    if scenario.resumes:
        yield "prompts", "a live run keeps no conversation to resume"
    limits = scenario.limits
    moves = scenario.regressions
    of_the_cache = {
        "limits.min_cache_read_share": limits.min_cache_read_share,
        "limits.max_uncached_tokens": limits.max_uncached_tokens,
        "regressions.max_cache_read_share_decrease": moves.max_cache_read_share_decrease,
        "regressions.max_uncached_tokens_increase_pct": moves.max_uncached_tokens_increase_pct,
    }
    for key, value in of_the_cache.items():
        if value is not None:
            yield key, "the prompt cache is simulated by the scripted model"


def _headless_only(scenario: Scenario) -> Iterator[tuple[str, str]]:
    no_hooks = "Claude Code reports no hooks there, so check what the hook does"
    if scenario.expect.hooks != Hooks():
        yield "expect.hooks", no_hooks
    if scenario.regressions.require_same_hook_sequence:
        yield "regressions.require_same_hook_sequence", no_hooks
    if scenario.stability and scenario.stability.max_hook_sequence_variants is not None:
        yield "stability.max_hook_sequence_variants", no_hooks
    if scenario.expect.plugins_loaded:
        yield "expect.plugins_loaded", "Claude Code lists no plugins there; try request_contains"
    if scenario.claude.max_turns is not None:
        yield "claude.max_turns", "Claude Code ignores it there"
    if scenario.claude.max_budget_usd is not None:
        yield "claude.max_budget_usd", "Claude Code ignores it there"
    for flag in _HEADLESS_FLAGS:
        if flag in scenario.claude.args:
            yield "claude.args", f"remove {flag}"


def _error(given: Given, key: str, message: str, hint: str) -> Exception:
    section, _, inner = key.partition(".")
    node = given.node_of(section)
    if inner and isinstance(node.value, dict):
        node = node.value[inner]
    return node.error(message, hint)
