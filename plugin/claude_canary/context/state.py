"""One conversation's saved state: a cache of its ledger, and what the hooks did that is not in the transcript yet."""

import json
import os
import time

from claude_canary import __version__
from claude_canary.context import places
from claude_canary.context.ledger import Compaction, Ledger, caught_up, checksum, compaction_from, ledger_from

KEPT_DAYS = 30
FLUSH_SECONDS = 0.25  # Claude Code writes its transcript about 0.1 s late
_FORMAT = f"1 {__version__}"  # a cache, so another release rebuilds it from the transcript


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
        self.told = 0  # the last compaction whose loss the user was told of
        self.subagent_compacting = False
        self.plugin_root = ""

    @property
    def latest(self) -> "Compaction | None":
        return self.awaited or self.ledger.last

    def catch_up(self, patient: bool = True) -> None:
        """Read on. Just after a compaction, give Claude Code a moment to write it down: the record is the truth."""
        while True:
            self.ledger = caught_up(self.ledger, self.transcript)
            if not self.awaited:
                return
            last = self.ledger.last
            written = last is not None and last.number >= self.awaited.number
            whole = last is not None and written and (last.final or bool(self.ledger.planted))
            if whole or not patient or not 0 <= time.time() - self.awaited_since < 2 * FLUSH_SECONDS:
                break
            time.sleep(0.02)
        if last and written and not last.anchors and self.awaited.anchors:  # a release that records no hook context
            last.anchors, last.final = self.awaited.anchors, False
            last.judge()
        if written or self.ledger.reply != self.awaited_reply:  # a reply with no compaction: it was a subagent's
            self.awaited = None

    def let_the_file_settle(self) -> None:
        age = time.time() - os.path.getmtime(self.transcript) if os.path.isfile(self.transcript) else FLUSH_SECONDS
        if age < FLUSH_SECONDS:
            time.sleep(FLUSH_SECONDS)
        self.catch_up()

    def save(self) -> None:
        fields = {**vars(self), "ledger": self.ledger.to_json(), "awaited": self.awaited and vars(self.awaited)}
        text = json.dumps({**fields, "saved": True})
        places.write(_path(self.session), f"{_seal(text)}\n{text}")


def load(session: str, transcript: str) -> State:
    """The saved state or, if it is missing or damaged in any way, a blank one."""
    state = State(session, transcript)
    try:
        with open(_path(session), "rb") as file:
            seal, _, text = file.read().decode().partition("\n")
        saved = json.loads(text) if seal == _seal(text) else {}
    except (OSError, ValueError):
        return state
    if saved.keys() == vars(state).keys() and saved["transcript"] == transcript:
        vars(state).update(saved, ledger=ledger_from(saved["ledger"]), awaited=compaction_from(saved["awaited"]))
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
    plain = session.isascii() and session.replace("-", "").isalnum() and len(session) < 100
    return os.path.join(_folder(), session if plain else str(checksum(session.encode(errors="replace"))))
