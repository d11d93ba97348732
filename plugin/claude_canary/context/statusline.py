"""The status line. It only reads, because Claude Code may cancel it at any moment."""

import os
import time

from claude_canary.context import config as configuration
from claude_canary.context import nearness, transcript
from claude_canary.context import state as states
from claude_canary.context.health import Health, assess

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_canary.context.config import Config
    from claude_canary.context.state import State
    from claude_canary.context.transcript import Record

_LIGHTS = {"good": "🟢", "warning": "🟡", "critical": "🔴", "unknown": "⚪"}
_USUAL_COLUMNS = 80
_PADDING = 4  # Claude Code leaves two columns on each side
_SHORTEST_QUOTE = 16
_LONGEST_QUOTE = 60


def answer(given: "Record") -> str:
    project = transcript.part(given, "workspace").get("project_dir") or given.get("cwd") or "."
    config = configuration.load(project)
    if not config.enabled:
        return ""
    state = _started(given["session_id"], given.get("transcript_path") or "")
    state.catch_up()
    if not (state.saved or state.ledger.watched):
        return ""
    health = measure(state, config, transcript.part(given, "context_window"), project)
    columns = os.environ.get("COLUMNS", "")
    if not (columns.isdecimal() and int(columns)):
        return render(health, _USUAL_COLUMNS - _PADDING)
    return render(health, int(columns) - _PADDING)


def measure(state: "State", config: "Config", usage: "Record", project: str) -> Health:
    """`usage` is what Claude Code tells a status line of the context window."""
    state.judge()
    ledger = state.ledger
    tokens = None
    left = None
    if not state.awaited:  # or the figures are still those from before the compaction
        tokens = transcript.context_tokens(transcript.part(usage, "current_usage"))
        left = nearness.percent_left(usage, project)
        if tokens is None and ledger.reply >= 0:
            reply = transcript.part(transcript.record_at(state.transcript, ledger.reply), "message")
            tokens = transcript.context_tokens(transcript.part(reply, "usage"))
    planted = bool(ledger.planted or state.offered)
    return assess(state.latest, ledger, planted, tokens, left, config)


def render(health: Health, columns: int) -> str:
    """The worst news comes first, and what does not fit is left out."""
    light = _LIGHTS[health.level]
    number = "unknown" if health.score is None else f"{health.score}%"
    line = f"{light} Context {number}"
    if _width(line) > columns:
        return next((each for each in (f"{light} {number}", light) if _width(each) <= columns), "")
    for index, notice in enumerate(_notices(health)):
        brief = notice.partition(": ")[2] or notice.partition(", ")[0]
        for wording in (notice, brief) if index == 0 else (notice,):
            if _width(f"{line} · {wording}") <= columns:
                line += f" · {wording}"
                break
    room = min(columns - _width(f'{line} · ""'), _LONGEST_QUOTE)
    if health.quote and room >= _SHORTEST_QUOTE:
        line += f' · "{excerpt(health.quote, room)}"'
    return line


def excerpt(text: str, columns: int) -> str:
    """The start of a text on one line, with nothing in it that a terminal would act on."""
    line = "".join(filter(str.isprintable, " ".join(text.split())))
    if _width(line) <= columns:
        return line
    line = line[:columns]
    while _width(line) >= columns:
        line = line[:-1]
    return line.rstrip() + "…"


def _notices(health: Health) -> list[str]:
    parts = sorted(health.parts, key=lambda part: (not part.warns, part.score is None, part.score))
    notices = [part.notice for part in parts if part.notice]
    if health.held:
        return [*notices, "/canary:status"]
    if notices or health.level != "good":
        return notices
    return ["health, not fullness" if health.unused else "healthy"]


def _started(session: str, path: str) -> "State":
    """The first draw can come before the first hook has run, and no other until a prompt."""
    deadline = time.time() + 4 * states.FLUSH_SECONDS
    state = states.load(session, path)
    while not (state.saved or os.path.exists(path)) and time.time() < deadline:
        time.sleep(states.POLL_SECONDS)
        state = states.load(session, path)
    return state


def _width(text: str) -> int:
    """In a terminal's columns, counting on the safe side for emoji and East Asian scripts."""
    return len(text) + sum(each >= "\u2300" or "\u1100" <= each < "\u1200" for each in text)
