"""Packs: folders of scenarios with a canary-pack.yml that lists the hash of each file."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.report import Check, Report, Result, overall
from claude_canary.scenarios.loading import load_scenario
from claude_canary.sharing.folders import crosses_link
from claude_canary.sharing.pack_file import load_pack
from claude_canary.system import files

MANIFEST = "canary-pack.yml"
MAX_BYTES = 64 * files.MIB


def inspect(folder: Path, allow_unsafe: bool = False) -> Report:
    return _inspected(folder, allow_unsafe)[0]


def install(folder: Path, target: Path, allow_unsafe: bool = False, force: bool = False) -> Report:
    """All is checked before anything is written, and the bytes that are written are the ones that were hashed."""
    report, contents = _inspected(folder, allow_unsafe)
    report = replace(report, kind="pack-install")
    if report.verdict != "pass":
        return replace(report, summary=[*report.summary, "Nothing was installed."])
    for path in contents:
        _refuse_harm(target, path, force)
    for path, content in contents.items():
        mode = 0o777 if (folder / path).stat().st_mode & 0o100 else 0o666
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        (target / path).unlink(missing_ok=True)  # it may be a hard link
        with open(os.open(target / path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(content)
    summary = [*report.summary, f"Files installed in {target}: {len(contents):,}"]
    return replace(report, summary=summary, data={**report.data, "target": str(target)})


def _inspected(folder: Path, allow_unsafe: bool) -> tuple[Report, dict[str, bytes]]:
    pack = load_pack(folder / MANIFEST)
    present = [path for path in pack.hashes if not crosses_link(folder, path) and (folder / path).is_file()]
    if sum((folder / path).stat().st_size for path in present) > MAX_BYTES:
        raise CanaryError("FILE_TOO_LARGE", f"{folder}: the pack is over the limit of {MAX_BYTES // files.MIB} MiB")
    contents = {path: (folder / path).read_bytes() for path in present}
    checks = {path: _hash_check(digest, contents.get(path)) for path, digest in pack.hashes.items()}
    verified = sorted(path for path, check in checks.items() if check.verdict == "pass")
    declared = " and ".join(key for key, wanted in pack.capabilities.items() if wanted)
    actual = f"it declares {declared}; read it, then give --allow-unsafe" if declared else "it declares none"
    consent = Check("capabilities", "fail" if declared and not allow_unsafe else "pass", "none, or consent", actual)
    results = [
        Result(name, check.verdict, [check], file=(folder / MANIFEST).as_posix())
        for name, check in [*checks.items(), ("capabilities", consent)]
    ]
    notices = list(_notices(folder, verified))
    summary = [
        f"{pack.name} {pack.version}" + (f": {pack.description}" if pack.description else ""),
        f"It declares {declared or 'no capabilities'}. That is its author's word: scenario files are code.",
        *notices,
    ]
    manifest = {
        "schemaVersion": 1,
        **{key: getattr(pack, key) for key in ("name", "version", "description", "capabilities")},
        "files": [{"path": path, "sha256": digest} for path, digest in pack.hashes.items()],
    }
    data = {"root": str(folder.absolute()), "manifest": manifest, "verifiedFiles": verified, "notices": notices}
    return Report("pack-inspect", overall(result.verdict for result in results), summary, results, data), contents


def _hash_check(digest: str, content: bytes | None) -> Check:
    actual = "it is missing, or not a plain file" if content is None else hashlib.sha256(content).hexdigest()
    return Check(f"files: {digest}", "pass" if actual == digest else "fail", f"SHA-256 {digest}", actual)


def _notices(folder: Path, paths: Sequence[str]) -> Iterator[str]:
    """What the pack's scenarios would do, whatever it declares."""
    for path in paths:
        if ".canary." not in Path(path).name:
            continue
        try:
            scenario = load_scenario(folder / path)
        except CanaryError as error:
            yield f"warning: {error}"
            continue
        calls = [use for step in scenario.script or () for use in step.tools if "command" in use.input]
        for command in (*scenario.setup, *(use.input["command"] for use in calls), *scenario.verify):
            yield f"{path} runs: {command}"
        if scenario.files:
            yield f"{path} writes, and so may set hooks in: {', '.join(scenario.files)}"
        if scenario.model == "live":
            yield f"{path} uses a live model, which costs money"


def _refuse_harm(target: Path, path: str, force: bool) -> None:
    place = target / path
    blocked = any(parent.exists() and not parent.is_dir() for parent in place.parents)
    if crosses_link(target, path) or place.is_dir() or blocked:
        raise CanaryError("FILE_EXISTS", f"a link, file or folder is in the way of {place}; nothing was installed")
    if place.exists() and not force:
        raise CanaryError("FILE_EXISTS", f"{place} exists, so nothing was installed", hint="replace it with --force")
