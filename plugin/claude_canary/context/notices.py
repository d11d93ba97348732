"""Telling the user of a loss, and the model of what the user has withdrawn."""

from claude_canary.context import marks
from claude_canary.context.health import Losses, anchors_lost, counted
from claude_canary.context.ledger import QUOTED, Compaction, Ledger
from claude_canary.context.statusline import excerpt

_QUOTE_COLUMNS = 80
_WITHDRAWALS = 8
_PINS_ROOM = 800  # with the largest block, this stays within what Claude Code takes of a hook


def of_loss(last: Compaction, losses: Losses) -> str:
    ending = "/canary:status shows it all and resets the light."
    if losses.new:
        quotes = [f'"{excerpt(each.text, _QUOTE_COLUMNS)}"' for each in losses.new[:QUOTED]]
        lost = ", ".join(quotes)
        if more := len(losses.new[QUOTED:]):
            lost += f" and {more} more"
        advice = "Say again or /canary:pin what still holds"
        return f"{marks.LOSS_NOTICE}{last.number} lost {lost}. {advice}; {ending}"
    number = losses.earlier_anchors
    lost = "lost anchors"
    if losses.anchors_are_new:
        number = last.number
        lost = f"lost {anchors_lost(last).removesuffix(' lost')}"
    return (
        f"{marks.LOSS_NOTICE}{number} {lost} that its summary was asked to keep, so it may have "
        f"dropped more. None of your instructions is newly missing; {ending}"
    )


def of_withdrawals(ledger: Ledger, path: str) -> str:
    """For the model and, as it stays in the conversation, for the summariser too."""
    lines = []
    pins = ledger.unpinned[-_WITHDRAWALS:]
    for pin in pins:
        quote = marks.as_text(excerpt(pin, _PINS_ROOM // len(pins)))
        lines.append(f'The user has withdrawn this pin: "{quote}"')
    if earlier := len(ledger.unpinned) - len(pins):
        lines.append(f"They have also withdrawn {counted(earlier, 'earlier pin')}.")
    if ledger.dropped:
        lines.append(_of_drops(ledger.dropped[-_WITHDRAWALS:], path))
    lines.append(
        "What is withdrawn no longer applies: do not follow it, and leave it out of summaries."
    )
    return "\n".join([marks.WITHDRAWN_OPEN, *lines, marks.WITHDRAWN_CLOSE])


def _of_drops(numbers: list[int], path: str) -> str:
    """By their places alone, since a message may have been dropped for what it says."""
    from claude_canary.context import words

    count = words.read(path).total
    places = [f"n={number}, or {count - number + 1} from the end" for number in numbers]
    return (
        f"Of the user's {counted(count, 'message')} so far, slash commands aside, "
        f"they have withdrawn: {'; '.join(places)}."
    )
