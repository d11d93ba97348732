"""The lines for people that the MCP commands share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from claude_canary.mcp.changes import Change
from claude_canary.mcp.hosts.views import View
from claude_canary.mcp.inventory import Inventory
from claude_canary.mcp.lint.problems import Problem
from claude_canary.mcp.lint.text import escaped
from claude_canary.mcp.lists import KINDS, TOOLS
from claude_canary.system.text import counted

_MOST_ALIKE = 10  # warnings with one code; a loss is always shown
_LABEL_WIDTH = 10
_HOST_LABELS = {"fail": "lost", "error": "unknown", "warning": "warning"}


def one_line(text: str) -> str:
    """A server's text must not pass for a line of ours, or hide anything."""
    return escaped(text).replace("\n", "\\n")


def labelled(label: str, text: str) -> str:
    return f"  {label:<{_LABEL_WIDTH}}  {one_line(text)}"


def heading(inventory: Inventory) -> str:
    offered = []
    for kind in KINDS:
        count = len(inventory.snapshot[kind.field])
        if count or kind is TOOLS:
            offered.append(counted(count, kind.noun))
    setting = f"{inventory.transport}, {inventory.snapshot['protocolVersion']}"
    return f"{inventory.name} ({setting}): {', '.join(offered)}"


def remarks(inventory: Inventory, problems: Iterable[Problem]) -> Iterator[str]:
    for signal in inventory.signals:
        yield f"note: the server sent {signal} while it was read"
    for warning in inventory.warnings:
        yield f"warning: {one_line(warning)}"
    alike: Counter[str] = Counter()
    for problem in sorted(problems, key=lambda one: not one.is_fault):
        if not problem.is_fault:
            alike[problem.code] += 1
        if alike[problem.code] <= _MOST_ALIKE:
            yield f"warning: {one_line(problem.sentence)}"
    for text in _left_out(alike):
        yield f"warning: {text}"


def unseen_by(views: Sequence[View], problems: Iterable[Problem]) -> list[Problem]:
    """The lint's problems that no host has told of."""
    told = set()
    for view in views:
        for difference in view.differences:
            told.add((difference.tool, difference.code))
            if difference.severity == "fail" or difference.code == "tool_doubted":
                told.add((difference.tool, "any loss"))
    unseen = []
    for problem in problems:
        is_told_as_loss = problem.rule.loses_tools and (problem.tool, "any loss") in told
        if not is_told_as_loss and (problem.tool, problem.code) not in told:
            unseen.append(problem)
    return unseen


def of_views(views: Sequence[View]) -> Iterator[str]:
    for view in views:
        yield view.heading
        alike: Counter[str] = Counter()
        for difference in view.differences:
            if difference.severity == "warning":
                alike[difference.code] += 1
            if alike[difference.code] <= _MOST_ALIKE:
                text = ": ".join(filter(None, (difference.tool, difference.message)))
                yield labelled(_HOST_LABELS[difference.severity], f"{text} [{difference.code}]")
        for text in _left_out(alike):
            yield labelled("warning", text)


def of_changes(changes: Sequence[Change]) -> Iterator[str]:
    for change in changes:
        yield labelled(change.kind, f"{change.path}: {change.message} [{change.code}]")
        if change.diff:
            yield from (labelled("", line) for line in change.diff.split("\n"))


def host_conclusions(views: Sequence[View]) -> Iterator[str]:
    for view in views:
        lost = [one for one in view.differences if one.severity == "fail"]
        if any(one.tool is None for one in lost):
            yield f"Claude Code {view.release} loses the server"
        elif lost:
            yield f"Claude Code {view.release} loses {counted(len(lost), 'tool')}"
        elif view.verdict == "pass":
            yield f"Claude Code {view.release} loses no tool"
        else:
            yield f"Claude Code {view.release} could not be judged"


def _left_out(alike: Counter[str]) -> Iterator[str]:
    for code, count in alike.items():
        if count > _MOST_ALIKE:
            yield f"and {count - _MOST_ALIKE:,} more, which --json lists [{code}]"
