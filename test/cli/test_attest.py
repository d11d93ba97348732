import json
import subprocess
from pathlib import Path

import pytest

from rig.reports import in_process, load, peer, save_json

ATTESTATION = Path("evidence/canary-attestation.json")


@pytest.fixture(autouse=True)
def evidence(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("evidence/sub").mkdir(parents=True)
    Path("evidence/a.json").write_text("{}")
    Path("evidence/sub/é b.log").write_bytes(b"\0\xff")


def key(kind, name):
    if kind == "ssh":
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", name], check=True)
    else:
        subprocess.run(["openssl", "genpkey", "-algorithm", kind, "-out", name], check=True)
        subprocess.run(["openssl", "pkey", "-in", name, "-pubout", "-out", f"{name}.pub"], check=True)
    return name


def create(*more):
    return in_process("attest", "create", "evidence", *more)


def verify(*more):
    """The exit status, and the ids of the checks that did not pass."""
    done = in_process("attest", "verify", "evidence", "--json", *more)
    checks = [check for result in json.loads(done.stdout).get("results", ()) for check in result["checks"]]
    return done.returncode, [check["id"] for check in checks if check["verdict"] != "pass"]


def test_a_changed_a_removed_and_an_added_file_each_fail():
    assert create().returncode == create().returncode == 0
    assert verify() == (0, [])
    Path("evidence/a.json").write_text("[]")
    Path("evidence/sub/é b.log").unlink()
    Path("evidence/sub/.new").touch()
    Path("evidence/link").symlink_to("sub")
    assert verify() == (1, ["changed: a.json", "missing: sub/é b.log", "added: link", "added: sub/.new"])


def test_a_link_is_neither_attested_nor_followed():
    create()
    Path("evidence/a.json").rename("moved")
    Path("evidence/a.json").symlink_to("../moved")
    assert verify() == (1, ["changed: a.json"])
    assert "not a plain file" in create().stderr


def test_exclusions_are_recorded_and_cannot_be_added_later():
    create("--exclude", "./sub/")
    Path("evidence/sub/new").touch()
    assert verify() == (0, [])
    Path("evidence/subway").touch()
    assert verify() == (1, ["added: subway"])
    save_json(ATTESTATION, {**load(ATTESTATION), "excluded": ["sub", "subway"]})
    assert verify() == (1, ["manifestHash"])


def test_an_empty_folder_attests_nothing():
    assert create("--exclude", "a.json,sub").returncode == 2


@pytest.mark.parametrize("kind", ["ssh", "ed25519"])
def test_only_the_named_keys_signature_holds(kind):
    assert create("--private-key", key(kind, "my key")).returncode == 0
    signed, trusted = load(ATTESTATION), ("--public-key", "my key.pub")
    Path("my key.pub").write_bytes(b"\xef\xbb\xbf" + Path("my key.pub").read_bytes().replace(b"\n", b"\r\n"))
    assert verify(*trusted) == (0, [])
    assert verify() == (3, ["signature"])
    for other in (key("ssh", "other"), key("ed25519", "another")):
        assert verify("--public-key", f"{other}.pub") == (1, ["signature"])
    assert verify("--public-key", "my key")[0] == verify("--public-key", "evidence/a.json")[0] == 2

    Path("evidence/a.json").write_text("forged")
    create()
    assert verify(*trusted) == (1, ["signature"])
    for signature in (signed["signature"], "not one"):
        save_json(ATTESTATION, {**load(ATTESTATION), "algorithm": signed["algorithm"], "signature": signature})
        assert verify(*trusted) == (1, ["signature"])


def test_a_key_that_cannot_sign_writes_nothing(monkeypatch):
    assert "not an Ed25519 key" in create("--private-key", key("ed448", "k")).stderr
    assert create("--private-key", "evidence/a.json").returncode == 2
    monkeypatch.setenv("PATH", "")
    assert create("--private-key", "k").returncode == 3
    assert not ATTESTATION.exists()


def test_attestations_pass_between_canary_and_claude_code_canary(tools, tmp_path):
    private, public = ("--private-key", key("ed25519", "k")), ("--public-key", "k.pub")
    assert create(*private).returncode == 0
    ours = load(ATTESTATION)
    assert (
        peer(tools, "attest", "verify", "evidence", "--attestation", ATTESTATION, *public, cwd=tmp_path).returncode == 0
    )
    ATTESTATION.unlink()
    assert peer(tools, "attest", "create", "evidence", *private, "--exclude", "a.json", cwd=tmp_path).returncode == 0
    assert load(ATTESTATION)["publicKeyFingerprint"] == ours["publicKeyFingerprint"]
    assert verify("--attestation", ATTESTATION, *public) == (1, ["added: a.json"])
    assert verify(*public, "--exclude", "a.json") == (0, [])


@pytest.mark.parametrize("name", ["*.log", "/sub", "sub/**", "evidence/sub"])
def test_an_exclusion_that_leaves_nothing_out_gets_a_warning(name):
    assert "leaves nothing out" in create("--exclude", name).stdout
    assert "warning" not in create("--exclude", "sub/,later.log").stdout
