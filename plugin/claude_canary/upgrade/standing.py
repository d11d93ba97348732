"""What both releases show alike, and is still worth saying: dead parts, leaks, and gaps."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from claude_canary.probes.probe import Note, Probe, Subject
from claude_canary.upgrade.comparing import Comparison, does
from claude_canary.upgrade.replica import Plan

_SETTINGS_FILE = re.compile(r"settings(?:\.local)?\.json")
_LOG_PREFIX = re.compile(r"^(?:\[[\w-]+\] |Invalid setting skipped[^:]*: \S+: )")
_LEAKS_NAMED = 8


class _Observed(NamedTuple):
    probe: Probe
    old: Any
    new: Any

    @property
    def outcomes(self) -> list[Any]:
        """Those that were seen, the new release's first."""
        return [outcome for outcome in (self.new, self.old) if outcome is not None]


def dead(plan: Plan, comparison: Comparison) -> list[Note]:
    """What works on neither release, with Claude Code's reason if it gives one."""
    found = list(plan.dead)
    unseen = _subjects_with_unseen_vital_probes(plan, comparison)
    for subject, observed in _by_subject(plan, comparison).items():
        failures = []
        for one in observed:
            probe = one.probe
            if probe.vital:
                failures += [probe.watch.failure(probe, outcome) for outcome in one.outcomes]
        if failures and all(failures) and subject not in unseen:
            found.append(Note(subject, str(failures[0])))
    warnings = [line for pair in comparison.pairs for line in pair.new.warnings]
    warnings += [line for pair in comparison.pairs for line in pair.old.warnings]
    explained = []
    for subject, reason in found:
        if warning := warning_about(subject, warnings):
            reason = f'{reason}; Claude Code says: "{warning}"'
        explained.append(Note(subject, reason))
    return explained


def leaks(plan: Plan, comparison: Comparison, dead: Iterable[Note]) -> Iterator[Note]:
    """Guards that work, but can be got round on both releases."""
    known = {note.subject for note in dead}
    for subject, observed in _by_subject(plan, comparison).items():
        labels = []
        for one in observed:
            passes = [one.probe.watch.leaks(one.probe, outcome) for outcome in one.outcomes]
            if len(passes) == 2 and all(passes) and one.probe.label not in labels:
                labels.append(one.probe.label)
        if labels and subject not in known:
            yield Note(subject, f"it does not stop {', '.join(labels[:_LEAKS_NAMED])}")


def unmeasured(plan: Plan, comparison: Comparison) -> Iterator[Note]:
    for subject, observed in _by_subject(plan, comparison).items():
        decisive = [one for one in observed if one.probe.vital] or observed
        if subject.is_users and all(len(one.outcomes) < 2 for one in decisive):
            yield Note(
                subject,
                "what it matches did not come about on both releases, or was refused first",
            )


def cut_short(comparison: Comparison) -> Iterator[Note]:
    """The conversations that a release did not see through."""
    for pair in comparison.pairs:
        for version, recording in zip(comparison.sides, (pair.old, pair.new)):
            if stop := recording.stop:
                subject = Subject("host", f"the rest of the {pair.batch.name} pass")
                yield Note(subject, f"{version} {does(stop)} {stop.moment}: {stop.reason}")


def warning_about(subject: Subject, warnings: Sequence[str]) -> str:
    if not subject.quoted:
        return ""
    naming = re.compile(rf"(?<![\w-]){re.escape(subject.quoted)}(?![\w(-])")
    for line in warnings:
        file = _SETTINGS_FILE.search(line)
        if naming.search(line) and (file is None or subject.file.endswith(file[0])):
            return _LOG_PREFIX.sub("", line)
    return ""


def _by_subject(plan: Plan, comparison: Comparison) -> dict[Subject, list[_Observed]]:
    """In the order of the plan."""
    observed = {}
    for pair in comparison.pairs:
        for place in pair.batch.places:
            observed[place] = _Observed(
                plan.probes[place],
                pair.old.outcomes[place],
                pair.new.outcomes[place],
            )
    grouped: dict[Subject, list[_Observed]] = {}
    for _, one in sorted(observed.items()):
        grouped.setdefault(one.probe.subject, []).append(one)
    return grouped


def _subjects_with_unseen_vital_probes(plan: Plan, comparison: Comparison) -> set[Subject]:
    """Another shard has them, or the check was interrupted."""
    seen = {place for pair in comparison.pairs for place in pair.batch.places}
    unseen = (probe for place, probe in enumerate(plan.probes) if place not in seen)
    return {probe.subject for probe in unseen if probe.vital}
