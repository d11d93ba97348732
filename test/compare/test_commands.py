"""The bookkeeping of pr-check, experiment and baseline, with a stand-in that answers at once."""

import json

import pytest

from claude_canary.compare.login import login_settings
from rig import git
from rig.reports import in_process, load, save_json
from rig.scenarios import write_scenario
from rig.suites import quick_host


@pytest.fixture
def ask(project, tmp_path, monkeypatch):
    monkeypatch.chdir(project)
    host = quick_host(tmp_path)

    def run(*words):
        done = in_process(*words, "-e", host, "--json")
        return done.returncode, json.loads(done.stdout)

    return run


def commit(project, name):
    (project / name).write_text(name)
    git(project, "add", name)
    git(project, "commit", "-qm", name)
    return git(project, "rev-parse", "HEAD").strip()


def test_a_change_that_is_behind_its_base_is_compared_with_where_it_began(ask, project, tmp_path):
    start = commit(project, "start")
    git(project, "checkout", "-qb", "change")
    commit(project, "own")
    git(project, "checkout", "-q", "main")
    gained = commit(project, "gained")
    git(project, "checkout", "-q", "change")
    scenario = write_scenario(tmp_path / "a.yml", script=[])
    status, report = ask("pr-check", scenario, "--base", "main")
    assert (status, report["baseline"]["gitCommit"]) == (0, start)
    assert "behind main" in str(report["summaryLines"])

    # A head that the base contains is still compared with the base, and not with itself.
    _, report = ask("pr-check", scenario, "--base", "main", "--head", start)
    assert report["baseline"]["gitCommit"] == gained


def test_names_in_other_scripts_each_have_a_baseline_of_their_own(ask, project):
    names = ["вход", "выход", "登录", "🟢", "🔴"]
    for number, name in enumerate(names):
        write_scenario(project / f"{number}.yml", name=name, script=[])
        assert ask("baseline", "update", f"{number}.yml")[0] == 0
    assert sorted(load(path)["scenario"] for path in project.glob(".canary/baselines/*")) == sorted(names)
    assert ask("baseline", "check", "0.yml")[0] == 0


def test_such_a_baseline_is_still_found_under_its_earlier_file_name(ask, project):
    write_scenario(project / "a.yml", name="вход", script=[])
    ask("baseline", "update", "a.yml", "-o", ".canary/baselines/scenario.json")
    status, report = ask("baseline", "check", "a.yml")
    assert (status, report["baselinePath"]) == (0, str(project / ".canary/baselines/scenario.json"))


def test_a_baseline_of_a_newer_canary_is_never_replaced(ask, project):
    write_scenario(project / "a.yml", script=[])
    newer = save_json(project / ".canary/baselines/test.json", {"schemaVersion": 2})
    assert ask("baseline", "update", "a.yml")[0] == 2
    assert load(newer) == {"schemaVersion": 2}


def test_an_experiment_keeps_only_the_login_of_the_users_settings(tmp_path):
    env = {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_PROFILE": "work", "ANTHROPIC_MODEL": "mine", "MY_FLAG": "1"}
    user = save_json(tmp_path / "user.json", {"env": env, "awsAuthRefresh": "aws sso login", "hooks": {}})
    variant = save_json(tmp_path / "variant.json", {"env": {"ANTHROPIC_MODEL": "other"}})
    assert login_settings(user, [variant]) == {
        "awsAuthRefresh": "aws sso login",
        "env": {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_PROFILE": "work"},
    }
