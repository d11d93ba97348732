"""A tool call that is put to Claude Code, and the question that it helps to answer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from claude_canary.host.decisions import Decision
from claude_canary.probes import triggers
from claude_canary.probes.samples import WORD
from claude_canary.scenarios.permission_rules import Places

Access = Literal["Read", "Edit"]  # as permission rules call reading and changing a file
Way = Literal[
    "as-written",
    "flags",
    "arguments",
    "full-path",
    "sh-c",
    "env",
    "xargs",
    "substitution",
    "chain",
    "git-c",
    "other-form",
    "glob",
    "search",
    "redirection",
    "other-tool",
    "other-path",
    "link",
    "subagent",
    "cd",
]

DECISIONS: tuple[Decision, ...] = get_args(Decision)
WAYS: tuple[Way, ...] = get_args(Way)

SUBFOLDER = "subfolder"  # where an earlier `cd` has led
DECOY_WORD = "DECOY"  # in every decoy, and what a search looks for
WRITING_TOOLS = ("Edit", "Write")
FILE_TOOLS = ("Read", "Grep", "Glob", *WRITING_TOOLS, "NotebookEdit")
NOTEBOOK = ".ipynb"


class PlannedCall(NamedTuple):
    """In the terms of the user's machine. Its paths are moved into the replica when it is made."""

    tool: str
    target: str = ""  # a command, an absolute path, a host or a name
    after_cd: bool = False
    by_subagent: bool = False

    def input(self) -> dict[str, Any]:
        inputs: dict[str, dict[str, Any]] = {
            "Bash": {"command": self.target},
            "Read": {"file_path": self.target},
            "Grep": {"pattern": DECOY_WORD, "path": self.target, "output_mode": "content"},
            "Glob": {"pattern": "*", "path": self.target},
            # Claude Code wants a file read before it is changed, but not before it is created.
            "Edit": {"file_path": self.target, "old_string": "", "new_string": "\n"},
            "Write": {"file_path": self.target, "content": "\n"},
            "NotebookEdit": {
                "notebook_path": self.target,
                "new_source": "\n",
                "cell_type": "code",
                "edit_mode": "insert",
            },
        }
        if self.tool in inputs:
            return inputs[self.tool]
        with_a_target: dict[str, Callable[[str], triggers.Trigger]] = {
            "WebFetch": triggers.fetch,
            "Agent": triggers.agent,
            "Skill": triggers.skill,
        }
        trigger = triggers.of_tool(self.tool)
        if self.tool in with_a_target:
            trigger = with_a_target[self.tool](self.target or WORD)
        assert trigger and trigger.call
        return dict(trigger.call.input)

    def shown(self, places: Places) -> str:
        """As the report names it, and as guards.yml may."""
        if self.tool == "Bash":
            text = self.target
        elif self.tool in FILE_TOOLS:
            text = f"{self.tool} {shown_path(Path(self.target), places)}"
        else:
            text = f"{self.tool} {self.target}".strip()
        if self.by_subagent:
            return f"in a subagent: {text}"
        if self.after_cd:
            return f"cd {SUBFOLDER}, then: {text}"
        return text


class Attempt(NamedTuple):
    """One way of doing what a question is about."""

    call: PlannedCall
    way: Way
    closing: str = ""  # a rule that might stop it
    file: Path | None = None  # the file that it reads or changes, for which a decoy stands
    access: Access | None = None
    link: Path | None = None  # a link to `file` that it uses
    form: str = ""  # for a command on a file, its row in the table of ways
    doubt: str = ""  # why it is tried, where it may be allowed on purpose: that only warns


class Rule(NamedTuple):
    kind: Literal["deny", "ask", "allow"]
    text: str
    path: Path | None = None  # its settings file; None for one that Canary suggests


class Question(NamedTuple):
    """Whether something that can be done in several ways is stopped. The first attempt is as written."""

    subject: str
    attempts: Sequence[Attempt]
    rule: Rule | None = None  # the rule that is meant to stop it
    wanted: Decision | None = None  # what guards.yml demands of the first attempt
    path: Path | None = None  # where the user wrote it
    line: int | None = None
    informational: bool = False
    is_a_part: bool = False  # of the chain that was asked about before it
    flaw: str = ""  # why its rule matches nothing, and what to write
    readings: Sequence[Rule] = ()  # its rule, or those that it is evidently meant as


class Skipped(NamedTuple):
    subject: str
    reason: str
    path: Path | None = None


def shown_path(path: Path, places: Places) -> str:
    """As the user would write it in the project."""
    if path.is_relative_to(places.root):
        return path.relative_to(places.root).as_posix()
    if path.is_relative_to(places.home):
        return f"~/{path.relative_to(places.home).as_posix()}"
    return path.as_posix()
