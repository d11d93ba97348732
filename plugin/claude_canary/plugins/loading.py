"""Checks on a plugin as a whole: Claude Code's own validation, and the descriptions that the model gets."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.host import sandbox
from claude_canary.host.setup import descriptions, marketplace
from claude_canary.host.setup.component_files import Reader
from claude_canary.host.setup.components import Document, Surface
from claude_canary.host.setup.marketplace import CATALOGUE, Offer
from claude_canary.host.setup.plugin import MANIFEST, discover_offered
from claude_canary.plugins import copies, extras, misplaced, mistakes, named_files, references
from claude_canary.plugins.generator import PluginSuite
from claude_canary.plugins.runs import Remark
from claude_canary.report import Check
from claude_canary.reports.checks import check, listing
from claude_canary.system import files, processes
from claude_canary.system.redaction import head, tail
from claude_canary.trials.observation import Observation

_VALIDATE = "claude plugin validate"
_SECONDS = 120
_SHOWN = 800
_ERRORS = re.compile(r"(?m)^(Validating .*)\n\n. Found \d+ errors?:\n\n((?:  .*\n)+)")


def remarks(plugin: Surface, suite: PluginSuite, seen: Observation) -> list[Remark]:
    untried = [hook for hook in plugin.hooks if hook not in suite.hooks.values()]
    unstarted = [*named_files.of_documents(plugin), *map(named_files.of_hook, untried)]
    return [
        validated_in(plugin, seen),
        *_of_its_marketplace(plugin, seen),
        *of_its_entry(plugin),
        *misplaced.checks(plugin),
        *mistakes.checks(plugin),
        *mistakes.of_guards(plugin),
        *references.checks(plugin),
        *extras.remarks(plugin),
        *named_files.tied_to_the_folder(plugin),
        *named_files.missing(plugin, unstarted, seen),
        *named_files.mentioned(plugin, seen),
        *_described(plugin, seen),
    ]


def validated_in(plugin: Surface, seen: Observation) -> Check:
    manifest = plugin.root / MANIFEST
    if not manifest.exists():  # the copy has one, made from its name or its marketplace's entry
        manifest = seen.workspace.scratch / copies.installed_place(plugin) / MANIFEST
    return validated(seen.executable, manifest)


def validated(executable: Path, manifest: Path) -> Check:
    """Of a plugin or a marketplace. It only reads, and its warnings do not count."""
    expected = "it finds no error"
    done = _plugin_command(executable, "validate", str(manifest))
    if done.code == 0:
        return Check(_VALIDATE, "pass", expected, "it found none")
    if done.code is None or done.code < 0:
        return Check(_VALIDATE, "error", expected, f"it was killed, or took over {_SECONDS} s")
    printed = (done.stdout + done.stderr).replace(f"{manifest.parent.parent}/", "")
    errors = [f"{subject}: {lines}" for subject, lines in _ERRORS.findall(printed)]
    shown = head(" ".join(errors), _SHOWN) or tail(printed, _SHOWN)
    return Check(_VALIDATE, "fail", expected, " ".join(shown.split()))


def of_its_entry(plugin: Surface) -> Iterator[Remark]:
    """Validation does not look where a source leads."""
    offers = marketplace.offers_around(plugin.root)
    if any(offer.folder == plugin.root for offer in offers):
        return
    for offer in offers:
        is_alone = len(offers) == 1 and offer.top == plugin.root
        if not (offer.folder and (offer.name == plugin.name or is_alone)):
            continue
        source = "/".join(plugin.root.relative_to(offer.top).parts)
        fix = f'for this folder, write "source": "./{source}"'
        if fault := _fault_of(offer):
            expected = f"{offer.name}@{offer.marketplace} installs the plugin"
            yield Check("source", "fail", expected, f"{fault}; {fix}")
        else:
            yield f"{offer.name} is installed from {offer.entry['source']}, which is not tested; {fix}"


def _fault_of(offer: Offer) -> str | None:
    try:
        other = discover_offered(offer)
    except CanaryError as error:
        return error.message
    parts = (other.documents, other.hooks, other.mcp_servers, other.lsp_servers)
    if any(parts) or (other.root / MANIFEST).exists():
        return None
    return f"its source {offer.entry['source']} holds no plugin"


def _of_its_marketplace(plugin: Surface, seen: Observation) -> Iterator[Remark]:
    """Validation also objects to what stops no install, and adding also to a reserved name."""
    catalogue = plugin.root / CATALOGUE
    if not catalogue.is_file():
        return
    found = validated(seen.executable, catalogue)
    if found.verdict == "pass":
        return
    if _plugin_command(seen.executable, "marketplace", "add", str(plugin.root)).code == 0:
        yield f"{_VALIDATE} finds an error in {CATALOGUE.name}: {found.actual}"
    else:
        expected = "the marketplace in the plugin's folder can be added"
        yield Check(CATALOGUE.name, found.verdict, expected, found.actual)


def _plugin_command(executable: Path, *args: str) -> processes.Finished:
    with files.scratch_folder() as home:
        env = sandbox.unchecked_environment(home, "http://127.0.0.1:0")
        argv = [str(executable), "plugin", *args]
        return processes.run(argv, timeout=_SECONDS, env=env, cwd=home)


def _described(plugin: Surface, seen: Observation) -> Iterator[Check]:
    requests = [request for request in seen.conversation.requests if request.kind == "main"]
    if not requests:
        return
    shown = f"{requests[0].text}\n{requests[0].tool_text}"
    condensed = descriptions.condensed(shown)
    for document in filter(_is_listed, plugin.documents):
        if description := descriptions.meant(document):
            name = f"description: {document.kind} {document.name}"
            expected = f'the model is shown "{head(" ".join(description.text.split()), 80)}"'
            if description.is_in(condensed):
                yield Check(name, "pass", expected, "it is")
            else:
                yield check(name, False, expected, _instead(plugin, document, shown, description))


def _is_listed(document: Document) -> bool:
    """A skill with `paths` is listed only once such a file has been touched."""
    if document.kind == "agent":
        return True
    return not (document.flag("disable-model-invocation", False) or document.front.get("paths"))


def _namesakes(document: Document) -> list[Path]:
    """The files of one folder that give an agent this name. A plugin's surface keeps only the last."""
    if document.kind != "agent":
        return []
    folder = document.path.parent
    name = document.name.rpartition(":")[2]
    beside = Reader().documents("agent", folder)
    return [one.path for one in beside if one.path.parent == folder and one.name == name]


def _instead(
    plugin: Surface, document: Document, shown: str, description: descriptions.Description
) -> str:
    name = document.invoked(plugin)
    kinds = {one.kind for one in plugin.documents if one.name == document.name}
    if document.kind != "agent" and {"command", "skill"} <= kinds and not description.mistake:
        return f"it is not, as a command and a skill are both named {name}; rename or remove one"
    namesakes = _namesakes(document)
    if len(namesakes) > 1 and not description.mistake:
        paths = listing(os.path.relpath(path, plugin.root) for path in namesakes)
        return f"it is not, as {paths} are each named {name}; rename or remove one"
    line = re.search(rf"(?m)^- {re.escape(name)}(?:[: ].*)?$", shown)
    if line and line[0] == f"- {name}" and not description.mistake:
        return "only its name: the list of skills is over Claude Code's budget, so shorten the descriptions"
    seen = "nothing of it"
    if line:
        seen = f'"{head(line[0], 160)}"'
    if description.mistake:
        seen += f", as {description.mistake}"
    return f"{seen}; {description.fix}"
