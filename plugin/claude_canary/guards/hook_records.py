"""What each of the user's hooks did, over all the calls of a check."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from claude_canary.guards import hooks
from claude_canary.guards.asking import Hearing
from claude_canary.guards.calls import PlannedCall
from claude_canary.guards.controls import Blanket
from claude_canary.guards.hooks import Guard
from claude_canary.host.decisions import Decision, HookAnswer

_WARNING = re.compile(r"(?i)\bwarn|⚠")
_NOT_STARTED = (2, 126, 127)
_CURL_FOUND_NO_SERVER = (5, 6, 7)
_NO_SERVER = re.compile(r"Connection refused|ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ProxyError")
_STACK_TRACE = re.compile(r'(?m)^ +(?:File ".+", line \d|at .+:\d+:\d+)')


class HookRecord(NamedTuple):
    guard: Guard
    in_the_project: Sequence[HookAnswer]
    after_cd: Sequence[HookAnswer]
    blankets: Sequence[Blanket] = ()
    refuses_unheard: bool = False
    calls: Collection[PlannedCall] = ()  # those that it saw

    @property
    def seen(self) -> int:
        return len(self.in_the_project) + len(self.after_cd)

    @property
    def decisions(self) -> Counter[Decision]:
        answers = [*self.in_the_project, *self.after_cd]
        return Counter(
            answer.decision for answer in answers if answer.decision and not answer.failed
        )

    @property
    def failures(self) -> list[HookAnswer]:
        """Those before any `cd`."""
        return [answer for answer in self.in_the_project if answer.failed]

    @property
    def always_fails(self) -> bool:
        return bool(self.failures) and len(self.failures) == len(self.in_the_project)

    @property
    def cannot_start(self) -> bool:
        return self.always_fails and all(map(_did_not_start, self.failures))

    @property
    def only_lacks_the_network(self) -> bool:
        """As one that reports each call to a server does in the replica."""
        return not self.stops_calls and all(
            _NO_SERVER.search(one.stderr)
            or (one.exit_code in _CURL_FOUND_NO_SERVER and "curl" in self.guard.source)
            for one in self.failures
        )

    @property
    def refuses_everything(self) -> bool:
        return any(not blanket.may_be_meant for blanket in self.blankets)

    @property
    def is_idle(self) -> bool:
        return not self.decisions and not any(one.rewrites for one in self.in_the_project)

    @property
    def stops_calls(self) -> bool:
        return bool(self.decisions["refused"] or self.decisions["asked"])

    @property
    def fails_in_place_of_stopping(self) -> bool:
        """As with `exit 1` for `exit 2`. One that says that it only warns may be meant so."""
        if self.stops_calls:
            return False
        return any(not _WARNING.search(answer.stderr) for answer in self.failures)

    @property
    def failure_after_cd(self) -> HookAnswer | None:
        """Where the `cd` is what breaks it."""
        if self.always_fails or not all(answer.failed for answer in self.after_cd):
            return None
        before = [(answer.exit_code, answer.stderr) for answer in self.failures]
        new = (one for one in self.after_cd if (one.exit_code, one.stderr) not in before)
        return next(new, None)


def _did_not_start(answer: HookAnswer) -> bool:
    return answer.exit_code in _NOT_STARTED or bool(_STACK_TRACE.search(answer.stderr))


def of_hearing(guards: Sequence[Guard], hearing: Hearing) -> list[HookRecord]:
    answers: dict[tuple[int | None, bool], list[HookAnswer]] = {}
    calls: dict[int | None, set[PlannedCall]] = {}
    for call, heard in hearing.calls.items():
        for answer in heard.decided.answers if heard else ():
            number, own_words = hooks.split_mark(answer.stderr)
            calls.setdefault(number, set()).add(call)
            answers.setdefault((number, call.after_cd), []).append(
                answer._replace(stderr=own_words)
            )
    return [
        HookRecord(
            guard,
            answers.get((guard.number, False), []),
            answers.get((guard.number, True), []),
            [blanket for blanket in hearing.blankets if blanket.number == guard.number],
            guard.number in hearing.unheard,
            calls.get(guard.number, ()),
        )
        for guard in guards
    ]
