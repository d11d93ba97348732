"""Slips of the keyboard in a rule's command, with which it matches no call that anybody makes."""

from __future__ import annotations

import re
import shutil
from collections.abc import Collection

from claude_canary.scenarios.command_options import PROGRAMS
from claude_canary.system.text import is_slip

_DASH = re.compile(r"(?<!\S)[\u2011-\u2014\u2212]-?(?=([A-Za-z][\w-]*|\d))")
_LONGEST_CLUSTER = 3  # -fdx, but --hard
_SHORTEST_SHORTENED = 5  # sync is no slip for rsync, nor cat for ncat

_OFTEN_DENIED = (
    *PROGRAMS,
    *("sudo", "curl", "wget", "mkfs", "shutdown", "reboot", "psql", "mysql", "helm uninstall"),
    *("git rebase", "git merge", "git stash", "git restore", "npm publish", "npm uninstall"),
    *("kubectl apply", "terraform apply", "terraform destroy"),
    *("gh repo delete", "gh release delete", "gh release create", "gh pr merge", "gh pr create"),
    *("docker system prune", "docker volume prune", "prisma migrate reset", "git stash clear"),
)


def with_plain_characters(pattern: str) -> str:
    """As it was before a word processor or a web page set it."""

    def hyphens(dash: re.Match[str]) -> str:
        return "--" if len(dash[1]) > _LONGEST_CLUSTER else "-"

    command = re.split("[\"']", pattern)[0]  # a quoted text may rightly have them
    return _DASH.sub(hyphens, command.replace("\u00a0", " ")) + pattern.removeprefix(command)


def respelt(pattern: str) -> str:
    """Its program, subcommand and long flags. An alias may be any other word."""
    parts = re.split(r"([ :*]+)", pattern)
    words = parts[::2]
    commands = [name.split() for name in _OFTEN_DENIED]
    program = nearest(words[0], [command[0] for command in commands])
    if program != words[0] and not shutil.which(words[0]):
        words[0] = program
    for place in range(1, min(len(words), 3)):
        subcommands = [
            one[place] for one in commands if one[place:] and one[:place] == words[:place]
        ]
        words[place] = nearest(words[place], subcommands)
    if known := PROGRAMS.get(words[0]) or PROGRAMS.get(" ".join(words[:2])):
        flags = [spelling for flag in known.flags for spelling in flag]
        words = [nearest(word, flags) if word.startswith("--") else word for word in words]
    parts[::2] = words
    return "".join(parts)


def nearest(word: str, known: Collection[str]) -> str:
    """Two letters swapped, or one left out inside. One more or another often makes a real name."""
    for meant in known:
        is_swapped = sorted(word) == sorted(meant)
        is_shortened = _SHORTEST_SHORTENED <= len(meant) == len(word) + 1 and word not in meant
        if (is_swapped or is_shortened) and is_slip(word, meant):
            return meant
    return word
