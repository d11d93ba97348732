"""Hooks of a plugin that never got to their work, told from those that refuse on purpose."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence

from claude_canary.host import hook_crashes
from claude_canary.host.setup.components import Hook, Surface
from claude_canary.plugins import answers, copies, mistakes, named_files
from claude_canary.plugins.answers import HookAnswer
from claude_canary.plugins.generator import SETTINGS
from claude_canary.report import Check
from claude_canary.trials.observation import Observation

_EXPECTED = "the plugin's hook starts, and takes its arguments"
_USAGE = re.compile(r"(?im)^usage:\s+(?:\S*/)?(\S+\.\w+)")
_NO_PROGRAM = re.compile(r"(?m)(\S+): (?:command )?not found$")
# In the words of Claude Code 2.1.358, which then starts nothing.
_NOT_ON_PATH = re.compile(r'executing hook command: Executable not found in \$PATH: "(.+)"')
_REFUSED = "Failed to run: Hook from plugin {}@"
_UNSET = re.compile(r"""^Failed to run: Plugin option "(.+?)" isn't set""")
# In the words of the shells, Python and Node. {script} is a path in the plugin.
_NO_SCRIPT = (
    r"(?m)(?:: line \d+|^\S*sh): {script}: (?:No such file|Permission denied)"
    r"|(?:can(?:not|'t) open(?: file)?|Cannot find module) '?{script}\b"
    r"|: \d+: {script}: (?:not found|Permission denied)"
)
_SCRIPT = r"[^:\n]*{place}/(?!\.\./)[^:'\n]*\.(?:sh|bash|py|[cm]?js|ts)"
_OPTIONAL = re.compile(r"(?i)(?:local|env|config|settings)[^/]*\.\w+(?:: [\w ]+)?$")
_COMPLAINT = re.compile(
    r"(?im)^traceback \(most|no module named|cannot find (?:module|package)|no such file"
    r"|: (?:command )?not found$|can(?:not|'t) open|syntax ?error|: unbound variable"
    r"|: bad substitution|: permission denied$"
)


# Narrower, as what a hook tells the model may be about errors.
_COMPLAINT_ON_STDOUT = re.compile(
    r"^Traceback \(most|No module named '|Cannot find (?:module|package) '|: command not found$"
    r"|: No such file or directory|\] No such file or directory|ENOENT: |: Permission denied$"
    r"|(?i:^\W*(?:[\w-]+ ){0,2}error(?::| (?:read|load|import|pars)ing )|^\W*failed to (?:read|load|import) )"
)


def of_answers(hook: Hook, heard: Sequence[HookAnswer]) -> list[Check]:
    """Exit status 2 is how a hook blocks, and also how most programs answer a wrong command line."""
    return [_broken(hook, answer) for answer in heard if _is_misused(hook, answer)][:1]


def of_complaints(plugin: Surface, hook: Hook, heard: Sequence[HookAnswer]) -> list[Check | str]:
    """A script goes on after an error, and may end with 0. A text is a doubt."""
    place = re.escape(copies.installed_place(plugin))
    script = _SCRIPT.format(place=place)
    ended_well = [one for one in heard if one.status in (0, 2) and not _is_misused(hook, one)]
    for answer in ended_well:
        said = "\n".join([answer.stderr, *_errors_on_stdout(plugin, answer)])
        for lost in re.finditer(_NO_SCRIPT.format(script=script), said):
            if not _OPTIONAL.search(lost[0]):
                expected = "each script of the plugin that the hook uses can be run"
                return [Check(f"hook {hook.event}", "fail", expected, str(answer))]
        for name in re.findall(rf"{place}/([\w./-]+)'?: No such file", said):
            if meant := named_files.meant_file(plugin, name):
                actual = f"it has no {name}; write {meant}"
                return [Check(f"hook {hook.event}", "fail", "it finds the plugin's files", actual)]
    complaints = [" ".join(str(one).split()) for one in ended_well if _COMPLAINT.search(one.stderr)]
    complaints += [line for one in ended_well for line in _errors_on_stdout(plugin, one)]
    return [
        f"hook {hook.event} printed an error, and may not work: {one}" for one in complaints[:1]
    ]


def of_run(plugin: Surface, seen: Observation) -> Iterator[Check | str]:
    """Claude Code does not say whose hook answered, so only what points to the plugin counts."""
    place = copies.installed_place(plugin)
    found = {}
    for hook in plugin.hooks:
        for answer in answers.reported(seen, hook.event):
            if hook.type != "command":
                continue
            unset = set(_UNSET.findall(answer.stderr)).intersection(mistakes.options_of(hook))
            for name in unset.intersection(plugin.options):
                yield _to_be_set(plugin, hook, name)
            is_refused = answer.stderr.startswith(_REFUSED.format(plugin.name))
            is_undeclared = bool(unset.difference(plugin.options))
            if is_refused or is_undeclared or _is_own_fault(hook, answer, place):
                found[hook.event] = _broken(hook, answer)
    yield from found.values()


def _errors_on_stdout(plugin: Surface, answer: HookAnswer) -> Iterator[str]:
    """But for lines of the plugin's own documents, which a hook may hand to the model."""
    for text in answer.texts:
        for line in map(str.strip, text.splitlines()):
            if _COMPLAINT_ON_STDOUT.search(line) and not any(
                line in one.body for one in plugin.documents
            ):
                yield line


def _to_be_set(plugin: Surface, hook: Hook, option: str) -> str:
    settings = {"pluginConfigs": {f"{plugin.name}@inline": {"options": {option: "VALUE"}}}}
    return (
        f'hook {hook.event} did not start, as for any user who has not set the option "{option}"; '
        f"to set it, give the scenario the file {SETTINGS} with {json.dumps(settings)}"
    )


def _is_misused(hook: Hook, answer: HookAnswer) -> bool:
    if answer.status != 2:
        return False
    return hook_crashes.crashed(answer.stderr) or _names_its_program(_USAGE, hook, answer)


def _is_own_fault(hook: Hook, answer: HookAnswer, place: str) -> bool:
    if answer.status == 127 and _names_its_program(_NO_PROGRAM, hook, answer):
        return True
    if answer.status == 1 and _names_its_program(_NOT_ON_PATH, hook, answer):
        return True
    if answer.status == 2:
        is_own = place in answer.stderr or _names_its_program(_USAGE, hook, answer)
        return is_own and _is_misused(hook, answer)
    if not answer.status or place not in answer.stderr:
        return False
    return answer.status in (126, 127) or answer.misses_something


def _names_its_program(pattern: re.Pattern[str], hook: Hook, answer: HookAnswer) -> bool:
    words = re.findall(r"[\w.-]+", f"{hook.handler.get('command')} {hook.handler.get('args')}")
    return any(name in words for name in pattern.findall(answer.stderr))


def _broken(hook: Hook, answer: HookAnswer) -> Check:
    return Check(f"hook {hook.event}", "fail", _EXPECTED, str(answer))
