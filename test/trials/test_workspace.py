"""A workspace has what the user's own run would have had, or the result says what it lacks."""

import json
import os
import shutil
import sys
import tempfile
from types import SimpleNamespace

import pytest

from claude_canary.host import managed
from claude_canary.report import failures
from claude_canary.trials import unlike
from claude_canary.trials.runner import Runner
from rig import git
from rig.scenarios import not_passed, scenario
from rig.suites import quick_host
from rig.tasks import write_files


@pytest.fixture
def run(project, tmp_path, monkeypatch):
    monkeypatch.chdir(project)
    host = quick_host(tmp_path)

    def once(options=(), **fields):
        runner = Runner(executable=host, **dict(options))
        return runner.run(runner.trial(scenario(script=[], limits={"max_tool_calls": 0}, **fields)))

    return once


def repository(folder, files):
    write_files(folder, files)
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Start")
    return folder


def add_submodule(parent, source, path):
    git(parent, "-c", "protocol.file.allow=always", "submodule", "-q", "add", str(source), path)
    git(parent, "commit", "-qm", "Add a submodule")


def test_submodules_are_filled_from_the_disk_or_named(run, project, tmp_path):
    library = repository(tmp_path / "library", {"SKILL.md": "committed"})
    add_submodule(library, repository(tmp_path / "inner", {"deep.md": "deep"}), "inner")
    add_submodule(project, library, ".claude/skills/lib")
    (project / ".claude/skills/lib/SKILL.md").write_text("edited")

    result = run(verify={"commands": ["grep committed .claude/skills/lib/SKILL.md", 'test -z "$(git status --short)"']})
    assert (failures(result.checks), result.changed_files) == ([], [])
    assert result.warnings == ["these submodules are empty, as they are not checked out here: .claude/skills/lib/inner"]

    git(project, "-c", "protocol.file.allow=always", "submodule", "-q", "update", "--init", "--recursive")
    expect = {"file_contains": [{"path": ".claude/skills/lib/SKILL.md", "text": "edited"}]}
    result = run({"dirty": True}, expect={**expect, "files_exist": [".claude/skills/lib/inner/deep.md"]})
    assert (result.passed, result.warnings) == (True, [])


@pytest.mark.parametrize("ignored", ["", ".claude/\n"])
def test_dirty_brings_a_skill_that_is_a_clone_of_its_own(run, project, ignored):
    (project / ".gitignore").write_text(ignored)
    repository(project / ".claude/skills/cloned", {"SKILL.md": "x", ".gitignore": "*.log", "a.log": ""})
    expect = {"files_exist": [".claude/skills/cloned/SKILL.md"], "files_absent": [".claude/skills/cloned/a.log"]}
    assert run({"dirty": True}, expect=expect).passed


def test_a_partial_clone_says_what_it_lacks_and_its_advice_works(project, tmp_path, monkeypatch):
    (project / "README.md").write_text("changed")
    git(project, "commit", "-qam", "Change")
    git(project, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--filter=blob:none", project.as_uri(), "blobless")
    monkeypatch.chdir(tmp_path / "blobless")

    def at(ref):
        runner = Runner(executable=quick_host(tmp_path), ref=ref)
        return runner.run(runner.trial(scenario(script=[])))

    assert at("HEAD").passed
    result = at("HEAD~1")
    assert (result.error_code, "`git archive" in result.checks[0].actual) == ("PARTIAL_CLONE", True)
    git(".", "archive", "--output", str(tmp_path / "archive"), "HEAD~1")
    assert at("HEAD~1").passed


def test_the_configuration_of_a_subfolder_is_named_as_left_out(run, project, monkeypatch):
    write_files(project, {"pkg/CLAUDE.md": "", "pkg/web/.claude/settings.json": "{}", "pkg/api/CLAUDE.md": ""})
    assert run().warnings == []
    monkeypatch.chdir(project / "pkg/web")
    (warning,) = run().warnings
    assert warning.endswith("left out: pkg/web/.claude, pkg/CLAUDE.md")


def test_a_workspace_that_cannot_be_removed_costs_no_result(run, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(1, "Operation not permitted")

    monkeypatch.setattr(shutil, "rmtree", refuse)
    assert run().passed


def test_a_verify_of_several_lines_fails_with_its_first(run):
    assert list(not_passed(run(verify={"commands": ["test -f absent\ntrue"]})).values()) == ["fail"]


@pytest.mark.parametrize(
    "files",
    [
        {".env": "DB_PASSWORD=correct horse battery\n"},
        {"api/.env.local": "export SIGNING_KEY='correct horse battery'\r\n"},
        {".claude/settings.json": '{"env": {"SERVICE_TOKEN": "correct horse battery"}}'},
        {".mcp.json": '{"mcpServers": {"a": {"headers": {"X-Api-Key": "correct horse battery"}}}}'},
    ],
)
def test_a_secret_in_the_projects_files_reaches_no_result(run, project, files):
    write_files(project, files)
    git(project, "add", "--force", ".")
    git(project, "commit", "-qm", "Settings")
    expect = {"file_contains": [{"path": path, "text": "absent"} for path in files]}
    result = run(expect=expect, verify={"commands": [f"cat {path}; exit 1" for path in files]})
    assert result.verdict == "fail"
    assert "horse" not in str(result.to_json())


@pytest.mark.parametrize("flag", ["--skip-worktree", "--assume-unchanged"])
def test_dirty_brings_an_edit_that_git_was_told_to_overlook(run, project, flag):
    repository(project, {"CLAUDE.md": "committed", "same.md": "committed"})
    git(project, "update-index", flag, "CLAUDE.md", "same.md")
    (project / "CLAUDE.md").write_text("edited")
    assert run({"dirty": True}, expect={"file_contains": [{"path": "CLAUDE.md", "text": "edited"}]}).passed
    assert Runner().left_out() == ["Uncommitted, so left out (use --dirty): CLAUDE.md"]


def test_what_a_clone_cannot_have_is_named(run, project):
    write_files(project.parent, {"CLAUDE.md": "above", "shared/SKILL.md": "linked"})
    (project / ".claude/skills").mkdir(parents=True)
    (project / ".claude/skills/shared").symlink_to("../../../shared")
    (project / "CLAUDE.md").symlink_to("AGENTS.md")
    repository(project, {"AGENTS.md": "", ".gitattributes": "*.enc filter=crypt\n*.bin filter=lfs\n"})
    git(project, "config", "filter.crypt.smudge", "cat")
    warnings = run().warnings
    assert len(warnings) == 3
    for words in ("left out: ../CLAUDE.md", ".claude/skills/shared is left out", 'git filter "crypt"'):
        assert words in str(warnings)


@pytest.mark.parametrize(
    "settings",
    [
        {"policyHelper": {"path": "/opt/policy"}},
        {"strictPluginOnlyCustomization": ["hooks"]},
        {"env": {"CLAUDE_CODE_SAFE_MODE": "1"}},
    ],
)
def test_managed_settings_that_may_reroute_or_empty_a_scripted_run_stop_it(run, tmp_path, monkeypatch, settings):
    monkeypatch.setattr(managed, "FOLDERS", [tmp_path])
    write_files(tmp_path, {"managed-settings.json": json.dumps(settings)})
    assert run().error_code == "MANAGED_SETTINGS"


def test_instructions_above_the_temporary_folder_are_named(run, tmp_path, monkeypatch):
    write_files(tmp_path / "above", {".claude/CLAUDE.md": "x", "tmp/other": ""})
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "above/tmp"))
    [warning] = run().warnings
    assert "above/.claude/CLAUDE.md is loaded too" in warning
    assert list(unlike.temporary_folder(tmp_path / "above/tmp", own_home=tmp_path / "above")) == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells")
def test_a_temporary_folder_that_starts_no_program_is_named(run, monkeypatch):
    monkeypatch.setattr(os, "statvfs", lambda _: SimpleNamespace(f_flag=os.ST_NOEXEC))
    [warning] = run().warnings
    assert "mounted noexec; set TMPDIR" in warning
