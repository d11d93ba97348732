"""For recording: command lines that between them use every flag, spelling, choice and positional argument."""

import argparse
import re
from unittest import mock

from released.recordings import ROOT

# A value that a user might give, by the argument's placeholder or name. Any other argument takes its own name.
_VALUES = {
    "a,b": "a,b",
    "event": "incident.opened",
    "expr": "'$.status exists'",
    "host": "127.0.0.1",
    "interval": "5m",
    "json": "{}",
    "n": "2",
    "n/m": "1/2",
    "name=var": "X-Key=KEY",
    "platform": "linux-x64",
    "port": "8765",
    "ref": "HEAD",
    "seconds": "30",
    "sha": "a" * 40,
    "timeout": "30",
    "url": "http://127.0.0.1:8000/mcp",
    "usd": "0.5",
    "v": "2.1.358",
    "var": "KEY",
    "version": "2.1.358",
}


def command_lines(user):
    reference = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    commands = re.findall(r"^### canary ([a-z][a-z-]*(?: [a-z][a-z-]*)?)", reference, re.MULTILINE)
    return {command: _lines(_parser(user, command)) for command in commands}


def _parser(user, command):
    with mock.patch.object(argparse.ArgumentParser, "print_help", autospec=True) as print_help:
        user.run(f"{command} --help")
    return print_help.call_args.args[0]


def _lines(parser):
    """The shortest line, then the longest that has each argument, then the other forms of each."""
    groups = parser._mutually_exclusive_groups
    arguments = [one for one in parser._actions if one.dest not in ("help", "version") or one.nargs != 0]
    arguments.sort(key=lambda one: bool(one.option_strings))
    needed = [one for one in arguments if one.required and one.nargs != "*"]
    needed += [group._group_actions[0] for group in groups if group.required]

    def line(chosen, form, others):
        taken = []
        for one in [chosen, *others]:
            rivals = [group._group_actions for group in groups if one in group._group_actions]
            if one not in taken and not any(set(group) & set(taken) for group in rivals):
                taken.append(one)
        forms = {one: _forms(one)[0] for one in arguments if one in taken}
        return " ".join({**forms, chosen: form}.values())

    lines = [" ".join(_forms(one)[0] for one in needed)]
    for one in arguments:
        usual, *others = _forms(one)
        lines.append(line(one, usual, arguments))
        lines += [line(one, form, needed) for form in others]
    return list(dict.fromkeys(lines))


def _forms(argument):
    names = sorted(argument.option_strings, key=lambda name: not name.startswith("--"))
    if argument.nargs == 0:
        return names
    placeholder = (argument.metavar or argument.dest).lower()
    values = list(argument.choices or [_VALUES.get(placeholder, placeholder)])
    if argument.nargs in ("*", "+"):
        values.append(f"{values[0]} {values[0]}")
    if not names:
        return values
    usual = names[0]
    forms = [f"{usual} {value}" for value in values]
    forms += [f"{name} {values[0]}" for name in names[1:]]
    # Only this form tells a flag's value from a positional argument after a switch.
    forms.append(f"{usual}={values[0]}")
    if argument.nargs in ("?", "*"):
        forms.append(usual)
    return forms
