"""Writes docs/commands.md from the parsers behind `--help`. Run it as `python3 test/write_reference.py`.

The layout is not argparse's own, which changes with the version of Python and the width of the terminal.
"""

import argparse
import re
import sys
from collections import Counter
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "commands.md"
sys.path.insert(0, str(ROOT / "plugin"))

from claude_canary.cli.commands import COMMANDS, GROUPS  # noqa: E402
from claude_canary.cli.main import overview, parser_for  # noqa: E402

# An option that several commands have, with the same words, is explained once.
FEWEST_SHARING = 4
INTRODUCTION = """# Commands

What `canary COMMAND --help` says, for every command. `python3 test/write_reference.py` writes this page, and a test
fails when it is out of date."""


def family(parser):
    yield parser
    for child in parser.subcommands.values():
        yield from family(child)


def runnable(names=COMMANDS):
    return [parser for name in names for parser in family(parser_for(name)) if parser.get_default("handler")]


def example_of(parser):
    return parser.epilog.removeprefix("example:\n").partition("\n\n")[0].strip()


def page():
    lines = [INTRODUCTION, "", overview().splitlines()[-1], "", "| Purpose | Commands |", "|---|---|"]
    for purpose, names in GROUPS.items():
        links = (f"[{name}](#{runnable([name])[0].prog.replace(' ', '-')})" for name in names)
        lines.append(f"| {purpose} | {', '.join(links)} |")
    lines += ["", "These options mean the same for every command that names them:", ""]
    lines += _table(shared().values())
    for purpose, names in GROUPS.items():
        lines += ["", f"## {purpose}"]
        for parser in runnable(names):
            lines += _section(parser)
    return "\n".join(lines) + "\n"


def _section(parser):
    actions = [action for action in parser._actions if action.help != argparse.SUPPRESS]
    own = [action for action in actions if not _is_shared(action)]
    words = [_usage(action) for action in own if action.required or not action.option_strings]
    also = [action.option_strings[-1] for action in actions if _is_shared(action) and action.dest != "help"]
    lines = ["", f"### {parser.prog}", "", f"`{' '.join([parser.prog, *words])}`", "", f"{_plain(parser.description)}."]
    if own:
        lines += ["", *_table(own)]
    if also:
        lines += ["", f"Also `{' '.join(also)}`."]
    for group in parser._mutually_exclusive_groups:
        choices = [action for action in group._group_actions if action in actions]
        if len(choices) > 1 and not all(map(_is_shared, choices)):
            names = ", ".join(f"`{(action.option_strings or [_value(action)])[-1]}`" for action in choices)
            lines += ["", f"{'Exactly' if group.required else 'At most'} one of: {names}."]
    return [*lines, "", "```sh", example_of(parser), "```"]


@cache
def shared():
    options = [action for parser in runnable() for action in parser._actions if action.option_strings]
    shown = [action for action in options if action.help != argparse.SUPPRESS and not action.required]
    counts = Counter()
    for name in COMMANDS:
        counts.update(
            {_wording(action) for parser in runnable([name]) for action in parser._actions if action.option_strings}
        )
    by_flag = {}
    for action in sorted(shown, key=lambda action: -counts[_wording(action)]):
        if counts[_wording(action)] >= FEWEST_SHARING:
            by_flag.setdefault(action.option_strings[-1], action)
    return dict(sorted(by_flag.items()))


def _wording(action):
    return action.option_strings[-1], _help(action)


def _is_shared(action):
    if not action.option_strings or action.required:
        return False
    common = shared().get(action.option_strings[-1])
    return common is not None and _wording(common) == _wording(action)


def _table(actions):
    rows = ([f"`{_spelt(action, action.option_strings)}`", _plain(_help(action))] for action in actions)
    return ["| Argument | Meaning |", "|---|---|", *(f"| {' | '.join(map(_cell, row))} |" for row in rows)]


def _help(action):
    text = action.help
    if isinstance(action, argparse.BooleanOptionalAction):  # Python 3.9 and 3.10 add this
        text = text.removesuffix(" (default: %(default)s)")
    return text % vars(action)


def _usage(action):
    spelt = _spelt(action, action.option_strings[-1:])
    optional = not action.required if action.option_strings else action.nargs in ("?", "*")
    return f"[{spelt}]" if optional else spelt


def _spelt(action, flags):
    value = _value(action) + ("..." if action.nargs in ("*", "+", argparse.REMAINDER) else "")
    if not flags:
        return value
    return ", ".join(flags) + {0: "", "?": f" [{value}]"}.get(action.nargs, f" {value}")


def _value(action):
    return action.metavar or ("|".join(map(str, action.choices)) if action.choices else action.dest.upper())


def _cell(text):
    return text.replace("|", "\\|")


def _plain(text):
    """Outside backticks, nothing in a help text is Markdown."""
    return re.sub(r"(`[^`]*`)|([*<$\\])", lambda found: found[1] or f"\\{found[2]}", " ".join(text.split()))


if __name__ == "__main__":
    PAGE.write_bytes(page().encode())
