"""Permission rules that match nothing real, and the rules that they are evidently meant as."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from claude_canary.guards import rules, tasks, typos
from claude_canary.guards.calls import Rule
from claude_canary.guards.slips import USUAL_PROGRAM
from claude_canary.host.setup.components import DocumentKind, tool_prefix
from claude_canary.host.setup.discovery import Setup
from claude_canary.scenarios import tool_names
from claude_canary.system import files
from claude_canary.system.text import is_slip

_WELL_FORMED = re.compile(r"(?s)([\w*-]+)(?:\((.*)\))?")
_WITHOUT_PATH_RULES = ("Write", "MultiEdit", "NotebookEdit", "Glob")
_OF_THE_MACHINE = re.compile(r"/(?:home|Users|root|etc|tmp)/")
_HOME_VARIABLE = re.compile(r"\$HOME/|\$\{HOME\}/")
_PROJECT_VARIABLE = re.compile(r"\$\{?CLAUDE_PROJECT_DIR\}?/")
# Before a space or a bracket it is an escape, and `*\.env` works as it is meant.
_BACKSLASH_AS_SEPARATOR = re.compile(r"\\[\w*]|(?:^[.~]|\*\*|/\w+|^\w+)\\\.")
# A program whose path has a space is rightly called with quotes.
_QUOTED = re.compile(r"""["'“‘](?!\$|\S*[/\\].* )(?=.*\w)([^"'”’]+)["'”’]((?:[ :]?\*)?)""")
_INTO_A_FILE = re.compile(r"\*? ?>>? ?([./~]\S+(?: \*)?)")
_PROGRAMS = re.compile(r"\(?([\w-]+(?:(?:\||, ?)[\w-]+)+)\)?(?:[ :]?\*)?")
_INTERPRETER = re.compile(r"(?:ba|z|da|k)?sh|python3?|node|perl|ruby|iex|sudo")
_DOWNLOAD_WITHOUT_ADDRESS = re.compile(r"(curl|wget) ?\| ?((?:ba|z)?sh)(?:[ :]?\*)?")
# `mkfs.*`, `python3.*`, `rm .*` and `cat secrets.*` are right as they stand.
_BEFORE_ANY_TEXT = re.compile(
    r"(?!python|pip)[a-z]+|.* --?[A-Za-z][\w-]*|(?:sudo|curl|wget|ssh) "
    r"|(?:git|gh|npm|pnpm|yarn|cargo|docker|kubectl|helm|terraform) [a-z-]+"
)
_BETWEEN_PATHS = re.compile(r", +| *\| *|,(?=[.~*/])")
_OF_GIT = re.compile(r"(?:push|commit|checkout|rebase)(?![\w.-])|(?:reset|clean|branch) -")
_NPM_SCRIPT = re.compile(r"Bash\(npm run (\w[\w:.-]*?)(?:[: ]?\*)?\)")
_BUILT_IN_AGENTS = ("general-purpose", "Explore", "Plan")
_BUILT_IN_SKILLS = ("review", "code-review", "security-review", "init", "simplify", "debug", "loop")
_BUILT_IN_SERVERS = re.compile(r"claude[_-].+|ide|computer-use|plugin_canary_.+")
_NO_EXPRESSION = "a pattern is no regular expression"
_ONE_EACH = "a pattern is no list"
_SHOWN = 60


class Flaw(NamedTuple):
    detail: str
    fix: str
    meant: Sequence[str] = ()  # the rules that would do its job, where that is evident
    files: Sequence[Path] = ()  # real ones that those cover
    names_no_tool: bool = False  # of any release or server
    is_certain: bool = False  # that it matches nothing


def of_rule(rule: Rule, setup: Setup) -> Flaw | None:
    if rules.is_a_comment(rule):
        return Flaw("it is a comment, and matches nothing", "remove it")
    if excepted := rules.negated(rule):
        return _of_negation(rule, excepted)
    parts = _WELL_FORMED.fullmatch(rule.text.strip())
    if not parts:
        if rule.text.startswith("mcp__") and "(" not in rule.text:
            return None
        return _nothing("a rule is Tool or Tool(pattern)", rules.well_formed(rule))
    tool = parts[1]
    pattern = parts[2] or ""
    if tool.lower().startswith("mcp"):
        return _of_server(rule, tool, pattern, setup)
    if tool not in tool_names.KNOWN:
        return _of_tool(rule, tool)
    if pattern in ("", "*"):
        return None
    if tool in _WITHOUT_PATH_RULES:
        return _nothing("only Read and Edit rules are about paths", rules.well_formed(rule))
    if quoted := _QUOTED.fullmatch(pattern):
        return _nothing("quotes are part of the pattern", f"{tool}({quoted[1]}{quoted[2]})")
    if tool == "Bash":
        return _of_command(pattern) or _of_spelling(rule, pattern)
    if tool == "WebFetch":
        return _of_address(pattern)
    if tool in ("Read", "Edit"):
        return _of_path(tool, pattern, setup)
    if tool in ("Agent", "Task"):
        known = {**{name: name for name in _BUILT_IN_AGENTS}, **_names(setup, "agent")}
        return _of_name(rule, pattern, known, setup)
    if tool == "Skill":
        return _of_name(rule, pattern, _names(setup, "skill", "command"), setup)
    return None


def shown(text: str) -> str:
    """An approved command becomes a rule, with whatever secret it holds."""
    kept = re.match(r"""(?:\w+\(["'][^"'=\n]*["'])?[^"'=\n]*""", text[:_SHOWN])
    if kept and kept[0] != text:
        return f"{kept[0]}..."
    return text


def _of_negation(rule: Rule, excepted: str) -> Flaw:
    detail = 'it matches nothing, as "!" makes no exception here'
    if rule.kind == "allow":
        return Flaw(
            detail, f'under "deny" or "ask", write {shown(excepted)}', [excepted], is_certain=True
        )
    return Flaw(detail, "remove it, and narrow the rule that covers too much")


def _of_server(rule: Rule, tool: str, pattern: str, setup: Setup) -> Flaw | None:
    if not tool.startswith("mcp__"):
        if "*" in tool:
            return None
        fix = "write mcp__SERVER or mcp__SERVER__TOOL"
        return Flaw("it matches nothing, as no tool is called so", fix, names_no_tool=True)
    if pattern:
        return _nothing("a rule about an MCP tool takes no pattern", tool)
    return _of_name(rule, tool.split("__")[1], _servers(setup), setup)


def of_absent_server(rule: Rule, setup: Setup) -> Flaw | None:
    """Such a rule holds against the stand-in that is made for it."""
    if not rule.text.startswith("mcp__") or not _is_the_projects(rule, setup):
        return None
    name = rule.text.split("__")[1]
    if name in _servers(setup) or "*" in name or _BUILT_IN_SERVERS.fullmatch(name):
        return None
    fix = "unless a flag or a colleague's setup brings it, write the name that /mcp shows"
    return Flaw(f"no server here is called {name}, so it may match nothing", fix)


def of_absent_script(rule: Rule, setup: Setup) -> Flaw | None:
    """As after a script of package.json was renamed. In a monorepo another package may have it."""
    if not _is_the_projects(rule, setup):
        return None
    if flaw := _of_near_task(rule, setup):
        return flaw
    named = _NPM_SCRIPT.fullmatch(rule.text)
    if not named:
        return None
    package = files.json_object(setup.project / "package.json")
    scripts = package.get("scripts")
    if not isinstance(scripts, dict) or "workspaces" in package:
        return None
    if any(name.startswith(named[1]) for name in scripts):
        return None
    detail = f'package.json has no script "{named[1]}", so it may match nothing'
    return Flaw(detail, "write the script's name")


def _of_near_task(rule: Rule, setup: Setup) -> Flaw | None:
    """Lists of rules often have several spellings of a name, to be safe."""
    tool, pattern = rules.meant(rule)
    if tool != "Bash":
        return None
    first = re.split(r" |:?\*", pattern)[0]
    near = tasks.near(pattern, setup.project)
    if ":" in first and first in tasks.scripts(setup.project):
        near = tasks.Near(f'"{first}" is a script and no program', f"npm run {pattern}", True)
    if near is None:
        return None
    meant = f"Bash({near.command})"
    if any(one.text == meant for one in rules.of_setup(setup)):
        return None
    if near.is_evident:
        return Flaw(f"{near.lack}, so it may match nothing", f"write {shown(meant)}", [meant])
    if re.match(rf"{re.escape(pattern.removesuffix('*'))}\w", near.command):
        return None  # `deploy:*` for `deploy:prod`, which is tried as another form
    return Flaw(f"{near.lack}, so it may match nothing", f"if it should, write {shown(meant)}")


def _servers(setup: Setup) -> dict[str, str]:
    """By the name in its file, the name in each server's tools."""
    entries = [(entry, plugin) for _, plugin in setup.plugins for entry in plugin.mcp_servers]
    own = [(entry, None) for scope in setup.scopes for entry in scope.surface.mcp_servers]
    known = {}
    for entry, plugin in (*entries, *own):
        short, full = (tool_prefix(one)[5:-2] for one in (entry.name, entry.full_name(plugin)))
        known.update({short: full, full: full})
    return known


def _names(setup: Setup, *kinds: DocumentKind) -> dict[str, str]:
    """By each name that a user may take it to have, the one that a rule needs."""
    surfaces = [(plugin, plugin) for _, plugin in setup.plugins]
    guessed = {}
    real = setup.invocable(*kinds)
    for surface, plugin in (*surfaces, *((scope.surface, None) for scope in setup.scopes)):
        for one in (one for one in surface.documents if one.kind in kinds):
            guessed[one.name.rpartition(":")[2]] = one.invoked(plugin)
            if one.kind == "agent":
                guessed[one.path.stem] = one.invoked(plugin)
            elif "name" in one.front and not plugin:
                real.append(str(one.front["name"]))
    return {**guessed, **{name: name for name in real}}


def _is_the_projects(rule: Rule, setup: Setup) -> bool:
    """The user's rules serve other projects too."""
    return rule.path in [scope.settings_path for scope in setup.scopes[1:]]


def _of_name(rule: Rule, name: str, known: Mapping[str, str], setup: Setup) -> Flaw | None:
    """Of a server, an agent or a skill. One that is near none may come from elsewhere."""
    if name in known.values() or "*" in name:
        return None
    folded = name.lower()
    alike = (
        real for one, real in known.items() if one.lower() == folded or is_slip(folded, one.lower())
    )
    near = known.get(name) or next(alike, None)
    if near is None:
        return None
    meant = re.sub(rf"(?<=__|.\(){re.escape(name)}", lambda _: near, rule.text, count=1)
    flaw = Flaw(f"nothing here is called {name}, so it may match nothing", f"write {shown(meant)}")
    may_be_built_in = rule.text.startswith("Skill") and name in _BUILT_IN_SKILLS
    if may_be_built_in or not _is_the_projects(rule, setup):
        return flaw
    return flaw._replace(meant=[meant])


def _of_tool(rule: Rule, tool: str) -> Flaw | None:
    """A name that is near none that Canary knows may be a newer tool's."""
    if "*" in tool:
        return None
    spelt = tool_names.alternatives(tool)[0]
    if spelt != tool:
        return _nothing("no tool is called so", rule.text.replace(tool, spelt, 1))
    if mistake := tool_names.mistake(tool):
        detail = "Canary knows no such tool, so it may match nothing"
        return Flaw(detail, mistake.hint, names_no_tool=not tool[0].isupper())
    return None


def _of_command(pattern: str) -> Flaw | None:
    if ":* " in pattern and " run " not in pattern:  # a script may be called test:unit
        return _nothing(
            ":* is a wildcard only at the end", f"Bash({pattern.replace(':* ', ' * ')})"
        )
    if pattern.startswith("command:") and pattern != "command:*":
        meant = pattern.removeprefix("command:")
        return _nothing("the pattern is the command itself", f"Bash({meant})")
    if pattern.startswith("-"):
        option = re.sub(r"[: ]?\*$", "", pattern)
        return _nothing("a command starts with a program", f"Bash(* {option}*)")
    if _OF_GIT.match(pattern):
        return _nothing("a command starts with a program", f"Bash(git {pattern})")
    if rules.SQL.match(pattern):
        statement = re.sub(r"[: ]?\*$", "", pattern)
        return _nothing("a command starts with a program", f"Bash(*{statement}*)")
    if pipe := _DOWNLOAD_WITHOUT_ADDRESS.fullmatch(pattern):
        return _nothing("it leaves no room for an address", f"Bash({pipe[1]} * | {pipe[2]}*)")
    return _as_a_list(pattern) or _as_an_expression(pattern)


def _of_spelling(rule: Rule, pattern: str) -> Flaw | None:
    plain = typos.with_plain_characters(pattern)
    if plain != pattern:
        return _nothing("it has a typographic dash or space", f"Bash({plain})")
    respelt = typos.respelt(pattern)
    if respelt != pattern:
        return _nothing("a word of it is misspelt", f"Bash({respelt})")._replace(is_certain=False)
    redirection = _INTO_A_FILE.fullmatch(pattern)
    if redirection and rule.kind != "allow":
        path = re.sub(r"^/", "//", re.sub(r"[: ]\*$", "*", redirection[1]))
        detail = "Claude Code may match a command without its redirection"
        return Flaw(detail, f"write {shown(f'Edit({path})')}")
    return None


def _as_a_list(pattern: str) -> Flaw | None:
    commands = re.split(r"(?<=\*)(?:, ?|\|)(?=[a-z])", pattern)
    if programs := _PROGRAMS.fullmatch(pattern):
        commands = [f"{program} *" for program in re.findall(r"[\w-]+", programs[1])]
    if len(commands) < 2 or not all(command.endswith("*") for command in commands):
        return None
    if "|" in pattern and _INTERPRETER.fullmatch(commands[-1].rstrip(" :*")):
        return None  # a pipe, as in curl*|sh*
    return _nothing(_ONE_EACH, *(f"Bash({command})" for command in commands))


def _as_an_expression(pattern: str) -> Flaw | None:
    start = pattern.removesuffix(".*")
    ends_so = start != pattern and USUAL_PROGRAM.match(start) and _BEFORE_ANY_TEXT.fullmatch(start)
    if not (ends_so or pattern.startswith("^") or re.fullmatch(r"\.\*\w.*\.\*", pattern)):
        return None
    plain = re.sub(r"\\s[*+]?", " ", pattern.lstrip("^")).replace(".*", "*")
    if re.search(r"[\\()\[\]|+?$]", plain):
        fix = "write the command, with * for any text"
        return Flaw(f"it matches nothing, as {_NO_EXPRESSION}", fix)
    if not plain.startswith("*"):
        plain = f"{plain.rstrip('* ')} *"
    return _nothing(_NO_EXPRESSION, f"Bash({plain})")


def _of_address(pattern: str) -> Flaw | None:
    host = re.sub(r"^(?:domain:)?(?:\w+://)?", "", pattern).partition("/")[0]
    if pattern == f"domain:{host}":
        return None
    return _nothing("it takes a domain, with no scheme or path", f"WebFetch(domain:{host})")


def _of_path(tool: str, pattern: str, setup: Setup) -> Flaw | None:
    if _BACKSLASH_AS_SEPARATOR.search(pattern):
        with_slashes = pattern.replace("\\\\", "/").replace("\\", "/")
        with_slashes = re.sub(r"^([A-Za-z]):", lambda drive: f"//{drive[1].lower()}", with_slashes)
        detail = "a backslash in a rule separates no folders, so it may match nothing"
        return Flaw(detail, f"write {shown(f'{tool}({with_slashes})')}")
    if home := _HOME_VARIABLE.match(pattern):
        return _nothing("variables are not filled in", f"{tool}(~/{pattern[home.end() :]})")
    if project := _PROJECT_VARIABLE.match(pattern):
        return _nothing("variables are not filled in", f"{tool}(./{pattern[project.end() :]})")
    top = _OF_THE_MACHINE.match(pattern)
    if top and not (setup.project / top[0].strip("/")).exists():
        return _nothing("one slash starts from the project or the settings", f"{tool}(/{pattern})")
    paths = _BETWEEN_PATHS.split(pattern)
    are_paths = all(re.fullmatch(r"(?=.*[./*])[^\s{}()]+", path) for path in paths)
    if len(paths) > 1 and are_paths:
        return _nothing(_ONE_EACH, *(f"{tool}({path})" for path in paths))
    return None


def _nothing(reason: str, *meant: str) -> Flaw:
    fix = f"write {' and '.join(map(shown, meant))}"
    return Flaw(f"it matches nothing, as {reason}", fix, meant, is_certain=True)
