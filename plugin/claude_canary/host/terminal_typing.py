"""Typing into Claude Code's input box.

Each key is sent only once the one before it shows on the screen, so a slow machine changes nothing
but the time.
"""

from __future__ import annotations

import re
import time
from itertools import cycle

from claude_canary.errors import CanaryError
from claude_canary.host.terminal_view import squeezed
from claude_canary.host.terminal_watch import (
    ARROW_SECONDS,
    ENTER,
    KEY_SECONDS,
    QUESTION_SECONDS,
    Watch,
)

_NEW_LINE = b"\x1b\r"
# To the line's start, to its end, and a line break on either side of the cursor.
_ERASERS = (b"\x15", b"\x0b", b"\x7f", b"\x1b[3~")
_ANY_KEY = b"z"  # one that means nothing wherever the focus is
_TYPED_AT_ONCE = 200  # characters; many more would count as a paste
_LONGEST_TYPED = 1000
_MOST_LINES_TYPED = 10
_PASTE_START = b"\x1b[200~"
_PASTE_END = b"\x1b[201~"
_PASTED = "[Pasted text"
_TYPING_ATTEMPTS = 5
_ECHO_SECONDS = 30


def round_trip(watch: Watch) -> bool:
    typed = watch.view.typed
    watch.terminal.press(_ANY_KEY)
    answered = watch.wait(lambda: watch.view.typed not in (typed, None), _ECHO_SECONDS)
    _clear(watch)
    return answered


def _clear(watch: Watch) -> None:
    """2.1.358 puts a blocked prompt back, and an arrow that missed its dialog recalls one."""
    keys = cycle(_ERASERS)
    key = next(keys)
    while typed := watch.view.typed:
        watch.terminal.press(key)
        if not watch.wait(lambda: watch.view.typed != typed, ARROW_SECONDS):
            key = next(keys)


def type_in(watch: Watch, prompt: str) -> None:
    for _ in range(_TYPING_ATTEMPTS):
        if _typed_whole(watch, prompt.strip()):
            return
    message = f"Claude Code's input box does not show what is typed:\n{watch.excerpt()}"
    raise CanaryError("HOST_WAITING", message, unmeasured=True)


def _typed_whole(watch: Watch, prompt: str) -> bool:
    watch.wait(lambda: watch.view.typed is not None)
    _clear(watch)
    if len(prompt) <= _LONGEST_TYPED and prompt.count("\n") < _MOST_LINES_TYPED:
        # The space closes the list of completions, from which Enter would take the first.
        return _type_in_pieces(watch, f"{prompt} ")
    # More would scroll the box, and a user would paste it too.
    command = re.match(r"!|/\S+\s|", prompt)
    assert command
    if command[0] and not _type_in_pieces(watch, command[0].replace("\n", " ")):
        return False
    return _paste(watch, prompt[command.end() :])


def _type_in_pieces(watch: Watch, text: str) -> bool:
    sent = ""
    for piece in re.findall(rf"\n|[^\n]{{1,{_TYPED_AT_ONCE}}}", text):
        if piece == "\n":
            watch.terminal.press(_NEW_LINE)
            continue
        watch.terminal.press(piece.encode())
        sent += piece
        if not _wait_for_echo(watch, squeezed(sent)):
            return False
    return True


def _paste(watch: Watch, text: str) -> bool:
    left = _PASTE_START + text.encode() + _PASTE_END
    while left:
        left = left[watch.terminal.press(left) :]
        watch.look()
    return watch.wait(lambda: _PASTED in (watch.view.typed or ""), _ECHO_SECONDS)


def _wait_for_echo(watch: Watch, sent: str) -> bool:
    """False: keys were lost, as they are just after the start, or something else was
    in the box.
    """

    def shows() -> bool:
        # After a slash command comes a hint at its arguments.
        return squeezed(watch.view.typed or "").startswith(sent)

    while not watch.wait(shows, KEY_SECONDS):
        typed = watch.view.typed
        watch.terminal.press(_ANY_KEY)
        if watch.wait(lambda: watch.view.typed != typed, QUESTION_SECONDS):  # noqa: B023
            return False
        if watch.view.dialog:
            raise watch.unanswered()
    return True


def submit(watch: Watch) -> None:
    typed = watch.view.typed

    def taken() -> bool:
        return watch.view.typed != typed or watch.transcripts.opened or watch.worked

    watch.terminal.press(ENTER)
    watch.stirred = time.monotonic()
    while not watch.wait(taken, QUESTION_SECONDS):
        watch.terminal.press(ENTER)
