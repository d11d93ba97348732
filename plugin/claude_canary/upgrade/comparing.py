"""Comparing what two releases did, and confirming each difference by running its part again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.probes.playing import Stop
from claude_canary.probes.probe import HOST, Pass, ReleasePair, Shift, Subject
from claude_canary.report import Verdict
from claude_canary.trials import search
from claude_canary.upgrade.batches import Batch
from claude_canary.upgrade.prober import Job, Prober, Round
from claude_canary.upgrade.recordings import Recording
from claude_canary.upgrade.replica import Plan

_STOPS = {
    "HOST_TIMEOUT": "hangs",
    "HOST_WAITING": "waits for an answer to a new question",
    "HOST_FAILED": "reports an error",
}


class Pair(NamedTuple):
    batch: Batch
    old: Recording
    new: Recording


class Seen(NamedTuple):
    """A shift, and where it was seen."""

    shift: Shift
    subject: Subject
    batch: Batch  # the shortest conversation that is known to show it
    place: int | None  # None: the conversation as a whole

    @property
    def during(self) -> Pass:
        return self.batch.during

    @property
    def topic(self) -> tuple[object, ...]:
        return self.place, self.shift.cause, self.shift.opening, self.shift.item

    @property
    def values(self) -> tuple[object, object]:
        return self.shift.before, self.shift.after


@dataclass
class Comparison:
    """It fills as the work goes on, so that an interruption loses nothing."""

    sides: ReleasePair
    pairs: list[Pair] = field(default_factory=list)
    confirmed: list[Seen] = field(default_factory=list)
    notes: list[Seen] = field(default_factory=list)  # rewordings and additions, which are seen once
    waiting: list[Seen] = field(default_factory=list)  # for their second run
    unsteady: list[Seen] = field(default_factory=list)  # they did not show again

    def extend(self, other: Comparison) -> None:
        self.pairs += other.pairs
        self.confirmed += other.confirmed
        self.notes += other.notes
        self.waiting += other.waiting
        self.unsteady += other.unsteady


def compare(prober: Prober, batches: Sequence[Batch], comparison: Comparison) -> None:
    """What is found is put in the order of the batches, whichever ends first."""
    inquiries = [_Inquiry(prober.plan, batch, comparison.sides) for batch in batches]
    try:
        prober.run([inquiry.rounds() for inquiry in inquiries])
    finally:
        for inquiry in inquiries:
            comparison.extend(inquiry.found)


def locate(prober: Prober, seen: Seen, versions: Sequence[str]) -> search.Flip[str] | None:
    """Where, from the first of the versions to the last, the shift first shows."""

    def recording_of(version: str) -> Recording:
        step = Round("Bisecting", [Job(version, seen.batch, attempt=1)])
        prober.run([iter([step])])
        return step.recordings[0]

    old = recording_of(versions[0])

    def judge(version: str) -> Verdict:
        if version == versions[0]:
            return "pass"
        try:
            new = recording_of(version)
        except CanaryError as error:
            prober.progress(f"Skipping {version}: {error}")
            return "error"
        found = _shifts(prober.plan, Pair(seen.batch, old, new), ReleasePair(versions[0], version))
        if any(one.topic == seen.topic and one.shift.category != "note" for one in found):
            return "fail"
        if new.stop and (seen.place is None or new.outcomes[seen.place] is None):
            return "error"
        return "pass"

    return search.bisect(versions, judge)


class _Inquiry:
    """One batch, from its first run on both releases until each difference is confirmed or not."""

    def __init__(self, plan: Plan, batch: Batch, sides: ReleasePair) -> None:
        self.found = Comparison(sides)
        self._plan = plan
        self._batch = batch
        self._sides = sides

    def rounds(self) -> Iterator[Round]:
        yield from self._record()
        # A short conversation is cheap, but a difference may need all that came before it.
        if self.found.waiting:
            yield from self._confirm(self._differing_part())
        if self.found.waiting and self._differing_part() != self._batch:
            yield from self._confirm(self._batch)
        self.found.unsteady += self.found.waiting
        self.found.waiting = []

    def _record(self) -> Iterator[Round]:
        first = Round("Probing", [Job(version, self._batch) for version in self._sides])
        yield first
        recordings = first.recordings
        # A crash or a hang counts if it comes twice.
        if stopped := [side for side, recording in enumerate(recordings) if recording.stop]:
            self._take_in(recordings, stops_are_confirmed=False)
            again = Round(
                "Trying again", [first.jobs[side]._replace(attempt=1) for side in stopped]
            )
            yield again
            for side, recording in zip(stopped, again.recordings):
                recordings[side] = recording
        self._take_in(recordings, stops_are_confirmed=True)

    def _take_in(self, recordings: Sequence[Recording], stops_are_confirmed: bool) -> None:
        pair = Pair(self._batch, *recordings)
        self.found = Comparison(self._sides, [pair])
        for seen in _shifts(self._plan, pair, self._sides):
            if seen.shift.category == "note":
                self.found.notes.append(seen)
            elif seen.place is None and stops_are_confirmed:
                self.found.confirmed.append(seen)
            else:
                self.found.waiting.append(seen)

    def _differing_part(self) -> Batch:
        return self._batch.only(
            {seen.place for seen in self.found.waiting if seen.place is not None}
        )

    def _confirm(self, part: Batch) -> Iterator[Round]:
        second = Round("Confirming", [Job(version, part, attempt=1) for version in self._sides])
        yield second
        again = {
            seen.topic: seen
            for seen in _shifts(self._plan, Pair(part, *second.recordings), self._sides)
        }
        waiting = self.found.waiting
        self.found.waiting = []
        for seen in waiting:
            repeated = again.get(seen.topic)
            if repeated and repeated.values == seen.values:
                self.found.confirmed.append(seen._replace(batch=part))
            else:
                self.found.waiting.append(seen)


def _shifts(plan: Plan, pair: Pair, sides: ReleasePair) -> Iterator[Seen]:
    for shift in _stop_shifts(pair.old.stop, pair.new.stop, sides):
        yield Seen(shift, HOST, pair.batch, None)
    for place in pair.batch.places:
        probe = plan.probes[place]
        old = pair.old.outcomes[place]
        new = pair.new.outcomes[place]
        if old is not None and new is not None:
            for shift in probe.watch.shifts(probe, old, new, sides):
                yield Seen(shift, shift.subject or probe.subject, pair.batch, place)


def _stop_shifts(old: Stop | None, new: Stop | None, sides: ReleasePair) -> Iterator[Shift]:
    if new and not old:
        closing = f" on {sides.new}, and did not on {sides.old}"
        yield Shift(
            "broken",
            "stop",
            f" {does(new)} ",
            new.moment,
            closing,
            True,
            False,
            new.reason,
        )
    if old and not new:
        closing = f" on {sides.old}, and does not on {sides.new}"
        yield Shift("note", "stop", f" {does(old)} ", old.moment, closing, False, True)


def does(stop: Stop) -> str:
    """What Claude Code does there, as a verb."""
    return _STOPS.get(stop.code, "crashes")
