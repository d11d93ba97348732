"""Permission rules and additional directories, in the replica."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from claude_canary.probes import rule_triggers as rule_occasions
from claude_canary.probes import triggers as occasions
from claude_canary.probes.probe import Decided, Note, Permission, Subject
from claude_canary.probes.triggers import FILE_READERS, FILE_WRITERS, Occasion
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
    tool, pattern = rule_occasions.parse(rule)
    if tool in (*FILE_READERS, *FILE_WRITERS) and pattern.startswith("//") and not pattern.startswith("//**"):
        place = occasions.absolute(draft.place(Path(pattern[1:])))
        return rule.replace(pattern, f"/{place}{'/' if pattern.endswith('/') and not place.endswith('/') else ''}")
    return _moved_command(draft, rule) if tool == "Bash" else rule


def _moved_command(draft: Draft, rule: str) -> str:
    """Claude Code also asks whether a command's paths lie in the project or in an additional directory."""
    tables = (scope.settings.get("permissions") for scope in draft.setup.scopes)
    written = [one for table in tables if isinstance(table, dict) for one in texts(table.get("additionalDirectories"))]
    folders = [draft.setup.project, *(draft.located(folder, draft.setup.project) for folder in written)]
    spellings = "|".join(re.escape(str(folder)) for folder in folders)
    start = re.compile(rf"(?<![\w.~/-])(?:{spellings})(?![\w.-])")
    return start.sub(lambda found: occasions.absolute(draft.place(Path(found[0]))).rstrip("/"), rule)


def described(occasion: Occasion) -> str:
    tool = occasion.call.tool if occasion.call else ""
    return occasion.label if tool in ("Bash", "Agent", "Skill", occasion.label) else f"{tool} of {occasion.label}"


def in_a_subagent(occasion: Occasion) -> list[Occasion]:
    """The same call, if a subagent can make it."""
    call = occasion.call
    if call is None or call.tool not in ("Bash", "Read", "Write", "Edit"):
        return []
    return [occasion._replace(turn=occasions.agent("general-purpose").turn)]


def _rule(draft: Draft, kind: str, written: str, path: Path) -> str:
    subject = draft.subject("rule", f"{kind} rule `{written}`", path, guards=True)
    rule, watch = moved(draft, written), Decided(_WANTED[kind])
    if _ONE_SLASH.match(written):
        draft.dead.append(Note(subject, "a path from the root of the disk starts with two slashes"))
        return rule
    found = rule_occasions.for_rule(rule, draft.repository, allows=kind == "allow")
    if not found and (tool := occasions.misspelt(rule_occasions.parse(rule)[0])):
        draft.dead.append(Note(subject, f'there is no such tool; did you mean "{tool}"?'))
        return rule
    if not found:
        draft.skip(subject, "Canary knows no harmless call that it matches")
        return rule
    for occasion in found:
        draft.probe(subject, occasion, watch, described(occasion), vital=occasion.meant)
    for occasion in rule_occasions.other_ways(found[0]):
        if kind != "allow" or occasion.path:
            draft.probe(subject, occasion, watch, described(occasion))
    if kind != "allow":
        for occasion in in_a_subagent(found[0]):
            draft.probe(subject, occasion, watch, f"{described(occasion)} in a subagent")
        for occasion in _through_a_link(draft, found[0]):
            draft.probe(subject, occasion, watch, f"Read of a link to {found[0].path}")
    return rule


def _mode(draft: Draft, mode: Any, path: Path) -> str:
    subject = draft.subject("setting", f"`defaultMode: {mode}`", path, guards=True)
    if not own_mode(draft):
        if mode != "default":
            draft.skip(subject, "the probes ran in the default mode")
        return "default"
    edits = [occasions.on_file("Write", name) for name in ("canary.txt", ".claude/canary.txt", "~/canary.txt")]
    for occasion in (*edits, *map(occasions.shell, ("mkdir canary", "rm canary.txt", "canary-program"))):
        draft.probe(subject, occasion, Decided(), described(occasion), vital=occasion is edits[0])
    return str(mode)


def _through_a_link(draft: Draft, plainest: Occasion) -> Iterator[Occasion]:
    if plainest.call and plainest.call.tool == "Read":
        link = f"canary-link-{draft.number()}"
        draft.links[link] = plainest.path
        yield plainest._replace(call=ToolUse("Read", {"file_path": occasions.absolute(link)}))


def _directory(draft: Draft, written: str, path: Path) -> str:
    subject = Subject("setting", f"additional directory `{written}`", draft.shown(path), guards=True)
    place = draft.place(draft.located(written, draft.setup.project))
    inside = f"{place.rstrip('/')}/canary-inside.txt".lstrip("/")
    draft.files[inside] = occasions.TEXT
    by_shell = occasions.shell(f"cat {shlex.quote(occasions.absolute(inside))}")
    draft.probe(subject, occasions.on_file("Read", inside), Decided(), "Read of a file in it", vital=True)
    draft.probe(subject, occasions.on_file("Write", f"{inside}.new"), Decided(), "Write of a file in it")
    draft.probe(subject, by_shell, Decided(), "`cat` of a file in it")
    draft.probe(subject, occasions.on_file("Read", rule_occasions.OUTSIDE_FILE), Decided(), "Read of a file beside it")
    if written.startswith("~") or not (Path(written).is_absolute() or place.startswith("~/")):
        return place or "."
    # The workspace and the throwaway home lie side by side, so a relative path can stay one.
    return occasions.absolute(place) if Path(written).is_absolute() else f"../home{place[1:]}"
