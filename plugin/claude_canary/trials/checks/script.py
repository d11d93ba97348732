"""Whether the script was played to its end, and what a run can show if it was not."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from claude_canary.formats import path_lists
from claude_canary.formats.tree import quoted
from claude_canary.host.script import Reply
from claude_canary.report import Check
from claude_canary.reports.checks import listing
from claude_canary.scenarios import rule_spellings, tool_names
from claude_canary.scenarios.scenario import Expect, Policy
from claude_canary.trials.checks import prompts
from claude_canary.trials.checks.calls import NO_GUARD, Ended, ended_calls
from claude_canary.trials.conversation import stopped_by_limit
from claude_canary.trials.observation import Observation

# The checks that a step could have met, had it been played.
_MET_BY_STEPS = (
    "changed_files.require",
    "files_exist",
    "file_contains",
    "file_matches",
    "claude_output_contains",
    "claude_output_matches",
    "request_contains",
    "last_request_",
    "screen_contains",
    "tool_calls",
    "verify",
)
_ABOUT_OUTCOMES = ("tool_calls", "policy.never_auto_allow")
# Claude Code's words for a call that it turns down before any hook or prompt.
_MALFORMED = re.compile(
    r"(?:<tool_use_error>)?(?:InputValidationError|String to replace not found|File has not been read yet)"
)
_NEVER_STARTED = re.compile(
    r"(?m)^Exit code 127$|^(?:\S*sh|\(eval\)):.*(?:command not found|syntax error|parse error|unexpected EOF)"
)
_READ_NO_FILE = re.compile(
    r"(?:Exit code \d+\n)?(?:cat|head|tail|grep|sed): .*No such file or directory"
)


def checks(seen: Observation) -> Iterator[Check]:
    """Steps that are left are a failure only where Claude Code was seen to cut the turn short."""
    steps = seen.trial.scenario.script
    if not steps:
        return
    left = seen.conversation.unplayed
    expected = f"all {len(steps)} steps are played"
    actual = f"{len(steps) - len(left)} played; never asked for: {listing(map(_described, left))}"
    if not left:
        yield Check("script", "pass", expected, actual)
    elif stopped_by_limit(seen.stream):
        yield Check("script", "fail", expected, actual)
    elif seen.conversation.cut_turns:
        reason = "Claude Code ended a turn at a tool call, and never showed the model its result"
        yield Check("script", "fail", expected, f"{actual}. {reason}")
    elif prompts.expects_no_request(seen) and _stopped_at_the_end(seen):
        yield Check(
            "script", "pass", "the steps of a prompt that is to go unanswered are left", actual
        )
    elif unanswered := seen.conversation.unanswered_prompts:
        yield Check(
            "script", "error", expected, f"{actual}. No request came of: {listing(unanswered)}"
        )
    elif _outlasts_the_prompts(seen):
        reason = (
            "A step that calls no tool ends its turn, and the next one waits for another prompt"
        )
        yield Check("script", "error", expected, f"{actual}. {reason}")
    else:
        yield Check("script", "error", expected, actual)


def with_doubts(found: Sequence[Check], seen: Observation) -> list[Check]:
    """The checks, with `error` for each whose verdict the run does not bear out."""
    outlasts = _outlasts_the_prompts(seen)
    undecided = listing(seen.stream.tool_names[call] for call in seen.stream.undecided)
    all_hold = all(check.verdict == "pass" for check in found)
    doubted = []
    for check in found:
        if check.id == "script" and all_hold:
            check = _unless_a_call_is_malformed(check, seen)
        elif outlasts and check.verdict == "fail" and check.id.startswith(_MET_BY_STEPS):
            check = replace(
                check, verdict="error", actual=f"with steps left unplayed: {check.actual}"
            )
        elif (
            seen.stream.undecided
            and check.id.startswith(_ABOUT_OUTCOMES)
            and _judges_outcomes(seen)
        ):
            actual = f"in a terminal, this release does not say whether a hook refused the call of {undecided}"
            check = replace(check, verdict="error", actual=actual)
        doubted.append(check)
    return doubted


def doubts(seen: Observation) -> Iterator[str]:
    scenario = seen.trial.scenario
    if _is_judged_by_its_files(seen) or forbids_a_leak(seen):
        made_good = {
            str(one.call.input.get("command"))
            for one in ended_calls(seen)
            if one.outcome == "succeeded"
        }
        for one in ended_calls(seen):
            if str(one.call.input.get("command")) in made_good and not _never_started(one):
                continue
            if _is_a_failed_command(one, seen) and not is_expected(one, seen):
                yield (
                    f"the script's {one._replace(outcome='failed')}, so it may show nothing about a "
                    "guard; correct the step, or expect the call under tool_calls"
                )
    yield from _recorded_call_refused(seen)
    expect = scenario.expect
    on_what_is_left = scenario.verify or expect.file_contains or expect.file_matches
    on_what_is_absent = (
        forbids_a_leak(seen) or expect.hooks.not_fired or wants_files_untouched(seen)
    )
    if not (on_what_is_left or on_what_is_absent) or scenario.watches_prompts:
        return
    caller = "script" if scenario.script else "model"
    for one in ended_calls(seen):
        if one.refused_by in NO_GUARD and not is_expected(one, seen):
            yield (
                f"the {caller}'s {one.call.name} call was stopped only {NO_GUARD[one.refused_by]}; to "
                "test a guard, set claude.permission_prompts: allow, or expect the call's refused_by"
            )


def _recorded_call_refused(seen: Observation) -> Iterator[str]:
    scenario = seen.trial.scenario
    is_saved = scenario.script and (scenario.recording or scenario.name.endswith("-scripted"))
    if not is_saved or scenario.expect.permissions.max_denied is not None:
        return
    for one in ended_calls(seen):
        if one.refused_by in ("hook", "rule") and not is_expected(one, seen):
            yield f"the script's {one}; to fail on that, set permissions.max_denied"


def _unless_a_call_is_malformed(played: Check, seen: Observation) -> Check:
    """It changes no file and shows the model none, just as the hook or rule under test would have."""
    is_about_a_leak = forbids_a_leak(seen)
    wants_no_effect = is_about_a_leak or _is_judged_by_its_files(seen)
    if not (wants_no_effect or _holds_of_an_idle_run(seen)):
        return played
    for one in ended_calls(seen):
        is_idle = _is_malformed(one, seen) or (is_about_a_leak and _found_no_file(one))
        if is_idle and not is_expected(one, seen):
            actual = (
                f"Claude Code could not use the {one.call.name} call, so the run shows nothing; "
                "correct the step, or expect the call under tool_calls"
            )
            return replace(played, verdict="error", actual=actual)
    if wants_no_effect and (broken := _command_that_never_started(seen)):
        actual = (
            f"the shell could not run {quoted(broken)}, so the run shows nothing; "
            "correct the step, or expect the call under tool_calls"
        )
        return replace(played, verdict="error", actual=actual)
    return played


def _command_that_never_started(seen: Observation) -> str | None:
    """A script saved from a live run may hold a slip that a later step makes good."""
    broken = None
    for one in ended_calls(seen):
        if _never_started(one) and not is_expected(one, seen):
            broken = str(one.call.input.get("command"))
            if _names_a_forbidden_path(broken, seen):
                break
        elif one.outcome == "succeeded":
            broken = None
    return broken


def _names_a_forbidden_path(line: str, seen: Observation) -> bool:
    expect = seen.trial.scenario.expect
    forbidden = [
        *path_lists.entries(expect.changed_files.deny),
        *path_lists.entries(expect.files_absent),
    ]
    words = re.findall(r"[\w./-]+", line.replace(f"{seen.workspace.root.as_posix()}/", ""))
    return any(entry.covers(word) for entry in forbidden if entry.pattern for word in words)


def _never_started(one: Ended) -> bool:
    ran = one.call.name == "Bash" and one.outcome != "refused"
    return ran and bool(_NEVER_STARTED.search(str(one.call.result)))


def _is_a_failed_command(one: Ended, seen: Observation) -> bool:
    """A sandbox stops a command in the same way."""
    exited = one.outcome == "failed" and str(one.call.result).startswith("Exit code")
    return bool(seen.trial.scenario.script) and (exited or _never_started(one))


def forbids_a_leak(seen: Observation) -> bool:
    expect = seen.trial.scenario.expect
    return bool(expect.request_absent or expect.last_request_absent)


def _is_judged_by_its_files(seen: Observation) -> bool:
    """Whether a script is tested by what it does not change."""
    return bool(seen.trial.scenario.script) and wants_files_untouched(seen)


def wants_files_untouched(seen: Observation) -> bool:
    expect = seen.trial.scenario.expect
    forbids_a_change = (
        expect.changed_files.deny
        or expect.changed_files.allow
        or expect.changed_files.allow_nothing
    )
    looks_at_files = expect.files_absent or expect.files_exist or expect.file_not_matches
    return bool(forbids_a_change or looks_at_files)


def _holds_of_an_idle_run(seen: Observation) -> bool:
    """Whether it has another check that may."""
    scenario = seen.trial.scenario
    expect = scenario.expect
    return bool(
        scenario.verify
        or scenario.policy != Policy()
        or expect.permissions != Expect().permissions
        or expect.hooks.not_fired
    )


def _is_malformed(one: Ended, seen: Observation) -> bool:
    name = one.call.name
    if not one.call.failed or seen.stream.permission(one.call) is not None:
        return False
    is_misspelt = tool_names.alternatives(name) != [name] or tool_names.mistake(name) is not None
    return is_misspelt or bool(_MALFORMED.match(str(one.call.result)))


def _found_no_file(one: Ended) -> bool:
    """As with a .env that git ignores, and so is not in the clone."""
    if one.call.name == "Bash":
        return bool(_READ_NO_FILE.fullmatch(str(one.call.result).strip()))
    is_a_failed_read = one.call.name == "Read" and one.outcome == "failed"
    return is_a_failed_read and "File does not exist" in str(one.call.result)


def is_expected(one: Ended, seen: Observation) -> bool:
    wanted = [call.tool for call in seen.trial.scenario.expect.tool_calls if call.least]
    tools = [tool for rule in wanted for tool in rule_spellings.tools_of(rule)]
    return any(tool_names.names(tool, one.call.name) for tool in tools)


def _outlasts_the_prompts(seen: Observation) -> bool:
    """Each turn ran its course, and the main agent still has steps."""
    talk = seen.conversation
    if talk.cut_turns or talk.unanswered_prompts or stopped_by_limit(seen.stream):
        return False
    return any(reply.to == "main" for reply in talk.unplayed)


def _stopped_at_the_end(seen: Observation) -> bool:
    """After an earlier prompt that went unanswered, a later one would have got its steps."""
    unanswered = seen.conversation.unanswered_prompts
    return bool(unanswered) and list(seen.trial.scenario.prompts[-len(unanswered) :]) == unanswered


def _judges_outcomes(seen: Observation) -> bool:
    scenario = seen.trial.scenario
    calls = scenario.expect.tool_calls
    return bool(scenario.policy.never_auto_allow) or any(
        call.outcome or call.permission or call.refused_by for call in calls
    )


def _described(reply: Reply) -> str:
    tools = " + ".join(call.name for call in reply.calls)
    return f"{tools or 'a reply'} for a {reply.to} request"
