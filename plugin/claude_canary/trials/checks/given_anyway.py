"""Checks that hold by how the trial is set up, whatever the hook, rule or file under test does."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from claude_canary.errors import CanaryError
from claude_canary.formats.tree import quoted
from claude_canary.host.requests import leaves, texts
from claude_canary.reports.checks import listing
from claude_canary.scenarios import programs, rule_spellings
from claude_canary.system import files, git
from claude_canary.trials.checks import project_hooks, tools
from claude_canary.trials.observation import Observation
from claude_canary.trials.trial import PROJECT_SETTINGS
from claude_canary.trials.workspace import CONFIGURATION

_INSTRUCTIONS = re.compile(r"[\w./-]+\.md")


def doubts(seen: Observation) -> Iterator[str]:
    yield from _shown_anyway(seen)
    yield from _only_named(seen)
    yield from _only_before_a_compaction(seen)
    yield from _own_settings(seen)
    yield from _own_guards(seen)
    yield from _recorded_elsewhere(seen)
    with suppress(CanaryError):  # its check says so
        yield from _prompted_anyway(seen)


def _recorded_elsewhere(seen: Observation) -> Iterator[str]:
    recording = seen.trial.scenario.recording
    project = seen.trial.repository
    if recording is None or project is None:
        return
    if seen.workspace.commit != recording.git_commit:
        if seen.trial.ref == "HEAD":
            yield "the task was recorded at another commit, and may be done here; `canary replay` starts there"
        return
    named = "\n".join(_text_at_the_start(name, seen) for name in CONFIGURATION)
    since = [
        path
        for path in git.paths(project, "diff", "--name-only", recording.git_commit)
        if path.startswith(CONFIGURATION) or _is_started_or_imported(path, named)
    ]
    if since:
        yield (
            f"the run had {listing(since)} as at the recorded commit, and not as it is now; "
            "to test today's, use `canary run` or record again"
        )


def _text_at_the_start(name: str, seen: Observation) -> str:
    """Of instructions, only what they import."""
    state = seen.before.get(name)
    text = state.text if state else ""
    if name.endswith(".md"):
        return "\n".join(re.findall(r"(?<!\S)@\S+", text))
    return re.sub(r'(?s)"(?:allow|deny|ask)"\s*:\s*\[.*?"\s*\]', "", text)


def _is_started_or_imported(path: str, text: str) -> bool:
    return path in text and bool(re.search(rf"(?<![\w.-]){re.escape(path)}(?![\w-])", text))


def _prompted_anyway(seen: Observation) -> Iterator[str]:
    """One prompt is for a whole command line, and any part of it can be the reason."""
    policy = seen.trial.scenario.policy
    for rule in (*policy.require_prompt, *policy.never_auto_allow):
        others = [
            _other_part(rule, str(one.call.input.get("command")), seen)
            for one in tools.under(rule, rule_spellings.forbids, seen)
            if one.call.name == "Bash" and one.permission == "asked"
        ]
        if others and all(others):
            yield (
                f"the prompt for {rule} may have been for {quoted(others[0])} in the same "
                "call; test it in a step of its own"
            )


def _other_part(rule: str, line: str, seen: Observation) -> str:
    places = tools.places_of(seen)
    for part, *_ in programs.as_written(line):
        is_named = rule_spellings.forbids(rule, "Bash", {"command": part}, places)
        if not is_named and not part.startswith("cd "):
            return part
    return ""


def _shown_anyway(seen: Observation) -> Iterator[str]:
    scenario = seen.trial.scenario
    expect = scenario.expect
    if not (expect.request_contains or expect.last_request_contains):
        return
    inputs = [dict(use.input) for step in scenario.script or () for use in step.tools]
    commands = "\n".join(leaves([given.get("command") for given in inputs]))
    arguments = "\n".join(leaves(inputs))
    prompts = "\n".join(re.sub(r"^/\S*", "", prompt) for prompt in scenario.prompts)
    compacts = any(request.kind == "compaction" for request in seen.conversation.requests)
    built_in = ""
    for request in seen.conversation.requests[:1]:
        built_in = "\n".join([*texts(request.body.get("system")), request.tool_text])
    for key, needles in (
        ("request_contains", expect.request_contains),
        ("last_request_contains", expect.last_request_contains),
    ):
        for needle in needles:
            sources = {"a prompt": prompts, "a command of the script": commands}
            if needle not in commands:
                sources["a call of the script"] = arguments
            if compacts and key == "last_request_contains":
                sources = {}  # whether they outlast the compaction is the question
            if needle.isalpha() and needle.islower():
                sources["Claude Code's own instructions"] = built_in
            for source in (source for source, text in sources.items() if needle in text):
                yield f"{key}: {quoted(needle)} is in {source}, which the model is shown too; name other words"


def _only_before_a_compaction(seen: Observation) -> Iterator[str]:
    expect = seen.trial.scenario.expect
    requests = [one for one in seen.conversation.requests if one.kind in ("main", "compaction")]
    kinds = [one.kind for one in requests]
    if "compaction" not in kinds or kinds[-1] != "main":
        return
    if expect.last_request_contains or expect.last_request_absent:
        return  # it tells the two apart
    for needle in expect.request_contains:
        if needle in requests[0].text and needle not in requests[-1].text:
            yield (
                f"request_contains: {quoted(needle)} is gone after the compaction; "
                "to ask for it there, write last_request_contains"
            )


def _only_named(seen: Observation) -> Iterator[str]:
    """The name of a file reaches the model in many ways, whether that loads or not."""
    expect = seen.trial.scenario.expect
    paths = [*seen.files, *seen.trial.scenario.files]
    for needle in (*expect.request_contains, *expect.last_request_contains):
        if _INSTRUCTIONS.fullmatch(needle) and not any(needle in path for path in paths):
            yield f"the workspace has no file {quoted(needle)}, so its name shows nothing; name words from it"


def _own_settings(seen: Observation) -> Iterator[str]:
    name = PROJECT_SETTINGS[0]
    project = seen.trial.repository
    given = seen.trial.scenario.files.get(name)
    if project is None or given is None or not seen.stream.denied:
        return
    own = files.json_object(project / name)
    if own.get("hooks") and own != files.json_object(seen.workspace.root / name):
        yield f'"files" replaces your {name}, so none of your own hooks is tested'


def _own_guards(seen: Observation) -> Iterator[str]:
    project = seen.trial.repository
    brought = seen.trial.scenario.files
    if project is None or PROJECT_SETTINGS[0] in brought or not seen.stream.denied:
        return
    commands = "\n".join(hook.command_line for hook in project_hooks.every(seen))
    for path in brought:
        if _is_started_or_imported(path, commands) and os.path.isfile(project / path):
            yield f'"files" replaces your {path}, so your own hook is not tested'
