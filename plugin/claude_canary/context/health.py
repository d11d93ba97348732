"""The health of a context: the lowest of its parts' scores. docs/context.md gives the reasons."""

from claude_canary.context.ledger import DETAIL, PIN, RULE, STATEMENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_canary.context.config import Config
    from claude_canary.context.ledger import Compaction, Ledger, Tracked

_SOUND = 95  # a summary is still a summary
_NOTED = 85  # the lowest for what is no alarm, or no longer one
_ANCHORS_LOST = 65  # a planted token can raise an alarm, and cannot grade one
_FIRST_LOSS = 60
_WORST = 35
_NEAR = 60  # per cent of the way to an automatic compaction
_NOUNS = {PIN: "pin", RULE: "rule", STATEMENT: "sentence", DETAIL: "detail"}


class Part:
    """One reason for the number. `score` is None where it is not known."""

    def __init__(self, name: str, score: "float | None", reason: str) -> None:
        self.name = name
        self.score = None if score is None else round(score)
        self.reason = reason
        self.notice = ""  # what the line says of it
        self.warns = False  # never green, whatever the thresholds are


class Health:
    def __init__(self, parts: list[Part], known: bool, config: "Config") -> None:
        self.parts = parts
        self.quote = ""  # the missing thing that matters most, while its loss holds the light
        self.held = False
        self.unused = False  # nothing has been sent yet
        score = min((part.score for part in parts if part.score is not None), default=100)
        self.score: int | None = score
        if score < config.critical_below:
            self.level = "critical"
        elif score < config.warning_below or any(part.warns for part in parts):
            self.level = "warning"
        elif known:
            self.level = "good"
        else:
            self.level = "unknown"
            self.score = None


class Losses:
    """What the last compaction left missing. What is new is what came after compaction `known`."""

    def __init__(self, last: "Compaction", ledger: "Ledger", known: int) -> None:
        pins = ledger.pins.values()
        self.missing = [
            each for each in last.missing or () if each.kind != PIN or each.text in pins
        ]
        self.new = [each for each in self.missing if each.matters and each.since > known]
        self.anchors = len(last.lost or ()) if last.asked else 0
        self.anchors_are_new = self.anchors > 0 and last.number > known
        self.earlier_anchors = ledger.anchors_lost_in if ledger.anchors_lost_in > known else 0

    @property
    def alarming(self) -> bool:
        return bool(self.new or self.anchors_are_new or self.earlier_anchors)


def assess(
    last: "Compaction | None",
    ledger: "Ledger",
    planted: bool,
    tokens: "int | None",
    left: "int | None",
    config: "Config",
) -> Health:
    """`left` is Claude Code's countdown to an automatic compaction, in per cent."""
    others = [_nearness(left), _size(tokens, config)]
    if not last:
        first = _before_any_compaction(planted)
        unused = tokens is None and ledger.reply < 0
        if tokens is None and not unused:
            others[-1].notice = "size unknown"
        health = Health([first, *others], planted and (unused or tokens is not None), config)
        health.unused = unused
        return health
    losses = Losses(last, ledger, ledger.looked)
    first = _after_compaction(last, losses)
    # A compaction that has been judged is evidence enough of the size: what it leaves is small.
    health = Health([first, *others], first.score is not None, config)
    health.held = first.warns
    if losses.new:
        health.quote = losses.new[0].text
    return health


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def tally(missing: "list[Tracked]") -> str:
    """As in "1 pin, 2 rules"."""
    kinds = [each.kind for each in missing]
    counts = [counted(kinds.count(kind), noun) for kind, noun in _NOUNS.items() if kind in kinds]
    return ", ".join(counts)


def anchors_lost(compaction: "Compaction") -> str:
    return f"{len(compaction.lost or ())} of {counted(len(compaction.anchors), 'anchor')} lost"


def _before_any_compaction(planted: bool) -> Part:
    if planted:
        return Part("compaction", 100, "none yet")
    part = Part("compaction", None, "no anchors seen yet")
    part.notice = part.reason
    return part


def _after_compaction(last: "Compaction", losses: Losses) -> Part:
    number = last.number
    score: float | None = _SOUND
    serious = [each for each in losses.missing if each.matters]
    if losses.new:
        score = _after_loss(losses.new)
        verdict = f"{tally(losses.new)} missing"
    elif losses.anchors_are_new:
        score = _ANCHORS_LOST
        verdict = anchors_lost(last)
    elif losses.earlier_anchors:
        score = _ANCHORS_LOST
        number = losses.earlier_anchors
        verdict = "anchors lost"
    elif last.lost is None or last.missing is None:
        score = None
        verdict = "no summary seen"
    elif not last.has_history:
        score = None
        verdict = "what went into it is not on disk"
    elif serious:
        score = _NOTED
        verdict = f"{tally(serious)} missing (seen)"
    elif losses.anchors:
        score = _NOTED
        verdict = f"{anchors_lost(last)} (seen)"
    elif losses.missing:
        score = max(_NOTED, _SOUND - len(losses.missing))
        verdict = f"{counted(len(losses.missing), 'old detail')} left out"
    else:
        verdict = "nothing missing"
    part = Part("compaction", score, f"compaction {number}: {verdict}")
    part.notice = part.reason
    part.warns = losses.alarming
    return part


def _after_loss(lost: "list[Tracked]") -> int:
    """Only a rule is surely an instruction, so the rest cannot turn the light red."""
    kinds = [each.kind for each in lost]
    if PIN in kinds:
        return _WORST
    return max(_WORST, _FIRST_LOSS - 10 * max(0, kinds.count(RULE) - 1))


def _nearness(left: "int | None") -> Part:
    if left is None:
        return Part("nearness", None, "known only to the status line, while auto-compact is on")
    score = _along(100 - left, [(0, 100), (_NEAR, 100), (80, 69), (100, 40)])
    part = Part("nearness", score, f"{left}% until auto-compact")
    if 100 - left > _NEAR:
        part.notice = part.reason
    return part


def _size(tokens: "int | None", config: "Config") -> Part:
    if tokens is None:
        return Part("size", None, "not known until the next reply")
    notice = config.notice_tokens
    warning = config.warning_tokens
    score = _along(tokens, [(0, 100), (notice, 85), (warning, 69), (4 * warning, 35)])
    part = Part("size", score, f"{tokens:,} tokens")
    if tokens >= notice:
        part.notice = f"{tokens / 1000:.0f}k tokens"
    if tokens >= warning:
        part.notice += ", recall may suffer"
        part.warns = True
    return part


def _along(value: float, points: list[tuple[int, int]]) -> float:
    """The height at `value` of the straight lines through `points`, level past the last."""
    for (left, high), (right, low) in zip(points, points[1:]):
        if value < right:
            return high + (low - high) * (value - left) / (right - left)
    return points[-1][1]
