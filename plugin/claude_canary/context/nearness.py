"""Claude Code's countdown to an automatic compaction, which it does not give the status line."""

import os

from claude_canary.context import places, transcript

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_canary.context.transcript import Record

# Claude Code compacts this far short of its window: room for the summary, and a margin.
_FOR_THE_SUMMARY = 20_000
_MARGIN = 13_000
_SMALLEST_WINDOW = 100_000
_SHOWN_FROM = 40  # per cent left


def percent_left(usage: "Record", project: str) -> "int | None":
    """From the status line's `context_window`. None where there is no countdown to be known."""
    current = transcript.part(usage, "current_usage")
    sent = transcript.context_tokens(current)
    if not sent or _is_set("DISABLE_COMPACT") or _is_set("DISABLE_AUTO_COMPACT"):
        return None
    settings = _settings(project)
    window = _window(usage, sent, settings)
    if not window:
        return None
    threshold = _threshold(window)
    tokens = sent + _number(current.get("output_tokens"))
    left = max(0, int(100 * (threshold - tokens) / threshold + 0.5))
    if left <= _SHOWN_FROM and not _is_on(settings):
        return None
    return left


def _threshold(window: float) -> float:
    longest_reply = _number(os.environ.get("CLAUDE_CODE_MAX_OUTPUT_TOKENS")) or _FOR_THE_SUMMARY
    usable = window - min(longest_reply, _FOR_THE_SUMMARY)
    percent = _number(os.environ.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE")) or 100
    return max(1, min(usable - _MARGIN, usable * percent // 100))


def _window(usage: "Record", tokens: int, settings: "Record") -> float:
    size = _number(usage.get("context_window_size"))
    chosen = _number(os.environ.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW"))
    chosen = chosen or _number(settings.get("autoCompactWindow"))
    if chosen:
        chosen = max(chosen, _SMALLEST_WINDOW)
        return min(chosen, size or chosen)
    # 2.1.358 gives the share of the window that it compacts at, which can be less than `size`.
    used = _number(usage.get("used_percentage"))
    if not used or (size and abs(100 * tokens / size - used) <= 0.5):
        return size
    estimate = 100 * tokens / used
    for step in (100_000, 10_000):
        window = max(step, round(estimate / step) * step)
        if abs(100 * tokens / window - used) <= 0.5:
            return window
    return estimate


def _settings(project: str) -> "Record":
    merged: Record = {}
    for path in (
        os.path.join(places.claude_folder(), "settings.json"),
        os.path.join(project, ".claude", "settings.json"),
        os.path.join(project, ".claude", "settings.local.json"),
    ):
        text = _read(path)
        if b'"autoCompact' in text:
            merged.update(transcript.parse(text))
    return merged


def _is_on(settings: "Record") -> bool:
    """Older releases keep the switch in a file of up to megabytes, so it is only searched."""
    if "autoCompactEnabled" in settings:
        return settings["autoCompactEnabled"] is not False
    folder = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~")
    text = _read(os.path.join(folder, ".claude.json"))
    key = b'"autoCompactEnabled"'
    at = text.find(key)
    return at < 0 or not text[at + len(key) : at + len(key) + 20].lstrip(b": ").startswith(b"false")


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "true", "yes", "on")


def _number(value: object) -> float:
    """A positive number, or 0."""
    try:
        number = float(str(value))
    except ValueError:
        return 0
    return number if 0 < number < 1e9 else 0
