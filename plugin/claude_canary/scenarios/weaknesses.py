"""What in a scenario loads and runs, and yet proves less than it seems to."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.formats import documents, path_lists, path_patterns, pattern_slips
from claude_canary.formats.tree import Node, quoted
from claude_canary.scenarios.scenario import Expect, Limits, Policy, Regressions, Scenario
from claude_canary.system import shell

if TYPE_CHECKING:
    from claude_canary.system.sh.demands import Role

NO_CHECK = (
    "the scenario has no check, so it shows only that Claude Code ran to its end; "
    'add "expect", "policy", "limits" or "verify"'
)


class _Weakness(NamedTuple):
    keys: tuple[str | int, ...]  # the way to it in the file
    message: str


def has_no_check(scenario: Scenario) -> bool:
    if any(use.outcome or use.refused_by for step in scenario.script or () for use in step.tools):
        return False
    checks = (
        scenario.expect,
        scenario.policy,
        scenario.limits,
        scenario.regressions,
        scenario.stability,
    )
    return not scenario.verify and checks == (Expect(), Policy(), Limits(), Regressions(), None)


def in_single_runs(scenarios: Iterable[Scenario]) -> Iterator[str]:
    """A line for each scenario whose only checks need other runs to compare with."""
    for scenario in scenarios:
        alone = scenario._replace(regressions=Regressions(), stability=None)
        if has_no_check(alone) and not has_no_check(scenario):
            yield (
                f'warning: {scenario.name}: one run is not judged by "regressions" or "stability", and it has no other '
                'check; set "limits", or use `canary baseline check` or `canary flake`'
            )


def warnings(scenario: Scenario) -> list[str]:
    """Each with its line, if the scenario has a file."""
    found = [
        *_echoed(scenario),
        *_cut_by_comments(scenario),
        *_in_commands(scenario),
        *_fixed_usage(scenario),
        *_any_content(scenario.expect),
        *_any_change(scenario.expect),
        *_any_value(scenario),
    ]
    return [f"{_place(scenario, one)}{one.message}" for one in found]


def _any_content(expect: Expect) -> Iterator[_Weakness]:
    """These still fail for a missing file."""
    for index, (path, text) in enumerate(expect.file_contains):
        if not text:
            message = f"file_contains has no text for {path}; give it one, or use files_exist"
            yield _Weakness(("expect", "file_contains", index), message)
    for index, (_, pattern) in enumerate(expect.file_matches):
        if pattern_slips.matches_any_text(pattern):
            message = rf"file_matches: {quoted(pattern)} matches any text; name some, and write a plain | as \|"
            yield _Weakness(("expect", "file_matches", index), message)


def _any_change(expect: Expect) -> Iterator[_Weakness]:
    changes = expect.changed_files
    is_alone = not (changes.deny or changes.require or any(map(path_lists.negated, changes.allow)))
    if is_alone and any(path_patterns.names(one, "*/*/*") for one in changes.allow):
        message = 'changed_files.allow allows every change; name what may change, or add "deny"'
        yield _Weakness(("expect", "changed_files", "allow"), message)
    for keys, items in (
        (("expect", "changed_files", "deny"), changes.deny),
        (("expect", "files_absent"), expect.files_absent),
    ):
        for entry in path_lists.entries(items):
            if entry.is_cancelled():
                yield _Weakness(keys, f"{keys[-1]}: {entry} forbids nothing; remove the exception")


def _any_value(scenario: Scenario) -> Iterator[_Weakness]:
    if scenario.stability and scenario.stability.min_pass_rate == 0:
        message = "any rate reaches a min_pass_rate of 0; raise it"
        yield _Weakness(("stability", "min_pass_rate"), message)
    if scenario.limits.min_cache_read_share == 0:
        message = "any share reaches a min_cache_read_share of 0; raise it"
        yield _Weakness(("limits", "min_cache_read_share"), message)
    for index, wanted in enumerate(scenario.expect.requests):
        if wanted.model and not wanted.model.strip("*"):
            message = f"any model will do, so this shows only that {wanted.agent} made a request; name one"
            yield _Weakness(("expect", "requests", index, "model"), message)


def _echoed(scenario: Scenario) -> Iterator[_Weakness]:
    for index, text in enumerate(scenario.expect.screen_contains):
        if any(text in prompt for prompt in scenario.prompts):
            message = f"screen_contains: {quoted(text)} is in a prompt, which the screen shows too; reword one"
            yield _Weakness(("expect", "screen_contains", index), message)


def _cut_by_comments(scenario: Scenario) -> Iterator[_Weakness]:
    """For YAML, `Fixes #12` is "Fixes"."""
    expect = scenario.expect
    texts = {
        "file_contains": [one.text for one in expect.file_contains],
        "claude_output_contains": expect.claude_output_contains,
        "request_contains": expect.request_contains,
        "last_request_contains": expect.last_request_contains,
    }
    if scenario.path is None or not any(texts.values()):
        return
    try:
        source = scenario.path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return
    for key, wanted in texts.items():
        for index, text in enumerate(wanted):
            comment = r" +(#\w+)"
            if key == "file_contains" and re.search("[=(]", text):  # code has comments of its own
                comment = r" +(#\w+|(?<!  )# \w+)"
            if cut := re.search(rf"(?:- |text: ){re.escape(text)}{comment}", source):
                message = f"{key}: {quoted(text)} ends before {cut[1]}, which starts a comment; put it all in quotes"
                yield _Weakness(("expect", key, index), message)


def _fixed_usage(scenario: Scenario) -> Iterator[_Weakness]:
    steps = scenario.script or ()
    if not steps or not all("input_tokens" in step.usage for step in steps):
        return
    for key in ("max_total_tokens_increase_pct", "max_input_tokens_increase_pct"):
        if getattr(scenario.regressions, key) is not None:
            message = f'{key} does not see a request grow, as each step states its input_tokens; remove "usage"'
            yield _Weakness(("regressions", key), message)


def _in_commands(scenario: Scenario) -> Iterator[_Weakness]:
    lists: Sequence[tuple[str, Sequence[str], Role]] = (
        ("setup", scenario.setup, "prepares"),
        ("verify", scenario.verify, "asserts"),
    )
    for key, texts, role in lists:
        written = _node(scenario, (key, "commands")) if texts else None
        for index, text in enumerate(texts):
            spelling = ""
            with suppress(LookupError):
                spelling = _child(written, index).spelling if written else ""
            if message := shell.weakness(text, role, spelling):
                keys = (key, "commands", index)
                yield _Weakness(keys, f"{key}: {quoted(text.strip())} {message}")
    if scenario.setup and shell.only_sets_up_its_shell(scenario.setup[-1]):
        message = "reaches only later commands of setup; give Claude Code a variable in claude.env"
        keys = ("setup", "commands", len(scenario.setup) - 1)
        yield _Weakness(keys, f"setup: {quoted(scenario.setup[-1].strip())} {message}")


def _place(scenario: Scenario, weakness: _Weakness) -> str:
    node = _node(scenario, weakness.keys)
    if scenario.path is None or node is None:
        return ""
    return f"{scenario.path.as_posix()}:{node.line}: "


def _node(scenario: Scenario, keys: Sequence[str | int]) -> Node | None:
    if scenario.path is None:
        return None
    with suppress(CanaryError, LookupError):  # the file may have changed
        node = documents.load(scenario.path)
        for key in keys:
            node = _child(node, key)
        return node
    return None


def _child(node: Node, key: str | int) -> Node:
    if isinstance(node.value, dict):
        children: dict[str, Node] = node.value
        return children[str(key)]
    if isinstance(node.value, list) and isinstance(key, int):
        return node.item(key)
    raise LookupError(key)
