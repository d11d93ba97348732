"""Releases from Anthropic's download site, or from a mirror of it."""

from __future__ import annotations

import base64
import json
import os
import re
import shutil
from pathlib import Path

from claude_canary.host.releases import names, records
from claude_canary.host.releases.records import Download, Meter, Progress, unavailable, unverified
from claude_canary.system import files, http, processes

SITE = "https://downloads.claude.ai"
FINGERPRINT = "31DDDE24DDFAB679F42D7BD2BAA929FF1A7ECACE"
FIRST_SIGNED = (2, 1, 89)

_SMALL_FILE_SECONDS = 60


def tagged(alias: str) -> str:
    version = (_small_file(f"claude-code-releases/{alias}") or b"").decode(errors="replace").strip()
    if not names.is_version(version):
        raise unavailable(
            f'the download site has no release tagged "{alias}"', "name a version instead"
        )
    return version


def download(version: str, platform: str, scratch: Path, progress: Progress) -> Download:
    manifest = _small_file(f"claude-code-releases/{version}/manifest.json")
    if manifest is None:
        raise unavailable(f"the download site has no release {version}")
    signature = _check_signature(version, manifest, scratch)
    checksum = _checksum(manifest, version, platform)
    executable = scratch / "release" / names.program(platform)
    executable.parent.mkdir()
    progress(f"{version}: downloading from {http.origin(_url(''))}")
    _save(
        f"claude-code-releases/{version}/{platform}/{executable.name}",
        executable,
        Meter(version, progress),
    )
    if files.digest(executable) != checksum:
        raise unverified(version, "the download does not match the manifest's SHA-256")
    return Download(executable, "download-site", f"SHA-256 from the manifest, {signature}")


def _url(path: str) -> str:
    return f"{(os.environ.get('CANARY_DOWNLOAD_SITE') or SITE).rstrip('/')}/{path}"


def _small_file(path: str) -> bytes | None:
    reply = http.request(
        "GET", _url(path), timeout=_SMALL_FILE_SECONDS, limit=files.MIB, redirects="any"
    )
    if reply.status == 404:
        return None
    _require_success(reply.status, path)
    return reply.body


def _save(path: str, target: Path, meter: Meter) -> None:
    request = http.stream(
        "GET", _url(path), timeout=records.MAX_SECONDS, limit=records.MAX_BYTES, redirects="any"
    )
    with request as response, target.open("wb") as file:
        _require_success(response.status, path)
        for chunk in response.chunks():
            file.write(chunk)
            meter.reached(file.tell())


def _require_success(status: int, path: str) -> None:
    if status != 200:
        raise unavailable(
            f"the download site answered {status} for {path}",
            retryable=status == 429 or status >= 500,
        )


def _checksum(manifest: bytes, version: str, platform: str) -> str:
    try:
        content = json.loads(manifest)
        # Another release's manifest has a good signature too.
        if content.get("version", version) != version:
            raise unverified(version, "the manifest belongs to another release")
        if platform not in content["platforms"]:
            raise unavailable(f"the download site has no release {version} for {platform}")
        return str(content["platforms"][platform]["checksum"]).lower()
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise unverified(version, "its manifest is malformed") from error


def _check_signature(version: str, manifest: bytes, scratch: Path) -> str:
    """What became of the check. A signature that is bad, or missing where there should be one, raises."""
    if names.order(version) < FIRST_SIGNED:
        return "no signature (the release is older than signing)"
    gpgv = shutil.which("gpgv")
    if gpgv is None:
        return "signature not checked (gpgv is not installed)"
    signature = _small_file(f"claude-code-releases/{version}/manifest.json.sig")
    if signature is None:
        raise unverified(version, "its manifest has no signature")
    for name, content in {
        "manifest": manifest,
        "signature": signature,
        "keyring": _key(version),
    }.items():
        (scratch / name).write_bytes(content)
    argv = [
        gpgv,
        "--homedir",
        ".",
        "--status-fd",
        "1",
        "--keyring",
        "./keyring",
        "signature",
        "manifest",
    ]
    done = processes.run(argv, timeout=_SMALL_FILE_SECONDS, cwd=scratch)
    # The last word of VALIDSIG is the primary key, also when a subkey signed.
    signers = re.findall(r"(?m)^\[GNUPG:\] VALIDSIG .* (\w+)\r?$", done.stdout)
    if done.code != 0 or not signers or "[GNUPG:] REVKEYSIG" in done.stdout:
        raise unverified(version, "the manifest's signature is bad")
    pinned = (os.environ.get("CANARY_DOWNLOAD_FINGERPRINT") or FINGERPRINT).replace(" ", "").upper()
    if pinned not in signers:
        raise unverified(
            version, f"the manifest's signature is by the key {signers[0]}, not the pinned {pinned}"
        )
    return f"signature by {pinned}"


def _key(version: str) -> bytes:
    """The site's public key without its ASCII armour, which gpgv does not read."""
    armoured = _small_file("keys/claude-code.asc") or b""
    lines = [
        line
        for line in map(bytes.strip, armoured.splitlines())
        if re.fullmatch(rb"[A-Za-z0-9+/]+=*", line)
    ]
    try:
        if key := base64.b64decode(b"".join(lines)):
            return key
    except ValueError as error:
        raise unverified(version, "the download site's signing key is malformed") from error
    raise unverified(version, "the download site has no signing key")
