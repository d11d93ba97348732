import inspect
import json

import pytest

import claude_canary as api
from rig import git
from rig.reports import in_process, run, save, save_json
from rig.scenarios import stand_in, write_scenario


@pytest.fixture
def suite(project, monkeypatch):
    monkeypatch.chdir(project)
    write_scenario(project / "a.canary.yml", name="a", script=[], tags=["one"], expect={"files_exist": ["new"]})
    write_scenario(project / "b.canary.yml", name="b", script=[], affects=["src/**"])
    return save_json(project / "s.suite.yml", {"version": 1, "name": "s", "include": ["*.canary.yml"]})


def test_each_public_name_resolves_and_no_other():
    assert set(api.__all__) < set(dir(api))
    for name in api.__all__:
        found = getattr(api, name)
        assert not inspect.isfunction(found) or "return" in found.__annotations__
    with pytest.raises(AttributeError, match="run_trial"):
        api.run_trial  # noqa: B018


def test_a_suite_runs_on_the_real_claude_code(suite, project, claude, capsys):
    (project / "new").touch()
    before = git(project, "status", "--porcelain", "--ignored")
    report = api.run_suite(suite, tag="one", executable=claude, dirty=True)
    assert (report.verdict, [result.name for result in report.results]) == ("pass", ["a"])
    assert api.run_scenario(api.load_scenario("a.canary.yml"), executable=claude).verdict == "fail"
    assert git(project, "status", "--porcelain", "--ignored") == before
    assert capsys.readouterr() == ("", "")


def test_what_could_not_be_measured_is_a_result(suite):
    assert api.run_scenario("a.canary.yml", executable="absent").verdict == "error"
    for choice, names in (
        ({"shard": "2/2"}, ["b"]),
        ({"changed": ["README.md"]}, ["a"]),
        ({"changed": []}, ["a", "b"]),
    ):
        report = api.run_suite(suite, executable="absent", concurrency=1, **choice)
        assert (report.verdict, [result.name for result in report.results]) == ("error", names)


def test_the_cap_reaches_claude_code(suite, project, tmp_path):
    program = stand_in(tmp_path / "claude", f"print(*sys.argv, file=open({str(tmp_path / 'argv')!r}, 'a'))")
    write_scenario(project / "a.canary.yml")
    api.run_scenario("a.canary.yml", executable=program, max_budget_usd=0.25)
    api.run_suite(suite, shard="1/2", executable=program, max_budget_usd=0.75)
    assert all(f"--max-budget-usd {cap}" in (tmp_path / "argv").read_text() for cap in (0.25, 0.75))


@pytest.mark.parametrize(
    "options",
    [{"max_budget_usd": 0}, {"concurrency": 0}, {"shard": "3/2"}, {"changed": "a"}, {"ref": "main", "dirty": True}],
)
def test_wrong_usage_raises(suite, options):
    with pytest.raises(api.CanaryError) as caught:
        api.run_suite(suite, executable="absent", **options)
    assert caught.value.code == "USAGE"


def test_a_ref_needs_a_repository_and_a_scenario_must_be_valid(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(api.CanaryError, match="need a git repository"):
        api.run_scenario(write_scenario(tmp_path / "a.yml"), ref="main")
    with pytest.raises(api.CanaryError, match=r'a\.yml:5: unknown key "verfy"'):
        api.load_scenario(str(write_scenario(tmp_path / "a.yml", verfy={})))


def test_reports_load_and_the_queries_answer_as_the_commands_do(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, verdict, release in (("old", "pass", "2.1.9"), ("new", "fail", "2.1.10")):
        save(tmp_path / f"{name}.json", run(verdict=verdict, release=release))
        in_process("compat", "manifest", f"{name}.json", "--component", "p", "-o", f"{name}.compat.json")
    in_process("compat", "merge", "old.compat.json", "new.compat.json", "-o", "all.json")
    assert api.load_report("new.json").results[0].verdict == "fail"
    claims = api.query(api.load_manifests("all.json", "new.compat.json"), component="p")
    assert (len(claims), api.latest_good(claims).release, api.first_bad(claims).release) == (2, "2.1.9", "2.1.10")
    printed = json.loads(in_process("compat", "explain", "all.json", "--component", "p").stdout)
    assert api.explain(claims).items() <= printed.items()
