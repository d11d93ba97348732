"""The status line. It only reads, because Claude Code may cancel it at any moment."""

import os

from claude_canary.context import config as configuration
from claude_canary.context import state as states
from claude_canary.context import transcript
from claude_canary.context.health import Health, assess, counted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_canary.context.config import Config
    from claude_canary.context.state import State
    from claude_canary.context.transcript import Record

_LIGHTS = {"good": "🟢", "warning": "🟡", "critical": "🔴", "unknown": "⚪"}


def answer(given: "Record") -> str:
    project = transcript.part(given, "workspace").get("project_dir") or given.get("cwd") or "."
    config = configuration.load(project)
    if not config.enabled:
        return ""
    state = states.load(given["session_id"], given.get("transcript_path") or "")
    state.catch_up()
    if not (state.saved or state.ledger.watched):
        return ""
    columns = os.environ.get("COLUMNS", "")
    health = measure(state, config, transcript.part(given, "context_window"))
    return render(health, handed_back(state), int(columns) if columns.isdecimal() and int(columns) else 200)


def measure(state: "State", config: "Config", window: "Record") -> Health:
    ledger = state.ledger
    tokens = transcript.context_tokens(transcript.part(window, "current_usage"))
    used = window.get("used_percentage")
    if state.awaited:  # the figures are still those from before the compaction
        tokens = used = None
    elif tokens is None and ledger.reply >= 0:
        reply = transcript.part(transcript.record_at(state.transcript, ledger.reply), "message")
        tokens = transcript.context_tokens(transcript.part(reply, "usage"))
    if not (isinstance(used, (int, float)) and used > 0):  # null before the first reply, a false 0 after /compact
        used = None
    return assess(state.latest, bool(ledger.planted or state.offered), ledger.pins, tokens, used, config)


def handed_back(state: "State") -> int:
    return (state.latest and state.latest.handed_back) or 0


def render(health: Health, messages: int, columns: int) -> str:
    """The worst news comes first, and what does not fit is left off the end."""
    parts = sorted(health.parts, key=lambda part: (not part.warns, part.score is None, part.score))
    notices = [part.notice for part in parts if part.notice]
    if messages:
        notices.insert(len(notices) - (notices[-1:] == ["size unknown"]), f"{counted(messages, 'message')} handed back")
    light, number = _LIGHTS[health.level], "unknown" if health.score is None else f"{health.score}%"
    head = f"{light} Context {number}"
    choices = [" · ".join([head, *notices[:count]]) for count in range(len(notices), 0, -1)]
    choices += [f"{head} · {notice.partition(' in compaction')[0]}" for notice in notices[:1]]
    choices += [head, f"{light} {number}", light]
    return next((line for line in choices if len(line) + 1 <= columns), "")  # the light is two columns wide
