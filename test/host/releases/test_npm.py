"""The real npm client against a registry on loopback."""

import json
import os
import subprocess

import pytest

from claude_canary.errors import CanaryError
from claude_canary.host import releases
from claude_canary.host.releases import cache, records, tarballs
from rig.release_servers import PACKAGE, publish_native, publish_to_npm, serving, tarball


@pytest.fixture
def registry(home):
    with serving() as server:
        (home / ".npmrc").write_text(f"registry={server.url}\nfetch-retries=0\n")
        yield server


def test_installs_native_and_script_releases_that_then_work_offline(registry, canary, home, tmp_path):
    publish_to_npm(registry, PACKAGE, "2.1.9", {"cli.js": b"#!/usr/bin/env node\nconsole.log('2.1.9 (Claude Code)')"})
    publish_to_npm(registry, PACKAGE, "2.1.50-beta.1", {})
    publish_to_npm(registry, PACKAGE, "2.1.50", {})
    publish_native(registry, "2.1.120")
    (tmp_path / ".npmrc").write_text(f"registry={registry.url}/chosen-by-a-repository\n")

    done = canary("versions", "install", "latest", "2.1.9", "--json")

    assert done.returncode == 0, done.stdout
    assert "2.1.120: downloading" in done.stderr
    installed = json.loads(done.stdout)["releases"]
    assert [(release["version"], release["source"]) for release in installed] == [("2.1.120", "npm"), ("2.1.9", "npm")]
    assert "SHA-512" in installed[0]["verification"]
    assert not (home / ".npm").exists()

    registry.requests.clear()
    for version in ("2.1.9", "2.1.120"):
        link = tmp_path / version
        link.symlink_to(releases.install(version).executable)
        assert subprocess.check_output([link], text=True) == f"{version} (Claude Code)\n"
    assert releases.between("2.1.9", "2.1.120") == ["2.1.9", "2.1.50", "2.1.120"]
    assert registry.requests == []


def test_a_tarball_that_differs_from_its_checksum_is_refused(registry):
    registry.files[publish_native(registry, "2.1.120")] = tarball({"package/claude": b"something else"})
    with pytest.raises(CanaryError, match="does not match the registry's checksum"):
        releases.install("2.1.120")
    assert cache.entries() == []


def test_a_release_without_a_checksum_is_refused(registry):
    publish_native(registry, "2.1.120", checksum=False)
    with pytest.raises(CanaryError, match="gives no checksum"):
        releases.install("2.1.120")


def test_a_download_is_stopped_past_the_limit(registry, monkeypatch):
    path = publish_native(registry, "2.1.120")
    registry.files[path] = bytes(400_000)
    registry.held.add(path)
    monkeypatch.setattr(records, "MAX_BYTES", 100_000)
    with pytest.raises(CanaryError, match="over the limit"):
        releases.install("2.1.120")


def test_what_the_registry_lacks_is_named(registry):
    publish_native(registry, "2.1.120")
    with pytest.raises(CanaryError, match=r"registry has no .*@2\.1\.121"):
        releases.install("2.1.121")
    with pytest.raises(CanaryError, match='no release tagged "stable"'):
        releases.resolve("stable")


def test_an_old_list_does_not_pass_for_the_current_one(registry):
    cache.keep_listing(["2.1.120"])
    registry.files[f"/{PACKAGE}"] = 503
    with pytest.raises(CanaryError, match="503") as raised:
        releases.published()
    assert raised.value.unmeasured and raised.value.retryable


@pytest.mark.parametrize(
    ("packed", "message"),
    [
        (tarball({"package/../escaped": b"x"}), "outside its folder"),
        (tarball({"package/claude": bytes(2000)}), "over the limit"),
        (tarball({f"package/{number}": b"" for number in range(4)}), "over the limit of 3 files"),
        (b"not an archive", "cannot be unpacked"),
    ],
    ids=["path", "size", "count", "garbage"],
)
def test_a_bad_archive_is_refused(tmp_path, monkeypatch, packed, message):
    monkeypatch.setattr(records, "MAX_BYTES", 1000)
    monkeypatch.setattr(tarballs, "MAX_ENTRIES", 3)
    (tmp_path / "a.tgz").write_bytes(packed)
    with pytest.raises(CanaryError, match=message):
        tarballs.unpack(tmp_path / "a.tgz", tmp_path / "out", "2.1.120")
    assert not (tmp_path / "escaped").exists()


@pytest.mark.parametrize("client", ["oldest", "newest"])
@pytest.mark.long
def test_the_oldest_and_the_newest_npm_both_list_and_install(registry, tools, tmp_path, monkeypatch, client):
    (tmp_path / "npm").symlink_to(tools / "npm-clients" / "node_modules" / client / "bin" / "npm-cli.js")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    publish_native(registry, "2.1.120")
    assert releases.published() == ["2.1.120"]
    publish_native(registry, "2.1.121")
    assert releases.install(releases.resolve("latest")).version == "2.1.121"
    with pytest.raises(CanaryError, match="has no"):
        releases.install("2.1.122")
