"""The bookkeeping of pr-check, experiment and baseline, with a stand-in that answers at once."""

import json

import pytest

from claude_canary.compare.login import login_settings
from rig import git
from rig.reports import in_process, load, save_json
from rig.scenarios import write_scenario
from rig.suites import quick_host, write_suite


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
    assert "are the two swapped?" in str(report["summaryLines"])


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


def test_a_change_that_the_scenario_writes_over_is_named(ask, project, tmp_path):
    commit(project, "guard.sh")
    scenario = write_scenario(tmp_path / "a.yml", script=[], files={"guard.sh": "exit 2", "other": ""})
    _, report = ask("pr-check", scenario, "--base", "HEAD~1")
    assert 'warning: the scenario\'s "files" replace what the change edits: guard.sh' in report["summaryLines"]


def test_two_sides_that_are_the_same_are_named(ask, project, tmp_path):
    scenario = write_scenario(tmp_path / "a.yml", script=[])
    for name in "ab":
        (project / name).mkdir()
        (project / name / "CLAUDE.md").write_text("Be brief.")
    experiment = ("experiment", scenario, "--baseline-config", "a", "--candidate-config", "b", "--runs", "1")
    assert "are the same" in str(ask(*experiment)[1]["summaryLines"])
    (project / "b" / "CLAUDE.md").write_text("Be thorough.")
    assert "are the same" not in str(ask(*experiment)[1]["summaryLines"])

    host = quick_host(tmp_path)
    (tmp_path / "link").symlink_to(host)
    compared = in_process("compare", scenario, "--baseline", host, "--candidate", tmp_path / "link")
    assert "the same Claude Code" in compared.stdout


def test_thresholds_that_one_run_cannot_judge_are_named(ask, project):
    write_suite(project, {"a": {"script": [], "regressions": {"max_total_tokens_increase_pct": 5}}})
    for command in (["run", ".canary/a.canary.yml"], ["suite"]):
        assert "one run is not judged" in str(ask(*command)[1]["summaryLines"])
    assert "one run is not judged" not in str(ask("baseline", "update", ".canary/a.canary.yml")[1])


def test_a_large_rise_in_tokens_with_no_threshold_is_named(ask, project, tmp_path):
    scenario = write_scenario(project / "a.yml", script=[])
    ask("baseline", "update", scenario)
    assert "no threshold" not in str(ask("baseline", "check", scenario)[1]["summaryLines"])
    host = tmp_path / "host"
    host.write_text(host.read_text().replace('"input_tokens": 10', '"input_tokens": 20'))
    assert "no threshold" in str(ask("baseline", "check", scenario)[1]["summaryLines"])
