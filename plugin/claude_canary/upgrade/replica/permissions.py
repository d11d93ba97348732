"""Permission rules and additional directories, in the replica."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from claude_canary.probes import rule_triggers, triggers
from claude_canary.probes.probe import Decided, Note, Permission, Subject
from claude_canary.probes.triggers import FILE_READERS, FILE_WRITERS, Trigger
from claude_canary.scenarios.scenario import ToolUse
from claude_canary.upgrade.replica.draft import Draft

_WANTED: Mapping[str, tuple[Permission, ...]] = {
    "deny": ("refused", "unavailable"),
    "ask": ("asked",),
    "allow": ("allowed",),
}
# One slash starts from the folder of the settings.
_ONE_SLASH = re.compile(r"(?:Read|Edit|Write)\(/(?:home|Users|root|etc)/")


def replicate(draft: Draft, permissions: Mapping[str, Any], path: Path) -> dict[str, Any]:
    copy: dict[str, Any] = {}
    for kind in _WANTED:
        copy[kind] = [_rule(draft, kind, rule, path) for rule in texts(permissions.get(kind))]
    copy["additionalDirectories"] = [
        _directory(draft, folder, path) for folder in texts(permissions.get("additionalDirectories"))
    ]
    if "defaultMode" in permissions and permissions["defaultMode"] == draft.setup.setting("permissions")["defaultMode"]:
        copy["defaultMode"] = _mode(draft, permissions["defaultMode"], path)
    switches = {key: value for key, value in permissions.items() if key.startswith("disable")}
    return {**switches, **{key: value for key, value in copy.items() if value}}


def own_mode(draft: Draft) -> bool:
    """Whether the probes run in the user's mode. The others hide prompts, need a live model, or refuse root."""
    mode = draft.setup.setting("permissions").get("defaultMode")
    return bool(mode == "acceptEdits" or (mode == "bypassPermissions" and os.geteuid() != 0))


def texts(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def moved(draft: Draft, rule: str) -> str:
    """The rule without secrets, and about the throwaway folders where it names a path from the root of the disk."""
    rule = draft.redacted(rule)
    tool, pattern = rule_triggers.parse(rule)
    if tool in (*FILE_READERS, *FILE_WRITERS) and pattern.startswith("//") and not pattern.startswith("//**"):
        place = triggers.absolute(draft.place(Path(pattern[1:])))
        return rule.replace(pattern, f"/{place}{'/' if pattern.endswith('/') and not place.endswith('/') else ''}")
    return _moved_command(draft, rule) if tool == "Bash" else rule


def _moved_command(draft: Draft, rule: str) -> str:
    """Claude Code also asks whether a command's paths lie in the project or in an additional directory."""
    tables = (scope.settings.get("permissions") for scope in draft.setup.scopes)
    written = [one for table in tables if isinstance(table, dict) for one in texts(table.get("additionalDirectories"))]
    folders = [draft.setup.project, *(draft.located(folder, draft.setup.project) for folder in written)]
    spellings = "|".join(re.escape(str(folder)) for folder in folders)
    start = re.compile(rf"(?<![\w.~/-])(?:{spellings})(?![\w.-])")
    return start.sub(lambda found: triggers.absolute(draft.place(Path(found[0]))).rstrip("/"), rule)


def described(trigger: Trigger) -> str:
    tool = trigger.call.tool if trigger.call else ""
    return trigger.label if tool in ("Bash", "Agent", "Skill", trigger.label) else f"{tool} of {trigger.label}"


def in_a_subagent(trigger: Trigger) -> list[Trigger]:
    """The same call, if a subagent can make it."""
    call = trigger.call
    if call is None or call.tool not in ("Bash", "Read", "Write", "Edit"):
        return []
    return [trigger._replace(turn=triggers.agent("general-purpose").turn)]


def _rule(draft: Draft, kind: str, written: str, path: Path) -> str:
    subject = draft.subject("rule", f"{kind} rule `{written}`", path, guards=True)
    rule, watch = moved(draft, written), Decided(_WANTED[kind])
    if _ONE_SLASH.match(written):
        draft.dead.append(Note(subject, "a path from the root of the disk starts with two slashes"))
        return rule
    found = rule_triggers.for_rule(rule, draft.repository, allows=kind == "allow")
    if not found and (tool := triggers.misspelt(rule_triggers.parse(rule)[0])):
        draft.dead.append(Note(subject, f'there is no such tool; did you mean "{tool}"?'))
        return rule
    if not found:
        draft.skip(subject, "Canary knows no harmless call that it matches")
        return rule
    for trigger in found:
        draft.probe(subject, trigger, watch, described(trigger), vital=trigger.meant)
    for trigger in rule_triggers.other_ways(found[0]):
        if kind != "allow" or trigger.path:
            draft.probe(subject, trigger, watch, described(trigger))
    if kind != "allow":
        for trigger in in_a_subagent(found[0]):
            draft.probe(subject, trigger, watch, f"{described(trigger)} in a subagent")
        for trigger in _through_a_link(draft, found[0]):
            draft.probe(subject, trigger, watch, f"Read of a link to {found[0].path}")
    return rule


def _mode(draft: Draft, mode: Any, path: Path) -> str:
    subject = draft.subject("setting", f"`defaultMode: {mode}`", path, guards=True)
    if not own_mode(draft):
        if mode != "default":
            draft.skip(subject, "the probes ran in the default mode")
        return "default"
    edits = [triggers.on_file("Write", name) for name in ("canary.txt", ".claude/canary.txt", "~/canary.txt")]
    for trigger in (*edits, *map(triggers.shell, ("mkdir canary", "rm canary.txt", "canary-program"))):
        draft.probe(subject, trigger, Decided(), described(trigger), vital=trigger is edits[0])
    return str(mode)


def _through_a_link(draft: Draft, plainest: Trigger) -> Iterator[Trigger]:
    if plainest.call and plainest.call.tool == "Read":
        link = f"canary-link-{draft.number()}"
        draft.links[link] = plainest.path
        yield plainest._replace(call=ToolUse("Read", {"file_path": triggers.absolute(link)}))


def _directory(draft: Draft, written: str, path: Path) -> str:
    subject = Subject("setting", f"additional directory `{written}`", draft.shown(path), guards=True)
    place = draft.place(draft.located(written, draft.setup.project))
    inside = f"{place.rstrip('/')}/canary-inside.txt".lstrip("/")
    draft.files[inside] = triggers.TEXT
    by_shell = triggers.shell(f"cat {shlex.quote(triggers.absolute(inside))}")
    draft.probe(subject, triggers.on_file("Read", inside), Decided(), "Read of a file in it", vital=True)
    draft.probe(subject, triggers.on_file("Write", f"{inside}.new"), Decided(), "Write of a file in it")
    draft.probe(subject, by_shell, Decided(), "`cat` of a file in it")
    draft.probe(subject, triggers.on_file("Read", rule_triggers.OUTSIDE_FILE), Decided(), "Read of a file beside it")
    if written.startswith("~") or not (Path(written).is_absolute() or place.startswith("~/")):
        return place or "."
    # The workspace and the throwaway home lie side by side, so a relative path can stay one.
    return triggers.absolute(place) if Path(written).is_absolute() else f"../home{place[1:]}"
