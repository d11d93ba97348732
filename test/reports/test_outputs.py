"""No output flag replaces a file of another kind, and each replaces its own."""

import shutil

import pytest

from rig.reports import in_process, run, save
from rig.scenarios import write_scenario
from rig.suites import quick_host, write_suite

WRITERS = {
    "junit": ["run", "a.canary.yml", "-e", "./host", "--junit"],
    "sarif": ["run", "a.canary.yml", "-e", "./host", "--dry-run", "--sarif"],
    "html": ["report", "result.json", "--format", "html", "-o"],
    "markdown": ["report", "result.json", "--format", "markdown", "-o"],
    "combined": ["suite", "combine", "shard.json", "--output"],
    "baseline": ["baseline", "update", "a.canary.yml", "-e", "./host", "-o"],
    "manifest": ["compat", "manifest", "result.json", "--component", "a", "-o"],
    "registry": ["compat", "merge", "a.compat.json", "-o"],
    "badge": ["compat", "badge", "a.compat.json", "-o"],
    "lock": ["lock", "create", "a.compat.json", "-o"],
    "attestation": ["attest", "create", ".canary", "-o"],
}
USERS_FILES = {
    "hook.canary.yml": "version: 1\nname: hook\nprompt: Go.\n",
    "package.json": '{"name": "app", "version": "1.0.0"}',
    "CLAUDE.md": "## Rules\n\nNever touch billing/.\n",
    "pom.xml": '<?xml version="1.0"?>\n<project/>\n',
    "index.html": "<!doctype html>\n<title>Canary Wharf</title>\n",
}


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_scenario(tmp_path / "a.canary.yml", script=[])
    write_suite(tmp_path, {"a": {"script": []}})
    (tmp_path / "shard.json").write_text(in_process("suite", "-e", quick_host(tmp_path), "--json").stdout)
    save(tmp_path / "result.json", run())
    in_process("compat", "manifest", "result.json", "--component", "a")


@pytest.mark.parametrize("writer", WRITERS)
def test_an_output_replaces_only_its_own_kind(tmp_path, writer):
    for name, text in USERS_FILES.items():
        (tmp_path / name).write_text(text)
        done = in_process(*WRITERS[writer], name)
        assert (done.returncode, (tmp_path / name).read_text()) == (2, text), name
        assert "not replaced" in done.stderr

    (tmp_path / "empty").touch()
    assert in_process(*WRITERS[writer], "empty").returncode == 0
    shutil.copy(tmp_path / "empty", tmp_path / "earlier")
    assert in_process(*WRITERS[writer], "earlier").returncode == 0
