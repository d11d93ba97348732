"""A bundle's folder: writing it, and reading back what it says of itself."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary import __version__
from claude_canary.errors import CanaryError
from claude_canary.formats import documents
from claude_canary.formats.fields import Fields
from claude_canary.host.releases import own_platform
from claude_canary.report import Report, Result, now
from claude_canary.reports import markdown
from claude_canary.reports.runs import as_run
from claude_canary.sharing.bundles.fixture import Fixture
from claude_canary.sharing.folders import as_inner_path, entries, is_plain_file
from claude_canary.system import files

MANIFEST = "manifest.json"
SCENARIO = "scenario.yml"  # not *.canary.yml, which a suite's globs would find
RESULT = "result.json"
FIXTURE = "fixture"

_KIND = "repro-bundle"
_EARLIER_MARKER = ".claude-canary-repro.json"
_MOST_LISTED = 1000

_SH = """\
#!/bin/sh
# Runs this bundle's scenario. CANARY names the canary command if it is not on the PATH.
canary=${CANARY:-canary}
if ! command -v "$canary" >/dev/null; then
    echo "This needs Canary: put canary on the PATH, or set CANARY to its bin/canary." >&2
    exit 3
fi
exec "$canary" repro run "$(dirname "$0")" "$@"
"""
_POWERSHELL = """\
# Runs this bundle's scenario. CANARY names the canary command if it is not on the PATH.
$ErrorActionPreference = 'Stop'
$canary = if ($env:CANARY) { $env:CANARY } else { 'canary' }
& $canary repro run $PSScriptRoot @args
exit $LASTEXITCODE
"""
_README = """\
# Reproducing this failure

You need Canary (the `canary` command) and git. {cost}

```sh
sh reproduce.sh      # in PowerShell: ./reproduce.ps1
```

It runs on the Claude Code release that failed, and downloads that if need be; `-e PATH` names another.
Exit status 1 is a failure, and the last line says whether it is the same one.

A bundle is code: read `scenario.yml` and the hooks among its files before you run one that you were sent.
`manifest.json` lists every file, what was masked and what was left out.

"""


class Contents(NamedTuple):
    """All of it is redacted already."""

    result: Result
    scenario: str  # YAML
    fixture: Fixture
    in_git: bool
    plugin: str | None  # its folder in the bundle
    warnings: Sequence[str]


class Setting(NamedTuple):
    in_git: bool
    plugin: str | None
    executables: Sequence[str]  # relative to the bundle; an archive or a CI artifact loses the mode


def refuse_foreign(folder: Path, force: bool) -> None:
    """--force replaces a bundle, and never a folder of anything else."""
    if not folder.is_symlink() and (
        not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    ):
        return
    if folder.is_symlink() or not _is_bundle(folder):
        raise CanaryError(
            "FILE_EXISTS", f"{folder} exists and is no bundle", hint="choose another --output"
        )
    if not force:
        raise CanaryError("FILE_EXISTS", f"{folder} exists", hint="replace it with --force")


def spare_place(folder: Path) -> Path | None:
    """Where a bundle goes when it is replaced, if it holds anything that Canary did not write."""
    if not folder.exists() or _is_as_written(folder):
        return None
    whole = folder.resolve()
    places = (whole.with_name(f"{whole.name}.old-{number}") for number in count(1))
    return next(place for place in places if not os.path.lexists(place))


def write(folder: Path, contents: Contents, spare: Path | None) -> dict[str, Any]:
    """Returns the manifest. What was there stays until the new bundle is whole, and then goes to `spare`."""
    result = contents.result
    kept = {one.path: one for one in contents.fixture.kept}
    report = Report(
        "run", result.verdict, contents.warnings, [result], created_at=result.created_at
    )
    cost = "It spends money on a live model."
    if result.model == "scripted":
        cost = "The model is scripted: it needs no key."
    texts = {
        "README.md": _README.format(cost=cost) + markdown.render(report, result.name),
        "reproduce.sh": _SH,
        "reproduce.ps1": _POWERSHELL,
        SCENARIO: contents.scenario,
        RESULT: json.dumps(report.to_json(), indent=2) + "\n",
    }
    written = {path: text.encode(errors="backslashreplace") for path, text in texts.items()}
    written.update((path, one.content) for path, one in kept.items())
    executables = ["reproduce.sh", *(path for path, one in kept.items() if one.executable)]
    manifest = _manifest(contents, written, executables)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".canary-", dir=folder.parent) as scratch:
        draft = Path(scratch, "bundle")
        (draft / FIXTURE).mkdir(parents=True)
        for path, content in written.items():
            (draft / path).parent.mkdir(parents=True, exist_ok=True)
            (draft / path).write_bytes(content)
        for path in executables:
            (draft / path).chmod(0o755)
        files.write_json(draft / MANIFEST, manifest)
        if spare:
            folder.rename(spare)
        elif folder.exists():
            shutil.rmtree(folder)
        draft.rename(folder)
    return manifest


def load_setting(folder: Path) -> Setting:
    fields = Fields(documents.load(folder / MANIFEST), skip_nulls=True)
    fields.choice("kind", [_KIND])
    fields.version("schemaVersion")
    return Setting(
        fields.boolean("git"),
        fields.read("plugin", as_inner_path, None),
        fields.each("executable", as_inner_path),
    )


def _manifest(
    contents: Contents, written: Mapping[str, bytes], executables: Sequence[str]
) -> dict[str, Any]:
    result = contents.result
    fixture = contents.fixture
    return {
        "schemaVersion": 1,
        "kind": _KIND,
        "createdAt": now(),
        "canaryVersion": __version__,
        "platform": own_platform(),
        "scenario": result.name,
        "release": result.release,
        "model": result.model,
        "git": contents.in_git,
        "plugin": contents.plugin,
        "gitCommit": as_run(result).git_commit,
        "files": [
            {"path": path, "bytes": len(content), "sha256": hashlib.sha256(content).hexdigest()}
            for path, content in sorted(written.items())
        ],
        "executable": list(executables),
        "redacted": [one.path for one in fixture.kept if one.redacted],
        "leftOut": [
            {"path": path, "reason": why}
            for path, why in list(fixture.left_out.items())[:_MOST_LISTED]
        ],
        "leftOutCounts": dict(Counter(fixture.left_out.values())),
        "warnings": list(contents.warnings),
    }


def _is_as_written(folder: Path) -> bool:
    try:
        listed = files.json_object(folder / MANIFEST).get("files", ())
        hashes = {one["path"]: one["sha256"] for one in listed}
        return all(
            is_plain_file(folder / path)
            and hashes.get(path) == hashlib.sha256((folder / path).read_bytes()).hexdigest()
            for path in entries(folder)
            if path != MANIFEST
        )
    except (OSError, LookupError, TypeError):
        return False


def _is_bundle(folder: Path) -> bool:
    try:
        load_setting(folder)
    except CanaryError:
        return (folder / _EARLIER_MARKER).is_file()
    return True
