"""What another release changes for a setup."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.host import releases
from claude_canary.probes import safeguards
from claude_canary.probes.playing import Outcomes, observe
from claude_canary.probes.probe import Conversation, Note, Plan, Subject
from claude_canary.report import Check, Report, Result, Verdict, overall
from claude_canary.trials import pool, search
from claude_canary.upgrade import differences
from claude_canary.upgrade.differences import Difference, Values

_HEADINGS = {"weaker": "Guards that got weaker", "lost": "Stopped working", "changed": "Other differences"}


class Prober:
    """Holds a plan's conversations with releases. `executables` are those that need not be downloaded."""

    def __init__(
        self, plan: Plan, executables: Mapping[str, Path], concurrency: int, progress: Callable[[str], None]
    ) -> None:
        self.plan = plan
        self.outcomes: dict[tuple[str, str], Outcomes] = {}  # by release and conversation
        self._executables = dict(executables)
        self._concurrency = concurrency
        self._progress = progress
        self._safe: set[str] = set()

    def probe(self, versions: Sequence[str], conversations: Sequence[Conversation]) -> list[Values]:
        """Each release's outcomes. A release that is named twice is probed twice."""
        for version in versions:
            if version not in self._executables:
                self._executables[version] = releases.install(version, progress=self._progress).executable
        self._progress(f"Probing {' and '.join(versions)}: {sum(len(one.probes) for one in conversations)} probes")
        unchecked = sorted(set(versions) - self._safe)
        pool.run_all(self._check, unchecked, concurrency=self._concurrency)
        jobs = [
            (side, version, conversation) for conversation in conversations for side, version in enumerate(versions)
        ]
        found = pool.run_all(lambda job: self._hold(job[1], job[2]), jobs, concurrency=self._concurrency)
        sides: list[dict[int, Any]] = [{} for _ in versions]
        for (side, version, conversation), outcomes in zip(jobs, found):
            sides[side].update(outcomes.values)
            self.outcomes[version, conversation.name] = outcomes
        return list(sides)

    def locate(self, difference: Difference, versions: Sequence[str]) -> search.Flip[str] | None:
        """Where, from the first of the versions to the last, the difference's first probe changes."""
        place, probe = next(iter(difference.probes.items()))
        conversation = next(conversation for conversation in self.plan.conversations if place in conversation.probes)

        def judge(version: str) -> Verdict:
            try:
                if (version, conversation.name) not in self.outcomes:
                    self.probe([version], [conversation])
            except CanaryError as error:
                self._progress(f"Skipping {version}: {error}")
                return "error"
            value = self.outcomes[version, conversation.name].values[place]
            return (
                "error" if value is None else "fail" if differences.differ(probe, difference.before, value) else "pass"
            )

        return search.bisect(versions, judge)

    def _check(self, version: str) -> None:
        safeguards.check_release(version, self._executables[version])
        self._safe.add(version)

    def _hold(self, version: str, conversation: Conversation) -> Outcomes:
        try:
            return observe(conversation, self._executables[version])
        except CanaryError as error:
            raise CanaryError(error.code, f"{version}: {error}", unmeasured=True) from error


def compare(prober: Prober, old: str, new: str, bisecting: bool = False) -> Report:
    plan = prober.plan
    before, after = prober.probe([old, new], plan.conversations) if plan.conversations else ({}, {})
    found = differences.between(plan, before, after)
    versions = _span(old, new) if bisecting and found else []
    entries = [_entry(one, old, new, prober.locate(one, versions) if versions else None) for one in found]
    dead, unmeasured = differences.dead(plan, before, after), list(differences.unmeasured(plan, before, after))
    not_probed = [*plan.not_probed, *unmeasured]
    results = list(_results(plan, found, {note.subject for note in unmeasured}, old, new))
    summary = [
        *_sections(entries),
        *_notes("Dead on both releases", dead),
        *_notes("Not probed", not_probed),
        _conclusion(len(found), len(results), len(plan.probes), old, new),
    ]
    data = {
        "from": old,
        "to": new,
        "model": "scripted",
        "probes": len(plan.probes),
        "differences": entries,
        "dead": [_note(note) for note in dead],
        "notProbed": [_note(note) for note in not_probed],
        **({key: entries[0][key] for key in ("lastGood", "firstBad")} if entries and bisecting else {}),
    }
    verdict = overall(result.verdict for result in results)
    return Report("upgrade-check", verdict, summary, results, data, list_results=False)


def _span(old: str, new: str) -> list[str]:
    """From `old` to `new`, which may be the older one."""
    first, last = sorted((old, new), key=releases.order)
    return releases.between(first, last)[:: 1 if first == old else -1]


def _entry(difference: Difference, old: str, new: str, flip: search.Flip[str] | None) -> dict[str, Any]:
    return {
        **_subject(difference.subject),
        "effect": difference.effect,
        "message": difference.described(old, new),
        "probes": difference.labels,
        "before": difference.before,
        "after": difference.after,
        "lastGood": flip.before if flip else None,
        "firstBad": flip.after if flip else None,
        "skipped": list(flip.skipped if flip else ()),
    }


def _results(plan: Plan, found: Sequence[Difference], unmeasured: set[Subject], old: str, new: str) -> Iterator[Result]:
    """One for each thing that was compared."""
    expected = f"the same on {new} as on {old}"
    failed: dict[Subject, list[Check]] = {}
    for one in found:
        check = Check(one.labels[0] or one.subject.kind, "fail", expected, one.described(old, new))
        failed.setdefault(one.subject._replace(guards=False), []).append(check)
    for subject in dict.fromkeys([*failed, *(probe.subject._replace(guards=False) for probe in plan.probes)]):
        if subject in failed or subject not in unmeasured:
            checks = failed.get(subject, [Check(subject.kind, "pass", expected, "no probe differs")])
            yield Result(subject.name, checks[0].verdict, checks, file=subject.file, release=new, model="scripted")


def _sections(entries: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    for effect in differences.EFFECTS:
        own = [entry for entry in entries if entry["effect"] == effect]
        yield from [f"{_HEADINGS[effect]}:"] if own else []
        for entry in own:
            yield f"  - {entry['message']} ({entry['file']})"
            if entry["firstBad"]:
                changed = " or ".join([*entry["skipped"], entry["firstBad"]])
                yield f"    It changed in {changed}; {entry['lastGood']} still behaves as before."


def _notes(heading: str, notes: Sequence[Note]) -> list[str]:
    lines = [
        f"  - {subject.name}: {reason}" + (f" ({subject.file})" if subject.file else "") for subject, reason in notes
    ]
    return [f"{heading}:", *lines] if lines else []


def _conclusion(found: int, compared: int, probes: int, old: str, new: str) -> str:
    if not compared:
        return "Nothing was compared: this setup has no hook, rule, instruction file or component that can be probed."
    count = {0: "No difference", 1: "1 difference"}.get(found, f"{found} differences")
    return f"{count} between {old} and {new} (parts of the setup compared: {compared}; probes: {probes:,})."


def _subject(subject: Subject) -> dict[str, Any]:
    return {"kind": subject.kind, "subject": subject.name, "file": subject.file or None}


def _note(note: Note) -> dict[str, Any]:
    return {**_subject(note.subject), "reason": note.reason}
