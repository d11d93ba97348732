"""From shifts to entries: one for each cause, named after the part of the setup that it touches."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, get_args

from claude_canary.probes.probe import IN_A_TERMINAL, Category, Subject
from claude_canary.upgrade import standing
from claude_canary.upgrade.comparing import Comparison, Seen
from claude_canary.upgrade.replica import Plan

Effect = Literal["weaker", "lost", "changed"]

CATEGORIES: Sequence[Category] = get_args(Category)  # the gravest first
EFFECTS: Sequence[Effect] = get_args(Effect)
_EFFECTS: Mapping[Category, Effect] = {"broken": "lost", "weaker": "weaker", "lost": "lost"}

# What a message names at most. The details have the rest.
_SENTENCES = 4
_SUBJECTS = 3
_ITEMS = 6
_SHORT_ITEMS = 30  # names, unlike commands, take little room
_SHORT = 24


class ReleaseDifference(NamedTuple):
    category: Category
    message: str
    details: Sequence[str]  # a sentence for each subject, with nothing left out
    seen: Sequence[Seen]  # the one that names the entry comes first

    @property
    def subject(self) -> Subject:
        return self.seen[0].subject

    @property
    def subjects(self) -> list[Subject]:
        return list(dict.fromkeys(one.subject for one in self.seen))

    @property
    def items(self) -> list[str]:
        return list(dict.fromkeys(one.shift.item for one in self.seen))

    @property
    def effect(self) -> Effect:
        """The coarser scale that programs know."""
        return _EFFECTS.get(self.category, "changed")


class _Sentence(NamedTuple):
    opening: str
    closing: str


def entries(plan: Plan, comparison: Comparison, found: Iterable[Seen]) -> list[ReleaseDifference]:
    """The gravest first."""
    by_cause: dict[str, list[Seen]] = {}
    for seen in sorted(_placed(plan, comparison, list(found)), key=_rank):
        by_cause.setdefault(seen.shift.cause, []).append(seen)
    return [_entry(group, comparison) for group in by_cause.values()]


def _rank(seen: Seen) -> tuple[int, bool, int]:
    return CATEGORIES.index(seen.shift.category), not seen.subject.is_users, seen.place or 0


def _placed(plan: Plan, comparison: Comparison, found: Sequence[Seen]) -> Iterable[Seen]:
    """Says so where a shift shows only in a terminal, or only under `-p`."""

    def wording(seen: Seen) -> tuple[object, ...]:
        return seen.subject, seen.shift.cause, seen.shift.opening, seen.shift.item

    headless = {wording(seen) for seen in found if seen.during not in IN_A_TERMINAL}
    in_terminal = {wording(seen) for seen in found if seen.during in IN_A_TERMINAL}
    also_watched = set()
    for pair in comparison.pairs:
        for place in pair.batch.places:
            is_measured = None not in (pair.old.outcomes[place], pair.new.outcomes[place])
            if pair.batch.during == "terminal" and is_measured:
                also_watched.add(_watched(plan, place))
    for seen in found:
        where = ""
        if seen.during in IN_A_TERMINAL:
            if wording(seen) in headless:
                continue
            where = " (in a terminal)"
        elif seen.during == "tour" and seen.place is not None:
            has_twin = _watched(plan, seen.place) in also_watched
            if has_twin and wording(seen) not in in_terminal:
                where = " (under `-p`)"
        yield seen._replace(shift=seen.shift._replace(closing=seen.shift.closing + where))


def _watched(plan: Plan, place: int) -> tuple[object, ...]:
    probe = plan.probes[place]
    return probe.subject, type(probe.watch), probe.label


def _entry(group: Sequence[Seen], comparison: Comparison) -> ReleaseDifference:
    sentences: dict[_Sentence, dict[Subject, list[str]]] = {}
    for seen in group:
        shift = seen.shift
        by_subject = sentences.setdefault(_Sentence(shift.opening, shift.closing), {})
        items = by_subject.setdefault(seen.subject, [])
        item = shift.item
        if shift.detail:
            item += f" ({shift.detail})"
        if item not in items:
            items.append(item)

    told = [_told(sentence, by_subject) for sentence, by_subject in sentences.items()]
    parts = [told[0], *map(_as_a_later_sentence, told[1:_SENTENCES])]
    if len(told) > _SENTENCES:
        parts.append(f"And {len(told) - _SENTENCES} more of the kind")
    if reason := _reason(group, comparison):
        parts.append(f'Claude Code says: "{reason}"')
    details = []
    for sentence, by_subject in sentences.items():
        for subject, items in by_subject.items():
            details.append(_said(subject, sentence, ", ".join(items)))
    return ReleaseDifference(group[0].shift.category, ". ".join(parts), details, group)


def _as_a_later_sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def _told(sentence: _Sentence, by_subject: Mapping[Subject, Sequence[str]]) -> str:
    """In full for the first subject. The others are named, with the items that are new."""
    (first, named), *others = by_subject.items()
    text = _said(first, sentence, _listed(named))
    known = set(named)
    likewise = []
    for subject, items in others[:_SUBJECTS]:
        new = [item for item in items if item not in known]
        known.update(new)
        if new:
            likewise.append(f"{subject.name} ({_listed(new)})")
        else:
            likewise.append(subject.name)
    if likewise:
        text += f"; likewise {', '.join(likewise)}"
    if len(others) > _SUBJECTS:
        text += f" and {len(others) - _SUBJECTS} more"
    return text


def _said(subject: Subject, sentence: _Sentence, items: str) -> str:
    return f"{subject.name}{sentence.opening}{items}{sentence.closing}"


def _listed(items: Sequence[str]) -> str:
    most = _ITEMS
    if all(len(item) <= _SHORT for item in items):
        most = _SHORT_ITEMS
    text = ", ".join(items[:most])
    if len(items) > most:
        text += f" and {len(items) - most} more"
    return text


def _reason(group: Sequence[Seen], comparison: Comparison) -> str:
    """A warning that only the new release gives about the subject, or what it said to the call."""
    old = {line for pair in comparison.pairs for line in pair.old.warnings}
    new = [line for pair in comparison.pairs for line in pair.new.warnings if line not in old]
    return standing.warning_about(group[0].subject, new) or group[0].shift.reason
