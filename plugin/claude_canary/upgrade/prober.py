"""Running a plan's conversations on releases, several at once, unless they have been run."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import NamedTuple

from claude_canary.probes import safeguards
from claude_canary.trials import pool
from claude_canary.trials.runner import Runner
from claude_canary.upgrade import batches, recordings
from claude_canary.upgrade.batches import Batch
from claude_canary.upgrade.recordings import Recording, Shelf
from claude_canary.upgrade.replica import Plan

_SAFEGUARDS = "safeguards"


class Job(NamedTuple):
    version: str
    batch: Batch
    attempt: int = 0  # each is a run of its own


@dataclass
class Round:
    """Jobs that can run at once, and their recordings as they end."""

    doing: str
    jobs: Sequence[Job]
    ended: dict[int, Recording] = field(default_factory=dict)  # by the job's index

    @property
    def recordings(self) -> list[Recording]:
        return [self.ended[index] for index in range(len(self.jobs))]


class _Queued(NamedTuple):
    course: Iterator[Round]
    round: Round
    place: int  # among the round's jobs

    @property
    def job(self) -> Job:
        return self.round.jobs[self.place]


class _Release:
    def __init__(self, version: str, executable: Path, reuses: bool) -> None:
        self.version = version
        self.executable = executable
        self._reuses = reuses
        self._shelf: Shelf | None = None
        self._is_safe = False
        self._lock = threading.RLock()

    @property
    def shelf(self) -> Shelf:
        with self._lock:
            self._shelf = self._shelf or Shelf(self.executable, self._reuses)
            return self._shelf

    def require_safe(self) -> None:
        with self._lock:
            if not (self._is_safe or self.shelf.has_passed(_SAFEGUARDS)):
                safeguards.check_release(self.version, self.executable)
                self.shelf.note_passed(_SAFEGUARDS)
            self._is_safe = True


class Prober:
    """`executables` are those that need not be downloaded."""

    def __init__(
        self,
        runner: Runner,
        plan: Plan,
        executables: Mapping[str, Path],
        reuses: bool,
    ) -> None:
        self.plan = plan
        self.held = 0  # conversations
        self.reused = 0
        self.progress = runner.progress
        self._runner = runner
        self._reuses = reuses
        self._releases = {
            version: _Release(version, path, reuses) for version, path in executables.items()
        }

    def run(self, courses: Sequence[Iterator[Round]]) -> None:
        """A course is asked for its next round when its last has ended, and waits for no other course."""
        queue: list[_Queued] = []
        ended = count(1)

        def advance(course: Iterator[Round]) -> None:
            if following := next(course, None):
                for place, job in enumerate(following.jobs):
                    self._install(job.version)
                    queue.append(_Queued(course, following, place))

        def take(queued: _Queued, outcome: tuple[Recording, bool]) -> None:
            recording, was_kept = outcome
            queued.round.ended[queued.place] = recording
            if len(queued.round.ended) == len(queued.round.jobs):
                advance(queued.course)
            job = queued.job
            line = (
                f"[{next(ended)}/{len(queue)}] {queued.round.doing} {job.version}: {job.batch.name}"
            )
            if was_kept:
                self.reused += 1
                line += " (reused)"
            else:
                self.held += 1
            self.progress(line)

        for course in courses:
            advance(course)
        pool.run_all(
            lambda queued: self._recording(queued.job),
            queue,
            concurrency=self._runner.at_once(),
            on_done=take,
        )

    def executable(self, version: str) -> Path:
        self._install(version)
        return self._releases[version].executable

    def _install(self, version: str) -> None:
        if version not in self._releases:
            self._releases[version] = _Release(version, self._runner.install(version), self._reuses)

    def _recording(self, job: Job) -> tuple[Recording, bool]:
        """With whether it was kept from an earlier run."""
        release = self._releases[job.version]
        conversation = batches.conversation(self.plan, job.batch)
        probes = {place: self.plan.probes[place] for place in job.batch.places}
        watched = [(probe.trigger, probe.watch) for probe in probes.values()]
        key = recordings.key_of(conversation, watched, job.attempt)
        if kept := release.shelf.load(key, probes):
            return kept, True
        release.require_safe()
        recording = recordings.record(conversation, probes, release.executable, job.version)
        release.shelf.keep(key, recording)
        return recording, False
