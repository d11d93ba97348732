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
from claude_canary.cli.main import parser_for  # noqa: E402

# A command that has all the options of a set names the set.
SETS = {
    "release": ("--executable", "--release", "--platform"),
    "commit": ("--ref", "--dirty"),
    "spending": ("--max-budget-usd", "--dry-run"),
    "CI": ("--junit", "--sarif"),
    "credentials": (
        "--bearer-env",
        "--header-env",
        "--client-id-env",
        "--client-secret-env",
        "--scope",
        "--issuer",
        "--token-command",
    ),
}
OTHER_SHARED = ("--concurrency", "--shard", "--host", "--protocol", "--timeout")
INTRODUCTION = """# Commands

`python3 test/write_reference.py` writes this page from `canary COMMAND --help`, which also gives an example.
Every command but {} takes `--json`, and then prints one JSON value and nothing else.

## Shared options

What a command names after "Also" is explained here, or else under an earlier command of its section."""


def family(parser):
    yield parser
    for child in parser.subcommands.values():
        yield from family(child)


def runnable(names=COMMANDS):
    return [parser for name in names for parser in family(parser_for(name)) if parser.get_default("handler")]


def example_of(parser):
    return parser.epilog.removeprefix("example:\n").partition("\n\n")[0].strip()


def page():
    without_json = [f"`{parser.prog}`" for parser in runnable() if "--json" not in parser._option_string_actions]
    lines = [INTRODUCTION.format(" and ".join(without_json)), ""]
    for name, flags in SETS.items():
        lines.append(f"- **{name}**")
        lines += [f"  {_item(shared()[flag])}" for flag in flags]
    lines += [_item(shared()[flag]) for flag in OTHER_SHARED]
    for purpose, names in GROUPS.items():
        lines += ["", f"## {purpose}"]
        explained = {}
        for parser in runnable(names):
            lines += _entry(parser, explained)
    return "\n".join(lines) + "\n"


def _entry(parser, explained):
    """`explained` has the latest wording of each argument in this section, and gains this command's."""
    usage = [parser.prog]
    also = []
    items = []
    for action in _arguments(parser):
        name = _name(action)
        in_usage = action.required or not action.option_strings
        if in_usage:
            usage.append(_usage(action))
        meant = shared().get(name) or explained.get(name)
        if meant is None or _item(meant) != _item(action):
            explained[name] = action
            items.append(_item(action))
        elif not in_usage:
            also.append(name)
    summary = _plain(parser.description).removesuffix(".") + "."
    if also:
        summary += f" Also {', '.join(_with_sets(also))}."
    lines = ["", f"### {' '.join(usage)}", "", summary]
    if items:
        lines += ["", *items]
    return lines


def _with_sets(flags):
    whole = [name for name, members in SETS.items() if set(members) <= set(flags)]
    covered = {flag for name in whole for flag in SETS[name]}
    return [f"**{name}**" for name in whole] + [f"`{flag}`" for flag in flags if flag not in covered]


@cache
def shared():
    """Each shared option, in the wording that most commands give it."""
    actions = [action for parser in runnable() for action in _arguments(parser)]
    counts = Counter(map(_item, actions))
    commonest = {}
    for action in sorted(actions, key=lambda action: -counts[_item(action)]):
        commonest.setdefault(_name(action), action)
    return {flag: commonest[flag] for flags in [*SETS.values(), OTHER_SHARED] for flag in flags}


def _arguments(parser):
    shown = [action for action in parser._actions if action.help != argparse.SUPPRESS]
    return [action for action in shown if _name(action) not in ("--help", "--json")]


def _name(action):
    return next((flag for flag in action.option_strings if flag.startswith("--")), _value(action))


def _item(action):
    return f"- `{_spelt(action, action.option_strings)}`: {_plain(_help(action))}"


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


def _plain(text):
    """Outside backticks, nothing in a help text is Markdown."""
    return re.sub(r"(`[^`]*`)|([*<$\\])", lambda found: found[1] or f"\\{found[2]}", " ".join(text.split()))


if __name__ == "__main__":
    PAGE.write_bytes(page().encode())
