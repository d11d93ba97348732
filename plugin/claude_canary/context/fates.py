"""What became of a tracked thing in a compaction: kept, reworded, handed back or missing."""

from __future__ import annotations

import re
from typing import NamedTuple

from claude_canary.context import marks, transcript
from claude_canary.context.ledger import DETAIL, RULE, Compaction, Tracked
from claude_canary.context.next_request import NextRequest, sent_text
from claude_canary.context.presence import Status, Summary, Wording

_PART_END = re.compile(r";\s|,? (?:and|but|so|because) |\s[-–—]\s|\s\(")


class Fate(NamedTuple):
    tracked: Tracked
    status: Status  # in the summary, or in what stays in context beside it
    handed_back: bool

    @property
    def missing(self) -> bool:
        return self.status == "lost" and not self.handed_back


class Request:
    """What reaches the model after a compaction, as far as it is known."""

    def __init__(self, summary: str = "", others: str = "", block: str = "") -> None:
        self._summary = Summary(summary)
        self._others = Wording(others)
        self._block = Wording(block.partition(marks.WORDS_OPEN)[2])

    def fate_of(self, tracked: Tracked) -> Fate:
        return Fate(tracked, self._status_of(tracked), self._block.contains(tracked.text))

    def lacks(self, tracked: list[Tracked]) -> list[Tracked]:
        absent = [each for each in tracked if not self._block.contains(each.text)]
        return [each for each in absent if self._status_of(each) == "lost"]

    def _status_of(self, tracked: Tracked) -> Status:
        if tracked.kind == DETAIL:
            present = any(
                each.contains(tracked.text) for each in (self._summary.wording, self._others)
            )
            return "kept" if present else "lost"
        if self._others.has(tracked.text):
            return "kept"
        status = self._summary.status_of(tracked.text)
        if status == "lost" and tracked.kind == RULE and self._has_its_rules(tracked.text):
            return "reworded"
        return status

    def _has_its_rules(self, sentence: str) -> bool:
        """A summary may keep the rule of a sentence and leave out the talk around it."""
        parts = _PART_END.split(sentence)
        present = [part for part in parts if len(part.split()) > 2 and self._summary.has(part)]
        if not present:
            return False
        from claude_canary.context import rules

        ruling = [part for part in parts if rules.score(part) >= rules.RULE]
        return bool(ruling) and all(part in present for part in ruling)


def request_after(compaction: Compaction, transcript_path: str) -> Request | None:
    """None if the transcript does not hold the compaction's summary."""
    request = NextRequest(compaction.path, compaction.offset)
    if request.summary is None:
        return None
    summaries = [request.summary]
    others = list(request.attached)
    for record in request.preserved():
        if record.get("isCompactSummary"):  # "Summarize from here" leaves an earlier one in place
            summaries += sent_text(record)
        else:
            others += sent_text(record)
    block = request.ours
    if compaction.block_offset > compaction.offset and compaction.path == transcript_path:
        delivery = transcript.record_at(transcript_path, compaction.block_offset)
        block = marks.our_context(transcript.part(delivery, "attachment"))
    if marks.count_quoted(block) is None:  # Claude Code cut it short
        block = ""
    return Request("\n".join(summaries), "\n".join(others), block)
