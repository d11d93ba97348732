"""Signing and verifying through ssh-keygen and openssl. There is no cryptography here."""

from __future__ import annotations

import base64
import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.system import files, processes

SSH = "ssh-sha256-manifest"
PEM = "ed25519-sha256-manifest"

_NAMESPACE = "canary-attestation"  # so that a signature made for git or a login is no good here
_PEM_PRIVATE = ("BEGIN PRIVATE KEY", "BEGIN ENCRYPTED PRIVATE KEY")
_ED25519_HEAD = bytes.fromhex("302a300506032b6570032100")  # how such a public key begins in DER
_LARGEST_KEY = 64 * 1024


class Signature(NamedTuple):
    algorithm: str
    fingerprint: str | None
    text: str


def sign(payload: bytes, private_key: Path) -> Signature:
    is_pem = any(head in files.read_text(private_key, _LARGEST_KEY) for head in _PEM_PRIVATE)
    key = private_key.absolute()
    with _scratch(payload) as folder:
        if not is_pem:
            _must(folder, key, "ssh-keygen", "-Y", "sign", "-n", _NAMESPACE, "-f", key, "payload")
            return Signature(SSH, None, files.read_text(folder / "payload.sig"))
        fingerprint = _pem_fingerprint(folder, key, "-passin", "pass:", "-in", key)
        _must(
            folder,
            key,
            "openssl",
            "pkeyutl",
            "-sign",
            "-rawin",
            "-inkey",
            key,
            "-in",
            "payload",
            "-out",
            "sig",
        )
        return Signature(PEM, fingerprint, base64.b64encode((folder / "sig").read_bytes()).decode())


def holds(payload: bytes, signature: Signature, public_key: Path) -> bool:
    """Whether the owner of this key signed this payload."""
    key = files.read_text(public_key, _LARGEST_KEY).strip()
    if "PRIVATE KEY" in key:
        raise CanaryError("BAD_KEY", f"{public_key} is a private key", hint="name its public key")
    with _scratch(payload) as folder:
        files.write_text(folder / "key", key + "\n")
        if "BEGIN PUBLIC KEY" in key:
            _pem_fingerprint(folder, public_key, "-pubin", "-in", "key")
            return signature.algorithm == PEM and _pem_holds(folder, signature.text)
        _must(folder, public_key, "ssh-keygen", "-l", "-f", "key")
        return signature.algorithm == SSH and _ssh_holds(folder, signature.text, key)


def _pem_holds(folder: Path, text: str) -> bool:
    try:
        (folder / "sig").write_bytes(base64.b64decode(text, validate=True))
    except ValueError:
        return False
    args = ("-verify", "-rawin", "-pubin", "-inkey", "key", "-in", "payload", "-sigfile", "sig")
    done = _run(folder, "openssl", "pkeyutl", *args)
    # said of a good and of a bad one, but not by an openssl that is too old
    if "Signature Verifi" not in done.stdout:
        raise CanaryError(
            "NO_SIGNER", f"openssl could not verify: {_reason(done)}", unmeasured=True
        )
    return done.code == 0


def _ssh_holds(folder: Path, text: str, keys: str) -> bool:
    files.write_text(
        folder / "signers",
        "".join(f"signer {line}\n" for line in keys.splitlines() if line.strip()),
    )
    files.write_text(folder / "sig", text)
    args = ("-Y", "verify", "-n", _NAMESPACE, "-f", "signers", "-I", "signer", "-s", "sig")
    with (folder / "payload").open("rb") as payload:
        return _run(folder, "ssh-keygen", *args, stdin=payload).code == 0


def _pem_fingerprint(folder: Path, key: Path, *source: str | Path) -> str:
    _must(folder, key, "openssl", "pkey", *source, "-pubout", "-outform", "DER", "-out", "der")
    public = (folder / "der").read_bytes()
    if not public.startswith(_ED25519_HEAD):
        raise CanaryError(
            "BAD_KEY", f"{key} is not an Ed25519 key", hint="use one, or an SSH key of any type"
        )
    return hashlib.sha256(public).hexdigest()


@contextmanager
def _scratch(payload: bytes) -> Iterator[Path]:
    with TemporaryDirectory(prefix="canary-") as folder:
        Path(folder, "payload").write_bytes(payload)
        yield Path(folder)


def _must(folder: Path, key: Path, program: str, *args: str | Path) -> None:
    done = _run(folder, program, *args)
    if done.code != 0:
        hints = {
            "ssh-keygen": "for a key with a passphrase, add it to ssh-agent and name its .pub file",
            "openssl": "it takes OpenSSL 3 and a key with no passphrase",
        }
        raise CanaryError(
            "BAD_KEY", f"{program} cannot use {key}: {_reason(done)}", hint=hints[program]
        )


def _run(
    folder: Path, program: str, *args: str | Path, stdin: IO[bytes] | None = None
) -> processes.Finished:
    if shutil.which(program) is None:
        raise CanaryError(
            "NO_SIGNER", f"{program} is not on the PATH", hint="install it", unmeasured=True
        )
    done = processes.run([program, *map(str, args)], timeout=120, cwd=folder, stdin=stdin)
    if done.code is None:
        raise CanaryError("NO_SIGNER", f"{program} did not answer in two minutes", unmeasured=True)
    return done


def _reason(done: processes.Finished) -> str:
    return " ".join(done.stderr.split())[-300:]
