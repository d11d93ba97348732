"""What keeps a hook from loading, from firing or from working."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from claude_canary.doctor import commands, literals, names, script_syntax, variables, words
from claude_canary.doctor.commands import Surroundings
from claude_canary.doctor.findings import Lack, Level, Remark, remarks
from claude_canary.doctor.owners import Owner
from claude_canary.formats.fields import did_you_mean
from claude_canary.guards.hooks import script_text
from claude_canary.guards.reading.asking import Reading
from claude_canary.guards.reading.hook_files import HookFile
from claude_canary.guards.unread import EVENTS
from claude_canary.host.requests import leaves
from claude_canary.host.setup.components import Hook
from claude_canary.host.setup.discovery import Setup
from claude_canary.scenarios import hook_names, matchers

# The key that a handler of each type cannot do without.
_NEEDS = {
    "command": "command",
    "prompt": "prompt",
    "agent": "prompt",
    "http": "url",
    "mcp_tool": "tool",
}
_OF_GUARDS = ("PreToolUse", "PermissionRequest", "UserPromptSubmit")
# All that the matcher of such an event is compared with (2.1.358).
_OCCASIONS = {
    "SessionStart": ("startup", "resume", "clear", "compact", "fork"),
    "SessionEnd": (
        *("clear", "resume", "logout", "prompt_input_exit", "bypass_permissions_disabled"),
        "other",
    ),
    "PreCompact": ("manual", "auto"),
    "PostCompact": ("manual", "auto"),
    "Setup": ("init", "maintenance"),
}
_READS_ITS_INPUT = re.compile(r"""tool_?[nN]ame|[."'](?:command|source|trigger|reason)\b""")
_FIELD_TYPES = {"if": str, "async": bool, "once": bool, "statusMessage": str, "args": list}
_TYPE_NAMES = {str: "a text", bool: "true or false", list: "a list"}


def examine(hook: Hook, owner: Owner, reading: Reading, setup: Setup) -> list[Remark]:
    around = owner.around_hooks
    beside = owner.surface.hooks
    name = f"hook {hook.event}"
    if hook.matcher:
        name += f" [{hook.matcher}]"
    lacks = list(_of_event(hook, beside, reading))
    lacks += of_matcher(hook, beside)
    lacks += names.of_matcher(hook, setup)
    lacks += _of_inner_matcher(hook, around)
    if malformed := list(_of_shape(hook)):
        lacks += [_with_consequence(lack, hook, reading) for lack in malformed]
    elif hook.type != "command" or hook.handler.get("shell") == "powershell":
        lacks.append(
            Lack("note", f"not checked, as it is of type {hook.handler.get('shell') or hook.type}")
        )
    else:
        around = around._replace(may_do_without=hook.event not in _OF_GUARDS)
        lacks += commands.of_config(hook.handler, around, by_shell="args" not in hook.handler)
        if "args" in hook.handler:
            lacks += literals.of_arguments(
                list(leaves([hook.handler["command"], hook.handler["args"]]))
            )
        lacks += _of_scripts(hook, around)
        lacks += variables.of_hook(hook, around, reading.variables)
    if hook.path in reading.ignored and not lacks:
        lacks.append(Lack("note", "it never runs, as its file is ignored"))
    return remarks(f"{name} ({owner.name})", lacks, hook.path, "its programs are there")


def of_matcher(hook: Hook, beside: Sequence[Hook]) -> list[Lack]:
    level: Level = "fail" if matchers.misses_its_tool(hook, beside) else "warning"
    lacks = [Lack(level, *mistake) for mistake in matchers.mistakes(hook)]
    return [*lacks, *_of_occasions(hook, beside)]


def _of_inner_matcher(hook: Hook, around: Surroundings) -> Iterator[Lack]:
    """It does no harm where something else picks the calls."""
    inner = hook.handler.get("matcher")
    is_matched = hook.event in (*hook_names.OF_A_TOOL, *_OCCASIONS)
    if not (inner and is_matched) or inner in ("*", ".*", hook.matcher):
        return
    texts = [hook.command_line]
    for command in variables.simple_commands(hook):
        scripts = filter(os.path.isfile, commands.scripts_of(command.words, around))
        texts += map(script_text, scripts)
    may_pick = hook.condition or any(map(_READS_ITS_INPUT.search, texts))
    fix = 'move it up, beside "hooks"'
    if hook.matcher not in ("", "*", ".*"):
        yield Lack("warning", 'the "matcher" in its handler is not read', fix)
    else:
        detail = f'the "matcher" in its handler is not read, so it runs at every {hook.event}'
        yield Lack("warning" if may_pick else "fail", detail, fix)


def _of_occasions(hook: Hook, beside: Sequence[Hook]) -> Iterator[Lack]:
    """A word that is near none of them may be a newer release's, or another program's."""
    known = _OCCASIONS.get(hook.event)
    if not (known and re.fullmatch(r"[\w|]+", hook.matcher)):
        return
    twins = [one for one in beside if (one.event, one.handler) == (hook.event, hook.handler)]
    named = [word for one in (hook, *twins) for word in one.matcher.split("|")]
    is_idle = not any(word in (*known, "", "*", ".*") for word in named)
    for word in filter(None, hook.matcher.split("|")):
        if word in known:
            continue
        longer = (one for one in known if one.startswith(word.lower()) or one in word.lower())
        meant = names.near(word, known) or next(longer, None)
        detail = f"its matcher {word} matches no {hook.event}"
        if meant and not {meant, "", "*", ".*"} & set(named):
            yield Lack("fail", detail, f"write {meant}")
        elif is_idle:
            yield Lack("warning", detail, f"leave it out, or write {'|'.join(known)}")


def of_files(sources: Sequence[HookFile], reading: Reading) -> Iterator[Remark]:
    for source in sources:
        if source.kind == "hooks" and "hooks" not in source.content:
            if any(key in EVENTS for key in source.content):
                fix = 'put the events inside {"hooks": {...}}'
                yield Remark("fail", "hooks", "none is read from this file", fix, str(source.path))
        elif source.path in reading.ignored:
            detail = f"{reading.release} ignores the whole file, with every hook and rule in it"
            fix = "correct or remove the malformed entry"
            if reason := reading.ignored[source.path]:
                fix += f": {reason}"
            yield Remark("fail", source.path.name, detail, fix, str(source.path))


def _of_scripts(hook: Hook, around: Surroundings) -> Iterator[Lack]:
    """Another command, a variable, or the settings' PATH may bring another interpreter."""
    simple = variables.simple_commands(hook)
    is_alone = len(simple) == 1 and not any(map(words.ASSIGNMENT.match, simple[0].words))
    is_sure = is_alone and around.variables.get("PATH") == os.environ.get("PATH")
    for argv in (words.from_program(command.words) for command in simple):
        for script in filter(os.path.isfile, commands.scripts_of(argv, around)):
            if said := script_syntax.error(script, argv):
                detail = f"{script.name} cannot be parsed: {said}"
                yield Lack("fail" if is_sure else "warning", detail, "correct the script")
            elif lacking := script_syntax.lacking_builtins(script, argv):
                is_lost = is_sure and hook.event in _OF_GUARDS and "[[" in lacking
                detail = f"{script.name} uses {', '.join(lacking)}, which the sh that runs it lacks"
                fix = "have bash run it, as with #!/usr/bin/env bash"
                yield Lack("fail" if is_lost else "warning", detail, fix)


def _of_event(hook: Hook, beside: Sequence[Hook], reading: Reading) -> Iterator[Lack]:
    known = reading.events or EVENTS
    if hook.event in known:
        return
    fix = did_you_mean(hook.event, known) or "check its name in /hooks"
    if hook.event in EVENTS:
        fix = "update Claude Code"
    detail = "Canary knows no such event, so the hook may never fire"
    if reading.events:
        detail = f"{reading.release} knows no such event, so the hook never fires"
    meant = hook_names.as_spelt(hook.event)
    # Beside the right one, it may be for another program.
    is_lost = meant in known and all(one.event != meant for one in beside)
    yield Lack("fail" if is_lost else "warning", detail, fix)


def _of_shape(hook: Hook) -> Iterator[Lack]:
    handler = hook.handler
    if hook.bad_matcher is not None:
        yield Lack("fail", "its matcher is not a text", 'write it as one, such as "Edit|Write"')
    if "type" not in handler:
        yield Lack("fail", 'it has no "type"', 'add "type": "command"')
    elif hook.type not in _NEEDS:
        yield Lack(
            "warning", "Canary knows no such type of hook", f"the types are {', '.join(_NEEDS)}"
        )
    elif not isinstance(handler.get(_NEEDS[hook.type]), str):
        yield Lack("fail", f'it has no "{_NEEDS[hook.type]}"', "give it one, as a text")
    timeout = handler.get("timeout", 1)
    if type(timeout) not in (int, float) or timeout <= 0:
        yield Lack("fail", 'its "timeout" is no number above 0', "give the seconds, without quotes")
    for key, wanted in _FIELD_TYPES.items():
        if key in handler and not isinstance(handler[key], wanted):
            yield Lack(
                "warning", f'its "{key}" is not {_TYPE_NAMES[wanted]}', "correct it, or take it out"
            )


def _with_consequence(lack: Lack, hook: Hook, reading: Reading) -> Lack:
    if hook.path in reading.ignored:
        return lack._replace(level="fail", detail=f"{lack.detail}, and the whole file is ignored")
    if hook.path not in reading.kept:
        return lack._replace(
            detail=f"{lack.detail}, for which Claude Code may ignore the whole file"
        )
    if lack.level == "fail":
        return lack._replace(detail=f"{lack.detail}, so {reading.release} skips it")
    return lack
