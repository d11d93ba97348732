"""Releases from the `npm` client, which knows the user's mirror, proxy and login."""

from __future__ import annotations

import base64
import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.host.releases import names, records, tarballs
from claude_canary.host.releases.records import Download, Meter, Progress, unavailable, unverified
from claude_canary.system import files, processes

PACKAGE = "@anthropic-ai/claude-code"
FIRST_NATIVE = (2, 1, 113)

_QUERY_SECONDS = 120
_OPTIONS = (
    "--json",
    "--ignore-scripts",
    "--update-notifier=false",
    # By default npm waits over a minute between tries before it admits to being offline.
    "--fetch-retry-mintimeout=200",
    "--fetch-retry-maxtimeout=1000",
)


def is_present() -> bool:
    return shutil.which("npm") is not None


def published() -> list[str]:
    """The platform packages list versions that were never released, so the main package is asked."""
    listed = _view(PACKAGE, "versions")
    versions = names.in_order(map(str, listed if isinstance(listed, list) else [listed]))
    if not versions:
        raise unavailable(f"your npm registry lists no release of {PACKAGE}")
    return versions


def tagged(alias: str) -> str:
    tags = _view(PACKAGE, "dist-tags")
    version = tags.get(alias) if isinstance(tags, dict) else None
    if not (isinstance(version, str) and names.is_version(version)):
        raise unavailable(
            f'your npm registry has no release tagged "{alias}"', "name a version instead"
        )
    return version


def download(version: str, platform: str, scratch: Path, progress: Progress) -> Download:
    native = names.order(version) >= FIRST_NATIVE
    if native:
        package = f"{PACKAGE}-{platform}@{version}"
    else:
        package = f"{PACKAGE}@{version}"
    promised = _view(package, "dist")
    if not isinstance(promised, dict):
        raise unavailable(
            f"your npm registry has no {package}", "see `canary versions list --published`"
        )
    progress(f"{version}: downloading {package} with npm")
    tarball = _pack(package, version, scratch, Meter(version, progress))
    verification = _verify(tarball, version, promised)
    progress(f"{version}: unpacking")
    folder = scratch / "release"
    tarballs.unpack(tarball, folder, version)
    if native:
        executable = folder / names.program(platform)
    else:
        executable = _launcher(folder, platform)
    if not executable.is_file():
        raise unavailable(f"{package} holds no {executable.name}")
    return Download(executable, "npm", verification)


def _view(package: str, field: str) -> Any:
    """None if the registry has no such package."""
    with tempfile.TemporaryDirectory(prefix="canary-npm-") as folder:
        answer = _call(["view", package, field], Path(folder), _QUERY_SECONDS)
    # From npm 12 the answer is a list, with an entry for each version that the name fits.
    if isinstance(answer, list) and len(answer) == 1 and isinstance(answer[0], (list, dict)):
        return answer[0]
    return answer


def _pack(package: str, version: str, scratch: Path, meter: Meter) -> Path:
    def watch() -> None:
        with suppress(FileNotFoundError):  # npm moves its files as we look
            size = max((path.stat().st_size for path in scratch.rglob("*")), default=0)
            if size > records.MAX_BYTES:
                raise records.too_large(version)
            meter.reached(size)

    try:
        _call(["pack", package], scratch, records.MAX_SECONDS, watch)
    except CanaryError as error:
        if error.details.get("npmCode") == "EINTEGRITY":
            raise unverified(
                version, "the download does not match the registry's checksum"
            ) from error
        raise
    for tarball in scratch.glob("*.tgz"):
        return tarball
    raise unavailable(f"your npm registry lists {package} but has no file for it")


def _call(
    words: list[str], folder: Path, timeout: float, watch: Callable[[], None] = lambda: None
) -> Any:
    """Runs in `folder`, so that no repository's .npmrc picks what goes into a cache that all projects share.

    npm gets an empty cache too: from its own it answers with a stale list when offline, and keeps every download.
    """
    npm = shutil.which("npm")
    if npm is None:
        raise unavailable(
            "listing releases needs npm", "install npm, or name each release by its version"
        )
    deadline = time.monotonic() + timeout
    argv = [npm, *words, *_OPTIONS, f"--cache={folder / 'npm-cache'}"]
    with processes.started(argv, cwd=folder, stdin=False) as process:
        stdout = processes.Tail(process.stdout)
        stderr = processes.Tail(process.stderr)
        while process.poll() is None:
            if time.monotonic() > deadline:
                raise unavailable(
                    f"`npm {' '.join(words)}` took over {timeout:g} s", retryable=True
                )
            watch()
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
    answer = None
    with suppress(ValueError):
        answer = json.loads(stdout.text())
    if process.returncode == 0:
        return answer
    failure = answer.get("error", {}) if isinstance(answer, dict) else {}
    if failure.get("code") in ("E404", "ETARGET"):
        return None
    reason = " ".join(str(failure.get("summary") or stderr.text()).split())[:300]
    error = unavailable(
        f"`npm {' '.join(words)}` failed: {reason}", "check your network and npm's registry", True
    )
    error.details["npmCode"] = failure.get("code")
    raise error


def _verify(tarball: Path, version: str, promised: dict[str, Any]) -> str:
    """npm checks this too, but says nothing when the registry gave it no checksum."""
    if "sha512-" in str(promised.get("integrity")):
        actual = base64.b64encode(bytes.fromhex(files.digest(tarball, "sha512"))).decode()
        algorithm = "SHA-512"
        agrees = f"sha512-{actual}" in str(promised["integrity"]).split()
    elif promised.get("shasum"):
        algorithm = "SHA-1"
        agrees = files.digest(tarball, "sha1") == promised["shasum"]
    else:
        raise unverified(version, "your npm registry gives no checksum for it")
    if not agrees:
        raise unverified(version, "the download does not match the registry's checksum")
    return f"{algorithm} integrity from the npm registry"


def _launcher(folder: Path, platform: str) -> Path:
    """An early release is a script for Node, which its first line starts everywhere but on Windows."""
    script = "cli.mjs" if (folder / "cli.mjs").is_file() else "cli.js"
    if not (folder / script).is_file():
        raise unavailable(f"this release of {PACKAGE} holds no {script}")
    if platform.startswith("win32"):
        files.write_text(folder / "claude.cmd", f'@node "%~dp0{script}" %*\r\n')
        return folder / "claude.cmd"
    (folder / "claude").symlink_to(script)
    return folder / "claude"
