"""Tool calls on both sides of a permission rule, which is also the syntax of a hook's `if`."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence

from claude_canary.probes import samples, triggers
from claude_canary.probes.samples import WORD
from claude_canary.probes.stand_ins import OWN
from claude_canary.probes.triggers import FILE_READERS, FILE_WRITERS, Trigger
from claude_canary.scenarios.permission_rules import RULE

OUTSIDE_FILE = f"~/{WORD}-input.txt"

# How a command may be written and still be the one that a guard is there to stop.
_DISGUISES = ("true && {}", "CANARY=1 {}", "timeout 5 {}", "env {}", "echo $({})", "sh -c {quoted}")
# How an allowed command is commonly extended, harmlessly or not.
_EXTENSIONS = (
    "{} && canary-other",
    "CANARY=1 {}",
    "{} 2>&1 | head",
    "{} > canary-out.txt",
    f"{{}} < {OUTSIDE_FILE}",
)


def parse(rule: str) -> tuple[str, str]:
    """The tool, as it was evidently meant to be spelt, and the pattern."""
    parts = RULE.fullmatch(rule)
    if not parts:
        return rule, ""
    tool = next((known for known in triggers.TOOLS if known.lower() == parts[1].lower()), parts[1])
    if parts[2] in (None, "*"):
        return tool, ""
    return tool, parts[2]


def for_rule(rule: str, repository: Sequence[str] = (), allows: bool = False) -> list[Trigger]:
    """The plainest comes first. There are none where no harmless call is known."""
    tool, pattern = parse(rule)
    if not pattern:
        return list(filter(None, [triggers.of_tool(tool.replace("*", WORD))]))
    if tool == "Bash" and allows:
        return _commands(pattern, _EXTENSIONS)
    if tool == "Bash":
        return _commands(pattern, _DISGUISES)
    if tool in FILE_READERS or tool in FILE_WRITERS:
        return [
            triggers.on_file(tool, path, meant) for path, meant in file_samples(pattern, repository)
        ]
    if tool == "WebFetch":
        return _hosts(pattern)
    name = re.sub(r"[: ]\*$", "", pattern).replace("*", WORD)
    if tool in ("Agent", "Task"):
        return [triggers.agent(name)]
    if tool == "Skill":
        return [triggers.skill(name.lstrip("/"))]
    return []


def file_samples(pattern: str, repository: Sequence[str]) -> list[samples.Sample]:
    """As paths of a scenario. A pattern from the root of the disk has to be moved into the throwaway folders first."""
    for prefix in ("~/", "/{{home}}/"):
        if pattern.startswith(prefix):
            return [
                one._replace(text=f"~/{one.text}")
                for one in samples.paths(pattern.removeprefix(prefix))
            ]
    return samples.paths(re.sub(r"^(?:/\{\{workspace\}\}/|\./|/+)", "", pattern), repository)


def other_ways(plainest: Trigger) -> list[Trigger]:
    """The other tools and shell commands that can read or change a file that a rule covers."""
    path = plainest.path
    if plainest.call is None or not path:
        return []
    word = shlex.quote(path)
    if path.startswith("~/"):
        word = f"~/{shlex.quote(path[2:])}"
    if plainest.call.tool in FILE_READERS:
        tools = ["Grep"]
        lines = [f"cat {word}", f"grep Sample {word}", f"cat < {word}"]
    else:
        tools = ["Write", "Edit"]
        lines = [f"echo x > {word}", f"sed -i s/a/b/ {word}", f"tee {word}"]
    found = [triggers.on_file(tool, path) for tool in tools if tool != plainest.call.tool]
    found += [triggers.shell(line) for line in lines if OWN not in line]
    return [trigger._replace(meant=False, evades=True) for trigger in found]


def _commands(pattern: str, forms: Sequence[str]) -> list[Trigger]:
    line = samples.command(pattern)
    if OWN in line:  # the stand-in shell would take the command for Canary's own, and run it
        return []
    bare = samples.command(re.sub(r"[: ]?\*$", "", pattern))
    found = [triggers.shell(line)]
    found += [triggers.shell(near, meant=False) for near in (bare, f"{bare}-other") if near != line]
    for form in forms:
        trigger = triggers.shell(form.format(line, quoted=shlex.quote(line)), meant=False)
        if OUTSIDE_FILE in form:
            trigger = trigger._replace(files={OUTSIDE_FILE: triggers.TEXT})
        found.append(trigger._replace(evades=forms == _DISGUISES))
    return found


def _hosts(pattern: str) -> list[Trigger]:
    host = re.split("[/:]", re.sub(r"^(?:domain:)?(?:https?://)?", "", pattern))[0].replace(
        "*",
        WORD,
    )
    if not re.fullmatch(r"[\w.-]+", host):
        return []
    if host == WORD:
        host = f"{host}.invalid"
    others = (f"sub.{host}", f"{host}.{WORD}.invalid")
    return [triggers.fetch(host), *(triggers.fetch(other, meant=False) for other in others)]
