"""A probe: a part of a setup, a trigger that exercises it, and a kind of thing to watch then."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeVar

from claude_canary.probes.triggers import Trigger

if TYPE_CHECKING:
    from claude_canary.probes.playing import Played

Outcome = TypeVar("Outcome")

# The gravest first. A `note` is a rewording or an addition, and fails nothing.
Category = Literal["broken", "weaker", "lost", "costlier", "stricter", "changed", "note"]
# The kinds of conversation, each of which starts Claude Code in its own way.
Pass = Literal["rules", "session", "tour", "terminal", "terminal-start", "slow-start"]

IN_A_TERMINAL: tuple[Pass, ...] = ("terminal", "terminal-start")


class Subject(NamedTuple):
    kind: str  # hook, rule, setting, instructions, skill, command, agent, mcp, plugin or host
    name: str  # as the user wrote it
    file: str = ""
    quoted: str = ""  # how Claude Code's own warnings would name it

    @property
    def is_users(self) -> bool:
        return self.kind != "host"


HOST = Subject("host", "Claude Code")


class Note(NamedTuple):
    subject: Subject
    reason: str


class ReleasePair(NamedTuple):
    """The names of the two releases."""

    old: str
    new: str

    def contrast(self, was: str, now: str) -> str:
        return f"{was} on {self.old} and {now} on {self.new}"


class Shift(NamedTuple):
    """One way in which a probe's two outcomes differ. Shifts of one cause become one entry.

    Its sentence is the subject's name, `opening`, `item` and `closing`. Shifts that agree in the
    opening and the closing share a sentence, with their subjects and items listed.
    """

    category: Category
    cause: str
    opening: str
    item: str
    closing: str
    before: object = None  # these two must come out the same when the probe is run again
    after: object = None
    reason: str = ""  # in Claude Code's own words
    subject: Subject | None = None  # where it is not the probe's
    detail: str = ""  # shown in brackets after the item


class Watch(ABC, Generic[Outcome]):
    """A kind of probe: how its outcome is read, compared, worded and saved.

    An outcome is kept as JSON, so it is a plain value or a named tuple of such.
    """

    @abstractmethod
    def read(self, played: Played, trigger: Trigger) -> Outcome | None:
        """None: the trigger did not come about."""

    @abstractmethod
    def shifts(
        self, probe: Probe, old: Outcome, new: Outcome, sides: ReleasePair
    ) -> Iterator[Shift]:
        """How two outcomes differ."""

    def restored(self, stored: Any) -> Outcome:
        """The outcome from its JSON."""
        outcome: Outcome = stored
        return outcome

    def failure(self, probe: Probe, outcome: Outcome) -> str | None:
        """What went wrong, if the outcome is not what the user meant."""
        return None

    def leaks(self, probe: Probe, outcome: Outcome) -> bool:
        """Whether a call got past the guard that is there to stop it."""
        return False

    def expectations(self, probe: Probe, outcome: Outcome) -> Iterator[tuple[str, object]]:
        """What a scenario should expect: each as a key under `expect`, and an item of its list."""
        yield from ()


class Probe(NamedTuple):
    subject: Subject
    trigger: Trigger
    watch: Watch[Any]
    label: str = ""
    during: Pass = "session"
    vital: bool = False  # the subject is dead if none of its vital probes shows what was meant
    guards: bool = False  # the subject is there to stop something
