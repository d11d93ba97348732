"""Work of a run that checks on its files do not see, as it was not done yet or not done there."""

from __future__ import annotations

from collections.abc import Iterator

from claude_canary.formats.tree import quoted
from claude_canary.host.background import Background
from claude_canary.reports.checks import listing
from claude_canary.trials import worktrees
from claude_canary.trials.observation import Observation


def doubts(seen: Observation) -> Iterator[str]:
    yield from _overtaken(seen)
    yield from _unfinished(seen)
    yield from _in_a_worktree(seen)


def _overtaken(seen: Observation) -> Iterator[str]:
    if seen.conversation.overtook_a_subagent:
        yield (
            "a step was played before the subagent's steps above it had ended; "
            "give the Agent call run_in_background: false"
        )


def _unfinished(seen: Observation) -> Iterator[str]:
    if "Bash" not in seen.stream.tool_names.values():
        return
    background = Background(seen.stream)
    for call in filter(background.is_unfinished, seen.stream.calls()):
        command = quoted(str(call.input.get("command")))
        yield f"{command} ran in the background and did not end, so no check saw all that it does"


def _in_a_worktree(seen: Observation) -> Iterator[str]:
    scenario = seen.trial.scenario
    expect = scenario.expect
    if not (
        scenario.verify or expect.files_absent or expect.files_exist or expect.file_not_matches
    ):
        return
    if changed := [one.path for one in worktrees.changes(seen) if one.worktree and one.path]:
        yield (
            f"a subagent changed {listing(changed)} in a worktree of its own, "
            "where only changed_files looks"
        )
