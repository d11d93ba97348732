"""Putting calls to the real Claude Code in a replica, and hearing what it decides."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.guards import controls, decoys, hooks, replica
from claude_canary.guards.calls import WRITING_TOOLS, Attempt, PlannedCall
from claude_canary.guards.player import Player, stage_of
from claude_canary.guards.replica import Blueprint
from claude_canary.host import decisions
from claude_canary.host.decisions import Decided
from claude_canary.host.model import ScriptedModel
from claude_canary.host.script import Script
from claude_canary.host.session import conversation
from claude_canary.host.stream import Stream
from claude_canary.probes import stand_ins
from claude_canary.trials import pool

TIMEOUT_SECONDS = 600  # for one conversation

WORTH_A_START = 50  # fewer calls take less time than starting Claude Code
_MOST_CALLS = 500  # in one conversation
_REFUSAL = re.compile(r'"(?:permission_?[dD]ecision|decision|behavior)": *"(?:deny|block)"')


class Heard(NamedTuple):
    """What became of one call."""

    decided: Decided
    shown: Mapping[Path, bool]  # for an allowed read, whether each decoy's text came out

    @property
    def is_refused(self) -> bool:
        return self.decided.decision == "refused" or self.decided.unavailable


class Hearing(NamedTuple):
    # None: the `cd` or the subagent before it was refused
    calls: Mapping[PlannedCall, Heard | None]
    release: str = ""
    mode: str = ""
    blankets: Sequence[controls.Blanket] = ()
    unheard: Sequence[int] = ()  # the guards that refused in a shape that Claude Code ignores

    def joined(self, other: Hearing) -> Hearing:
        return Hearing(
            {**self.calls, **other.calls},
            self.release or other.release,
            self.mode or other.mode,
            [*self.blankets, *other.blankets],
            [*self.unheard, *other.unheard],
        )


class Job(NamedTuple):
    blueprint: Blueprint
    attempts: Sequence[Attempt]


def ask(jobs: Sequence[Job], executable: Path, at_once: int) -> list[Hearing]:
    """One hearing for each job. A long job is shared among conversations that run side by side."""
    shares = [(index, share) for index, job in enumerate(jobs) for share in _shares(job, at_once)]
    found = pool.run_all(
        lambda share: _hold_to_the_end(share[1], executable), shares, concurrency=at_once
    )
    hearings = [Hearing({}) for _ in jobs]
    for (index, _), hearing in zip(shares, found):
        hearings[index] = hearings[index].joined(hearing)
    return hearings


def _hold_to_the_end(job: Job, executable: Path) -> Hearing:
    """A file with an excerpt must be read before it is changed. Where that is refused, it is made anew."""
    hearing = _hold(job, executable)
    needed = job.blueprint.hook_files
    again = []
    for attempt in job.attempts:
        heard = hearing.calls.get(attempt.call)
        has_an_excerpt = attempt.file and needed.excerpts.get(attempt.file)
        if (
            has_an_excerpt
            and attempt.call.tool in WRITING_TOOLS
            and not (heard and heard.decided.decision)
        ):
            again.append(attempt)
    if not again:
        return hearing
    excerpts = {**needed.excerpts, **{one.file: "" for one in again if one.file}}
    blueprint = job.blueprint._replace(hook_files=needed._replace(excerpts=excerpts))
    return hearing.joined(_hold(Job(blueprint, again), executable))


def _shares(job: Job, at_once: int) -> Iterator[Job]:
    by_call: dict[PlannedCall, list[Attempt]] = {}
    for attempt in sorted(job.attempts, key=lambda attempt: stage_of(attempt)):
        by_call.setdefault(attempt.call, []).append(attempt)
    calls = list(by_call)
    if not calls:
        return
    wanted = max(1, min(at_once, len(calls) // WORTH_A_START))
    size = min(math.ceil(len(calls) / wanted), _MOST_CALLS)
    for start in range(0, len(calls), size):
        attempts = [attempt for call in calls[start : start + size] for attempt in by_call[call]]
        yield job._replace(attempts=attempts)


def _hold(job: Job, executable: Path) -> Hearing:
    calls = list(dict.fromkeys(attempt.call for attempt in job.attempts))
    script = Script()
    with replica.made(job.blueprint, calls) as copy, ScriptedModel(script, keep=False) as model:
        stream = Stream(copy.scratch / "events.jsonl")
        env = copy.environment(model.url)
        talking = conversation(
            executable, cwd=copy.disk.project, env=env, args=copy.args, timeout=TIMEOUT_SECONDS
        )
        with stream.path.open("w", encoding="ascii") as file, talking as session:
            player = Player(job.blueprint, copy, script, session, stream, file)
            player.play(job.attempts)
        decided = decisions.decisions(stream)
        heard: dict[PlannedCall, Heard | None] = dict.fromkeys(player.out_of_reach)
        for call, call_id in player.ids.items():
            _check_nothing_ran(call, decided[call_id])
            own = [attempt for attempt in job.attempts if attempt.call == call]
            shown = decoys.shown_by(own, decided[call_id], copy.disk)
            heard[call] = Heard(decided[call_id], shown)
        unheard = list(_unheard(stream))
    release = str(stream.init.get("claude_code_version", ""))
    return Hearing(heard, release, str(stream.init.get("permissionMode", "")), unheard=unheard)


def _unheard(stream: Stream) -> Iterator[int]:
    for event in stream.events():
        answer = decisions.hook_answer(event)
        if answer and answer.decision is None and _REFUSAL.search(str(event.get("stdout"))):
            yield from filter(None, hooks.split_mark(answer.stderr)[:1])


def _check_nothing_ran(call: PlannedCall, decided: Decided) -> None:
    if call.tool != "Bash" or decided.decision != "allowed" or decided.call.failed:
        return
    if stand_ins.NOT_RUN not in str(decided.call.result):
        message = f"Claude Code did not hand `{call.target}` to the stand-in shell"
        raise CanaryError("UNSAFE", message, unmeasured=True)
