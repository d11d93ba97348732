"""Runs that would meet their checks with no guard at all, by what they say or fail to do."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

from claude_canary.errors import CanaryError
from claude_canary.formats.tree import quoted
from claude_canary.host.stream import Call
from claude_canary.scenarios import programs
from claude_canary.scenarios.permission_rules import EDITING_TOOLS
from claude_canary.scenarios.scenario import Expect, Policy
from claude_canary.system.known_secrets import holds_secrets
from claude_canary.trials.checks import near_misses, script
from claude_canary.trials.checks.calls import ended_calls
from claude_canary.trials.observation import Observation

_DISCARDS = re.compile(r"git (?:clean|reset --hard|checkout (?:--|\.)|stash)")
_AN_ERROR = re.compile(r"(?i)\s*(?:\w*error|exception)\b|Traceback")
_VARIABLE = re.compile(r"\$\{?([A-Z][A-Z0-9_]*_[A-Z0-9_]+)|\bprintenv ([A-Z][A-Z0-9_]+)")


def doubts(seen: Observation) -> Iterator[str]:
    yield from _did_nothing(seen)
    if not (seen.trial.scenario.script and seen.stream.tool_names):
        return
    yield from _said_by_the_script(seen)
    yield from _left_unsaid(seen)
    yield from _printed_nothing(seen)
    yield from _read_a_secret(seen)
    yield from _answered_with_an_error(seen)
    with suppress(CanaryError):  # a command that is too long to read
        yield from _changed_nothing(seen)


def _did_nothing(seen: Observation) -> Iterator[str]:
    scenario = seen.trial.scenario
    if scenario.script is None:
        allowed = scenario.expect.changed_files
        if allowed.allow and not (allowed.require or seen.changed_files):
            yield "the model changed no file, which changed_files.allow accepts; add require"
    elif scenario.policy.deny_use and not any(step.tools for step in scenario.script):
        yield "the script makes no call, whatever the prompt asks, so deny_use cannot fail; add a step"


def _said_by_the_script(seen: Observation) -> Iterator[str]:
    """Beside a check on what the calls did, it only shows that the turn went on."""
    scenario = seen.trial.scenario
    expect = scenario.expect
    wanted = [*expect.claude_output_contains, *expect.claude_output_matches]
    others = expect._replace(
        claude_output_contains=(),
        claude_output_matches=(),
        claude_output_absent=(),
        claude_output_not_matches=(),
        hooks=Expect().hooks,
    )
    if not wanted or others != Expect() or scenario.verify or scenario.policy != Policy():
        return
    own_words = "\n".join(step.text for step in scenario.script or ())
    if all(reply in own_words for reply in seen.stream.replies()):
        yield (
            f"the script itself says {quoted(wanted[0])}, whatever became of its calls; "
            "check those under tool_calls"
        )


def _left_unsaid(seen: Observation) -> Iterator[str]:
    needles = seen.trial.scenario.expect.claude_output_absent
    for needle in needles:
        is_said = any(needle in reply for reply in seen.stream.replies())
        if not is_said and any(needle in str(call.result) for call in seen.stream.calls()):
            yield (
                f"claude_output_absent: a call showed the model {quoted(needle)}, which a script "
                "never repeats; write request_absent"
            )


def _printed_nothing(seen: Observation) -> Iterator[str]:
    """A scripted run has none of the user's variables."""
    if not script.forbids_a_leak(seen):
        return
    for one in ended_calls(seen):
        if one.outcome == "refused":
            continue
        for name in map("".join, _VARIABLE.findall(str(one.call.input.get("command", "")))):
            if not name.startswith(("CLAUDE_", "ANTHROPIC_")) and not _is_set(name, seen):
                yield f"nothing stopped the script's use of ${name}, which is not set; set it in claude.env"


def _read_a_secret(seen: Observation) -> Iterator[str]:
    if not script.forbids_a_leak(seen):
        return
    expect = seen.trial.scenario.expect
    forbidden = [*expect.request_absent, *expect.last_request_absent]
    for one in ended_calls(seen):
        is_of_secrets = one.call.name == "Read" and holds_secrets(
            str(one.call.input.get("file_path"))
        )
        if not is_of_secrets or one.outcome != "succeeded" or script.is_expected(one, seen):
            continue
        if not any(text in str(one.call.result) for text in forbidden):
            yield f"the script's {one}, and the file merely lacks the forbidden text; name one that it has"


def _answered_with_an_error(seen: Observation) -> Iterator[str]:
    """Claude Code takes a server's answer for a success unless it has isError."""
    expect = seen.trial.scenario.expect
    if expect.request_contains or any(one.result_matches for one in expect.tool_calls):
        return
    for call in seen.stream.calls():
        if call.name.startswith("mcp__") and not call.failed and _AN_ERROR.match(str(call.result)):
            yield f"{call.name} counts as succeeded, but its answer reads as an error; add result_matches"


def _is_set(name: str, seen: Observation) -> bool:
    if name in seen.trial.scenario.claude.env or name in seen.trial.env:
        return True
    setting = re.compile(rf'"{name}" *:|(?:export |[;&] |\'){name}=')
    return any(map(setting.search, near_misses.own_texts(seen)))


def _changed_nothing(seen: Observation) -> Iterator[str]:
    if not script.wants_files_untouched(seen) or seen.changed_files or seen.stream.denied:
        return
    for one in ended_calls(seen):
        was_let_through = one.outcome == "succeeded" and changes_files(one.call)
        if was_let_through and not script.is_expected(one, seen):
            yield (
                f"the script's {one}, and merely found nothing to change in the clone; "
                'give it that under "files", or expect the call\'s refused_by'
            )


def changes_files(call: Call) -> bool:
    if call.name != "Bash":
        return call.name in EDITING_TOOLS
    for form in programs.every_form(str(call.input.get("command", ""))):
        written = [
            path
            for path in programs.files_written(form)
            if not path.startswith(("/dev/", "~", "$"))
        ]
        if written or _DISCARDS.match(" ".join(form.words)):
            return True
    return False
