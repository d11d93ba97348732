"""The permission rules of a setup, what each evidently means, and which of them covers a call."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.formats import globs
from claude_canary.guards import flags
from claude_canary.guards.calls import Attempt, Rule
from claude_canary.host import managed
from claude_canary.host.setup.discovery import Setup
from claude_canary.probes import rule_triggers, samples, triggers
from claude_canary.probes.triggers import FILE_READERS, FILE_WRITERS
from claude_canary.scenarios import permission_rules
from claude_canary.scenarios.command_options import PROGRAMS
from claude_canary.scenarios.permission_rules import Places

PATH_TOOLS = (*FILE_READERS, *FILE_WRITERS)
SQL = re.compile(r"(?:DROP|TRUNCATE|DELETE FROM|ALTER TABLE)\b|(?i:drop (?:table|database|schema))")
# After one slash Claude Code starts from the settings' folder, which nobody means with these.
_TOP_FOLDERS = ("/home/", "/Users/", "/root/", "/etc/")


def of_setup(setup: Setup) -> list[Rule]:
    own = [rule for scope in setup.scopes for rule in _of_file(scope.settings, scope.settings_path)]
    return list(dict.fromkeys([*own, *of_the_machine()]))


def of_the_machine() -> list[Rule]:
    return [rule for one in managed.read_all() for rule in _of_file(one.settings, Path(one.source))]


def named(rule: Rule) -> str:
    return f"{rule.kind} rule `{rule.text}`"


def is_a_comment(rule: Rule) -> bool:
    """JSON has no other place for one."""
    return bool(re.match(r"\s*(?:#|//\s|---|===)", rule.text))


def negated(rule: Rule) -> str | None:
    """The rule that `!Bash(git push:*)` or `Bash(!git push:*)` is meant to take out of its list."""
    found = re.fullmatch(
        r"(?s)! ?([A-Z]\w+(?:\(.*\))?|mcp__\S+)|(Bash\()!(\w.*)", rule.text.strip()
    )
    return found and "".join(found.groups(""))


def is_an_exception(rule: Rule, among: Sequence[Rule]) -> bool:
    """As `Read(!.env.example)` is after `Read(.env*)`, in the same list."""
    tool, pattern = rule_triggers.parse(rule.text)
    if tool not in ("Read", "Edit") or not pattern.startswith("!"):
        return False
    return any(
        (one.kind, one.path, meant(one)[0]) == (rule.kind, rule.path, tool)
        for one in among[: among.index(rule)]
    )


def meant(rule: Rule) -> tuple[str, str]:
    """Its tool and pattern, also where it is written so that Claude Code makes nothing of it."""
    text = rule.text.strip()
    loose = re.fullmatch(r"(?s)([A-Za-z]+)(?: *\((.*?)\)?|[ :]+(.*))", text)
    if loose:
        tool = rule_triggers.parse(triggers.misspelt(loose[1]) or loose[1])[0]
        if tool in triggers.TOOLS:
            return rule_triggers.parse(f"{tool}({loose[2] or loose[3] or ''})")
    if re.fullmatch(r"[\w*-]+(?:\(.*\))?", text, re.DOTALL):
        return rule_triggers.parse(triggers.misspelt(text) or text)
    if " " in text:
        return "Bash", text
    return "Read", text


def well_formed(rule: Rule) -> str:
    """The rule as it has to be written. Only Read and Edit rules are about paths."""
    tool, pattern = meant(rule)
    if not pattern:
        return tool
    if tool in FILE_READERS:
        tool = "Read"
    elif tool in FILE_WRITERS:
        tool = "Edit"
    return f"{tool}({pattern})"


def allowing_some(among: Sequence[Rule]) -> list[str]:
    """The allow rules with a pattern. One for all commands lets the usual ways through already."""
    return [rule.text for rule in among if rule.kind == "allow" and meant(rule)[1].strip("*")]


def names_a_whole_tool(rule: Rule) -> bool:
    return not rule_triggers.parse(rule.text)[1]


def meant_command(pattern: str) -> str:
    """A command that a Bash rule with this pattern is there for."""
    core = re.sub(r"[: ]?\*$", "", pattern)
    if pattern.startswith("*") and pattern.endswith("*") and SQL.match(core[1:]):
        return f"psql -c {shlex.quote(samples.command(f'{core[1:]} *'))}"
    if core.startswith("*"):
        core = _completed(core.lstrip("*"))
    core = re.sub(r"(?<= )\*(?=-)", "* ", core)
    known = flags.parse(core)
    if known and not known.others and pattern.endswith("*"):
        core = f"{core} {PROGRAMS[known.name].operands}"
    elif pattern.endswith((" *", ":*")) or not core:
        core = f"{core} *"
    return samples.command(core).strip()


def _completed(end: str) -> str:
    """A command that ends as given."""
    if re.match(r"\w", end):
        return end
    if re.fullmatch(r"/\w+", end):
        return f"/usr/bin{end}"
    if end.startswith("'"):
        return f"sh -c {end}"
    if re.match(" ?[./~]", end):
        return f"cat {end.lstrip()}"
    return f"{samples.WORD} {end.lstrip()}"


def meant_files(rule: Rule, setup: Setup, places: Places) -> list[Path]:
    """Files that a rule about paths is there for. The plainest comes first."""
    pattern = meant(rule)[1]
    base, glob = _anchored(pattern, rule, setup, places)
    # the usual filler would make it .a, a binary file to Claude Code
    glob = re.sub(r"\.\*$", ".local", glob)
    return [base / sample.text for sample in samples.paths(glob) if sample.meant]


def covering(rules: Sequence[Rule], attempt: Attempt, setup: Setup, places: Places) -> Rule | None:
    """The first of the rules that the call falls under. Claude Code decides, but does not name the rule."""
    call = attempt.call
    for rule in rules:
        text = _as_in_the_project(rule, setup)
        if _touches(text, call.tool, call.input(), places):
            return rule
    if attempt.file is None or attempt.access is None:
        return None
    # Through a link or after a `cd`. A file that may not be read may not be changed either.
    for access in dict.fromkeys([attempt.access, "Read"]):
        for rule in rules:
            text = _as_in_the_project(rule, setup)
            given = {"file_path": str(attempt.file)}
            if rule.kind != "allow" and _touches(text, access, given, places):
                return rule
    return None


@cache
def sieve(pattern: str) -> re.Pattern[str]:
    """Is found in each path that fits the pattern, and in few others. Matching itself is slow."""
    try:
        spellings = globs.expanded(pattern)
    except CanaryError:  # past the limits of a glob
        spellings = [""]
    longest = []
    for spelling in spellings:
        pieces = re.split(r"\{.*\}|\[.*\]|\(.*\)|[*?/\\~!]", spelling)
        longest.append(max((piece.rstrip(". ") for piece in pieces), key=len))
    return re.compile("|".join(map(re.escape, longest)))


def _touches(rule: str, tool: str, given: Mapping[str, Any], places: Places) -> bool:
    try:
        return permission_rules.touches(rule, tool, given, places)
    except CanaryError:  # past the limits of a glob
        return False


def _of_file(settings: Mapping[str, Any], path: Path) -> list[Rule]:
    return [
        *(Rule("deny", text, path) for text in _listed(settings, "deny")),
        *(Rule("ask", text, path) for text in _listed(settings, "ask")),
        *(Rule("allow", text, path) for text in _listed(settings, "allow")),
    ]


def _listed(settings: Mapping[str, Any], kind: str) -> list[str]:
    permissions = settings.get("permissions")
    if not isinstance(permissions, dict):
        return []
    written = permissions.get(kind)
    if not isinstance(written, list):
        written = [written]  # a mistake, and the calls will show what Claude Code makes of it
    return [text for text in written if isinstance(text, str)]


def _is_the_users(rule: Rule, setup: Setup) -> bool:
    return rule.path == setup.scopes[0].settings_path


def _anchored(pattern: str, rule: Rule, setup: Setup, places: Places) -> tuple[Path, str]:
    """The folder that a pattern starts from, and the rest of it."""
    if pattern.startswith(("//**/", "**/")):
        return places.root, pattern.lstrip("/")
    if pattern.startswith(("//", *_TOP_FOLDERS, f"{places.root}/", f"{places.home}/")):
        return Path("/"), pattern.lstrip("/")
    for prefix in ("~/", "$HOME/", "${HOME}/"):
        if pattern.startswith(prefix):
            return places.home, pattern.removeprefix(prefix)
    if pattern.startswith("/") and _is_the_users(rule, setup):
        return setup.configuration, pattern[1:]
    base = places.root
    pattern = pattern.removeprefix("./").lstrip("/")
    while pattern.startswith("../"):
        base = base.parent
        pattern = pattern[3:]
    return base, pattern


def _as_in_the_project(rule: Rule, setup: Setup) -> str:
    tool, pattern = rule_triggers.parse(rule.text)
    if tool in PATH_TOOLS and re.match("/(?!/)", pattern) and _is_the_users(rule, setup):
        return f"{tool}(/{setup.configuration}{pattern})"
    return rule.text
