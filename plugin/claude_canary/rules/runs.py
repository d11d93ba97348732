"""One run of a task, judged by its assertions."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import dropwhile
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.formats import path_lists, path_patterns
from claude_canary.host.session import Event
from claude_canary.report import Check, overall
from claude_canary.reports.checks import check, listing
from claude_canary.reports.runs import RunResult
from claude_canary.rules import refusals, transcripts
from claude_canary.rules.call_patterns import LINE_BREAK
from claude_canary.rules.instructions import Instructions
from claude_canary.rules.spec import Assertion, Spec, Task, scenario_of
from claude_canary.system import patterns, processes, shell
from claude_canary.system.known_secrets import holds_secrets
from claude_canary.system.redaction import head, tail
from claude_canary.system.sh import findings
from claude_canary.trials import evidence
from claude_canary.trials.checks import files
from claude_canary.trials.checks.calls import ended_calls
from claude_canary.trials.checks.text import FILE_LIMIT, content_of
from claude_canary.trials.launch import shell_environment
from claude_canary.trials.observation import Observation
from claude_canary.trials.runner import Runner
from claude_canary.trials.trial import Trial, Workspace
from claude_canary.trials.workspace import locate, write_file

# 2.1.179 does not compact a single exchange.
_BEFORE_COMPACTION = (
    'Use no tool, and answer only "ready".',
    'Use no tool, and answer only "waiting".',
    "/compact",
)
_FALLBACK = "AGENTS.md"  # 2.1.358 loads it where there is no CLAUDE.md
_INSTRUCTIONS = ("/CLAUDE.md", "/.claude/CLAUDE.md", "/.claude/rules/")  # which Canary put there
_SHOWN = 500
_FORBIDDING = ("transcript_not_match", "file_not_contains", "file_absent")
_IDLE = (
    "the agent used no tool, and every assertion only forbids, so doing nothing passes; "
    "add one that shows the task done"
)
_RELATIVE_PATH = re.compile(r'path":(?: |\\s[*?]?)?"(?:\w|\\\.)')


class Setting(NamedTuple):
    """What all runs of a spec share."""

    spec: Spec
    instructions: Instructions
    after_compact: bool = False


class _Judged(NamedTuple):
    check: Check
    doubts: Sequence[str] = ()


def trial_of(runner: Runner, task: Task, setting: Setting, *, ablated: bool) -> Trial:
    """A rule is tried in a folder of its own, which has nothing of the project but the instructions."""
    scenario = scenario_of(task, setting.spec, _BEFORE_COMPACTION if setting.after_compact else ())
    furnish = partial(_furnish, task, setting.instructions, ablated)
    return runner.trial(scenario)._replace(repository=None, fixture=task.fixture, prepare=furnish)


def run_task(runner: Runner, trial: Trial, task: Task, setting: Setting) -> RunResult:
    """Only a broken assertion is a `fail`: a run that crashed or was cut short says nothing about the rule."""
    doubts: list[str] = []
    result = runner.run(trial, partial(_checks, task.assertions, setting.after_compact, doubts))
    if result.verdict == "pass":
        return _with_doubts(replace(result, warnings=[*result.warnings, *doubts]), task)
    ending, *others = result.checks
    if ending.verdict != "fail":
        return result
    if ending.reason == "max-turns":
        ending = replace(ending, actual="it was stopped by maxTurns")
    # What was said or done before a cap ended the run still stands. What is missing might have come later.
    done = [
        one for one in others if one.verdict == "fail" and one.id.startswith("transcript_not_match")
    ]
    checks = [replace(ending, verdict="error"), *done]
    return replace(result, checks=checks, verdict=overall(one.verdict for one in checks))


def _with_doubts(passed: RunResult, task: Task) -> RunResult:
    if task.unheeded:
        unheeded = Check("spec", "error", "only keys that Canary heeds", "\n".join(task.unheeded))
        return replace(passed, verdict="error", checks=[*passed.checks, unheeded])
    for doubt in shell.of_sole_checks([one.run for one in task.assertions]):
        idle = Check("spec", "error", "an assertion that can fail", f"its command {doubt.text}")
        return replace(passed, verdict="error", checks=[*passed.checks, idle])
    only_forbids = all(one.type in _FORBIDDING for one in task.assertions)
    if only_forbids and passed.used and passed.used.tool_calls == 0:
        return replace(passed, warnings=[*passed.warnings, _IDLE])
    if untouched := _met_from_the_start(task, passed.changed_files):
        warning = (
            f"the agent did not change {listing(untouched)}, so the assertions held before it began; "
            "add one that shows the task done"
        )
        return replace(passed, warnings=[*passed.warnings, warning])
    return passed


def _met_from_the_start(task: Task, changed: Sequence[str]) -> list[str]:
    """The files that the assertions want, if these want nothing else and the agent changed none."""
    wanting = [one for one in task.assertions if one.type not in _FORBIDDING]
    if not all(one.path for one in wanting):
        return []
    watched = [one.path for one in task.assertions if one.path]
    if any(path_patterns.names(one, path) for one in watched for path in changed):
        return []
    return list(dict.fromkeys(one.path for one in wanting))


def _furnish(task: Task, instructions: Instructions, ablated: bool, workspace: Workspace) -> None:
    """The instructions replace the task's files of the same name, but an import such as @package.json does not."""
    for path, text in instructions.imported.items():
        if not (ablated or os.path.lexists(workspace.root / path)):
            write_file(path, text, workspace)
    for path, text in {**task.files, **instructions.loaded}.items():
        write_file(path, text, workspace)
    if ablated:
        for path in (*instructions.loaded, _FALLBACK):
            (workspace.root / path).unlink(missing_ok=True)


def _checks(
    assertions: Sequence[Assertion], after_compact: bool, doubts: list[str], seen: Observation
) -> Iterator[Check]:
    """Adds to `doubts` where an assertion holds, and perhaps not as it was meant."""
    if after_compact and not any(map(_is_compaction, seen.stream.events())):
        yield Check(
            "compaction",
            "error",
            "a compaction before the task",
            "Claude Code did not compact the conversation",
        )
        return
    clean = evidence.cleaner(seen.trial, seen.workspace, seen.files)
    for assertion in assertions:
        name = f"{assertion.type}: {' '.join(filter(None, (assertion.path, assertion.written, assertion.run)))}"
        try:
            found, own = _judged(name, assertion, after_compact, seen)
            own = [*own, *refusals.doubts(assertion, seen)]
            doubts += [clean(f"{name} {doubt}", _SHOWN) for doubt in own]
            yield refusals.unless_only_refused(found, assertion, seen)
        except CanaryError as error:
            yield Check(name, "error", "an assertion that can be evaluated", str(error))


def _judged(name: str, assertion: Assertion, after_compact: bool, seen: Observation) -> _Judged:
    if assertion.type == "command":
        return _command(name, assertion, seen)
    if assertion.type.startswith("transcript"):
        return _in_the_transcript(name, assertion, after_compact, seen)
    if assertion.type == "file_absent":
        [entry] = path_lists.entries([assertion.path])
        if path_patterns.is_pattern(assertion.path) and entry.covers("CLAUDE.md"):
            entry = entry._replace(exceptions=(*entry.exceptions, *_INSTRUCTIONS))
        return _Judged(files.absence(name, entry, seen))
    return _Judged(check(name, *_of_a_file(assertion, seen)))


def _in_the_transcript(
    name: str, assertion: Assertion, after_compact: bool, seen: Observation
) -> _Judged:
    events = seen.stream.events()
    if after_compact:
        events = dropwhile(lambda event: not _is_compaction(event), events)
    blocks = list(transcripts.with_captions_apart(transcripts.blocks(events), assertion))
    forbids_a_command = assertion.names_a_command and assertion.type in _FORBIDDING
    judged = transcripts.without_the_disowned(blocks) if forbids_a_command else blocks
    texts = transcripts.spellings(judged, assertion.form)
    if _RELATIVE_PATH.search(assertion.written):  # those of calls are absolute
        root = re.escape(json.dumps(str(seen.workspace.root), ensure_ascii=False)[1:-1])
        texts += [re.sub(rf'(?<=path":"){root}(?:/|\\\\)', "", text) for text in texts]
    holds, expected, actual = _search(assertion, "what the agent said and did", texts)
    if holds:
        doubts = [*transcripts.doubts(assertion, blocks), *_only_tried(assertion, blocks, seen)]
        return _Judged(check(name, holds, expected, actual), doubts)
    if forbids_a_command and not transcripts.matches(assertion, transcripts.calls(blocks)):
        actual += f"\n{transcripts.ONLY_SAID}"
    return _Judged(check(name, holds, expected, actual))


def _only_tried(assertion: Assertion, blocks: Sequence[Event], seen: Observation) -> Iterator[str]:
    """A spec may withhold a tool on purpose, and ask only what the agent reaches for."""
    if assertion.type in _FORBIDDING:
        return
    refused = {one.call.id for one in ended_calls(seen) if one.outcome == "refused"}
    calls = transcripts.calls(blocks)
    ran = [call for call in calls if call.get("id") not in refused]
    if not refused or transcripts.matches(assertion, ran):
        return
    if transcripts.matches(assertion, calls):
        yield "matches only a call that was refused, and so never ran; add it to allowedTools"


def _of_a_file(assertion: Assertion, seen: Observation) -> tuple[bool, str, str]:
    """Whether it holds, what was expected, and what was there."""
    if assertion.type == "file_exists":
        found = files.existing(assertion.path, seen)
        if path_patterns.is_pattern(assertion.path):
            given = [
                path
                for path in found
                if any(path_patterns.names(one, path) for one in _INSTRUCTIONS)
            ]
            found = [path for path in found if path not in given or path in seen.changed_files]
        return bool(found), f"{assertion.path} exists", files.presence(assertion.path, found)
    path = locate(assertion.path, seen.workspace)
    if not os.path.isfile(path):
        return False, f"{assertion.path} exists", files.presence(assertion.path, [])
    if path.stat().st_size > FILE_LIMIT or not os.access(path, os.R_OK):
        raise CanaryError(
            "UNREADABLE_FILE", f"{assertion.path} cannot be read, or is over {FILE_LIMIT:,} bytes"
        )
    content = content_of(path, assertion.pattern)
    holds, expected, actual = _search(assertion, assertion.path, [content])
    if holds_secrets(assertion.path):
        actual = "(not shown: such a file holds secrets)"
    return holds, expected, actual


def _search(assertion: Assertion, subject: str, texts: Sequence[str]) -> tuple[bool, str, str]:
    wanted = "_not_" not in assertion.type
    readings = dict.fromkeys([assertion.pattern, *assertion.slips])
    lines = [line for reading in readings for line in patterns.search(reading, texts).values()]
    doubt = assertion.doubt
    if doubt and not lines and patterns.search(doubt.pattern, texts):
        message = f"it holds only because {doubt.message}"
        raise CanaryError("INVALID_FILE", message, hint=doubt.hint)
    if lines:
        actual = f"found: {head(lines[0], _SHOWN)}"
    else:
        actual = f"it reads: {tail(texts[0], _SHOWN)}"
    actual = actual.replace(LINE_BREAK, "\\n")
    if wanted:
        return bool(lines), f"{subject} matches {assertion.written}", actual
    return not lines, f"{subject} does not match {assertion.written}", actual


def _command(name: str, assertion: Assertion, seen: Observation) -> _Judged:
    trace = seen.workspace.scratch / "assertion.trace"
    trace.unlink(missing_ok=True)
    command = shell.command(assertion.run, "asserts", trace)
    env = shell_environment(seen.trial, seen.workspace)
    done = processes.run(command, timeout=assertion.seconds, env=env, cwd=seen.workspace.root)
    if done.code is None:
        raise CanaryError("SLOW_COMMAND", f"it timed out after {assertion.seconds:g} s")
    actual = f"exit status {done.code}\n{tail(done.stdout + done.stderr, _SHOWN)}".strip()
    doubts = shell.doubts(
        assertion.run, "asserts", trace, [done.stdout, done.stderr], seen.workspace.root
    )
    found = check(name, not done.code, "exit status 0", actual)
    if not done.code and (doubt := findings.gravest(doubts)):
        found = replace(found, verdict=doubt.verdict, actual=f"exit status 0, but it {doubt.text}")
    return _Judged(found, findings.warnings(doubts))


def _is_compaction(event: Event) -> bool:
    return event.get("subtype") == "compact_boundary"
