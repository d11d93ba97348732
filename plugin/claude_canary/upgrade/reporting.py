"""A check's findings as a Report: its lines, its JSON and its verdict."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from claude_canary.probes.probe import HOST, Category, Note, Subject
from claude_canary.report import Check, Report, Result, Verdict
from claude_canary.system.text import counted
from claude_canary.trials.search import Flip
from claude_canary.upgrade.differences import ReleaseDifference
from claude_canary.upgrade.findings import Findings

KIND = "upgrade-check"
HEADINGS: Mapping[Category, str] = {
    "broken": "Crashes and hangs",
    "weaker": "Guards that got weaker",
    "lost": "Stopped working",
    "costlier": "Costs more",
    "stricter": "Guards that got stricter",
    "changed": "Other differences",
}
UNCONFIRMED = "Seen once, and not confirmed"

_DETAILS_KEPT = 200


def report(findings: Findings, has_setup: bool) -> Report:
    verdict: Verdict = "pass"
    if findings.differences:
        verdict = "fail"
    elif findings.ignored_files or not (has_setup and findings.is_complete):
        verdict = "error"
    summary = [*lines(findings), *conclusion(findings, has_setup)]
    results = list(_results(findings, verdict))
    return Report(KIND, verdict, summary, results, _data(findings), list_results=False)


def note_sections(findings: Findings) -> dict[str, Sequence[Note]]:
    return {
        "Guards that leak on both releases": findings.leaks,
        "Dead on both releases": findings.dead,
        "Not probed": findings.not_probed,
    }


def placed(flip: Flip[str]) -> str:
    changed = " or ".join([*flip.skipped, flip.after])
    return f"It changed in {changed}; {flip.before} still behaves as before."


def conclusion(findings: Findings, has_setup: bool) -> Iterator[str]:
    if findings.changes:
        count = counted(len(findings.changes), "other change")
        yield f"{count}: rewordings, additions and gains, which --json and --html list."
    count = "No difference"
    if findings.differences:
        count = counted(len(findings.differences), "difference")
    extent = f"parts of the setup compared: {len(findings.compared)}; probes: {findings.probes:,}"
    yield f"{count} between {findings.sides.old} and {findings.sides.new} ({extent})."
    if not has_setup:
        yield "Nothing of yours was compared: found no setting, instruction file or component."
    if not findings.is_complete:
        yield "This is no pass: a conversation ended early on both releases."
    for file in findings.ignored_files:
        yield f"This is no pass: {file} is ignored, so its parts could not differ. Correct it first."


def lines(findings: Findings) -> Iterator[str]:
    heading = None
    for index, entry in enumerate(findings.differences):
        if HEADINGS[entry.category] != heading:
            heading = HEADINGS[entry.category]
            yield f"{heading}:"
        yield _item(entry.message, entry.subject)
        if index in findings.flips:
            yield f"    {placed(findings.flips[index])}"
    if findings.unconfirmed:
        yield f"{UNCONFIRMED}:"
        yield from (_item(entry.message, entry.subject) for entry in findings.unconfirmed)
    for heading, notes in note_sections(findings).items():
        yield from note_lines(heading, notes)


def note_lines(heading: str, notes: Sequence[Note]) -> Iterator[str]:
    if notes:
        yield f"{heading}:"
    for subject, reason in notes:
        yield _item(f"{subject.name}: {reason}", subject)


def _item(text: str, subject: Subject) -> str:
    if subject.file:
        return f"  - {text} ({subject.file})"
    return f"  - {text}"


def _results(findings: Findings, verdict: Verdict) -> Iterator[Result]:
    """One for each part that names a difference, and for each that no difference touches."""
    old, new = findings.sides
    expected = f"the same on {new} as on {old}"
    checks: dict[Subject, list[Check]] = {}
    for entry in findings.differences:
        check = Check(entry.items[0] or entry.subject.kind, "fail", expected, entry.message)
        checks.setdefault(entry.subject, []).append(check)
    touched = {subject for entry in findings.differences for subject in entry.subjects}
    for subject in findings.compared:
        if subject not in touched:
            checks[subject] = [Check(subject.kind, "pass", expected, "no probe differs")]
    for subject, reason in findings.dead:
        if subject.file in findings.ignored_files and subject not in touched:
            checks[subject] = [Check(subject.kind, "error", expected, reason)]
    if verdict == "pass":
        checks[HOST] = [Check(HOST.kind, "pass", expected, "no probe differs")]
    for subject, own in checks.items():
        file = subject.file or None
        yield Result(subject.name, own[0].verdict, own, file=file, release=new, model="scripted")


def _data(findings: Findings) -> dict[str, object]:
    entries = []
    for index, entry in enumerate(findings.differences):
        entries.append({**_entry(entry), **_flip(findings.flips.get(index))})
    return {
        "from": findings.sides.old,
        "to": findings.sides.new,
        "model": "scripted",
        "probes": findings.probes,
        "differences": entries,
        "changes": [_entry(entry) for entry in findings.changes],
        "unconfirmed": [_entry(entry) for entry in findings.unconfirmed],
        "leaks": [note_json(note) for note in findings.leaks],
        "dead": [note_json(note) for note in findings.dead],
        "notProbed": [note_json(note) for note in findings.not_probed],
    }


def _entry(entry: ReleaseDifference) -> dict[str, object]:
    return {
        **_subject(entry.subject),
        "effect": entry.effect,
        "category": entry.category,
        "message": entry.message,
        "touches": [_subject(subject) for subject in entry.subjects],
        "details": list(entry.details[:_DETAILS_KEPT]),
        "probes": entry.items,
        "before": entry.seen[0].shift.before,
        "after": entry.seen[0].shift.after,
    }


def _flip(flip: Flip[str] | None) -> dict[str, object]:
    if flip is None:
        return {"lastGood": None, "firstBad": None, "skipped": []}
    return {"lastGood": flip.before, "firstBad": flip.after, "skipped": list(flip.skipped)}


def _subject(subject: Subject) -> dict[str, object]:
    return {"kind": subject.kind, "subject": subject.name, "file": subject.file or None}


def note_json(note: Note) -> dict[str, object]:
    return {**_subject(note.subject), "reason": note.reason}
