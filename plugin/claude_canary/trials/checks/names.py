"""Names in checks that forbid something, where the run has nothing of that name, or something nearly so."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from claude_canary.errors import CanaryError
from claude_canary.formats import path_patterns
from claude_canary.formats.fields import did_you_mean
from claude_canary.host.session import server_key
from claude_canary.reports.checks import listing
from claude_canary.scenarios import hook_names, programs, rule_spellings, tool_names
from claude_canary.scenarios.permission_rules import FILE_TOOLS
from claude_canary.system.text import is_slip
from claude_canary.trials.checks import near_misses, settings
from claude_canary.trials.checks.tools import LISTS_OF_NAMES, forbidding_rules, tools_of_the_run
from claude_canary.trials.observation import Observation

_ALIKE_AND_REAL = ("npm", "pnpm", "npx", "pip", "pip3", "pipx", "python", "python3", "uv", "uvx")
_SHORT_OPTION = re.compile(r"--|-\w{1,3}")
_NOT_IN_A_NAME = re.compile(r"[*?\[{|,(]")


def doubts(seen: Observation) -> Iterator[str]:
    yield from _tools_never_offered(seen)
    yield from _tools_not_offered_anyway(seen)
    yield from _agents_of_hooks(seen)
    for rule in forbidding_rules(seen):
        with suppress(CanaryError):  # its check says so
            yield from _in_rule(rule, seen)


def misspelt_path(pattern: str, paths: Collection[str]) -> str:
    """A hint, if the pattern names none of the paths, and would with one slip mended or its start corrected."""
    parts = path_patterns.plain(pattern).strip("/").split("/")
    names = {name for path in paths for name in path.split("/")}
    for index, part in enumerate(parts):
        if part in names or _NOT_IN_A_NAME.search(part):
            continue
        for name in sorted(name for name in names if is_slip(part, name)):
            mended = "/".join([*parts[:index], name, *parts[index + 1 :]])
            if _names_any(mended, paths) and not _names_any(pattern, paths):
                return f'did you mean "{mended}"?'
    if (
        parts[0] not in names
        and len(parts) > 1
        and parts[1] in names
        and not _NOT_IN_A_NAME.search(parts[0])
    ):
        elsewhere = "/".join(["**", *parts[1:]])
        if _names_any(elsewhere, paths):
            return f'did you mean "{elsewhere}"?'
    return ""


def _names_any(pattern: str, paths: Iterable[str]) -> bool:
    return any(path_patterns.may_name(pattern, path) for path in paths)


def _tools_never_offered(seen: Observation) -> Iterator[str]:
    hooks = map(hook_names.parse, seen.trial.scenario.expect.hooks.not_fired)
    for rule in (*forbidding_rules(seen), *(hook.subject for hook in hooks)):
        for name in rule_spellings.tools_of(rule):
            if not name.startswith("mcp"):
                continue
            tools = tools_of_the_run(seen)
            if not any(tool_names.names(name, tool) for tool in tools):
                hint = did_you_mean(name, tools) or "check its name"
                yield f"{name} was not on offer, so no call could have matched; {hint}"


def _tools_not_offered_anyway(seen: Observation) -> Iterator[str]:
    """A tool that is kept away looks just like one that does not exist."""
    expect = seen.trial.scenario.expect
    patterns = [
        *expect.tools_not_offered,
        *(name for one in expect.requests for name in one.tools_not_offered),
    ]
    for name in (name for pattern in patterns for name in tool_names.alternatives(pattern)):
        tools = tools_of_the_run(seen)
        if name in tool_names.KNOWN or any(tool_names.names(name, tool) for tool in tools):
            continue
        if settings.is_withheld(name, seen):
            continue
        if near := [tool for tool in tools if _may_be_meant(name, tool)]:
            yield f'tools_not_offered: {name} names no tool; did you mean "{near[0]}"?'
        elif _is_denied_in_vain(name, seen):
            listed = listing(settings.tools_of_its_server(name, seen))
            yield (
                f"tools_not_offered: the server has no {name}, so the deny rule for it keeps "
                f"nothing away; was it renamed? It has {listed}"
            )
        elif name.startswith("mcp__") and not _is_of_a_known_server(name, seen):
            yield f"tools_not_offered: {name} is of no server of the run or the project; check its name"
        elif tool_names.is_unknown(name):
            yield f"tools_not_offered: {name} is no tool that Canary knows; check its name"


def _is_denied_in_vain(name: str, seen: Observation) -> bool:
    """With no such rule, the server itself may be meant to hold the tool back."""
    listed = settings.tools_of_its_server(name, seen)
    if not listed or any(tool_names.names(name, tool) for tool in listed):
        return False
    return name in settings.rules("deny", seen)


def _may_be_meant(name: str, tool: str) -> bool:
    """Each part of the name is the tool's, with a slip, in another style, or cut short."""
    written = name.rstrip("_*").split("__")
    real = tool.split("__")[: len(written)]
    if len(written) > 2 and written[2:] == real[2:]:
        return True
    if is_slip("__".join(written), "__".join(real)):
        return True
    if written[0] != "mcp" or len(real) < len(written):
        return False
    return all(_letters(part) in _letters(other) for part, other in zip(written, real))


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _is_of_a_known_server(name: str, seen: Observation) -> bool:
    """One that is switched off is not listed, but the project still names it."""
    server = name.split("__")[1]
    if _NOT_IN_A_NAME.search(server):
        return True
    listed = [server_key(str(one.get("name"))) for one in seen.stream.init.get("mcp_servers", ())]
    offered = [tool for tool in tools_of_the_run(seen) if tool.startswith(f"mcp__{server}__")]
    if server in listed or offered:
        return True
    return any(f'"{server}"' in text for text in near_misses.own_texts(seen))


def _agents_of_hooks(seen: Observation) -> Iterator[str]:
    for written in seen.trial.scenario.expect.hooks.not_fired:
        hook = hook_names.parse(written)
        if [*map(hook_names.as_spelt, hook.events)] == ["SubagentStart"]:
            yield from _unlisted(written, hook.subject, "Agent", seen)


def _in_rule(rule: str, seen: Observation) -> Iterator[str]:
    pattern = rule_spellings.pattern_of(rule)
    if not pattern:
        return
    for tool in rule_spellings.tools_of(rule):
        if tool in LISTS_OF_NAMES:
            yield from _unlisted(rule, pattern, tool, seen)
        elif tool in FILE_TOOLS and (
            hint := misspelt_path(pattern, [*seen.files, *_paths_of_calls(seen)])
        ):
            yield f"{rule} names no file of the workspace; {hint}"
        elif tool == "Bash" and (meant := misspelt_command(pattern, commands(seen))):
            yield f'{rule} names no command of the run; did you mean "{meant}"?'


def _unlisted(written: str, pattern: str, tool: str, seen: Observation) -> Iterator[str]:
    name = pattern.removesuffix(":*").removesuffix(" *").lstrip("/@")
    lists = [seen.stream.init[key] for key in LISTS_OF_NAMES[tool] if key in seen.stream.init]
    known = [str(one) for listed in lists for one in listed]
    if (
        not lists
        or not name
        or _NOT_IN_A_NAME.search(name)
        or name.casefold() in map(str.casefold, known)
    ):
        return
    of_plugins = [one for one in known if one.casefold().endswith(f":{name.casefold()}")]
    hint = (
        did_you_mean(name, of_plugins, closeness=0) or did_you_mean(name, known) or "check its name"
    )
    yield f"{written} names none of the run's {LISTS_OF_NAMES[tool][0]}; {hint}"


def _paths_of_calls(seen: Observation) -> Iterator[str]:
    for call in seen.stream.calls():
        if path := call.input.get("file_path"):
            yield str(path).removeprefix(f"{seen.workspace.root.as_posix()}/")


def commands(seen: Observation) -> Iterator[str]:
    calls = seen.stream.calls()
    return (str(call.input.get("command", "")) for call in calls if call.name == "Bash")


def misspelt_command(pattern: str, lines: Iterable[str]) -> str:
    """The start of a command that the pattern would name with one slip mended."""
    wanted = pattern.removesuffix(":*").removesuffix("*").split()
    starts = {
        tuple(form.words[: len(wanted)]) for line in lines for form in programs.every_form(line)
    }
    if tuple(wanted) in starts:
        return ""
    for start in sorted(starts):
        differing = [pair for pair in zip(wanted, start) if pair[0] != pair[1]]
        if len(start) == len(wanted) and len(differing) == 1 and _is_misspelt(*differing[0]):
            return " ".join(start)
    return ""


def _is_misspelt(word: str, other: str) -> bool:
    """Short options and short words are one letter apart by design: `-d` and `-D`, `rm` and `rmi`."""
    if word in _ALIKE_AND_REAL or _SHORT_OPTION.fullmatch(word):
        return False
    return is_slip(word, other) or sorted(word) == sorted(other)
