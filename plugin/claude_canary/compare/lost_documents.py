"""Skills, commands, agents and imported files that Claude Code loaded only before a change."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from claude_canary.compare.ineffective import IMPORTING
from claude_canary.compare.unexercised import Change
from claude_canary.host.setup.component_files import Reader, markdown_below
from claude_canary.host.setup.components import Document
from claude_canary.host.setup.prose import prose_of
from claude_canary.report import Check
from claude_canary.reports.checks import listing
from claude_canary.suites.named_scripts import text_of
from claude_canary.system import git
from claude_canary.trials.observation import Observation

_LOADED_ON_DEMAND = re.compile(
    r"(?:.*/)?(?:(?:CLAUDE|AGENTS)\.md|\.claude/(?:skills|commands|agents|rules|output-styles)/.+)"
)
_IMPORT = re.compile(r"(?<![^\s*_])@([\w.][^\s#*]*(?<![.,;:!?)_]))")


class Loaded(NamedTuple):
    """What one run had. Paths are from the top of its workspace."""

    sources: Mapping[str, str]  # what Claude Code listed, by path, as "the agent reviewer"
    flawed: Mapping[str, tuple[str, str]]  # what it did not, each with its flaw
    imports: Mapping[str, str]  # each imported path, with the file that imports it
    texts: Mapping[str, str]  # of those that are there
    told: str  # the requests, which only a scripted run has


class Loss(NamedTuple):
    subject: str
    flaw: str = ""  # why it cannot be meant


def loaded_in(seen: Observation) -> Loaded:
    root = seen.workspace.root
    init = seen.stream.init
    agents = init.get("agents") or ()
    commands = [*(init.get("skills") or ()), *(init.get("slash_commands") or ())]
    reader = Reader()
    sources = {}
    flawed = {}
    for one in (
        *reader.documents("agent", root / ".claude/agents"),
        *reader.documents("command", root / ".claude/commands"),
        *reader.documents("skill", root / ".claude/skills"),
        *reader.misplaced_skills(root / ".claude/skills"),
    ):
        path = one.path.relative_to(root).as_posix()
        subject = f"/{one.name}"  # a command may become a skill
        listed: Sequence[str] = commands
        if one.kind == "agent":
            subject = f"the agent {one.name}"
            listed = agents
        if one.name in listed or str(one.front.get("name")) in listed:
            sources[path] = subject
        elif flaw := _flaw(one):
            flawed[path] = (subject, f"{path} {flaw}")
    imports, texts = _imports(root)
    told = "\n".join(request.text for request in seen.conversation.requests[:3])
    return Loaded(sources, flawed, imports, texts, told)


def _flaw(document: Document) -> str:
    """Without one, a setting or its own front matter may hide it on purpose."""
    if document.kind == "skill" and document.path.name != "SKILL.md":
        return f"must be .claude/skills/{document.name}/SKILL.md"
    missing = [key for key in ("name", "description") if not document.front.get(key)]
    if document.kind == "agent" and document.front and missing:
        return f'has no "{missing[0]}"'
    return ""


def _imports(root: Path) -> tuple[dict[str, str], dict[str, str]]:
    rules = [path.relative_to(root).as_posix() for path in markdown_below(root / ".claude/rules")]
    waiting = [*IMPORTING, *rules]
    imports = {}
    texts = {}
    for source in waiting:  # grows as imports are found
        if text := text_of(root / source):
            texts[source] = text
        for name in _IMPORT.findall(prose_of(text)):
            path = posixpath.normpath(posixpath.join(posixpath.dirname(source), name))
            if path not in imports and not path.startswith("../"):
                imports[path] = source
                waiting.append(path)
    return imports, texts


def between(change: Change, baseline: Sequence[Loaded], candidate: Sequence[Loaded]) -> list[Loss]:
    if not (baseline and candidate):
        return []
    found = [
        [*_of_documents(baseline[0], after), *_of_imports(change, baseline[0], after)]
        for after in candidate
    ]
    return [loss for loss in found[0] if all(loss in others for others in found)]


def _of_documents(before: Loaded, after: Loaded) -> Iterator[Loss]:
    flaws = dict(one for path, one in after.flawed.items() if path not in before.flawed)
    for path, subject in before.sources.items():
        if subject in after.sources.values():
            continue
        if path in after.flawed:
            yield Loss(subject, after.flawed[path][1])
        else:
            yield Loss(subject, flaws.get(subject, ""))


def _of_imports(change: Change, before: Loaded, after: Loaded) -> Iterator[Loss]:
    """A file that was deleted, or that each user is now to write, may be meant to be gone."""
    for path, source in after.imports.items():
        if path not in before.imports or path not in before.texts or path in after.texts:
            continue
        line = max(before.texts[path].splitlines(), key=len).strip()
        if line and line in after.told:
            continue
        moved = change.moves.get(path)
        is_lost = moved and not _LOADED_ON_DEMAND.fullmatch(moved) and line in before.told
        if is_lost and moved not in after.texts and not git.is_ignored(change.repository, path):
            yield Loss(path, f"{source} still imports it, and it has moved to {moved}")
        else:
            yield Loss(f"{path} (which {source} imports)")


def checks(losses: Sequence[Loss]) -> Iterator[Check]:
    for loss in losses:
        if loss.flaw:
            expected = f"Claude Code loads {loss.subject}, as in the baseline"
            yield Check(f"candidate.loads: {loss.subject}", "fail", expected, loss.flaw)


def warnings(losses: Sequence[Loss]) -> Iterator[str]:
    if gone := [loss.subject for loss in losses if not loss.flaw]:
        yield f"warning: only the baseline loads {listing(gone)}"
