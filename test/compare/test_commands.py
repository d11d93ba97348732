"""The bookkeeping of pr-check, experiment and baseline, with a stand-in that answers at once."""

import json

import pytest

from claude_canary.compare.configurations import configured
from claude_canary.compare.login import login_settings
from claude_canary.scenarios.loading import load_scenario
from claude_canary.trials.trial import Trial
from claude_canary.trials.workspace import disposable
from rig import git
from rig.reports import in_process, load, save_json
from rig.scenarios import write_scenario
from rig.suites import quick_host, write_suite
from rig.tasks import write_files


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
    commit(project, "gained")
    git(project, "checkout", "-q", "change")
    scenario = write_scenario(tmp_path / "a.yml", script=[])
    status, report = ask("pr-check", scenario, "--base", "main")
    assert (status, report["baseline"]["gitCommit"]) == (0, start)
    assert "behind main" in str(report["summaryLines"])

    status, report = ask("pr-check", scenario, "--base", "main", "--head", start)
    assert (status, "swap the two" in report["message"]) == (2, True)

    # Uncommitted edits on a new branch are a change too.
    git(project, "checkout", "-q", start)
    (project / "start").write_text("edited")
    status, report = ask("pr-check", scenario, "--base", "main", "--dirty")
    assert (status, report["baseline"]["gitCommit"]) == (0, start)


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


def test_a_script_that_only_the_replaced_settings_run_is_named(ask, project, tmp_path):
    hooks = [{"hooks": [{"type": "command", "command": "sh guard.sh"}]}]
    write_files(project, {".claude/settings.json": json.dumps({"hooks": {"Stop": hooks}})})
    git(project, "add", ".claude")
    commit(project, "start")
    commit(project, "guard.sh")
    for own, is_named in (("{}", True), (json.dumps({"hooks": {"SessionStart": hooks}}), False)):
        scenario = write_scenario(tmp_path / "a.yml", script=[], files={".claude/settings.json": own})
        _, report = ask("pr-check", scenario, "--base", "HEAD~1")
        assert ("the scripts that the change edits: guard.sh" in str(report["summaryLines"])) == is_named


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


def test_equal_commits_pass_unless_the_change_is_still_uncommitted(ask, project, tmp_path):
    commit(project, "CLAUDE.md")
    check = ("pr-check", write_scenario(tmp_path / "a.yml", script=[]), "--base", "main")
    assert ask(*check)[0] == 0
    (project / "CLAUDE.md").write_text("edited")
    assert (ask(*check)[0], ask(*check, "--dirty")[0]) == (2, 0)


def test_equal_commits_are_refused_while_a_hooks_script_is_uncommitted(ask, project, tmp_path):
    (project / ".claude").mkdir(exist_ok=True)
    (project / ".claude/settings.json").write_text('{"hooks": {"Stop": [{"hooks": [{"command": "sh guard.sh"}]}]}}')
    git(project, "add", ".claude")
    commit(project, "guard.sh")
    (project / "guard.sh").write_text("edited")
    assert ask("pr-check", write_scenario(tmp_path / "a.yml", script=[]), "--base", "main")[0] == 2


def test_a_change_that_edits_its_own_scenario_is_pointed_out(ask, project):
    write_scenario(project / "a.yml", script=[], limits={"max_tool_calls": 0})
    git(project, "add", "a.yml")
    commit(project, "one")
    commit(project, "two")
    assert "edited too" not in str(ask("pr-check", "a.yml", "--base", "HEAD~1")[1])
    write_scenario(project / "a.yml", script=[])
    assert "a.yml was edited too" in str(ask("pr-check", "a.yml", "--base", "HEAD~1")[1])


@pytest.mark.parametrize("name", ["settings.json", "AGENTS.md", ".claude/skills/a/SKILL.md", "docs/style.md"])
def test_an_experiment_refuses_configuration_that_it_would_not_load(ask, project, name):
    write_files(project, {"a/CLAUDE.md": "A", "b/CLAUDE.md": "See @docs/style.md", f"b/{name}": "B", "b/notes.txt": ""})
    scenario = write_scenario(project / "a.yml", script=[])
    experiment = ("experiment", scenario, "--baseline-config", "a", "--candidate-config", "b", "--dry-run")
    status, report = ask(*experiment)
    assert (status, f"does not use b/{name}" in report["message"]) == (2, True)
    write_files(project, {name: "B"})
    assert ask(*experiment)[0] == 0


def test_blocks_that_a_command_does_not_judge_are_named_once(ask, project):
    keys = {"script": [], "limits": {"max_tool_calls": 0}, "stability": {"min_pass_rate": 1}}
    keys["regressions"] = {"max_total_tokens_increase_pct": 5}
    write_suite(project, {"a": keys, "b": keys})

    def unjudged(*command):
        return [line.split('"')[1] for line in ask(*command)[1]["summaryLines"] if line.startswith("Not judged")]

    assert unjudged("run", ".canary/a.canary.yml") == unjudged("suite") == ["regressions", "stability"]
    assert unjudged("flake", ".canary/a.canary.yml", "--runs", "2") == ["regressions"]


def write_matrix(project, env):
    variants = [{"name": "proxy", "env": env}]
    matrix = {"schemaVersion": 1, "name": "g", "suite": ".canary/release.suite.yml", "variants": variants}
    return save_json(project / "matrix.json", matrix)


@pytest.mark.parametrize(
    ("env", "status"),
    [
        ({"ANTHROPIC_API_URL": "http://127.0.0.1:9"}, 2),
        ({"anthropic_base_url": "http://127.0.0.1:9"}, 2),
        ({"ANTHROPIC_BASE_URL": "${HOME}/v1"}, 2),
        ({"ANTHROPIC_API_KEY": "$PROXY_KEY"}, 2),
        ({"ANTHROPIC_BASE_URL": "${HOME}", "ANTHROPIC_API_URL": "for a script", "PASSWORD": "pa$SWORD"}, 0),
    ],
)
def test_a_variant_that_would_miss_its_gateway_is_refused(ask, project, env, status):
    write_suite(project, {"a": {}})
    assert ask("gateway-matrix", write_matrix(project, env), "--dry-run")[0] == status


def test_a_scenarios_own_settings_must_not_override_a_gateway(ask, project):
    settings = json.dumps({"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:8"}})
    matrix = write_matrix(project, {"ANTHROPIC_BASE_URL": "http://127.0.0.1:9"})
    for keys in ({"claude": {"args": ["--settings", settings]}}, {"files": {".claude/settings.json": settings}}):
        write_suite(project, {"a": keys})
        status, report = ask("gateway-matrix", matrix)
        assert (status, report["code"]) == (3, "GATEWAY_OVERRIDDEN")


def test_dry_runs_name_what_a_subfolder_has(project, monkeypatch):
    write_suite(project, {"a": {}})
    lanes = {"version": 1, "lanes": {"s": {"cases": [{"name": "a", "scenario": ".canary/a.canary.yml"}]}}}
    manifest = save_json(project / ".canary/lanes.json", lanes)
    matrix = write_matrix(project, {}).rename(project / ".canary/matrix.json")
    write_files(project, {"web/CLAUDE.md": ""})
    monkeypatch.chdir(project / "web")
    for command in (("gateway-matrix", matrix), ("lane", "run", "s", "--manifest", manifest)):
        assert "left out: web/CLAUDE.md" in str(in_process(*command, "--dry-run"))


def test_an_experiment_keeps_the_provider_that_the_project_sets(project, home):
    env = {"CLAUDE_CODE_USE_BEDROCK": "1", "ANTHROPIC_MODEL": "ours", "MY_FLAG": "1"}
    write_files(project, {".claude/settings.local.json": json.dumps({"env": env}), "a/CLAUDE.md": ""})
    trial = configured(Trial(load_scenario(write_scenario(project / "a.yml")), repository=project), project / "a")
    with disposable(trial) as workspace:
        assert load(workspace.scratch / "login.json") == {"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}
