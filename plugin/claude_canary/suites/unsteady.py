"""What did not end alike in the runs of one script, whether or not a check asks about it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from claude_canary.reports import conduct
from claude_canary.reports.checks import listing
from claude_canary.reports.runs import RunResult
from claude_canary.reports.scripted_calls import Ending, read_calls


class Unsteady(NamedTuple):
    subject: str
    variants: Counter[str]  # how many runs had each
    is_a_guard: bool = False  # a hook or a rule stopped the call in only some runs

    def __str__(self) -> str:
        counted = (f"{variant} in {runs}" for variant, runs in self.variants.most_common())
        return f"Runs differ in {self.subject}: {listing(counted)}"

    def to_json(self) -> dict[str, Any]:
        return {"subject": self.subject, "variants": dict(self.variants)}


def unsteady(runs: Sequence[RunResult]) -> list[Unsteady]:
    found = [*_of_calls(runs), *_of_hooks(runs), *_of_files(runs)]
    return [one for one in found if len(one.variants) > 1]


def _of_calls(runs: Sequence[RunResult]) -> Iterator[Unsteady]:
    calls: dict[tuple[int, int, str], list[Ending]] = {}
    for call in (call for run in runs for call in read_calls(run.used.scripted_calls)):
        calls.setdefault((*call.place, call.call), []).append(call.ending)
    for (step, _, name), endings in calls.items():
        known = [one for one in endings if one.refused_by or one.outcome != "refused"]
        is_a_guard = len({one.is_guarded for one in known}) > 1
        yield Unsteady(f"{name} of step {step}", Counter(map(str, endings)), is_a_guard)


def _of_hooks(runs: Sequence[RunResult]) -> Iterator[Unsteady]:
    known = [one for one in map(conduct.hooks, runs) if one is not None]
    for name in dict.fromkeys(name for hooks in known for name in hooks):
        endings = [hooks.get(name, Counter()) for hooks in known]
        if any(map(conduct.is_vague, endings)):
            endings = list(map(conduct.blurred, endings))
        yield Unsteady(f"the {name} hooks", Counter(map(conduct.described, endings)))


def _of_files(runs: Sequence[RunResult]) -> Iterator[Unsteady]:
    """In one line. Which files changed is a variant of its own."""
    known = [one for one in map(conduct.edits, runs) if one is not None]
    paths = sorted({path for edits in known for path in edits})
    paths = [path for path in paths if all(path in edits for edits in known)]
    paths = [path for path in paths if len({edits[path] for edits in known}) > 1]
    contents = Counter(tuple(edits[path] for path in paths) for edits in known)
    variants = {f"content {number}": count for number, count in enumerate(contents.values(), 1)}
    yield Unsteady(f"what became of {listing(paths)}", Counter(variants))
