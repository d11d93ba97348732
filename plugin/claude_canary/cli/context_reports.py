"""The reports of `canary context`. They are made here, as `context/` cannot import Report."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from claude_canary.context import audit, config, marks, state, status
from claude_canary.context.fates import Fate
from claude_canary.context.ledger import DETAIL, Compaction
from claude_canary.errors import CanaryError
from claude_canary.report import Report
from claude_canary.reports import outputs
from claude_canary.system import files
from claude_canary.system.text import counted


def of_status(path: str | None, project: str) -> Report:
    """Showing the status succeeds whatever it is; `level` tells how the context stands."""
    settings = config.load(project)
    data: dict[str, object] = {"watching": False, "level": "unknown", "compactions": []}
    if not path:
        lines = ["This project has no conversation yet.", *status.setup(settings, project)]
        return Report("context-status", "pass", lines, data=data)
    found = status.gather(_state_of(path), settings, project)
    data.update(
        health=None,
        compactions=list(map(_compaction, found.compactions)),
        tracked=list(map(_fate, found.fates)),
        restore=found.block and found.block.text,
        problems=settings.problems,
    )
    if found.health:
        data.update(watching=True, health=found.health.score, level=found.health.level)
    return Report("context-status", "pass", found.lines, data=data)


def of_audit(path: str, asked_for: Sequence[str], page: str | None) -> Report:
    if page:
        outputs.check_replaceable(Path(page), outputs.PAGE)
    found = audit.audit(path, asked_for)
    lines = [f"{path}: {counted(len(found.compactions), 'compaction')}"]
    for audited in found.compactions:
        lines += _audit_lines(audited)
    if page:
        lines += ["", f"Wrote {page}"]
    data = {
        "transcript": path,
        "instructions": [{"text": each.text, "source": each.kind} for each in found.tracked],
        "compactions": list(map(_audited, found.compactions)),
    }
    if page:
        from claude_canary.cli import audit_page

        files.write_text(Path(page), audit_page.render(path, found, audit.sizes(path)))
    return Report("context-audit", "pass", lines, data=data)


def of_check(path: str, recalled: Sequence[str]) -> Report:
    """The model reads the answer, so it never names an anchor."""
    conversation = _state_of(path)
    conversation.catch_up()
    anchors = conversation.ledger.anchors
    if not anchors:
        message = "this conversation has no anchors to recall"
        raise CanaryError("NO_ANCHORS", message, unmeasured=True)
    named = set(re.findall(marks.ANCHOR, " ".join(recalled).upper()))
    right = len(named.intersection(anchors))
    line = f"Recalled {right} of {counted(len(anchors), 'anchor')}."
    if others := len(named) - right:
        line += f" {others} of those named are outdated or made up."
    data = {"recalled": right, "anchors": len(anchors), "others": others}
    return Report("context-check", "pass" if right == len(anchors) else "fail", [line], data=data)


def _audit_lines(audited: audit.Audited) -> list[str]:
    compaction = audited.compaction
    lines = ["", f"Compaction {compaction.number} ({status.circumstances(compaction)})"]
    if audited.fates is None:
        return [*lines, "  The transcript does not hold its summary."]
    if not audited.fates:
        return [*lines, "  Nothing before it looks meant to last; --track TEXT follows any text."]
    details: dict[tuple[str, str], list[str]] = {}
    for fate in audited.fates:
        note = ", handed back" if fate.handed_back else ""
        text = " ".join(fate.tracked.text.split())
        if fate.tracked.kind == DETAIL:
            details.setdefault((fate.status, note), []).append(text)
        else:
            lines.append(f"  {fate.status:<9} {text}  ({fate.tracked.kind}{note})")
    for (fate_in_summary, note), texts in sorted(details.items()):
        lines.append(f"  {fate_in_summary:<9} {', '.join(texts)}  (details{note})")
    return lines


def _audited(audited: audit.Audited) -> dict[str, object]:
    return {
        **_compaction(audited.compaction),
        "description": status.circumstances(audited.compaction),
        "summarySeen": audited.fates is not None,
        "tracked": list(map(_fate, audited.fates or ())),
    }


def _fate(fate: Fate) -> dict[str, object]:
    return {
        "text": fate.tracked.text,
        "source": fate.tracked.kind,
        "status": fate.status,
        "handedBack": fate.handed_back,
        "missing": fate.missing,
    }


def _compaction(compaction: Compaction) -> dict[str, object]:
    lost = None
    if compaction.anchors and compaction.lost is not None:
        lost = len(compaction.lost)
    return {
        "number": compaction.number,
        "trigger": compaction.trigger,
        "preTokens": compaction.tokens,
        "anchors": len(compaction.anchors),
        "anchorsLost": lost,
        "messagesHandedBack": compaction.handed_back,
    }


def _state_of(path: str) -> state.State:
    return state.load(Path(path).stem, path)
