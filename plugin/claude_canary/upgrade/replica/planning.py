"""From a setup to its replica, and all the probes that exercise it."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.host.setup import folders
from claude_canary.host.setup.discovery import Scope, Setup
from claude_canary.host.setup.plugin import MANIFEST
from claude_canary.probes import recorder, stand_ins, triggers
from claude_canary.probes.probe import Note, Probe, Subject
from claude_canary.probes.recorder import Recorder
from claude_canary.probes.triggers import FILE_WRITERS
from claude_canary.scenarios.scenario import ToolUse
from claude_canary.system import git
from claude_canary.upgrade.replica import (
    everyday,
    faults,
    hooks,
    instructions,
    permissions,
    plugins,
    servers,
    settings,
    tour,
)
from claude_canary.upgrade.replica.documents import Documents
from claude_canary.upgrade.replica.draft import Draft, as_json

PROBE_LIMIT = 20_000

_SETTINGS = {
    "user": "~/.claude/settings.json",
    "project": ".claude/settings.json",
    "local": ".claude/settings.local.json",
}
_NESTED_SETTINGS = re.compile(r"/\.claude/settings(?:\.local)?\.json$")
_PROFILES = (".bashrc", ".zshrc")


class Replica(NamedTuple):
    files: Mapping[str, str]  # by their paths as a scenario spells them
    links: Mapping[str, str]
    plugin_folders: Sequence[str]
    servers: Sequence[str]
    variables: Sequence[str]  # that its settings set
    keeps_mode: bool  # whether rules and hooks are probed in the user's permission mode
    in_repository: bool
    status_line: Recorder | None

    def has(self, path: str) -> bool:
        """Whether this is one of its files, by whichever links."""
        return self.real_place(path) in self.files

    def real_place(self, path: str) -> str:
        return _behind_links(path, self.links)


class Plan(NamedTuple):
    replica: Replica
    probes: Sequence[Probe]
    dead: Sequence[Note]  # what cannot work on any release
    not_probed: Sequence[Note]
    has_setup: bool  # whether anything of the user's is in the replica


def plan(setup: Setup, home: Path, repository: Sequence[str]) -> Plan:
    draft = Draft(setup, home, repository)
    documents = Documents(draft)
    kept = [_replicate_scope(draft, documents, scope) for scope in setup.scopes]
    for _, plugin in setup.plugins:
        plugins.replicate(draft, documents, plugin)
    documents.probe_preloading()
    settings.replicate_output_style(draft)
    stand_in_servers = servers.replicate(draft)
    instructions.replicate(draft)
    everyday.add(draft)
    tour.add(draft, documents.toured_agents, documents.toured_skills)
    draft.files["~/.claude.json"] = _state(draft, stand_in_servers)
    _note_the_rest(draft)
    if len(draft.probes) > PROBE_LIMIT:
        message = f"this setup needs more than the limit of {PROBE_LIMIT:,} probes"
        raise CanaryError("TOO_LARGE", message, unmeasured=True)
    files = {_behind_links(path, draft.links): text for path, text in draft.files.items()}
    replica = Replica(
        files={**files, **stand_ins.SCRIPTS, **recorder.SCRIPTS},
        links=draft.links,
        plugin_folders=[plugins.folder_of(plugin) for _, plugin in setup.plugins],
        servers=stand_in_servers.names,
        variables=list(draft.variables),
        keeps_mode=permissions.own_mode(draft),
        in_repository=git.root(setup.project) is not None,
        status_line=draft.status_line,
    )
    probes = _feasible(draft, replica)
    has_setup = any(kept) or bool(draft.owners) or any(probe.subject.is_users for probe in probes)
    return Plan(replica, probes, draft.dead, draft.not_probed, has_setup)


def _replicate_scope(draft: Draft, documents: Documents, scope: Scope) -> bool:
    """Says whether any of its settings is kept."""
    written = scope.settings
    path = scope.settings_path
    copy: dict[str, Any] = settings.replicate(draft, scope)
    if isinstance(written.get("permissions"), dict):
        copy["permissions"] = permissions.replicate(draft, written["permissions"], path)
    if scope.surface.hooks:
        copy["hooks"] = hooks.replicate(draft, scope.surface.hooks)
    for key in faults.add_shapes(copy, written):
        draft.skip(draft.subject("setting", f"`{key}`", path), faults.REASON)
    has_settings = any(copy.values()) or False in copy.values()
    if configs := plugins.option_values(draft, scope):
        copy["pluginConfigs"] = configs
    if scope.name == "user":
        copy.update(stand_ins.SAFE_SETTINGS)
    place = _SETTINGS[scope.name]
    if copy and draft.place(path) != place:  # as where the project is the home, or a work tree
        place = _behind_links(place, draft.links) if scope.name == "local" else place
        draft.files[place] = as_json(_merged(json.loads(draft.files.get(place, "{}")), copy))
    elif copy:
        draft.write(path, as_json(copy))
    for document in scope.surface.documents:
        draft.write(document.path, documents.replicate(document))
    return has_settings


def _merged(lower: Any, higher: Any) -> Any:
    """As Claude Code merges two settings files."""
    if isinstance(lower, dict) and isinstance(higher, dict):
        return {**lower, **{key: _merged(lower.get(key), value) for key, value in higher.items()}}
    if isinstance(lower, list) and isinstance(higher, list):
        return [*lower, *higher]
    return higher


def _state(draft: Draft, stand_in_servers: servers.Servers) -> str:
    project = {
        "hasTrustDialogAccepted": True,
        "hasClaudeMdExternalIncludesApproved": instructions.may_import_from_outside(draft),
        "hasClaudeMdExternalIncludesWarningShown": True,
        "mcpServers": stand_in_servers.local,
    }
    return as_json({"mcpServers": stand_in_servers.user, "projects": {"{{workspace}}": project}})


def _note_the_rest(draft: Draft) -> None:
    for warning in draft.setup.warnings:
        draft.skip(Subject("setting", "a part of the setup"), draft.redacted(warning))
    project = draft.setup.project
    nested = [project / name for name in filter(_NESTED_SETTINGS.search, draft.repository)]
    for path in filter(None, [folders.passed_over_settings(project), *nested]):
        subject = draft.subject("setting", "another project's settings", path)
        draft.skip(subject, "they apply to sessions started in that folder, so run the check there")
    if unlike := folders.unlike_here(project):
        draft.skip(Subject("setting", "a session in the working folder"), unlike)
    if shared := folders.checkouts_local_settings(project):
        subject = draft.subject("setting", "whether the checkout's local settings apply", shared)
        draft.skip(subject, f"both releases got them; they do from {folders.SHARES_LOCAL_SETTINGS}")
    probed = [plugin.root for _, plugin in draft.setup.plugins]
    for name in draft.repository:
        folder = name.removesuffix(f"/{MANIFEST.as_posix()}")
        if folder != name and (project / folder).resolve() not in probed:
            subject = draft.subject("setting", "a plugin in the project", project / folder)
            draft.skip(subject, f"to probe it, add --plugin {folder}")
    for path in (draft.home / name for name in _PROFILES):
        if path.is_file():
            subject = draft.subject("setting", "your shell's profile", path)
            draft.skip(subject, "it is code of yours, so the replica's shell starts without it")


def _feasible(draft: Draft, replica: Replica) -> list[Probe]:
    """No probe's file may have to be a folder too, or overwrite the replica."""
    own = {*replica.files, *replica.links}
    paths = {*own, *(probe.trigger.path for probe in draft.probes)}
    folders = {".git", "~/.tmp"}
    for path in paths:
        folders.update(map(str, PurePosixPath(path).parents))
    kept = []
    for probe in draft.probes:
        path = probe.trigger.path
        above = map(str, PurePosixPath(path).parents)
        if path in folders or any(folder in replica.files for folder in above):
            continue
        if replica.has(path):
            probe = _sparing_the_replica(probe)
        kept.append(probe)
    lost = {probe.subject for probe in draft.probes} - {probe.subject for probe in kept}
    for subject in sorted(lost):
        draft.skip(subject, "its sample paths collide with others")
    return kept


def _behind_links(path: str, links: Mapping[str, str]) -> str:
    for _ in links:  # one can lead to another
        steps = (path, *map(str, PurePosixPath(path).parents))
        link = next((step for step in steps if step in links), None)
        if link is None:
            break
        path = (links[link].rstrip("/") + path.removeprefix(link)).lstrip("/")
    return path


def _sparing_the_replica(probe: Probe) -> Probe:
    """A probe about a file of the replica itself, which blank lines do not change."""
    trigger = probe.trigger
    if trigger.call is None or trigger.call.tool not in FILE_WRITERS:
        return probe
    given = {
        "file_path": triggers.absolute(trigger.path),
        "old_string": "\n",
        "new_string": "\n\n",
        "replace_all": True,
    }
    edit = trigger._replace(call=ToolUse("Edit", given), again=(), files={trigger.path: ""})
    return probe._replace(trigger=edit)
