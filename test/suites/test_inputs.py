import json

import pytest

from claude_canary.errors import CanaryError
from claude_canary.suites import inputs
from claude_canary.system import files
from claude_canary.trials.trial import Trial
from rig import git
from rig.scenarios import hooks, scenario
from rig.suites import quick_host


@pytest.fixture
def trial(project, tmp_path, monkeypatch):
    monkeypatch.setattr(inputs.releases, "version_of", lambda executable: "2.1.358")
    claude = {"args": [f"--plugin-dir={tmp_path}/my plugin"]}
    setup = {"commands": [f"echo $GITHUB_BASE_REF >> {tmp_path}/log"]}
    return Trial(scenario(claude=claude, setup=setup), quick_host(tmp_path), project)


def test_every_input_changes_the_hash(trial, project, home, tmp_path, monkeypatch):
    hashes = [inputs.inputs_hash(trial)]

    def changed(other=trial):
        hashes.append(inputs.inputs_hash(other))
        return hashes[-1] not in hashes[:-1]

    for path, text in (
        (home / ".claude/settings.json", json.dumps(hooks(Stop=("", "sh ~/bin/stop.sh")))),
        (home / "bin/stop.sh", "exit 2"),
        (home / ".claude/CLAUDE.md", "See @style.md"),
        (home / ".claude/style.md", "Tabs."),
        (home / ".claude/skills/a/SKILL.md", "A skill."),
        (home / ".claude.json", '{"mcpServers": {"db": {}}}'),
        (tmp_path / "my plugin/hooks/hooks.json", "{}"),
    ):
        files.write_text(path, text)
        assert changed(), path
    for name in ("ANTHROPIC_MODEL", "NODE_ENV", "GITHUB_BASE_REF"):
        monkeypatch.setenv(name, "other")
        assert changed(), name
    quick_host(tmp_path, cost=1)
    assert changed()
    git(project, "commit", "--allow-empty", "-m", "More")
    assert changed()
    assert changed(trial._replace(env={"A": "1"}))
    assert changed(trial._replace(scenario=trial.scenario._replace(prompts=("Stop.",))))
    for text in ("One.", "Two."):
        (project / "CLAUDE.md").write_text(text)
        assert changed(trial._replace(dirty=True))


def test_what_cannot_change_a_run_leaves_the_hash(trial, project, home, tmp_path, monkeypatch):
    scripted = trial._replace(scenario=scenario(script=[]))
    before = inputs.inputs_hash(trial), inputs.inputs_hash(scripted)
    monkeypatch.setenv("GITHUB_RUN_ID", "7")
    for path in (project / "uncommitted.txt", tmp_path / "log", home / ".claude/projects/a.jsonl"):
        files.write_text(path, "x")
    (home / ".claude.json").write_text('{"numStartups": 3}')
    assert inputs.inputs_hash(trial) == before[0]
    files.write_text(home / ".claude/CLAUDE.md", "A scripted run has a home of its own.")
    assert inputs.inputs_hash(scripted) == before[1]


def test_a_folder_too_large_to_read_gives_no_hash(trial, tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "MAX_FILES", 1)
    for name in "ab":
        files.write_text(tmp_path / "my plugin" / name, name)
    with pytest.raises(CanaryError, match="my plugin"):
        inputs.inputs_hash(trial)


def test_refs_and_files_below_a_variable_count_where_a_command_names_them(trial, project, tmp_path, monkeypatch):
    monkeypatch.setenv("TOOLS", str(tmp_path))
    naming = trial._replace(scenario=scenario(verify={"commands": ["git describe", "sh $TOOLS/check.sh"]}))
    other = inputs.inputs_hash(trial)
    hashes = {inputs.inputs_hash(naming)}
    git(project, "tag", "v1")
    hashes.add(inputs.inputs_hash(naming))
    (tmp_path / "check.sh").write_text("exit 1")
    hashes.add(inputs.inputs_hash(naming))
    assert (len(hashes), inputs.inputs_hash(trial)) == (3, other)
