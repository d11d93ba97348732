"""Running many trials at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import TypeVar

from claude_canary.system import processes

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")


def run_all(
    work: Callable[[Job], Outcome],
    jobs: Sequence[Job],
    *,
    concurrency: int = 1,
    on_done: Callable[[Job, Outcome], None] = lambda job, outcome: None,
    stop: Callable[[Outcome], bool] = lambda outcome: False,
) -> list[Outcome]:
    """`work(job)` for each job, such as `run_trial` for each trial. The outcomes are in the jobs' order.

    `on_done` and `stop` are called in this thread as each job ends. Once `stop` says so no further job starts, and
    those under way finish: the list is then shorter, and belongs to the first jobs. Ctrl-C, or an exception from a
    job, ends the processes of all jobs and waits until they have cleaned up. `on_done` may append to the jobs.
    """
    running: dict[Future[Outcome], int] = {}
    outcomes: dict[int, Outcome] = {}
    started = 0
    stopped = False
    with ThreadPoolExecutor(concurrency) as threads:
        try:
            while True:
                while started < len(jobs) and len(running) < concurrency and not stopped:
                    running[threads.submit(work, jobs[started])] = started
                    started += 1
                if not running:
                    return [outcomes[index] for index in sorted(outcomes)]
                # A signal that reaches a worker thread is acted on only when this one wakes.
                for future in wait(running, timeout=0.1, return_when=FIRST_COMPLETED).done:
                    index = running.pop(future)
                    outcomes[index] = future.result()
                    on_done(jobs[index], outcomes[index])
                    stopped = stop(outcomes[index]) or stopped
        except BaseException:
            with processes.interrupting():
                threads.shutdown()
            raise
