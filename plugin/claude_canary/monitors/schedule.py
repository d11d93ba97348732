"""Running the checks and deliveries that are due, each in a thread, so none waits for a slow one."""

from __future__ import annotations

import math
import queue
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress

from claude_canary.monitors import checks, deliveries, registry, retention
from claude_canary.monitors.claims import Claims
from claude_canary.monitors.database import Database

MOST_CHECKS = 200  # each holds a socket, and macOS allows a process 256
MOST_DELIVERIES = 20
# A burst would slow its own checks and so falsify their durations. Only a few start together, and
# one that has run this long is taken to be waiting for its server, and makes room.
_MOST_FRESH = 8
_FRESH_SECONDS = 0.2
_POLL_SECONDS = 0.1
_PRUNE_SECONDS = 3600
_PAUSE_AFTER_TROUBLE_SECONDS = 30
_PULSE_SECONDS = 2 * _PAUSE_AFTER_TROUBLE_SECONDS

# It takes the database, a monitor's or webhook's id, and the time that it was due by.
Job = Callable[[Database, str, float], None]


class Pulse:
    """Whether the schedule is running, and its work is being stored."""

    def __init__(self) -> None:
        self._beat_at = time.monotonic()
        self._trouble_at = -math.inf

    def beat(self) -> None:
        self._beat_at = time.monotonic()

    def note_trouble(self) -> None:
        self._trouble_at = time.monotonic()

    @property
    def is_steady(self) -> bool:
        return self._trouble_at < time.monotonic() - _PULSE_SECONDS < self._beat_at


def run_once(database: Database) -> None:
    """Finish what is due now, and its events. What another process is working on is left to it."""
    troubles: list[Exception] = []
    retention.prune(database)
    with closing(Claims(database.path.with_suffix(".lock"))) as claims:
        checkers = _Crew(database, claims, checks.run_scheduled, MOST_CHECKS, troubles.append)
        senders = _Crew(database, claims, deliveries.send_due, MOST_DELIVERIES, troubles.append)
        checkers.finish(registry.ids_due)
        senders.finish(deliveries.webhooks_due)
    if troubles:
        raise troubles[0]


def run_forever(database: Database, pulse: Pulse, complain: Callable[[Exception], None]) -> None:
    """Until interrupted. Trouble such as a full disk is reported, and the work is tried again."""

    def complain_and_pause(error: Exception) -> None:
        pulse.note_trouble()
        complain(error)
        time.sleep(_PAUSE_AFTER_TROUBLE_SECONDS)

    next_pruning = time.monotonic()
    with closing(Claims(database.path.with_suffix(".lock"))) as claims:
        checkers = _Crew(database, claims, checks.run_scheduled, MOST_CHECKS, complain_and_pause)
        senders = _Crew(database, claims, deliveries.send_due, MOST_DELIVERIES, complain_and_pause)
        while True:
            try:
                moment = time.time()
                checkers.start(registry.ids_due(database, moment), moment)
                senders.start(deliveries.webhooks_due(database, moment), moment)
                pulse.beat()
                if time.monotonic() >= next_pruning:
                    next_pruning = time.monotonic() + _PRUNE_SECONDS
                    retention.prune(database)
            except Exception as error:
                complain_and_pause(error)
            checkers.collect(_POLL_SECONDS)
            senders.collect(0)


class _Crew:
    """The threads of one kind of job. Each holds the claim on its id, and may be cut off anywhere."""

    def __init__(
        self,
        database: Database,
        claims: Claims,
        job: Job,
        most: int,
        on_trouble: Callable[[Exception], None],
    ) -> None:
        self._database = database
        self._claims = claims
        self._job = job
        self._most = most
        self._on_trouble = on_trouble
        self._started_at: dict[str, float] = {}
        self._ended: queue.SimpleQueue[str] = queue.SimpleQueue()

    def start(self, ids: list[str], due_by: float) -> list[str]:
        """Start those that nobody is working on, and return the ones that there was no room for."""
        room = self._room()
        for position, key in enumerate(ids):
            if room <= 0:
                return ids[position:]
            if self._claims.take(key):
                self._launch(key, due_by)
                room -= 1
        return []

    def collect(self, patience: float) -> None:
        """Free the claims of the jobs that have ended, waiting this long for the first."""
        with suppress(queue.Empty):
            while True:
                key = self._ended.get(timeout=patience)
                del self._started_at[key]
                self._claims.release(key)
                patience = 0

    def finish(self, ids_due: Callable[[Database, float], list[str]]) -> None:
        moment = time.time()
        waiting = self.start(ids_due(self._database, moment), moment)
        while waiting or self._started_at:
            self.collect(_POLL_SECONDS)
            waiting = self.start(waiting, moment)

    def _room(self) -> int:
        recently = time.monotonic() - _FRESH_SECONDS
        fresh = sum(started_at > recently for started_at in self._started_at.values())
        return min(_MOST_FRESH - fresh, self._most - len(self._started_at))

    def _launch(self, key: str, due_by: float) -> None:
        try:
            threading.Thread(target=self._work, args=(key, due_by), daemon=True).start()
        except RuntimeError:  # the system allows no more threads
            self._claims.release(key)
            raise
        self._started_at[key] = time.monotonic()

    def _work(self, key: str, due_by: float) -> None:
        try:
            self._job(self._database, key, due_by)
        except Exception as error:
            self._on_trouble(error)
        finally:
            self._ended.put(key)
