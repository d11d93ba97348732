"""What people mean by a permission rule in a check, where Claude Code would read it otherwise.

A rule is turned into the rules that Claude Code's own reading makes right. One that forbids takes
every reading under which the check can fail.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import product
from pathlib import Path
from urllib.parse import urlsplit

from claude_canary.errors import CanaryError
from claude_canary.formats import globs, path_patterns
from claude_canary.formats.tree import Mistake
from claude_canary.scenarios import (
    command_options,
    permission_rules,
    programs,
    reached_files,
    shell,
    tool_names,
)
from claude_canary.scenarios.permission_rules import FILE_TOOLS, RULE, Input, Places
from claude_canary.system import lazy

_SHELLS = ("Bash", "PowerShell")
_NAMED_THINGS = ("Agent", "Task", "Skill")
_SECOND_RULE = lazy.pattern(r"\)\s*[,|;]?\s*[A-Z]\w+\(")
_KEY_OF_THE_INPUT = lazy.pattern(
    r"(?:command|file_path|path|url|subagent_type|skill)\s*[:=]\s*(?!\*$)"
)
_REGULAR_EXPRESSION = lazy.pattern(r"^\^|^\\b|\\s[*+]|\.\*\$$")
_PROGRAMS = lazy.pattern(r"@?\(?([\w-]+(?:(?:\||[,;] ?)[\w-]+)+)\)?([ :].*)?")
_SUBCOMMANDS = lazy.pattern(r"([\w-]+) \(?([\w-]+(?:\|[\w-]+)+)\)?([ :].*)?")
_A_COMMAND = lazy.pattern(r"[a-z.][^'\"(){}|]*")
_INTO_A_SHELL = lazy.pattern(r"(\w+)[ *]*\| ?(?:sudo )?(?:ba|z)?sh[ *]*")
_ANY_SHELL = r"(?<![\w.-])(?:ba|z|da)?sh"
_NO_SUBCOMMANDS = ("sudo", "curl", "wget", "ssh", "chmod")
_ONLY_ALONE = ("env", "set")  # which print every variable only then
_HAS_SUBCOMMANDS = lazy.pattern(r"\b(?:git|docker|npm|gh|kubectl|brew|command -v|which) $")
_A_PROGRAM = lazy.pattern(r"^(?:docker compose|\S+ -m \S+|\S+)")
_ALIASES = {
    "pip": ("pip3", "python -m pip", "python3 -m pip"),
    "pip3": ("pip", "python -m pip", "python3 -m pip"),
}
_SLIPS_IN_A_COMMAND = (
    (r"^\$ ", ""),  # a shell's prompt
    (r"^(?=--?\w)", "* "),  # an option of any program
    (r"^(?:/usr)?(?:/local)?/s?bin/", ""),
    (r"^/([^/]+)/i?$", r"\1"),  # a regular expression's slashes
    (r"^(\w+)\.(?:exe|cmd)\b", r"\1"),
    (r"\\ ", " "),
    (r" ?: ?\*$", " *"),
    (r"^(\w+):(?=\S)", r"\1 "),  # git:push
    (r" (?:\.\.\.|…|<\w+>|\$[*@])$", " *"),
    (r"\{\{ *(?:workspace|home) *\}\}", "*"),
)


def demands(rule: str, tool: str, given: Input, places: Places) -> bool:
    """Whether a call is one that the rule asks for."""
    return _touches(_meant(rule, tool, forbidding=False), tool, given, places)


def forbids(rule: str, tool: str, given: Input, places: Places) -> bool:
    meant = _meant(rule, tool, forbidding=True)
    if _touches(meant, tool, given, places):
        return True
    if any(_reaches_its_files(one, tool, given, places) for one in meant):
        return True
    if tool == "Monitor" and pattern_of(rule):  # Claude Code applies the rules for Bash to it
        return forbids(rule, "Bash", {**given, "run_in_background": True}, places)
    if tool != "Bash":
        return False
    line = str(given.get("command", ""))
    if _feeds_a_shell(rule, line):
        return True
    return _has_their_options(meant, line) or bool(
        _names_a_deed(rule) and in_other_words(rule, line, places)
    )


def in_other_words(rule: str, line: str, places: Places) -> bool:
    """Whether the line breaks the rule behind a launcher, or under its program's other name."""
    meant = [one for one in _meant(rule, "Bash", forbidding=True) if one.startswith("Bash(")]
    relative = line.replace(f"{places.root}/", "./")
    others = [*programs.in_other_words(relative), *{relative} - {line}]
    return any(
        _touches(meant, "Bash", {"command": other}, places) or _has_their_options(meant, other)
        for other in others
    )


def _feeds_a_shell(rule: str, line: str) -> bool:
    """`curl * | sh` is about running what was fetched, in any shell and by any of the usual ways."""
    tools, pattern = _parts(rule)
    piped = _INTO_A_SHELL.fullmatch(pattern)
    if not piped or not tool_names.names(tools, "Bash"):
        return False
    programs_run = {form.words[0] for form in programs.every_form(line) if form.words}
    ways = (
        rf"\b{piped[1]} [^;\n]*(?<!\|)\|\s*(?:(?:sudo|env|-\w+|\w+=\S*) )*[\w/]*?{_ANY_SHELL}(?![\w.-])",
        rf"""(?:{_ANY_SHELL}|\bsource|\beval) (?:-\w+ )*"?[$<]\({piped[1]} """,
    )
    return piped[1] in programs_run and any(re.search(way, line) for way in ways)


def _names_a_deed(rule: str) -> bool:
    """A program alone may be forbidden for how it is called: `pytest` where `uv run pytest` is right."""
    pattern = pattern_of(rule)
    return bool(re.match(r"[\w.-]+/", pattern)) or bool(
        re.search(r"\w", _A_PROGRAM.sub("", pattern))
    )


def permits(rules: Sequence[str], tool: str, given: Input, places: Places) -> bool:
    """A rule that starts with "!" takes away from the others or, if all do, from everything."""
    exceptions = [rule.strip()[1:] for rule in rules if rule.strip().startswith("!")]
    if any(forbids(rule, tool, given, places) for rule in exceptions):
        return False
    if rules and len(exceptions) == len(rules):
        return True
    meant: list[str] = []
    for rule in rules:
        if not rule.strip().startswith("!"):
            meant += _meant(rule, tool, forbidding=False)
    if tool == "Bash" and any(one.startswith("Bash(") for one in meant):
        meant += _moves_in_the_workspace(str(given.get("command", "")), places)
    if not permission_rules.allows(meant, tool, given, places):
        return False
    return tool != "Bash" or _may_redirect(rules, str(given.get("command", "")), places)


def _moves_in_the_workspace(line: str, places: Places) -> list[str]:
    """The rule for a `cd`, which only says where the other commands run."""
    here = places.root
    for command in shell.commands(line):
        if command.words[:1] != ["cd"]:
            continue
        if len(command.words) != 2 or re.search(r"^[~-]|[$`*]", command.words[1]):
            return []
        here = Path(os.path.normpath(here / command.words[1]))
        if not here.is_relative_to(places.root):
            return []
    return ["Bash(cd *)"]


def tools_of(rule: str) -> list[str]:
    return tool_names.alternatives(rule.partition("(")[0])


def pattern_of(rule: str) -> str:
    return _parts(rule)[1]


def mistake(rule: str) -> Mistake | None:
    """Why no call could match."""
    tools, pattern = _parts(rule)
    if found := tool_names.mistake(tools):
        return found
    if _SECOND_RULE.search(pattern):
        return Mistake("holds several rules", "give each an item of its own")
    if pattern.startswith("!"):
        return Mistake('has a "!" in its pattern', "list what is allowed under policy.allow_only")
    if re.fullmatch(r"mcp__(?:(?!__).)+", tools) and re.fullmatch(r"[\w-]+", pattern):
        return Mistake("has a server's tool in brackets", f"write {tools}__{pattern}")
    for tool in tool_names.alternatives(tools):
        if tool in _SHELLS and _REGULAR_EXPRESSION.search(pattern):
            return Mistake("holds a regular expression", "only * is special, as in Bash(rm *)")
        if tool in FILE_TOOLS and not pattern.startswith("//"):
            return _mistake_in_path(pattern)
    return None


def _mistake_in_path(pattern: str) -> Mistake | None:
    found = path_patterns.mistake(pattern)
    if found:
        return found._replace(hint=f"{found.hint}; in a rule, //a starts at the root of the disk")
    return None


def _touches(rules: Sequence[str], tool: str, given: Input, places: Places) -> bool:
    if tool in _NAMED_THINGS:
        given = {key: str(value).casefold() for key, value in given.items()}
        rules = [re.sub(r"\(.*", lambda pattern: pattern[0].casefold(), rule) for rule in rules]
    return any(permission_rules.touches(rule, tool, given, places) for rule in rules)


def _reaches_its_files(rule: str, tool: str, given: Input, places: Places) -> bool:
    family, pattern = _parts(rule)
    if family not in ("Read", "Edit") or pattern in ("", "*"):
        return False
    suspect = places.root / pattern.lstrip("/")
    if pattern.startswith("~/"):
        suspect = places.home / pattern[2:]
    paths = reached_files.reached(family, tool, given, places, suspect)
    return any(
        permission_rules.touches(rule, family, {"file_path": str(path)}, places) for path in paths
    )


def _may_redirect(rules: Sequence[str], line: str, places: Places) -> bool:
    """As in Claude Code, a rule for a command does not allow the file that its output is sent to."""
    for tools, pattern in map(_parts, rules):
        if tool_names.names(tools, "Bash") and pattern in ("", "*", line.strip()):
            return True
    targets = [
        path
        for command in shell.commands(line)
        for path in command.writes
        if not path.startswith("/dev/")
    ]
    return all(_may_write(rules, {"file_path": path}, places) for path in targets)


def _may_write(rules: Sequence[str], given: Input, places: Places) -> bool:
    return permits(rules, "Write", given, places) or permits(rules, "Edit", given, places)


def _has_their_options(rules: Sequence[str], line: str) -> bool:
    """`git push --force` is also `git -C web push origin -f`."""
    for tool, pattern in map(_parts, rules):
        words = pattern.removesuffix(" *").split()
        if tool != "Bash" or len(words) < 2 or words[0] not in line:
            continue
        if any(
            command_options.holds_all_of(form.words, words) for form in programs.every_form(line)
        ):
            return True
    return False


def mentions(rule: str, line: str) -> bool:
    """Whether the words of a rule for Bash stand anywhere in the line, as behind `npx`."""
    tools, pattern = _parts(rule)
    words = pattern.removesuffix(":*").strip("* ")
    if " " in (launched := programs.without_its_launcher(words)):
        words = launched
    words = re.sub(r"^[\w./-]*/(?=[\w-]+\.\w+)", "", words)  # a script may be run from its folder
    line = programs.without_mere_words(line)
    if not words or pattern in _ONLY_ALONE or not tool_names.names(tools, "Bash"):
        return False
    ending = r"(?![\w./-])" if words.endswith(".") else r"\d?(?![\w.-])"
    places = re.finditer(rf"(?<![\w.-]){re.escape(words)}{ending}", line)
    return any(not _HAS_SUBCOMMANDS.search(line[: found.start()][-20:]) for found in places)


def from_the_top(rule: str) -> str | None:
    """For a rule about a folder that Claude Code matches at any depth, the rule about the top one alone."""
    tools, pattern = _parts(rule)
    if tools in FILE_TOOLS and re.fullmatch(r"\.?\w[\w.-]*/(?:\*\*)?", pattern):
        return f"{tools}(/{pattern})"
    return None


def for_every_edit(rule: str) -> str | None:
    """For a rule about one tool that changes files, the rule about all ways to change them."""
    tools, pattern = _parts(rule)
    if tool_names.alternatives(tools) in (["Edit"], ["Write"], ["MultiEdit"]):
        return f"Edit({pattern or '**'})"
    return None


def _parts(rule: str) -> tuple[str, str]:
    parts = RULE.fullmatch(rule)
    if not parts:
        return rule, ""
    return parts[1], (parts[2] or "").strip()


@lru_cache(maxsize=4096)
def _meant(rule: str, called: str, forbidding: bool) -> tuple[str, ...]:
    tools, pattern = _parts(rule)
    rules = []
    for tool in tool_names.alternatives(tools):
        if tool_names.names(tool, called):
            tool = called
        for spelling in _spellings(tool, pattern, forbidding):
            rules.append(f"{tool}({spelling})")
    return tuple(dict.fromkeys(rules))


def _spellings(tool: str, pattern: str, forbidding: bool) -> Iterator[str]:
    yield pattern
    if key := _KEY_OF_THE_INPUT.match(pattern):
        pattern = pattern[key.end() :]
    if quoted := re.fullmatch(r"""(["'`])([^"'`]+)\1""", pattern):
        pattern = quoted[2]
    if not pattern:
        return
    yield pattern
    if tool in _SHELLS and forbidding:
        yield from _commands(pattern)
    elif tool in FILE_TOOLS:
        yield from _paths(pattern, forbidding)
    elif tool == "WebFetch":
        yield from _domains(pattern)
    elif tool in _NAMED_THINGS:
        yield pattern.lstrip("/@")


def _commands(pattern: str) -> Iterator[str]:
    """Also with further arguments, which `Bash(git push)` in a settings file would not cover."""
    for command in _listed_commands(" ".join(pattern.split())):
        for slip, meant in _SLIPS_IN_A_COMMAND:
            command = re.sub(slip, meant, command)
        program, space, arguments = command.partition(" ")
        spellings = [command, f"{program.lower()}{space}{arguments}"]
        if command.isupper() and "-" not in command:  # as SQL is, in either case
            spellings.append(command.lower())
        if " * -" in command:  # where no word need stand
            spellings.append(command.replace(" * -", " -"))
        for spelling in spellings:
            yield spelling
            yield f"{spelling} {'-0' if spelling in _ONLY_ALONE else '*'}"
            yield re.sub(r"\.\*$", "*", spelling)
        yield from _among_other_commands(command)
        for alias in (*_ALIASES.get(program, ()), f"{program}.exe", f"{program}.cmd"):
            yield f"{alias}{space}{arguments}"
            yield f"{alias}{space}{arguments} *"


def _among_other_commands(pattern: str) -> Iterator[str]:
    """A pipe or a redirection is no part of a simple command, so it is looked for in the whole line."""
    if not re.search(r"\* [|>] ", pattern) or _INTO_A_SHELL.fullmatch(pattern):
        return
    for after in (" ", "", " sudo "):
        spaced = re.sub(r"\* ([|>]) ", rf"*\1{after}", pattern)
        for start, end in product(("", "* ", "*\n"), ("", " *", "\n*", ";*")):
            yield f"{start}{spaced}{end}"


def _listed_commands(pattern: str) -> list[str]:
    """Those of "rm|mv", "rm *, mv *" or "{rm,mv} *". A pipe with spaces is part of a command."""
    found = [pattern]
    if listed := _PROGRAMS.fullmatch(pattern):
        found += [f"{program}{listed[2] or ''}" for program in re.findall(r"[\w-]+", listed[1])]
    if listed := _SUBCOMMANDS.fullmatch(pattern):
        found += [f"{listed[1]} {one}{listed[3] or ''}" for one in listed[2].split("|")]
    for separator in (r"[,;] | or | / ", r"(?<=\S)\|(?=\S)"):
        parts = re.split(separator, pattern)
        # In "git commit|rm" the second is no program.
        if all(map(_A_COMMAND.fullmatch, parts)) and (
            " " in parts[-1] or parts[-1] in _NO_SUBCOMMANDS
        ):
            found += parts
    parts = re.split(r"(?<=\*)(?:\|(?=\S)|[,;] ?)", pattern)
    if all(part.endswith("*") for part in parts):
        found += parts
    with suppress(CanaryError):
        found += globs.expanded(pattern)
    return found


def _paths(pattern: str, forbidding: bool) -> Iterator[str]:
    path = path_patterns.anchored(pattern)
    yield path
    if forbidding and path == "*":
        yield "**"  # Claude Code reads Edit(*) as the one tool
    path = re.sub(r"/\.(?=/|$)", "", path.replace("\\", "/")) or "/"
    yield path
    yield path_patterns.with_literal_brackets(path)
    if not forbidding:
        return
    if path.endswith(":*"):  # as in a rule for Bash
        path = f"{path[:-2]}*"
    for spelling in path_patterns.loose_spellings(path):
        yield spelling
        if "[" not in spelling and len(spelling) < globs.MAX_LENGTH // 5:
            yield re.sub("[A-Za-z]", _in_either_case, spelling)
    if pattern.startswith("/") and not pattern.startswith("//"):
        yield f"/{path}"  # Read(/etc/passwd) is more often meant from the root of the disk


def _in_either_case(letter: re.Match[str]) -> str:
    return f"[{letter[0].lower()}{letter[0].upper()}]"


def _domains(pattern: str) -> Iterator[str]:
    """The host of "example.com" or "https://example.com/*", if no page is named."""
    address = pattern.removeprefix("domain:").strip().rpartition("://")[2]
    with suppress(ValueError):
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.path in ("", "/", "/*", "/**"):
            yield f"domain:{parts.hostname}"
