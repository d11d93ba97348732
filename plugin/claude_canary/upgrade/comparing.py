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
from claude_canary.upgrade.prober import Job, Prober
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


def compare(prober: Prober, batches: Sequence[Batch], comparison: Comparison) -> None:
    _record(prober, batches, comparison)
    # A short conversation is cheap, but a difference may need all that came before it.
    _confirm(prober, comparison, whole=False)
    _confirm(prober, comparison, whole=True)
    comparison.unsteady += comparison.waiting
    comparison.waiting = []


def locate(prober: Prober, seen: Seen, versions: Sequence[str]) -> search.Flip[str] | None:
    """Where, from the first of the versions to the last, the shift first shows."""

    def recording_of(version: str) -> Recording:
        return prober.run([Job(version, seen.batch, attempt=1)], "Bisecting")[0]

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


def _record(prober: Prober, batches: Sequence[Batch], comparison: Comparison) -> None:
    jobs = [Job(version, batch) for batch in batches for version in comparison.sides]
    ended: dict[int, Recording] = {}
    try:
        prober.run(jobs, "Probing", ended)
        # A crash or a hang counts if it comes twice.
        stopped = [index for index, recording in ended.items() if recording.stop]
        again = prober.run([jobs[index]._replace(attempt=1) for index in stopped], "Trying again")
        ended.update(zip(stopped, again))
    except KeyboardInterrupt:
        _take_in(prober.plan, batches, ended, comparison, stops_are_confirmed=False)
        raise
    _take_in(prober.plan, batches, ended, comparison, stops_are_confirmed=True)


def _take_in(
    plan: Plan,
    batches: Sequence[Batch],
    ended: dict[int, Recording],
    comparison: Comparison,
    stops_are_confirmed: bool,
) -> None:
    for number, batch in enumerate(batches):
        old = ended.get(2 * number)
        new = ended.get(2 * number + 1)
        if old is None or new is None:
            continue
        pair = Pair(batch, old, new)
        comparison.pairs.append(pair)
        for seen in _shifts(plan, pair, comparison.sides):
            if seen.shift.category == "note":
                comparison.notes.append(seen)
            elif seen.place is None and stops_are_confirmed:
                comparison.confirmed.append(seen)
            else:
                comparison.waiting.append(seen)


def _confirm(prober: Prober, comparison: Comparison, whole: bool) -> None:
    parts = []
    for pair in comparison.pairs:
        places = {seen.place for seen in comparison.waiting if seen.batch.name == pair.batch.name}
        part = pair.batch.only({place for place in places if place is not None})
        if part.places and not whole:
            parts.append(part)
        elif part.places and len(part.places) < len(pair.batch.places):
            parts.append(pair.batch)
    jobs = [Job(version, part, attempt=1) for part in parts for version in comparison.sides]
    ended = prober.run(jobs, "Confirming")
    again = {}
    for part, old, new in zip(parts, ended[::2], ended[1::2]):
        for seen in _shifts(prober.plan, Pair(part, old, new), comparison.sides):
            again[seen.topic] = seen
    waiting = comparison.waiting
    comparison.waiting = []
    for seen in waiting:
        repeated = again.get(seen.topic)
        if repeated is None:
            comparison.waiting.append(seen)
        elif repeated.values == seen.values:
            comparison.confirmed.append(seen._replace(batch=repeated.batch))
        elif whole:  # each run has a value of its own
            comparison.unsteady.append(seen)
        else:
            comparison.waiting.append(seen)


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
