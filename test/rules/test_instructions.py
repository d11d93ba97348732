from pathlib import Path

import pytest

from claude_canary.errors import CanaryError
from claude_canary.rules.instructions import gather
from rig.tasks import write_files


@pytest.fixture(autouse=True)
def in_project(project, monkeypatch):
    monkeypatch.chdir(project)


def test_imports_are_followed_but_not_in_code_or_comments(project):
    main = "See @docs/a.md. **@docs/my\\ b.md#top** `@no.md` <!-- @no.md --> a@no.md\n```\n@no.md\n```\n@types/node"
    files = {"CLAUDE.md": main, "docs/a.md": "@c.md @../CLAUDE.md", "docs/my b.md": "B", "docs/c.md": "@a.md"}
    write_files(project, {**files, "no.md": "", ".claude/rules/x/r.md": "@../../../README.md", ".claude/CLAUDE.md": ""})
    (project / ".claude/rules/loop").symlink_to(project / ".claude/rules")
    found = gather(Path("CLAUDE.md"))
    assert sorted(found.loaded) == [".claude/CLAUDE.md", ".claude/rules/x/r.md", "CLAUDE.md"]
    assert sorted(found.imported) == ["README.md", "docs/a.md", "docs/c.md", "docs/my b.md"]
    assert (found.loaded["CLAUDE.md"], found.warnings) == (main, ())


def test_a_file_that_moves_to_the_top_keeps_its_imports(project):
    write_files(project, {".claude/CLAUDE.md": "@../README.md", "drafts/new.md": "@../README.md and @b.md"})
    write_files(project, {"drafts/b.md": "B", ".claude/rules/r.md": "R"})
    assert gather(Path("CLAUDE.md")).loaded["CLAUDE.md"] == "@./README.md"
    draft = gather(Path("drafts/new.md"))
    assert draft.loaded == {"CLAUDE.md": "@./.claude/imported/2/README.md and @b.md", ".claude/rules/r.md": "R"}
    assert draft.imported == {".claude/imported/2/README.md": "# A project\n", "b.md": "B"}


def test_an_import_that_cannot_be_brought_along_is_named(project, home):
    write_files(project, {"CLAUDE.md": "@gone.md @~/mine.md @logo.png"})
    (home / "mine.md").write_text("private")
    (project / "logo.png").write_bytes(b"\x89PNG")
    found = gather(Path("CLAUDE.md"))
    assert found.imported == {}
    for warning, reason in zip(found.warnings, ("no such file", "outside the project", "not UTF-8")):
        assert reason in warning
    assert len(found.warnings) == 3


def test_without_instructions_there_is_nothing_to_test():
    with pytest.raises(CanaryError, match="--claudemd"):
        gather(Path("CLAUDE.md"))
