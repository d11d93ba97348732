"""Permission rules that match nothing. Whether a sound one holds is for `guard-check` to say."""

from __future__ import annotations

import re
from collections.abc import Iterator

from claude_canary.doctor.asking import Reading
from claude_canary.doctor.findings import Lack, Remark
from claude_canary.guards import rules
from claude_canary.guards.calls import Rule
from claude_canary.host.setup.discovery import Setup
from claude_canary.scenarios import tool_names

_WELL_FORMED = re.compile(r"(?s)([\w*-]+)(?:\((.*)\))?")
_WITHOUT_PATH_RULES = ("Write", "MultiEdit", "NotebookEdit", "Glob")
_OF_THE_MACHINE = re.compile(r"/(?:home|Users|root|etc|tmp)/")
_HOME_VARIABLE = re.compile(r"\$HOME/|\$\{HOME\}/")
_PROJECT_VARIABLE = re.compile(r"\$\{?CLAUDE_PROJECT_DIR\}?/")
# Before a space or a bracket it is an escape, and `*\.env` works as it is meant.
_BACKSLASH_AS_SEPARATOR = re.compile(r"\\[\w*]|(?:^[.~]|\*\*|/\w+|^\w+)\\\.")
_SHOWN = 60


def examine(setup: Setup, reading: Reading) -> Iterator[Remark]:
    for rule in rules.of_setup(setup):
        lack = _mistake(rule, setup)
        if rule.path and rule.path in reading.rules and rule.text not in reading.rules[rule.path]:
            lack = _skipped(rule, lack, reading)
        if lack:
            yield Remark(
                lack.level,
                f"{rule.kind} rule `{_shown(rule.text)}`",
                lack.detail,
                lack.fix,
                str(rule.path),
            )


def _shown(text: str) -> str:
    """An approved command becomes a rule, with whatever secret it holds."""
    kept = re.match(r"""[^"'=\n]*""", text[:_SHOWN])
    if kept and kept[0] != text:
        return f"{kept[0]}..."
    return text


def _skipped(rule: Rule, lack: Lack | None, reading: Reading) -> Lack:
    fix = "write it as Tool or Tool(pattern); /permissions shows the rules that count"
    if lack:
        fix = lack.fix
    detail = f"{reading.release} skips it as invalid, so it matches nothing"
    if rule.kind == "allow":
        return Lack("warning", detail, fix)
    return Lack("fail", detail, fix)


def _mistake(rule: Rule, setup: Setup) -> Lack | None:
    parts = _WELL_FORMED.fullmatch(rule.text.strip())
    if not parts:
        if rule.text.startswith("mcp__") and "(" not in rule.text:
            return None
        return _nothing("a rule is Tool or Tool(pattern)", _write(rules.well_formed(rule)))
    tool = parts[1]
    pattern = parts[2] or ""
    if tool.lower().startswith("mcp"):
        return _of_server(tool, pattern)
    if tool not in tool_names.KNOWN:
        return _of_tool(rule, tool)
    if pattern in ("", "*"):
        return None
    if tool in _WITHOUT_PATH_RULES:
        return _nothing("only Read and Edit rules are about paths", _write(rules.well_formed(rule)))
    if tool == "Bash":
        return _of_command(pattern)
    if tool == "WebFetch":
        return _of_address(pattern)
    if tool in ("Read", "Edit"):
        return _of_path(tool, pattern, setup)
    return None


def _of_server(tool: str, pattern: str) -> Lack | None:
    if not tool.startswith("mcp__") and "*" not in tool:
        return _nothing("no tool is called so", "write mcp__SERVER or mcp__SERVER__TOOL")
    if pattern:
        return _nothing("a rule about an MCP tool takes no pattern", _write(tool))
    return None


def _of_tool(rule: Rule, tool: str) -> Lack | None:
    """A name that is near none that Canary knows may be a newer tool's."""
    if "*" in tool:
        return None
    spelt = tool_names.alternatives(tool)[0]
    if spelt != tool:
        return _nothing("no tool is called so", _write(rule.text.replace(tool, spelt, 1)))
    if mistake := tool_names.mistake(tool):
        return Lack("warning", "Canary knows no such tool, so it may match nothing", mistake.hint)
    return None


def _of_command(pattern: str) -> Lack | None:
    if ":* " in pattern and " run " not in pattern:  # a script may be called test:unit
        return _nothing(
            ":* is a wildcard only at the end", _write(f"Bash({pattern.replace(':* ', ' * ')})")
        )
    if pattern.startswith("^"):
        return _nothing(
            "a pattern is no regular expression", "write the command, with * for any text"
        )
    if pattern.startswith("command:") and pattern != "command:*":
        return _nothing(
            "the pattern is the command itself", _write(f"Bash({pattern.removeprefix('command:')})")
        )
    return None


def _of_address(pattern: str) -> Lack | None:
    host = re.sub(r"^(?:domain:)?(?:\w+://)?", "", pattern).partition("/")[0]
    if pattern == f"domain:{host}":
        return None
    return _nothing("it takes a domain, with no scheme or path", _write(f"WebFetch(domain:{host})"))


def _of_path(tool: str, pattern: str, setup: Setup) -> Lack | None:
    if _BACKSLASH_AS_SEPARATOR.search(pattern):
        with_slashes = pattern.replace("\\\\", "/").replace("\\", "/")
        with_slashes = re.sub(r"^([A-Za-z]):", lambda drive: f"//{drive[1].lower()}", with_slashes)
        detail = "a backslash in a rule separates no folders, so it may match nothing"
        return Lack("warning", detail, _write(f"{tool}({with_slashes})"))
    if home := _HOME_VARIABLE.match(pattern):
        return _nothing("variables are not filled in", _write(f"{tool}(~/{pattern[home.end() :]})"))
    if project := _PROJECT_VARIABLE.match(pattern):
        return _nothing(
            "variables are not filled in", _write(f"{tool}(./{pattern[project.end() :]})")
        )
    top = _OF_THE_MACHINE.match(pattern)
    if top and not (setup.project / top[0].strip("/")).exists():
        return _nothing(
            "one slash starts from the project or the settings", _write(f"{tool}(/{pattern})")
        )
    return None


def _nothing(reason: str, fix: str) -> Lack:
    return Lack("warning", f"it matches nothing, as {reason}", fix)


def _write(rule: str) -> str:
    return f"write {_shown(rule)}"
