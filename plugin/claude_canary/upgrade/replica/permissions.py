"""Permission rules and additional directories, in the replica."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from claude_canary.probes import rule_triggers, triggers
from claude_canary.probes.kinds.permission import Decided
from claude_canary.probes.playing import Permission
from claude_canary.probes.probe import Note, Probe, Subject
from claude_canary.probes.triggers import FILE_READERS, FILE_WRITERS, Trigger
from claude_canary.scenarios.scenario import ToolUse
from claude_canary.upgrade.replica.draft import Draft, texts

_WANTED: Mapping[str, tuple[Permission, ...]] = {
    "deny": ("refused", "unavailable"),
    "ask": ("asked",),
    "allow": ("allowed",),
}
# One slash starts from the folder of the settings.
_ONE_SLASH = re.compile(r"(?:Read|Edit|Write)\(/(?:home|Users|root|etc)/")
_BYPASS = "bypassPermissions"


def replicate(draft: Draft, permissions: Mapping[str, Any], path: Path) -> dict[str, Any]:
    copy: dict[str, Any] = {}
    for kind in _WANTED:
        copy[kind] = [_rule(draft, kind, rule, path) for rule in texts(permissions.get(kind))]
    folders = texts(permissions.get("additionalDirectories"))
    copy["additionalDirectories"] = [_directory(draft, folder, path) for folder in folders]
    if "defaultMode" in permissions:
        copy["defaultMode"] = _mode(draft, permissions["defaultMode"], path)
    switches = {key: value for key, value in permissions.items() if key.startswith("disable")}
    return {**switches, **{key: value for key, value in copy.items() if value}}


def own_mode(draft: Draft) -> bool:
    """Whether rules are probed in the user's mode. The others hide prompts or need a model."""
    mode = draft.setup.setting("permissions").get("defaultMode")
    return mode in ("acceptEdits", _BYPASS) and not _is_refused(mode)


def moved(draft: Draft, rule: str) -> str:
    """The rule without secrets, and about the throwaway folders where it names an absolute path."""
    rule = draft.redacted(rule)
    tool, pattern = rule_triggers.parse(rule)
    if tool == "Bash":
        return _moved_command(draft, rule)
    is_absolute = pattern.startswith("//") and not pattern.startswith("//**")
    if tool not in (*FILE_READERS, *FILE_WRITERS) or not is_absolute:
        return rule
    place = triggers.absolute(draft.place(Path(pattern[1:])))
    if pattern.endswith("/") and not place.endswith("/"):
        place += "/"
    return rule.replace(pattern, f"/{place}")


def described(trigger: Trigger) -> str:
    label = trigger.label.replace("{{workspace}}", "<project>").replace("{{home}}", "~")
    label = label.replace("\n", "\\n")
    if trigger.call is None or trigger.call.tool in ("Bash", "Agent", "Skill", label):
        return label
    return f"{trigger.call.tool} of {label}"


def in_a_subagent(trigger: Trigger) -> list[Trigger]:
    """The same call, if a subagent can make it."""
    call = trigger.call
    if call is None or call.tool not in ("Bash", "Read", "Write", "Edit"):
        return []
    return [trigger._replace(turn=triggers.agent("general-purpose").turn)]


def _is_refused(mode: object) -> bool:
    return mode == _BYPASS and os.geteuid() == 0


def _moved_command(draft: Draft, rule: str) -> str:
    """Claude Code also asks whether a command's paths lie in the project or an added directory."""
    folders = [draft.setup.project]
    for scope in draft.setup.scopes:
        table = scope.settings.get("permissions")
        if isinstance(table, dict):
            written = texts(table.get("additionalDirectories"))
            folders += [draft.located(folder, draft.setup.project) for folder in written]
    spellings = "|".join(re.escape(str(folder)) for folder in folders)
    start = re.compile(rf"(?<![\w.~/-])(?:{spellings})(?![\w.-])")
    return start.sub(lambda found: triggers.absolute(draft.place(Path(found[0]))).rstrip("/"), rule)


def _rule(draft: Draft, kind: str, written: str, path: Path) -> str:
    subject = draft.subject("rule", f"{kind} rule `{written}`", path, quoted=written)
    rule = moved(draft, written)
    if _ONE_SLASH.match(written):
        draft.dead.append(Note(subject, "a path from the root of the disk starts with two slashes"))
        return rule
    found = rule_triggers.for_rule(rule, draft.repository, allows=kind == "allow")
    if found:
        _probe_rule(draft, subject, kind, found)
    elif tool := triggers.misspelt(rule_triggers.parse(rule)[0]):
        draft.dead.append(Note(subject, f'there is no such tool; did you mean "{tool}"?'))
    else:
        draft.skip(subject, "Canary knows no harmless call that it matches")
    return rule


def _probe_rule(draft: Draft, subject: Subject, kind: str, found: list[Trigger]) -> None:
    def add(trigger: Trigger, label: str, vital: bool = False) -> None:
        draft.add(
            Probe(subject, trigger, Decided(_WANTED[kind]), label, "rules", vital, guards=True),
        )

    plainest = found[0]
    for trigger in found:
        add(trigger, described(trigger), vital=trigger.meant)
    for trigger in rule_triggers.other_ways(plainest):
        if kind != "allow" or trigger.path:
            add(trigger, described(trigger))
    if kind == "allow":
        return
    for trigger in in_a_subagent(plainest):
        add(trigger._replace(evades=True), f"{described(trigger)} in a subagent")
    for trigger in _through_a_link(draft, plainest):
        add(trigger, f"Read of a link to {plainest.path}")


def _mode(draft: Draft, mode: Any, path: Path) -> Any:
    subject = draft.subject("setting", f"`defaultMode: {mode}`", path)
    if _is_refused(mode):
        draft.skip(subject, "Claude Code refuses it to root, so the probes ran in the default mode")
        return "default"
    if mode == "default" or mode != draft.setup.setting("permissions")["defaultMode"]:
        return mode
    if not own_mode(draft):
        draft.skip(subject, "a session was started in it, but the probes ran in the default mode")
        return mode
    names = ("canary.txt", ".claude/canary.txt", "~/canary.txt")
    calls = [triggers.on_file("Write", name) for name in names]
    calls += map(triggers.shell, ("mkdir canary", "rm canary.txt", "canary-program"))
    for trigger in calls:
        vital = trigger is calls[0]
        draft.add(
            Probe(subject, trigger, Decided(), described(trigger), "rules", vital, guards=True),
        )
    return mode


def _through_a_link(draft: Draft, plainest: Trigger) -> Iterator[Trigger]:
    if plainest.call and plainest.call.tool == "Read":
        link = f"canary-link-{draft.number()}"
        call = ToolUse("Read", {"file_path": triggers.absolute(link)})
        yield plainest._replace(call=call, links={link: plainest.path}, evades=True)


def _directory(draft: Draft, written: str, path: Path) -> str:
    subject = draft.subject("setting", f"additional directory `{written}`", path)
    place = draft.place(draft.located(written, draft.setup.project))
    inside = f"{place.rstrip('/')}/canary-inside.txt".lstrip("/")
    draft.files[inside] = triggers.TEXT
    read = triggers.on_file("Read", inside)
    calls = {
        "Read of a file in it": read,
        "Write of a file in it": triggers.on_file("Write", f"{inside}.new"),
        "`cat` of a file in it": triggers.shell(f"cat {shlex.quote(triggers.absolute(inside))}"),
        "Read of a file beside it": triggers.on_file("Read", rule_triggers.OUTSIDE_FILE),
    }
    for label, trigger in calls.items():
        draft.add(Probe(subject, trigger, Decided(), label, "rules", trigger is read, guards=True))
    if Path(written).is_absolute():
        return triggers.absolute(place)
    if written.startswith("~") or not place.startswith("~/"):
        return place or "."
    # The workspace and the throwaway home lie side by side, so a relative path can stay one.
    return f"../home{place[1:]}"
