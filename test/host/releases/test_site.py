"""The real gpgv against a download site on loopback, signed with a throwaway key."""

import tempfile
from contextlib import closing

import pytest

from claude_canary.errors import CanaryError
from claude_canary.host import releases
from claude_canary.host.releases import cache, npm, records, site
from rig.release_servers import Key, publish_to_site, serving, stand_in

MANIFEST = "/claude-code-releases/2.1.120/manifest.json"


@pytest.fixture(scope="module")
def key():
    with tempfile.TemporaryDirectory() as folder, closing(Key(folder)) as made:  # a short path, for gpg's socket
        yield made


@pytest.fixture
def server(key, monkeypatch):
    with serving() as running:
        monkeypatch.setattr(site, "SITE", running.url)
        monkeypatch.setattr(npm, "is_present", lambda: False)
        monkeypatch.setenv("CANARY_DOWNLOAD_FINGERPRINT", key.fingerprint)
        yield running


def refusal(version="2.1.120", **options):
    with pytest.raises(CanaryError) as raised:
        releases.install(version, **options)
    assert cache.entries() == []
    assert list(cache.root().glob(".partial/*")) == []
    assert raised.value.unmeasured
    return str(raised.value)


def test_installs_a_signed_release_where_npm_is_absent(server, key):
    publish_to_site(server, "2.1.120", key)
    server.files["/claude-code-releases/stable"] = b"2.1.120\n"
    release = releases.install("stable")
    assert release.verification == f"SHA-256 from the manifest, signature by {key.fingerprint}"
    assert releases.version_of(release.executable) == "2.1.120"
    assert releases.find("2.1.120") == release


def test_a_large_download_for_another_platform_shows_progress(server, key):
    publish_to_site(server, "2.1.120", key, platform="win32-arm64", content=bytes(21 * 1024 * 1024))
    lines = []
    assert releases.install("2.1.120", "win32-arm64", lines.append).executable.name == "claude.exe"
    assert "2.1.120: 20 MiB received" in lines
    assert releases.find("2.1.120") is None


def test_a_changed_executable_is_refused(server, key):
    server.files[publish_to_site(server, "2.1.120", key)] += b"#"
    assert "does not match the manifest's SHA-256" in refusal()


def test_a_changed_manifest_is_refused_before_the_download(server, key):
    path = publish_to_site(server, "2.1.120", key)
    server.files[MANIFEST] += b" "
    assert "signature is bad" in refusal()
    assert path not in server.requests


def test_a_good_signature_by_another_key_is_refused(server, key, monkeypatch):
    publish_to_site(server, "2.1.120", key)
    monkeypatch.delenv("CANARY_DOWNLOAD_FINGERPRINT")
    assert f"not the pinned {site.FINGERPRINT}" in refusal()


def test_the_signed_manifest_of_another_release_is_refused(server, key):
    publish_to_site(server, "2.1.119", key)
    server.files = {path.replace("2.1.119", "2.1.120"): body for path, body in server.files.items()}
    assert "belongs to another release" in refusal()


@pytest.mark.parametrize(
    ("path", "answer", "message"),
    [
        (f"{MANIFEST}.sig", 404, "has no signature"),
        (f"{MANIFEST}.sig", b"", "signature is bad"),
        ("/keys/claude-code.asc", 404, "no signing key"),
        ("/keys/claude-code.asc", b"abcde", "signing key is malformed"),
        (MANIFEST, 404, "has no release 2.1.120"),
        (MANIFEST, 503, "answered 503"),
    ],
)
def test_a_missing_part_is_fatal(server, key, path, answer, message):
    publish_to_site(server, "2.1.120", key)
    server.files[path] = answer
    assert message in refusal()


def test_a_release_from_before_signing_says_so(server):
    publish_to_site(server, "2.1.88")
    assert "no signature" in releases.install("2.1.88").verification


def test_without_gpgv_the_checksum_still_counts_and_the_record_says_so(server, key, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    path = publish_to_site(server, "2.1.120")
    server.files[path] = b"changed"
    assert "SHA-256" in refusal()
    server.files[path] = stand_in("2.1.120")
    assert "signature not checked" in releases.install("2.1.120").verification
    with pytest.raises(CanaryError, match="listing releases needs npm"):
        releases.published()


def test_bad_manifests_and_oversized_downloads_are_refused(server, monkeypatch):
    publish_to_site(server, "2.1.88", platform="darwin-x64")
    assert "no release 2.1.88 for win32-x64" in refusal("2.1.88", platform="win32-x64")
    monkeypatch.setattr(records, "MAX_BYTES", 10)
    assert "limit of 10 bytes" in refusal("2.1.88", platform="darwin-x64")
    server.files["/claude-code-releases/2.1.88/manifest.json"] = b"[]"
    assert "manifest is malformed" in refusal("2.1.88")
