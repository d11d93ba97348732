"""Packs: folders of scenarios with a canary-pack.yml that lists the hash of each file."""

from __future__ import annotations

import hashlib
import os
import stat
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.report import Check, Report, Result, overall
from claude_canary.reports.checks import check
from claude_canary.scenarios.loading import load_scenario
from claude_canary.sharing.folders import crosses_link
from claude_canary.sharing.pack_file import Pack, load_pack
from claude_canary.system import files

MANIFEST = "canary-pack.yml"
MAX_BYTES = 64 * files.MIB
_SCENARIO_ENDINGS = (".canary.yml", ".canary.yaml", ".canary.toml")


def inspect(folder: Path, allow_unsafe: bool = False) -> Report:
    return _inspected(folder, allow_unsafe)[0]


def install(folder: Path, target: Path, allow_unsafe: bool = False, force: bool = False) -> Report:
    """All is checked before anything is written, and the bytes that are written are the ones that were hashed."""
    report, contents = _inspected(folder, allow_unsafe)
    report = replace(report, kind="pack-install")
    if report.verdict != "pass":
        return report.with_lines("Nothing was installed.")
    for path in contents:
        _refuse_harm(target, path, force)
    for path, content in contents.items():
        _write(target / path, content, like=folder / path)
    report = report.with_lines(f"Files installed in {target}: {len(contents):,}")
    return report.with_data({"target": str(target)})


def _write(place: Path, content: bytes, like: Path) -> None:
    mode = 0o666
    if like.stat().st_mode & stat.S_IXUSR:
        mode = 0o777
    place.parent.mkdir(parents=True, exist_ok=True)
    place.unlink(missing_ok=True)  # it may be a hard link
    with open(os.open(place, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.write(content)


def _inspected(folder: Path, allow_unsafe: bool) -> tuple[Report, dict[str, bytes]]:
    pack = load_pack(folder / MANIFEST)
    contents = _contents(folder, pack)
    hashes = {path: _hash_check(digest, contents.get(path)) for path, digest in pack.hashes.items()}
    verified = sorted(path for path, found in hashes.items() if found.verdict == "pass")
    declared = " and ".join(key for key, wanted in pack.capabilities.items() if wanted)
    checks = {path: [found] for path, found in hashes.items()}
    for path in verified:
        checks[path] += _unloadable(folder / path)
    results = []
    for name, found in [*checks.items(), ("capabilities", [_consent(declared, allow_unsafe)])]:
        verdict = overall(one.verdict for one in found)
        results.append(Result(name, verdict, found, file=(folder / MANIFEST).as_posix()))

    title = f"{pack.name} {pack.version}"
    if pack.description:
        title += f": {pack.description}"
    caution = "That is its author's word: scenario files are code."
    notices = list(_notices(folder, verified))
    summary = [title, f"It declares {declared or 'no capabilities'}. {caution}", *notices]
    data = {
        "root": str(folder.absolute()),
        "manifest": _manifest_json(pack),
        "verifiedFiles": verified,
        "notices": notices,
    }
    verdict = overall(result.verdict for result in results)
    return Report("pack-inspect", verdict, summary, results, data), contents


def _contents(folder: Path, pack: Pack) -> dict[str, bytes]:
    inside = [path for path in pack.hashes if not crosses_link(folder, path)]
    present = [path for path in inside if (folder / path).is_file()]
    if sum((folder / path).stat().st_size for path in present) > MAX_BYTES:
        message = f"{folder}: the pack is over the limit of {MAX_BYTES // files.MIB} MiB"
        raise CanaryError("FILE_TOO_LARGE", message)
    return {path: (folder / path).read_bytes() for path in present}


def _manifest_json(pack: Pack) -> dict[str, object]:
    return {
        "schemaVersion": 1,
        "name": pack.name,
        "version": pack.version,
        "description": pack.description,
        "capabilities": pack.capabilities,
        "files": [{"path": path, "sha256": digest} for path, digest in pack.hashes.items()],
    }


def _consent(declared: str, allow_unsafe: bool) -> Check:
    actual = "it declares none"
    if declared:
        actual = f"it declares {declared}; read it, then give --allow-unsafe"
    return check("capabilities", allow_unsafe or not declared, "none, or consent", actual)


def _hash_check(digest: str, content: bytes | None) -> Check:
    actual = "it is missing, or not a plain file"
    if content is not None:
        actual = hashlib.sha256(content).hexdigest()
    return check(f"files: {digest}", actual == digest, f"SHA-256 {digest}", actual)


def _unloadable(path: Path) -> Iterator[Check]:
    """Such a scenario cannot run, and what it would do cannot be shown."""
    if path.name.endswith(_SCENARIO_ENDINGS):
        try:
            load_scenario(path)
        except CanaryError as error:
            yield Check("scenario", "fail", "it can be read", str(error))


def _notices(folder: Path, paths: Sequence[str]) -> Iterator[str]:
    """What the pack's scenarios would do, whatever it declares."""
    for path in paths:
        if ".canary." not in Path(path).name:
            continue
        try:
            scenario = load_scenario(folder / path)
        except CanaryError as error:
            if not path.endswith(_SCENARIO_ENDINGS):
                yield f"warning: {error}"
            continue
        commands = list(scenario.setup)
        for step in scenario.script or ():
            commands += [use.input["command"] for use in step.tools if "command" in use.input]
        for command in [*commands, *scenario.verify]:
            yield f"{path} runs: {command}"
        if scenario.files:
            yield f"{path} writes, and so may set hooks in: {', '.join(scenario.files)}"
        if scenario.model == "live":
            yield f"{path} uses a live model, which costs money"


def _refuse_harm(target: Path, path: str, force: bool) -> None:
    place = target / path
    blocked = any(parent.exists() and not parent.is_dir() for parent in place.parents)
    if crosses_link(target, path) or place.is_dir() or blocked:
        message = f"a link, file or folder is in the way of {place}; nothing was installed"
        raise CanaryError("FILE_EXISTS", message)
    if place.exists() and not force:
        message = f"{place} exists, so nothing was installed"
        raise CanaryError("FILE_EXISTS", message, hint="replace it with --force")
