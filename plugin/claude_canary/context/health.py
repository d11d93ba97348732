"""The health of a context: the lowest of its parts' scores. spec.md gives the reasons for the numbers."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_canary.context.config import Config
    from claude_canary.context.ledger import Compaction

_ALL_KEPT = 95
_NEAR = 60  # per cent of the way to an automatic compaction


class Part:
    """One reason for the number. `score` is None where it is not known, and `notice` is what the line says of it."""

    def __init__(self, name: str, score: "float | None", reason: str, notice: str = "", warns: bool = False) -> None:
        self.name = name
        self.score = None if score is None else round(score)
        self.reason = reason
        self.notice = notice
        self.warns = warns  # never green, whatever the thresholds are


class Health:
    def __init__(self, parts: list[Part], known: bool, config: "Config") -> None:
        self.parts = parts
        score = min((part.score for part in parts if part.score is not None), default=100)
        self.score: int | None = score
        if score < config.critical_below:
            self.level = "critical"
        elif score < config.warning_below or any(part.warns for part in parts):
            self.level = "warning"
        elif known:
            self.level = "good"
        else:
            self.level, self.score = "unknown", None


def assess(
    last: "Compaction | None",
    planted: bool,
    pins: dict[str, str],
    tokens: "int | None",
    used: "float | None",
    config: "Config",
) -> Health:
    """`used` is how far the context is on its way to an automatic compaction, in per cent."""
    anchors = _anchors(last, planted)
    parts = [anchors, *_pins(last, pins), _nearness(used), _size(tokens, config)]
    # A compaction that has just been judged is evidence enough: what it leaves is small.
    return Health(parts, anchors.score is not None and (tokens is not None or last is not None), config)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def verdict(compaction: "Compaction") -> str:
    total = counted(len(compaction.anchors), "anchor")
    if not compaction.anchors:
        return f"no anchors went into compaction {compaction.number}"
    if compaction.lost is None:
        return f"no summary seen for compaction {compaction.number}"
    if compaction.lost:
        return f"{len(compaction.lost)} of {total} lost in compaction {compaction.number}"
    return f"{total} kept in compaction {compaction.number}"


def absent_pins(last: "Compaction | None", pins: dict[str, str]) -> list[str]:
    return [pin for pin in last.absent_pins if pin in pins] if last and last.lost is not None else []


def _anchors(last: "Compaction | None", planted: bool) -> Part:
    if not last:
        reason = "planted, and no compaction yet" if planted else "no anchors seen yet"
        return Part("anchors", 100 if planted else None, reason, "" if planted else reason)
    text = verdict(last)
    if not last.anchors or last.lost is None:
        return Part("anchors", None, text, text)
    if last.lost:
        return Part("anchors", _after_loss(len(last.lost), len(last.anchors)), text, text, warns=True)
    return Part("anchors", _ALL_KEPT, text, text)


def _pins(last: "Compaction | None", pins: dict[str, str]) -> list[Part]:
    if absent := absent_pins(last, pins):
        text = f"{counted(len(absent), 'pin')} not present"
        return [Part("pins", _after_loss(len(absent), len(pins)), text, text, warns=True)]
    return [Part("pins", 100, f"{counted(len(pins), 'pin')} present")] if pins else []


def _after_loss(lost: int, total: int) -> float:
    return min(69, 85 - 50 * lost / total)


def _nearness(used: "float | None") -> Part:
    if used is None:
        return Part("nearness", None, f"known only to the status line, whose number it lowers past {_NEAR}%")
    text = f"{used:.0f}% of the way to compaction"
    score = _along(used, [(0, 100), (_NEAR, 100), (80, 69), (100, 40)])
    return Part("nearness", score, text, text if used > _NEAR else "")


def _size(tokens: "int | None", config: "Config") -> Part:
    if tokens is None:
        return Part("size", None, "not known until the next reply", "size unknown")
    notice, warning = config.notice_tokens, config.warning_tokens
    score = _along(tokens, [(0, 100), (notice, 85), (warning, 69), (4 * warning, 35)])
    text = f"{tokens / 1000:.0f}k tokens" + (", recall may suffer" if tokens >= warning else "")
    return Part("size", score, f"{tokens:,} tokens", text if tokens >= notice else "", warns=tokens >= warning)


def _along(value: float, points: list[tuple[int, int]]) -> float:
    """The height at `value` of the straight lines through `points`, level past the last."""
    for (left, high), (right, low) in zip(points, points[1:]):
        if value < right:
            return high + (low - high) * (value - left) / (right - left)
    return points[-1][1]
