import pytest

from claude_canary.errors import CanaryError
from claude_canary.formats import globs
from claude_canary.scenarios import recording
from claude_canary.scenarios.recording import Task
from claude_canary.system import files
from rig import git

TASK = Task("fix", "Fix it.")


def test_what_the_task_changed_is_required_and_what_git_ignores_is_allowed(project):
    (project / ".gitignore").write_text("cache/\nold/\n")
    git(project, "add", ".")
    git(project, "commit", "-m", "Ignore")
    files.write_text(project / "old/a", "")
    files.write_text(project / ".canary/earlier.canary.yml", "")
    started = recording.start(project, TASK._replace(verify=("make",)))
    git(project, "mv", "README.md", "clé.md")
    git(project, "commit", "-m", "Rename")
    awkward = ["!a (1).txt", "app/[id]/{x,y}*.tsx"]
    for name in (*awkward, "cache/deep/a", ".claude/settings.local.json"):
        files.write_text(project / name, "x")
    saved = recording.finish(project, "FIX", verify=("make", "make lint"))
    changed = saved.expect.changed_files
    paths = [awkward[0], "README.md", awkward[1], "clé.md"]
    assert [[path for path in [*paths, "app/i/x.tsx"] if globs.matches(glob, path)] for glob in changed.require] == [
        [path] for path in paths
    ]
    assert changed.allow == (*changed.require, "cache/**")
    assert (saved.expect.files_absent, saved.verify) == (("README.md",), ("make", "make lint"))
    assert saved.recording.git_commit == started.commit


def test_no_secret_or_path_of_the_users_is_stored(project, home, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "hunter2-hunter2")
    recording.start(project, TASK._replace(prompt=f"Use hunter2-hunter2 in {project}/src/a.py, as {home}/notes says."))
    (project / "a").touch()
    saved = recording.finish(project, "fix")
    assert saved.prompts == ("Use [redacted] in src/a.py, as ~/notes says.",)
    assert saved.recording.prompt_redacted
    assert "hunter2" not in (project / ".git/cc-canary/recordings/fix.json").read_text()
    for command in ("deploy hunter2-hunter2", f"cd '{project}' && make"):
        with pytest.raises(CanaryError, match="a secret or a path"):
            recording.finish(project, "fix", setup=(command,))


def test_what_would_make_a_wrong_scenario_is_refused(project):
    def refusal(step, *args):
        with pytest.raises(CanaryError) as caught:
            step(project, *args)
        return caught.value.code

    assert refusal(recording.start, TASK._replace(name="../up")) == "USAGE"
    assert refusal(recording.finish, "fix") == "NO_RECORDING"
    recording.start(project, TASK)
    assert refusal(recording.start, TASK) == "FILE_EXISTS"
    assert refusal(recording.finish, "fix") == "NOTHING_CHANGED"
    (project / "new.txt").touch()
    assert refusal(recording.start, TASK._replace(name="other")) == "UNCOMMITTED"
    git(project, "commit", "--amend", "-m", "Rewritten")
    assert refusal(recording.finish, "fix") == "HEAD_MOVED"
