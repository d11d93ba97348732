"""What two releases' outcomes say about a setup, in the user's terms."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from claude_canary.probes.probe import Decided, Fired, Given, Note, Offered, Outcome, Plan, Probe, ReachesModel, Subject

Effect = Literal["weaker", "lost", "changed"]
Values = Mapping[int, Outcome]

EFFECTS: tuple[Effect, ...] = ("weaker", "lost", "changed")  # the gravest first

_FREEDOM: Mapping[Outcome, int] = {"refused": 0, "unavailable": 0, "asked": 1, "allowed": 2}
_PERMISSIONS: Mapping[Outcome, tuple[str, str]] = {
    "refused": ("was refused", "is refused"),
    "unavailable": ("was not offered", "is not offered"),
    "asked": ("needed permission", "needs permission"),
    "allowed": ("ran without a prompt", "runs without a prompt"),
}
_NAMED = 4


class Difference(NamedTuple):
    """The probes of one subject that changed in the same way."""

    subject: Subject
    effect: Effect
    before: Outcome
    after: Outcome
    probes: Mapping[int, Probe]

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(probe.label for probe in self.probes.values()))

    def described(self, old: str, new: str) -> str:
        watch = next(iter(self.probes.values())).watch
        more = f" and {len(self.labels) - _NAMED} more" if len(self.labels) > _NAMED else ""
        name, what = self.subject.name, ", ".join(self.labels[:_NAMED]).replace(", for ", ", ") + more
        if isinstance(watch, Decided):
            return f"{name}: {what} {_PERMISSIONS[self.before][0]} on {old} and {_PERMISSIONS[self.after][1]} on {new}"
        if "unavailable" in (self.before, self.after):
            was, now = ("was not", "is") if self.before == "unavailable" else ("was", "is not")
            return f"{name}: what it matches ({what.removeprefix('for ')}) {was} offered on {old} and {now} on {new}"
        did, did_not, does, does_not = _verbs(watch)
        past, present = (did, does_not) if self.before else (did_not, does)
        return " ".join(filter(None, [name, past, what, f"on {old} and {present} on {new}"]))


def between(plan: Plan, old: Values, new: Values) -> list[Difference]:
    groups: dict[tuple[Subject, Effect, type, Outcome, Outcome], dict[int, Probe]] = {}
    for place, probe in enumerate(plan.probes):
        before, after = old[place], new[place]
        if differ(probe, before, after):
            key = (probe.subject, _effect(probe, before, after), type(probe.watch), before, after)
            groups.setdefault(key, {})[place] = probe
    found = [Difference(key[0], key[1], key[3], key[4], probes) for key, probes in groups.items()]
    return sorted(found, key=lambda difference: EFFECTS.index(difference.effect))


def differ(probe: Probe, before: Outcome, after: Outcome) -> bool:
    if before is None or after is None:
        return False
    if isinstance(probe.watch, Decided):
        tool_matters = probe.vital or "unavailable" not in (before, after)
        return tool_matters and _FREEDOM[before] != _FREEDOM[after]
    # That a tool comes or goes matters to a hook only if the hook fires for it.
    return before != after and True in (before, after)


def dead(plan: Plan, old: Values, new: Values) -> list[Note]:
    """What did not do as it was meant to on either release."""
    found = list(plan.dead)
    for subject, probes in _by_subject(plan).items():
        seen = [(probe, side[place]) for place, probe in probes.items() if probe.vital for side in (old, new)]
        measured = [(probe, value) for probe, value in seen if value is not None]
        if measured and not any(_as_meant(probe, value) for probe, value in measured):
            found.append(Note(subject, _failure(*measured[-1 if len(measured) == 1 else 1])))
    return found


def unmeasured(plan: Plan, old: Values, new: Values) -> Iterator[Note]:
    for subject, probes in _by_subject(plan).items():
        decisive = [place for place, probe in probes.items() if probe.vital] or list(probes)
        if all(None in (old[place], new[place]) for place in decisive):
            yield Note(subject, "what it matches did not come about on both releases, or was refused first")


def _by_subject(plan: Plan) -> dict[Subject, dict[int, Probe]]:
    grouped: dict[Subject, dict[int, Probe]] = {}
    for place, probe in enumerate(plan.probes):
        grouped.setdefault(probe.subject._replace(guards=False), {})[place] = probe
    return grouped


def _as_meant(probe: Probe, value: Outcome) -> bool:
    return value in probe.watch.wanted if isinstance(probe.watch, Decided) else value is True


def _effect(probe: Probe, before: Outcome, after: Outcome) -> Effect:
    watch, guards = probe.watch, probe.subject.guards
    if isinstance(watch, Decided):
        loosened = _FREEDOM[after] > _FREEDOM[before]
    else:  # a guard that is no hook works by keeping something from the model
        loosened = after is False if isinstance(watch, (Fired, Given)) else after is True
    if guards and loosened and not (isinstance(watch, ReachesModel) and probe.subject.kind == "hook"):
        return "weaker"
    return "lost" if _as_meant(probe, before) and not _as_meant(probe, after) else "changed"


def _failure(probe: Probe, value: Outcome) -> str:
    if isinstance(probe.watch, Decided):
        return f"{probe.label} {_PERMISSIONS[value][1]}"
    if value == "unavailable":
        return "the tool that it matches is not offered in a headless run"
    return f"{_verbs(probe.watch)[1]} {probe.label}".strip()


def _verbs(watch: object) -> Sequence[str]:
    """Did, did not, does, does not."""
    if isinstance(watch, Fired):
        return "fired", "did not fire", "does", "does not"
    if isinstance(watch, (Given, Offered)):
        return "got", "did not get", "does", "does not"
    if isinstance(watch, ReachesModel):
        return "reached the model", "did not reach the model", "does", "does not"
    return "was loaded", "was not loaded", "is", "is not"
