import pytest

from claude_canary.suites.reuse import run_or_reuse
from claude_canary.trials.runner import Runner
from rig import git
from rig.reports import load, save_json
from rig.scenarios import scenario
from rig.suites import quick_host


@pytest.fixture
def was_reused(project, tmp_path, monkeypatch):
    monkeypatch.chdir(project)
    host = quick_host(tmp_path)

    def run(**keys):
        runner = Runner(executable=host)
        result = run_or_reuse(runner, runner.trial(scenario(**keys)))
        assert result.passed
        assert result.data.get("cacheHit", False) == result.reused
        return result.reused

    return run


@pytest.mark.parametrize(("keys", "reused"), [({}, False), ({"script": []}, True)])
def test_only_a_live_pass_grows_old(was_reused, project, keys, reused):
    was_reused(**keys)
    (entry,) = project.glob(".canary/cache/results/*")
    stored = load(entry)
    stored["results"][0]["createdAt"] = "2020-01-01T00:00:00.000Z"
    save_json(entry, stored)
    assert was_reused(**keys) == reused


def test_a_damaged_entry_is_run_again(was_reused, project):
    was_reused(script=[])
    (entry,) = project.glob(".canary/cache/results/*")
    entry.write_text("{")
    assert [was_reused(script=[]), was_reused(script=[])] == [False, True]


@pytest.mark.parametrize("way", ["linked file", "linked folder", "import", "import of a linked file"])
def test_instructions_that_lie_outside_the_repository_count(was_reused, project, tmp_path, way):
    outside = tmp_path / "shared" / "rules.md"
    outside.parent.mkdir()
    outside.write_text("Use tabs.\n")
    if way == "linked file":
        (project / "CLAUDE.md").symlink_to(outside)
    elif way == "linked folder":
        (project / ".claude").mkdir()
        (project / ".claude" / "rules").symlink_to(outside.parent)
    elif way == "import":
        (project / "CLAUDE.md").write_text(f"@{outside}\n")
    else:
        (tmp_path / "CLAUDE.md").write_text("@shared/rules.md\n")
        (project / "CLAUDE.md").symlink_to(tmp_path / "CLAUDE.md")
    git(project, "add", ".")
    git(project, "commit", "-qm", "Instructions")
    assert [was_reused(script=[]), was_reused(script=[])] == [False, True]
    outside.write_text("Use spaces.\n")
    assert not was_reused(script=[])
