"""Attestations: the SHA-256 of every file in a folder, signed or not."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.formats import documents, tree
from claude_canary.formats.fields import Fields
from claude_canary.report import Check, Report, Result, Verdict, now, overall
from claude_canary.reports import outputs
from claude_canary.sharing import signatures
from claude_canary.sharing.compat.manifests import read_hash
from claude_canary.sharing.folders import entries, is_plain_file
from claude_canary.sharing.signatures import Signature
from claude_canary.system import files

FILE_NAME = "canary-attestation.json"
MAX_FILES = 40_000  # so that the attestation stays within what `documents` reads
_UNSIGNED = "sha256"


class Entry(NamedTuple):
    path: str
    sha256: str
    bytes: int


class Attestation(NamedTuple):
    entries: Sequence[Entry]
    excluded: Sequence[str]
    manifest_hash: str
    signature: Signature | None


def create(
    root: Path, output: Path, excluded: Sequence[str] = (), private_key: Path | None = None
) -> Report:
    outputs.check_replaceable(
        output, outputs.json_with("an attestation", "manifestHash", "algorithm")
    )
    paths = [path for path in _paths(root, excluded) if path != _inner(root, output)]
    if not 0 < len(paths) <= MAX_FILES:
        raise CanaryError(
            "USAGE",
            f"{root} holds {len(paths):,} files, and an attestation takes 1 to {MAX_FILES:,}",
        )
    for path in paths:
        if not is_plain_file(root / path):
            raise CanaryError(
                "USAGE",
                f"{root / path} is not a plain file",
                hint="remove it, or name it in --exclude",
            )
    listed = [
        Entry(path, files.digest(root / path), (root / path).stat().st_size) for path in paths
    ]
    payload = _payload(listed, excluded)
    signature = signatures.sign(payload, private_key) if private_key else None
    document = {
        "schemaVersion": 1,
        "algorithm": signature.algorithm if signature else _UNSIGNED,
        "createdAt": now(),
        "files": [entry._asdict() for entry in listed],
        "excluded": list(excluded),
        "manifestHash": hashlib.sha256(payload).hexdigest(),
        "publicKeyFingerprint": signature and signature.fingerprint,
        "signature": signature and signature.text,
    }
    written = json.dumps(
        {key: value for key, value in document.items() if value}, indent=2, ensure_ascii=False
    )
    if len(written) >= tree.MAX_CHARACTERS:
        raise CanaryError("FILE_TOO_LARGE", f"the attestation of {root} would be {tree.TOO_LONG}")
    files.write_text(output, written + "\n")
    summary = [
        f"Files attested: {len(listed):,}, {'signed' if signature else 'not signed'}",
        f"Wrote {output}",
    ]
    summary += [
        f"warning: --exclude {name} leaves nothing out; write a path inside {root}, with no wildcard"
        for name in excluded
        if _is_idle(root, name)
    ]
    data = {
        "output": str(output),
        "signed": bool(signature),
        "manifestHash": document["manifestHash"],
    }
    return Report("attest-create", "pass", summary, data={**data, "fileCount": len(listed)})


def load_attestation(path: Path) -> Attestation:
    node = documents.parse(files.read_text(path, tree.MAX_CHARACTERS), str(path), "json")
    with Fields(node, skip_nulls=True) as fields:
        fields.version("schemaVersion")
        fields.ignore("createdAt")
        algorithm = fields.choice("algorithm", (_UNSIGNED, signatures.SSH, signatures.PEM))
        fingerprint = fields.text("publicKeyFingerprint", None)
        text = fields.text("signature", "")
        listed = [
            Entry(one.text("path"), read_hash(one, "sha256"), one.integer("bytes", least=0))
            for one in fields.mappings("files", required=True)
        ]
        signature = None
        if text or algorithm != _UNSIGNED:
            signature = Signature(algorithm, fingerprint, text)
        return Attestation(
            listed, fields.strings("excluded", ()), read_hash(fields, "manifestHash"), signature
        )


def verify(
    root: Path, file: Path, excluded: Sequence[str] = (), public_key: Path | None = None
) -> Report:
    attestation = load_attestation(file)
    payload = _payload(attestation.entries, attestation.excluded)
    digest = hashlib.sha256(payload).hexdigest()
    verdict_of_hash: Verdict = "pass" if digest == attestation.manifest_hash else "fail"
    about = {
        "files": list(_differences(root, file, attestation, excluded)) or [_intact(attestation)],
        "list of files": [
            Check("manifestHash", verdict_of_hash, attestation.manifest_hash, digest)
        ],
    }
    if attestation.signature or public_key:
        about["signature"] = [_signed(payload, attestation.signature, public_key)]
    results = [
        Result(name, overall(check.verdict for check in checks), checks, file=file.as_posix())
        for name, checks in about.items()
    ]
    summary = [f"Files attested: {len(attestation.entries):,}"]
    if left_out := [*attestation.excluded, *excluded]:
        summary.append(f"Excluded: {', '.join(left_out)}")
    if not attestation.signature:
        summary.append(
            "It is not signed, so whoever can change the files can also write a new attestation."
        )
    failures = [
        f"{check.id}: {check.actual}"
        for one in results
        for check in one.checks
        if check.verdict != "pass"
    ]
    data = {"signed": bool(attestation.signature), "failures": failures}
    return Report(
        "attest-verify", overall(result.verdict for result in results), summary, results, data
    )


def _differences(
    root: Path, file: Path, attestation: Attestation, excluded: Sequence[str]
) -> Iterator[Check]:
    """Only what the walk finds is opened, so a listed path cannot lead out of the folder."""
    present = set(_paths(root, attestation.excluded))
    for entry in attestation.entries:
        if entry.path not in present:
            yield Check(
                f"missing: {entry.path}", "fail", f"SHA-256 {entry.sha256}", "there is no such file"
            )
        elif not is_plain_file(root / entry.path):
            yield Check(
                f"changed: {entry.path}",
                "fail",
                f"SHA-256 {entry.sha256}",
                "it is not a plain file",
            )
        elif (digest := files.digest(root / entry.path)) != entry.sha256:
            yield Check(
                f"changed: {entry.path}", "fail", f"SHA-256 {entry.sha256}", f"SHA-256 {digest}"
            )
    known = {_inner(root, file), *(entry.path for entry in attestation.entries)}
    if is_plain_file(root / FILE_NAME) and files.digest(root / FILE_NAME) == files.digest(file):
        known.add(FILE_NAME)
    for path in sorted(present - known):
        if not _is_excluded(path, excluded):
            yield Check(
                f"added: {path}", "fail", "only the attested files", "it is not in the attestation"
            )


def _intact(attestation: Attestation) -> Check:
    if not attestation.entries:
        return Check("files", "error", "at least one file", "the attestation lists none")
    return Check("files", "pass", "the attested files and no others", "they are as attested")


def _signed(payload: bytes, signature: Signature | None, public_key: Path | None) -> Check:
    if public_key is None:
        return Check(
            "signature",
            "error",
            "a signature by a key that you trust",
            "it is signed: give --public-key",
        )
    expected = f"a signature by the owner of {public_key}"
    if signature is None:
        return Check("signature", "fail", expected, "the attestation is not signed")
    if signatures.holds(payload, signature, public_key):
        return Check("signature", "pass", expected, "it holds")
    return Check(
        "signature", "fail", expected, "another key made it, or the attestation was changed since"
    )


def _payload(listed: Iterable[Entry], excluded: Sequence[str]) -> bytes:
    """What is hashed and signed. With nothing excluded, it is what claude-code-canary signs."""
    content: Any = [entry._asdict() for entry in listed]
    if excluded:
        content = {"files": content, "excluded": list(excluded)}
    return json.dumps(content, separators=(",", ":"), ensure_ascii=False).encode(
        errors="backslashreplace"
    )


def _paths(root: Path, excluded: Sequence[str]) -> list[str]:
    if not root.is_dir():
        raise CanaryError("USAGE", f"{root} is not a folder")
    found = entries(root, lambda folder: folder not in excluded)
    return sorted(path for path in found if not _is_excluded(path, excluded))


def _is_idle(root: Path, name: str) -> bool:
    """A plain name may be of a file that comes later."""
    is_there = (root / name).exists()
    starts_above = Path(name).exists() and _inner(root, Path(name))
    return name.startswith("/") or (not is_there and ("*" in name or bool(starts_above)))


def _is_excluded(path: str, excluded: Sequence[str]) -> bool:
    return any(path == name or path.startswith(name + "/") for name in excluded)


def _inner(root: Path, file: Path) -> str | None:
    place = file.parent.resolve() / file.name
    if place.is_relative_to(root.resolve()):
        return place.relative_to(root.resolve()).as_posix()
    return None
