"""All that a check has found, ready to be told."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from claude_canary.probes.probe import Note, ReleasePair, Subject
from claude_canary.trials.search import Flip
from claude_canary.upgrade import differences, standing
from claude_canary.upgrade.comparing import Comparison
from claude_canary.upgrade.differences import ReleaseDifference
from claude_canary.upgrade.replica import Plan


class Findings(NamedTuple):
    sides: ReleasePair
    differences: Sequence[ReleaseDifference]
    changes: Sequence[ReleaseDifference]  # rewordings and additions
    # seen once, and not on a second run, or before there was one
    unconfirmed: Sequence[ReleaseDifference]
    leaks: Sequence[Note]
    dead: Sequence[Note]
    not_probed: Sequence[Note]
    compared: Sequence[Subject]  # the user's
    probes: int
    is_complete: bool  # whether each conversation was seen through by at least one release
    flips: Mapping[int, Flip[str]] = {}  # by a difference's index
    ignored_files: Sequence[str] = ()  # of settings, whose parts are dead on both releases


def gather(plan: Plan, comparison: Comparison) -> Findings:
    dead = standing.dead(plan, comparison)
    unmeasured = list(standing.unmeasured(plan, comparison))
    probed = sorted(place for pair in comparison.pairs for place in pair.batch.places)
    subjects = dict.fromkeys(plan.probes[place].subject for place in probed)
    left_out = {note.subject for note in unmeasured}
    return Findings(
        sides=comparison.sides,
        differences=differences.entries(plan, comparison, comparison.confirmed),
        changes=differences.entries(plan, comparison, comparison.notes),
        unconfirmed=differences.entries(
            plan,
            comparison,
            [*comparison.waiting, *comparison.unsteady],
        ),
        leaks=list(standing.leaks(plan, comparison, dead)),
        dead=dead,
        not_probed=[*plan.not_probed, *standing.cut_short(comparison), *unmeasured],
        compared=[subject for subject in subjects if subject.is_users and subject not in left_out],
        probes=len(probed),
        is_complete=not any(pair.old.stop and pair.new.stop for pair in comparison.pairs),
    )
