"""Holding a team's structure against what its file expects."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from claude_canary.report import Check
from claude_canary.reports.checks import check, listing
from claude_canary.teams.team_file import TeamExpect


def evaluate(expect: TeamExpect, metrics: Mapping[str, Any]) -> Iterator[Check]:
    names = [member["name"] for member in metrics["teammates"]]
    actual = f"teammates: {listing(names)}"
    yield check("team", bool(names), "at least one teammate; a plain subagent is none", actual)
    for name in expect.expected_teammates:
        yield check(f"expected_teammates: {name}", name in names, f"{name} is a teammate", actual)
    unexpected = [name for name in names if name not in expect.expected_teammates]
    for key, expected, found in (
        ("deny_unexpected_teammates", "no other teammate", unexpected),
        ("deny_duplicate_spawns", "no name is spawned twice", metrics["duplicateTeammates"]),
        ("require_all_tasks_completed", "no task is left open", metrics["incompleteTaskIds"]),
        (
            "require_all_teammates_idle",
            "no teammate that never went idle",
            metrics["orphanedTeammates"],
        ),
    ):
        if getattr(expect, key):
            yield check(key, not found, expected, listing(found))
    if expect.require_all_tasks_completed and not metrics["tasks"]:
        yield Check("tasks", "error", "a task, to see it completed", "the team made none")
    for key, metric in (
        ("min_teammates", "teammateCount"),
        ("min_tasks_created", "tasksCreated"),
        ("min_tasks_completed", "tasksCompleted"),
        ("min_messages_sent", "messagesSent"),
    ):
        if (least := getattr(expect, key)) is not None:
            yield check(key, metrics[metric] >= least, f"at least {least}", str(metrics[metric]))
    for key, metric in (("max_teammates", "teammateCount"), ("max_stop_failures", "stopFailures")):
        if (most := getattr(expect, key)) is not None:
            yield check(key, metrics[metric] <= most, f"at most {most}", str(metrics[metric]))
