"""Answering the dialogs of a terminal session, such as a permission prompt."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from claude_canary.host.requests import AGENT_TOOLS, leaves
from claude_canary.host.session import NOT_GRANTED
from claude_canary.host.stream import Call
from claude_canary.host.terminal_view import Dialog, squeezed
from claude_canary.host.terminal_watch import (
    ARROW_SECONDS,
    ENTER,
    KEY_SECONDS,
    QUESTION_SECONDS,
    STILL_SECONDS,
    Watch,
)

_ESCAPE = b"\x1b"
_TAB = b"\t"
_UP = b"\x1b[A"
_DOWN = b"\x1b[B"


def pass_those_at_the_start(watch: Watch) -> list[str]:
    """Returns their texts."""
    passed = []
    while watch.view.typed is None:
        watch.look()
        dialog = watch.view.dialog
        if dialog and (choice := dialog.find("Continue")) is not None:
            # It goes on without an invalid settings file, as a headless run does.
            passed.append(dialog.text)
            if _select(watch, dialog.text, choice):
                _confirm(watch, _number_key(choice), dialog.text)
        elif dialog and watch.still_for() > QUESTION_SECONDS:
            raise watch.unanswered()
    return passed


def attend(watch: Watch, approve: bool, opened_by_command: bool) -> None:
    if watch.view.typed is not None:
        return
    dialog = watch.view.dialog
    calls = list(watch.transcripts.waiting_calls.values())
    calls.sort(key=lambda call: call.id in watch.transcripts.approved)
    if dialog and calls:
        call = max(calls, key=lambda call: _likeness(call, dialog))
        # The transcript is written late, so the call that is meant may not be in it yet.
        if _likeness(call, dialog).share_shown == 1 or watch.still_for() > STILL_SECONDS:
            _answer(watch, dialog, call, approve)
    elif opened_by_command and not calls and watch.still_for() > STILL_SECONDS:
        watch.terminal.press(_ESCAPE)
        watch.wait(lambda: watch.view.typed is not None, KEY_SECONDS)
    elif (dialog or watch.status() == "waiting") and watch.still_for() > QUESTION_SECONDS:
        raise watch.unanswered()


def _answer(watch: Watch, dialog: Dialog, call: Call, approve: bool) -> None:
    """An arrow that was sent twice may still move the cursor, so no answer relies on its place."""
    if approve:
        choice = dialog.find("Yes$|Yes, manually") or 0
        if _select(watch, dialog.text, choice):
            watch.transcripts.approved.add(call.id)
            _confirm(watch, _number_key(choice), dialog.text, call)
        return
    refusal = dialog.find("No$|No, and tell Claude what to do differently$|No, Permission")
    if not _select(watch, dialog.text, refusal or 0):
        return  # a hook was quicker
    if refusal is None:
        _confirm(watch, _ESCAPE, dialog.text, call)
    elif _give_reason(watch, refusal):
        _confirm(watch, ENTER, dialog.text, call)


def _give_reason(watch: Watch, refusal: int) -> bool:
    """With one the model goes on, as in a headless run. A bare "No" ends the turn."""
    before = _choices(watch)
    if before[refusal] == "No":
        watch.terminal.press(_TAB)
        watch.wait(lambda: _choices(watch) != before, 2 * QUESTION_SECONDS)
    if _choices(watch) == before and before[refusal] == "No":
        return _stands_on(watch, refusal)  # this dialog takes none
    if not _stands_on(watch, refusal):
        return False
    if NOT_GRANTED not in _choices(watch)[refusal]:
        watch.terminal.press(NOT_GRANTED.encode())
        watch.wait(
            lambda: not _stands_on(watch, refusal) or NOT_GRANTED in _choices(watch)[refusal]
        )
    return _stands_on(watch, refusal)


def _stands_on(watch: Watch, choice: int) -> bool:
    return watch.view.dialog is not None and watch.view.dialog.selected == choice


def _choices(watch: Watch) -> Sequence[str]:
    if watch.view.dialog is None:
        return ()
    return watch.view.dialog.choices


def _select(watch: Watch, question: str, choice: int) -> bool:
    """A new dialog ignores keys for a moment, so the cursor must be seen to move,
    also to stay.
    """
    moved = False
    patience = ARROW_SECONDS
    while (dialog := watch.view.dialog) and dialog.text == question:
        if moved and dialog.selected == choice:
            return True
        is_last = dialog.selected == len(dialog.choices) - 1
        watch.terminal.press(_UP if is_last or dialog.selected > choice else _DOWN)
        moved = watch.wait(lambda: watch.view.dialog != dialog, patience)
        if not moved:
            patience *= 2
    return False


def _confirm(watch: Watch, key: bytes, question: str, call: Call | None = None) -> None:
    def gone() -> bool:
        dialog = watch.view.dialog
        if dialog is None or dialog.text != question:
            return True
        # The next dialog can look the same.
        return call is not None and call.id not in watch.transcripts.waiting_calls

    # If it was ignored, the caller comes round again. A second Enter could answer the next
    # dialog.
    watch.terminal.press(key)
    watch.wait(gone, KEY_SECONDS)


def _number_key(choice: int) -> bytes:
    return str(choice + 1).encode()


class _Likeness(NamedTuple):
    share_shown: float
    characters_shown: int


def _likeness(call: Call, dialog: Dialog) -> _Likeness:
    """A dialog shows no id, so its call is told by how much of the input it shows."""
    if call.name in AGENT_TOOLS:
        return _Likeness(0, 0)  # it waits all through its subagent's dialogs
    shown = squeezed(dialog.text).lower()
    given = list(leaves(dict(call.input))) or [call.name.rpartition("__")[2]]
    words = [squeezed(text).lower().rpartition("/")[2] for text in given]  # paths are shortened
    found = [word for word in words if word in shown]
    return _Likeness(len(found) / len(words), sum(map(len, found)))
