"""One conversation's saved state: a cache of its ledger, and what is not in the transcript yet."""

import json
import os
import time

from claude_canary import __version__
from claude_canary.context import ledger as ledgers
from claude_canary.context import places
from claude_canary.context.ledger import Compaction, Ledger, caught_up, checksum

KEPT_DAYS = 30
FLUSH_SECONDS = 0.25  # Claude Code writes its transcript about 0.1 s late
POLL_SECONDS = 0.02
_FORMAT = f"2 {__version__}"  # a cache, so another release rebuilds it from the transcript


class State:
    def __init__(self, session: str, transcript: str) -> None:
        self.session = session
        self.transcript = transcript
        self.saved = False
        self.ledger = Ledger()
        self.offered: list[str] = []  # the anchors last given to Claude Code
        self.attempts = 0  # at delivering context since compaction number `attempts_after`
        self.attempts_after = 0
        self.attempt_tip = ""
        self.awaited: Compaction | None = None  # a compaction that only the hooks have seen so far
        self.awaited_since = 0.0
        self.awaited_reply = -1
        self.withdrawn_at = 0.0  # the time of an unpin or a drop that has not been read back yet
        self.mid_turn = False  # of the compaction that is under way; likewise below
        self.subagent_compacting = False
        self.plugin_root = ""

    @property
    def latest(self) -> "Compaction | None":
        return self.awaited or self.ledger.last

    def catch_up(self, patient: bool = True) -> None:
        """Read on. Just after a compaction, give Claude Code a moment to write it down."""
        self.ledger = caught_up(self.ledger, self.transcript)
        if not self.awaited:
            return
        deadline = self._deadline(self.awaited) if patient else 0
        while time.time() < deadline and not self._is_on_disk(self.awaited):
            time.sleep(POLL_SECONDS)
            self.ledger = caught_up(self.ledger, self.transcript)
        last = self.ledger.last
        if last and last.number >= self.awaited.number:
            _take_over(last, self.awaited)
            self.awaited = None
        elif self.ledger.reply != self.awaited_reply:  # a reply came first: it was a subagent's
            self.awaited = None

    def judge(self) -> None:
        """Work out what is missing since the last compaction, unless that is settled."""
        last = self.ledger.last
        if self.awaited or not last or last.lost is None or last.missing_is_final:
            return
        if last.missing is None:
            from claude_canary.context import tracking

            last.missing = tracking.missing_since(last, self.ledger, self.transcript)
        elif last.missing:  # the hooks left only these open
            from claude_canary.context import fates

            if request := fates.request_after(last, self.transcript):
                last.missing = request.lacks(last.missing)
        last.missing_is_final = last.final

    def let_the_file_settle(self) -> None:
        """A program can send its prompt before a fork that was just compacted has a file."""
        while 0 <= time.time() - self.awaited_since < 4 * FLUSH_SECONDS:
            if os.path.isfile(self.transcript):
                break
            time.sleep(POLL_SECONDS)
        if os.path.isfile(self.transcript):
            if time.time() - os.path.getmtime(self.transcript) < FLUSH_SECONDS:
                time.sleep(FLUSH_SECONDS)
            self.catch_up()

    def wait_for_withdrawal(self) -> None:
        while not (self.ledger.unpinned or self.ledger.dropped):
            if not 0 <= time.time() - self.withdrawn_at < 8 * FLUSH_SECONDS:
                break
            time.sleep(POLL_SECONDS)
            self.catch_up()
        self.withdrawn_at = 0.0

    def save(self) -> None:
        awaited = self.awaited and self.awaited.to_json()
        fields = {**vars(self), "ledger": self.ledger.to_json(), "awaited": awaited, "saved": True}
        text = json.dumps(fields)
        places.write(_path(self.session), f"{_seal(text)}\n{text}")

    def _deadline(self, awaited: Compaction) -> float:
        """Other hooks can hold a compaction up, so wait longer while there is no verdict."""
        now = time.time()
        if awaited.lost is None and 0 <= now - self.awaited_since < 60:
            return now + 8 * FLUSH_SECONDS
        return min(now, self.awaited_since) + 2 * FLUSH_SECONDS

    def _is_on_disk(self, awaited: Compaction) -> bool:
        last = self.ledger.last
        if not last or last.number < awaited.number:
            return self.ledger.reply != self.awaited_reply
        if awaited.delivered:
            return last.final or last.delivered
        return last.lost is not None


def _take_over(written: Compaction, awaited: Compaction) -> None:
    """The record is the truth, but the hooks have done work that need not be done again."""
    if written.number != awaited.number:
        return
    if awaited.anchors and not written.anchors:  # a release that records no hook context
        written.anchors = awaited.anchors
        written.final = False
        written.judge_anchors()
    if written.handed_back == awaited.handed_back and not written.after_rewind:
        written.missing = awaited.missing


def load(session: str, transcript: str) -> State:
    """The saved state or, if it is missing or damaged in any way, a blank one."""
    state = State(session, transcript)
    try:
        with open(_path(session), "rb") as file:
            seal, _, text = file.read().decode().partition("\n")
        if seal != _seal(text):
            return state
        saved = json.loads(text)
    except (OSError, ValueError):
        return state
    if saved.keys() == vars(state).keys() and saved["transcript"] == transcript:
        vars(state).update(saved)
        state.ledger = ledgers.ledger_from(saved["ledger"])
        state.awaited = ledgers.compaction_from(saved["awaited"])
    return state


def prune() -> None:
    cutoff = time.time() - KEPT_DAYS * 86400
    for entry in list(os.scandir(_folder())):
        try:
            if entry.stat().st_mtime < cutoff:
                os.remove(entry.path)
        except FileNotFoundError:
            pass  # another conversation is pruning too


def _seal(text: str) -> str:
    return f"{_FORMAT} {checksum(text.encode())}"


def _folder() -> str:
    return os.path.join(places.home(), "sessions")


def _path(session: str) -> str:
    name = session
    if not (session.isascii() and session.replace("-", "").isalnum() and len(session) < 100):
        name = str(checksum(session.encode(errors="replace")))
    return os.path.join(_folder(), name)
