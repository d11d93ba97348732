"""From the Action's inputs to a command's argument list. No input is ever shell text, or read as a flag."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Mapping
from typing import NamedTuple

from claude_canary.cli.action.inputs import Inputs, mode_of, required, switch
from claude_canary.cli.main import parser_for
from claude_canary.errors import CanaryError
from claude_canary.formats.fields import did_you_mean
from claude_canary.formats.tree import quoted


class Mode(NamedTuple):
    command: str
    subject: str | None  # the input that is the positional argument
    options: Mapping[str, str]  # input -> the flag that takes its value
    switches: Mapping[str, str]  # input -> the flag that it turns on


def _flags(*names: str) -> dict[str, str]:
    return {name: f"--{name}" for name in names}


_BUDGET = _flags("max-budget-usd")
_SELECTION = _flags("tag", "shard", "concurrency")
_SUBJECTS = (
    *(
        "scenario",
        "suite",
        "plugin",
        "mcp-contract",
        "guards",
        "rules-spec",
        "lane",
        "lane-manifest",
        "baseline",
    ),
    *("from", "to", "versions", "base-ref", "head-ref", "previous-ref", "current-ref"),
)

MODES = {
    "compare": Mode("compare", "scenario", {**_flags("from", "to"), **_BUDGET}, {}),
    "run": Mode("run", "scenario", _BUDGET, {}),
    "pr-check": Mode(
        "pr-check", "scenario", {"base-ref": "--base", "head-ref": "--head", **_BUDGET}, {}
    ),
    "baseline-check": Mode("baseline check", "scenario", {**_flags("baseline"), **_BUDGET}, {}),
    "mcp-check": Mode(
        "mcp-check",
        "mcp-contract",
        _flags("baseline"),
        {"mcp-require-baseline": "--require-baseline"},
    ),
    "plugin-matrix": Mode(
        "plugin-matrix", "scenario", {**_flags("plugin", "platform"), **_BUDGET}, {}
    ),
    "plugin-suite": Mode(
        "plugin-suite",
        None,
        {**_flags("plugin", "suite", "platform", "max-runs", "shard"), **_BUDGET},
        {},
    ),
    "suite": Mode(
        "suite", "suite", {**_SELECTION, **_flags("max-runs"), **_BUDGET}, _flags("reuse-results")
    ),
    "watch": Mode(
        "watch",
        None,
        {
            "watch-state": "--state",
            "watch-good": "--good",
            **_flags("suite", "platform"),
            **_SELECTION,
            **_BUDGET,
        },
        {**_flags("check-only"), "watch-accept": "--accept"},
    ),
    "watch-setup": Mode(
        "watch",
        None,
        {"watch-state": "--state", "watch-good": "--from", **_flags("concurrency")},
        {**_flags("check-only"), "watch-accept": "--accept"},
    ),
    "upgrade-check": Mode("upgrade-check", None, _flags("from", "to"), {}),
    "guard-check": Mode("guard-check", "guards", {}, {}),
    "rules": Mode(
        "rules",
        None,
        {"rules-spec": "--spec", **_flags("baseline", "runs", "concurrency"), **_BUDGET},
        {},
    ),
    "lane": Mode(
        "lane run",
        "lane",
        {
            "lane-manifest": "--manifest",
            **_flags("cases", "provider", "previous-ref", "current-ref"),
            **_BUDGET,
        },
        {},
    ),
}


def arguments(inputs: Inputs) -> list[str]:
    """What follows the mode's command."""
    name, mode = mode_of(inputs), _mode(inputs)
    inputs = {"mcp-require-baseline": "true", **inputs}
    if name == "compare":
        required(inputs, "from")
        inputs.setdefault("to", "latest")
    words = [f"{flag}={inputs[given]}" for given, flag in mode.options.items() if given in inputs]
    words += [flag for given, flag in mode.switches.items() if switch(inputs, given)]
    if name == "watch-setup":
        words.append("--setup")
    if name.startswith("plugin-"):
        required(inputs, "plugin")
        words += _releases(inputs)
        words += [] if switch(inputs, "fail-on-incompatible", True) else ["--allow-incompatible"]
    return (
        [*words, "--", inputs[mode.subject]] if mode.subject and mode.subject in inputs else words
    )


def parse(inputs: Inputs) -> Namespace:
    """The arguments as the command's own parser reads them."""
    command, *subcommands = _mode(inputs).command.split()
    parser = parser_for(command)
    for subcommand in subcommands:
        parser = parser.subcommands[subcommand]
    return parser.parse_args(arguments(inputs))


def unused(inputs: Inputs) -> list[str]:
    """The inputs that say what to check, and that the mode ignores."""
    mode = _mode(inputs)
    used = {mode.subject, *mode.options}
    if mode_of(inputs).startswith("plugin-"):
        used |= {"versions", "from", "to"}
    return [name for name in _SUBJECTS if name in inputs and name not in used]


def _mode(inputs: Inputs) -> Mode:
    name = mode_of(inputs)
    if name not in MODES:
        hint = did_you_mean(name, MODES) or f"the modes are {', '.join(MODES)}"
        raise CanaryError("USAGE", f"unknown mode {quoted(name)}", hint=hint)
    return MODES[name]


def _releases(inputs: Inputs) -> list[str]:
    if versions := inputs.get("versions", "").replace(",", " ").split():
        if any(version.startswith("-") for version in versions):
            raise CanaryError(
                "USAGE",
                f'the input "versions" must list releases, not {quoted(inputs["versions"])}',
            )
        return ["--versions", *versions]
    if "from" in inputs or "to" in inputs:
        return [f"--from={required(inputs, 'from')}", f"--to={inputs.get('to', 'latest')}"]
    return [f"--last={inputs['last']}"] if "last" in inputs else []
