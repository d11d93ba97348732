import json
import os
import signal
import subprocess
from contextlib import contextmanager

import pytest

from claude_canary.errors import CanaryError
from claude_canary.host.releases import between, cache, find, install, published, resolve
from rig import LATEST, ROOT
from rig.release_servers import publish_to_site, serving, stand_in


@pytest.fixture
def site(monkeypatch):
    with serving() as server:
        monkeypatch.setenv("CANARY_DOWNLOAD_SITE", server.url)
        yield server


@contextmanager
def installing(version):
    argv = [ROOT / "bin" / "canary", "versions", "install", version]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def cached():
    return [version for version, _ in cache.entries()]


def test_path_list_and_prune(site, canary):
    absent = canary("versions", "path", "2.1.9")
    assert (absent.returncode, absent.stdout) == (3, "")
    assert "canary versions install 2.1.9" in absent.stderr
    for version in ("2.1.10", "2.1.9", "2.0.77", "2.1.11", "2.1.12"):
        publish_to_site(site, version)
        install(version)

    assert canary("versions", "path", "v2.1.9").stdout == f"{find('2.1.9').executable}\n"
    rows = canary("versions", "list").stdout.splitlines()
    assert [row.split()[0] for row in rows] == ["2.0.77", "2.1.9", "2.1.10", "2.1.11", "2.1.12"]
    assert "download-site: SHA-256" in rows[0]

    planned = json.loads(canary("versions", "prune", "--keep", "0", "--dry-run", "--json").stdout)
    assert len(planned["removed"]) == len(cached()) == 5
    canary("versions", "prune")
    assert cached() == ["2.1.10", "2.1.11", "2.1.12"]
    assert canary("versions", "prune", "2.1.11", "2.1.9").returncode == 2
    canary("versions", "prune", "2.1.11")
    assert cached() == ["2.1.10", "2.1.12"]


def test_two_processes_download_once(site):
    path = publish_to_site(site, "2.1.9")
    site.held.add(path)
    with installing("2.1.9") as first:
        assert site.halfway.wait(60)
        with installing("2.1.9") as second:
            assert "waiting for another download" in second.stderr.readline()
            cache.remove_leftovers()
            site.go_on.set()
            assert first.communicate()[0] == second.communicate()[0]
            assert (first.returncode, second.returncode) == (0, 0)
    assert site.requests.count(path) == 1


@pytest.mark.parametrize(("how", "status", "leftovers"), [(signal.SIGTERM, 130, 0), (signal.SIGKILL, -9, 1)])
def test_an_interrupted_download_is_never_taken_for_a_release(site, how, status, leftovers):
    site.held.add(publish_to_site(site, "2.1.9"))
    with installing("2.1.9") as process:
        assert site.halfway.wait(60)
        process.send_signal(how)
        assert process.wait() == status
    assert cached() == []
    assert len(list(cache.root().glob(".partial/*"))) == leftovers
    cache.remove_leftovers()
    assert list(cache.root().glob(".partial/*")) == []
    site.go_on.set()
    assert install("2.1.9").executable.read_bytes() == stand_in("2.1.9")


def test_a_damaged_release_is_shown_and_replaced_but_a_touched_one_is_kept(site, canary):
    publish_to_site(site, "2.1.9")
    executable = install("2.1.9").executable
    os.utime(executable, (0, 0))
    assert find("2.1.9")
    executable.write_bytes(stand_in("6.6.6"))
    assert "damaged" in canary("versions", "list").stdout
    assert install("2.1.9").executable.read_bytes() == stand_in("2.1.9")

    (executable.parent / "canary-release.json").write_text('{"schemaVersion": 2}')
    with pytest.raises(CanaryError, match="schemaVersion 2 is newer"):
        install("2.1.9")


def test_provided_releases_are_the_only_ones(site, canary, monkeypatch, tmp_path, claude):
    for version in ("2.1.9", "2.1.10", LATEST, "notes"):
        (tmp_path / version).mkdir()
        (tmp_path / version / "claude").symlink_to(claude)
    monkeypatch.setenv("CANARY_RELEASES", str(tmp_path))

    assert published() == between("2.1.9", "latest") == ["2.1.9", "2.1.10", LATEST]
    assert install("latest").executable == tmp_path / LATEST / "claude"
    assert canary("versions", "list").stdout.count("CANARY_RELEASES: not verified") == 3
    for call, message in [
        (lambda: install("2.1.11"), "CANARY_RELEASES has no release 2.1.11"),
        (lambda: install("stable"), 'no "stable" release'),
        (lambda: install("2.1.9", "win32-arm64"), "this machine only"),
        (lambda: install("2.1.9", "amiga"), "not built for"),
        (lambda: install("../notes"), "names no release"),
        (lambda: between("2.1.9", "2.1.11"), f"no release 2.1.11; try 2.1.10 or {LATEST}"),
        (lambda: between("2.1.10", "2.1.9"), "name the older release first"),
    ]:
        with pytest.raises(CanaryError, match=message):
            call()
    (tmp_path / "stable").symlink_to("2.1.10")
    assert resolve("stable") == "2.1.10"
    canary("versions", "prune", "--keep", "0")
    assert len(published()) == 3
    assert site.requests == []
