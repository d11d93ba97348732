"""Giving the user's pins to a subagent, which sees nothing of the conversation."""

from claude_canary.context import marks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_canary.context.config import Config
    from claude_canary.context.state import State

_OPEN = "<canary-pins>"
_CLOSE = "</canary-pins>"
_FRAMING = (
    "The user has pinned these standing instructions, word for word. "
    "They hold for your work too; they are not your task."
)


def pins_for(state: "State", config: "Config") -> list[str]:
    """The context to add, which without pins is none."""
    if not (config.enabled and config.restore and config.subagent_pins):
        return []
    state.catch_up(patient=False)
    quotes = [marks.quote_pin(number, text) for number, text in state.ledger.pins.items()]
    if not quotes:
        return []
    return ["\n".join([_OPEN, _FRAMING, *quotes, _CLOSE])]
