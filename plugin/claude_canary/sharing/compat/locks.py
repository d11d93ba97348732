"""canary.lock: the release, platform and evidence that a project relies on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary import __version__
from claude_canary.errors import CanaryError
from claude_canary.formats import documents, tree
from claude_canary.formats.fields import Fields
from claude_canary.host import releases
from claude_canary.report import Check, Report, Result, now, overall
from claude_canary.sharing.compat.manifests import MODELS, Manifest, read_hash, read_release
from claude_canary.system import files


class Pin(NamedTuple):
    component: str
    component_version: str | None
    suite_hash: str
    evidence_hash: str
    model: str

    def to_json(self) -> dict[str, Any]:
        if self.component_version:
            version = {"componentVersion": self.component_version}
        else:
            version = {}
        hashes = {"suiteHash": self.suite_hash, "evidenceHash": self.evidence_hash}
        return {"component": self.component, **version, **hashes, "model": self.model}


class Lock(NamedTuple):
    release: str
    platform: str
    pins: Sequence[Pin]

    def to_json(self) -> dict[str, Any]:
        return {
            "schemaVersion": 1,
            "canaryVersion": __version__,
            "claudeCode": self.release,
            "platform": self.platform,
            "suites": [pin.to_json() for pin in self.pins],
            "generatedAt": now(),
        }


class Stated(NamedTuple):
    """What the user says that they have."""

    executable: str | None = None
    release: str | None = None
    platform: str | None = None
    manifests: Sequence[Manifest] | None = None


def create_lock(manifests: Sequence[Manifest]) -> Lock:
    settings = sorted({f"{one.release} on {one.platform}" for one in manifests})
    if len(settings) != 1:
        message = f"a lock pins one release on one platform, and these manifests have {', '.join(settings) or 'none'}"
        raise CanaryError("USAGE", message)
    for one in manifests:
        if one.result != "pass":
            raise CanaryError("UNFOUNDED_CLAIM", f"only a pass can be locked: {one}")
    pins = [
        Pin(one.component, one.component_version, one.suite_hash, one.evidence_hash, one.model)
        for one in manifests
    ]
    return Lock(manifests[0].release, manifests[0].platform, pins)


def load_lock(path: Path) -> Lock:
    node = documents.parse(files.read_text(path, tree.MAX_CHARACTERS), str(path), "json")
    with Fields(node, skip_nulls=True) as fields:
        fields.version("schemaVersion")
        fields.ignore("canaryVersion", "generatedAt")
        pins = [_pin(one) for one in fields.mappings("suites", required=True)]
        if not pins:
            raise fields.error('"suites" must not be empty', key="suites")
        return Lock(read_release(fields), fields.text("platform"), pins)


def check_lock(path: Path, stated: Stated) -> Report:
    lock = load_lock(path)
    platform = stated.platform or releases.own_platform()
    about = {
        "Claude Code": list(_releases(lock, stated)),
        "platform": [
            _same(
                "platform", lock.platform, platform, "stated" if stated.platform else "this machine"
            )
        ],
    }
    if stated.manifests is not None:
        for pin in lock.pins:
            about.setdefault(f"evidence for {pin.component}", []).extend(
                _evidence(pin, lock, stated.manifests)
            )
    results = [
        Result(name, overall(check.verdict for check in checks), checks, file=path.as_posix())
        for name, checks in about.items()
    ]
    summary = [
        *(f"{one.name}: {one.checks[-1].actual}" for one in results[:2] if one.verdict == "pass"),
        *(
            f"Locked: {pin.component}, {pin.model} model, evidence {pin.evidence_hash[:12]}"
            for pin in lock.pins
        ),
    ]
    if stated.manifests is None:
        summary.append("The evidence itself was not checked: give --manifests.")
    summary += _earlier_failures(lock, stated.manifests or ())
    problems = [check for result in results for check in result.checks if check.verdict != "pass"]
    failures = [f"{check.id}: locked {check.expected}; found {check.actual}" for check in problems]
    pins = [pin.to_json() for pin in lock.pins]
    data = {
        "claudeCode": lock.release,
        "platform": lock.platform,
        "suites": pins,
        "failures": failures,
    }
    return Report(
        "lock-check", overall(result.verdict for result in results), summary, results, data
    )


def _pin(fields: Fields) -> Pin:
    hashes = read_hash(fields, "suiteHash"), read_hash(fields, "evidenceHash")
    model = fields.choice("model", MODELS, "unknown")
    return Pin(fields.text("component"), fields.text("componentVersion", None), *hashes, model)


def _releases(lock: Lock, stated: Stated) -> Iterator[Check]:
    """A stated release stands alone only where nothing is installed, or for another machine's platform."""
    if stated.release:
        yield _same("claudeCode", lock.release, stated.release, "stated")
        if not stated.executable and stated.platform not in (None, releases.own_platform()):
            return
    executable = stated.executable or "claude"
    try:
        installed = releases.version_of(executable)
    except CanaryError as error:
        if stated.executable or not stated.release:
            yield Check(
                "claudeCode",
                "error",
                lock.release,
                f"{error.message}; install it, or name it with -e",
            )
        return
    if installed is None:
        yield Check(
            "claudeCode", "error", lock.release, f"`{executable} --version` names no release"
        )
    else:
        yield _same("claudeCode", lock.release, installed, "installed")


def _evidence(pin: Pin, lock: Lock, manifests: Sequence[Manifest]) -> list[Check]:
    named = [one for one in manifests if (one.component, one.component_version) == pin[:2]]
    if not named:
        return [Check("suites", "fail", "@".join(filter(None, pin[:2])), "no manifest for it")]
    here = [
        one for one in named if (one.release, one.platform) == (lock.release, lock.platform)
    ] or named
    manifest = next((one for one in here if one.evidence_hash == pin.evidence_hash), here[-1])
    return [
        _same("claudeCode", lock.release, manifest.release, "manifest"),
        _same("platform", lock.platform, manifest.platform, "manifest"),
        _same("suites.suiteHash", pin.suite_hash, manifest.suite_hash, "manifest"),
        _same("suites.evidenceHash", pin.evidence_hash, manifest.evidence_hash, "manifest"),
        _same("result", "pass", manifest.result, "manifest"),
        *(
            Check("result", "fail", "pass", f"a manifest contradicts the lock: {one}")
            for one in _failures(pin, lock, manifests)
            if one is not manifest and one.created_at >= manifest.created_at
        ),
    ]


def _failures(pin: Pin, lock: Lock, manifests: Sequence[Manifest]) -> list[Manifest]:
    locked = (pin.component, pin.component_version, lock.release, lock.platform, "fail")
    return [
        one
        for one in manifests
        if (one.component, one.component_version, one.release, one.platform, one.result) == locked
    ]


def _earlier_failures(lock: Lock, manifests: Sequence[Manifest]) -> Iterator[str]:
    """Only a warning, as the component may have been mended before the locked pass."""
    for pin in lock.pins:
        passes = [one for one in manifests if one.evidence_hash == pin.evidence_hash]
        for one in _failures(pin, lock, manifests):
            if any(one.created_at < passed.created_at for passed in passes):
                yield f"warning: an earlier manifest contradicts the lock: {one}"


def _same(key: str, locked: str, found: str, source: str) -> Check:
    return Check(key, "pass" if found == locked else "fail", locked, f"{found} ({source})")
