"""Reading Claude Code's screen: its input box, a list of choices, and whether it shows work."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from claude_canary.system.screen import Screen

_RULE = re.compile(r"[╭╰]?(?:─+ .* )?─{20}")
_FIRST_LINE = re.compile(r"(?:│ )?[❯>!](?: |$)")
_CHOICE = re.compile(r"[│ ]*(?P<cursor>[❯>])? *(?P<number>\d+)\. +(?P<label>\S.*)")
_SUGGESTION = re.compile(r'Try ".*')
_SPINNER = re.compile("[\u2800-\u28ff◐-◓]")
_STACK_FRAME = re.compile(r" *(?:-|at) .*(?:\$bunfs|/cli\.js).*:\d+:\d+\)?$")
_BANNER = re.compile(r"(?m)^╭─+ Claude Code v.*\n(?:│.*\n)*|^.{0,14}Claude Code v\d.*\n.*\n.*\n")
_ERROR = re.compile(r" *(?:ERROR |\w*Error: )")

# Words of a question that can come before the session, and what it asks.
_QUESTIONS = {
    "trust this folder": "whether it trusts the folder",
    "Select login method": "for a login",
    "custom API key": "whether to use the API key",
    "Settings Error": "what to do about an invalid settings file",
    "Settings Warning": "what to do about an invalid settings file",
    "external CLAUDE.md": "whether CLAUDE.md may import files from outside the project",
}


class Dialog(NamedTuple):
    text: str  # above the choices
    choices: Sequence[str]
    selected: int

    def find(self, pattern: str) -> int | None:
        for index, label in enumerate(self.choices):
            if re.match(pattern, label):
                return index
        return None


class View(NamedTuple):
    conversation: str  # all above the input box, so without a status line that has a clock
    typed: str | None  # None: there is no input box
    dialog: Dialog | None
    spinning: bool  # in the window's title


def read(screen: Screen) -> View:
    lines = screen.lines
    rules = [index for index, line in enumerate(lines) if _RULE.match(line)]
    spinning = bool(_SPINNER.match(screen.title))
    for top, bottom in reversed(list(zip(rules, rules[1:]))):
        if _FIRST_LINE.match(lines[top + 1]):
            typed = _typed(lines[top + 1 : bottom])
            return View("\n".join(lines[:top]), typed, None, spinning)
    return View(screen.text, None, _dialog(lines, rules), spinning)


def opening_question(screen: Screen) -> str | None:
    """What Claude Code asks before it starts a session, if the question is a known one."""
    shown = squeezed(screen.text)
    for words, question in _QUESTIONS.items():
        if squeezed(words) in shown:
            return question
    return None


def crash(screen: Screen) -> str | None:
    """The error, if a stack trace is drawn. 2.1.120 then neither exits nor takes a key."""
    if sum(1 for line in screen.lines if _STACK_FRAME.match(line)) < 2:
        return None
    errors = [line.strip() for line in (*screen.scrolled_off, *screen.lines) if _ERROR.match(line)]
    if errors:
        return errors[-1]
    return "it shows a stack trace"


def shows_only_in_the_banner(screen: str, text: str) -> bool:
    """Which names the release, the model and the folder."""
    wanted = squeezed(text)
    return wanted in squeezed(screen) and wanted not in squeezed(_BANNER.sub("", screen, count=1))


def squeezed(text: str) -> str:
    """Without what wrapping and frames add."""
    return re.sub(r"[\s│]", "", text)


def _typed(box: Sequence[str]) -> str:
    text = _FIRST_LINE.sub("", box[0], count=1)
    if box[0].startswith("!"):  # shell mode shows its sign in place of the prompt's
        text = f"!{text}"
    if _SUGGESTION.fullmatch(text) and len(box) == 1:
        return ""
    return "\n".join([text, *box[1:]]).strip()


def _dialog(lines: Sequence[str], rules: Sequence[int]) -> Dialog | None:
    """The last numbered list, if a cursor stands in it."""
    choices: list[re.Match[str]] = []
    start = 0
    for index, line in enumerate(lines):
        choice = _CHOICE.match(line)
        if choice and choice["number"] == "1":
            choices = [choice]
            start = index
        elif choice and choice["number"] == str(len(choices) + 1):
            choices.append(choice)
    selected = [index for index, choice in enumerate(choices) if choice["cursor"]]
    if len(choices) < 2 or len(selected) != 1:
        return None
    top = max((rule for rule in rules if rule < start), default=0)
    return Dialog(
        text="\n".join(lines[top:start]),
        choices=[choice["label"].rstrip(" │") for choice in choices],
        selected=selected[0],
    )
