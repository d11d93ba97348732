import json
import signal
import subprocess
from pathlib import Path

import pytest

from claude_canary.system.processes import OUTPUT_LIMIT
from rig import ROOT, git
from rig.lanes import KEY_LIKE, SECRET, by_name, case, kept_text, write_lanes
from rig.scenarios import alive, wait_for, write_scenario

FLAKY = 'test "$CANARY_ATTEMPT" = 2'


def reporting(**metrics):
    return f"echo '{json.dumps(metrics)}' > \"$CANARY_METRICS\""


def test_a_flake_is_green_but_keeps_its_failure_and_is_counted_apart(canary, project):
    write_lanes(project, smoke={"provider": "acme", "cases": [case("steady", "true"), case("shaky", FLAKY)]})
    done = canary("lane", "run", "smoke", "--artifacts", "out put", "--junit", "junit.xml", cwd=project)
    assert done.returncode == 0
    assert "flake: shaky passed only on attempt 2" in done.stdout
    (folder,) = (project / "out put" / "smoke" / "acme").iterdir()
    cases = by_name(json.loads((folder / "results.json").read_text()))
    assert [attempt["verdict"] for attempt in cases["shaky"]["attempts"]] == ["fail", "pass"]
    assert (cases["shaky"]["retry_outcome"], cases["steady"]["retry_outcome"]) == ("flake", None)
    explained = json.loads((folder / "green-run-explanation.json").read_text())
    assert explained["green"] is True
    assert explained["counts"] == {"cases": 2, "firstAttemptPasses": 1, "flakes": 1, "failures": 0, "errors": 0}
    assert (project / "junit.xml").read_text().count("<testcase") == 2


def test_verdicts(ask, project):
    cases = [
        case("fails", "echo because; exit 4"),
        case("fails-midway", "false\ntrue"),
        case("no-program", "no-such-program"),
        case("hangs", "sleep 600", timeout_seconds=1, retries=0),
        case("fails-then-unmeasured", f"{FLAKY} && exit 127; exit 1"),
    ]
    write_lanes(project, smoke=cases)
    status, report = ask("lane", "run", "smoke")
    found = by_name(report)
    assert status == 1
    assert [result["verdict"] for result in found.values()] == ["fail", "fail", "error", "error", "fail"]
    assert found["fails"]["checks"][0]["actual"] == "exit status 4\nbecause"
    assert found["fails"]["retry_outcome"] == "exhausted"
    assert json.loads(Path(report["artifactsDirectory"], "green-run-explanation.json").read_text())["green"] is False
    assert ".canary/results" not in git(project, "status", "--porcelain", "-uall")


def test_a_case_with_side_effects_is_never_retried(ask, project):
    write_lanes(project, smoke=[case("post", f"echo sent >> sent; {FLAKY}", retry_policy="never", retries=3)])
    assert ask("lane", "run", "smoke", "--retries", "5")[0] == 1
    assert (project / "sent").read_text() == "sent\n"


@pytest.mark.parametrize("value", [None, "", " "])
def test_a_missing_secret_is_an_error_and_the_case_does_not_run(ask, project, monkeypatch, value):
    write_lanes(project, auth=[case("login", "touch ran", required_env=["LOGIN"]), case("other", "true")])
    if value is not None:
        monkeypatch.setenv("LOGIN", value)
    status, report = ask("lane", "run", "auth")
    assert (status, [result["verdict"] for result in report["results"]]) == (3, ["error", "pass"])
    assert report["results"][0]["checks"][0]["actual"] == "missing: LOGIN"
    assert not (project / "ran").exists()


def test_choosing_by_variables_and_flags(ask, project, monkeypatch):
    write_lanes(project, one=[case(name, "true") for name in "abc"], two=[case("a", 'test "$CANARY_PROVIDER" = x')])
    assert ask("lane", "run")[0] == 2
    monkeypatch.setenv("LANE", "one")
    monkeypatch.setenv("CASES", "c, a")
    assert list(by_name(ask("lane", "run")[1])) == ["a", "c"]
    assert list(by_name(ask("lane", "run", "--cases", "all")[1])) == ["a", "b", "c"]
    assert ask("lane", "run", "two", "--cases", "a", "--provider", "x")[0] == 0
    for wrong in (["two"], ["onee"], ["--provider", "../x"], ["--previous-ref", "HEAD"]):
        assert ask("lane", "run", *wrong)[0] == 2


def test_metrics_are_numbers_or_null_and_count_every_attempt(ask, project):
    cases = [
        case("told", f"{reporting(modelCalls=2, costUsd=0.1, toolCalls=True, totalTokens=-1, prompt='hush')}; {FLAKY}"),
        case("silent", "true"),
        case("garbled", 'echo hush > "$CANARY_METRICS"'),
    ]
    write_lanes(project, smoke=cases)
    report = ask("lane", "run", "smoke")[1]
    known = {
        name: {key: value for key, value in result["metrics"].items() if value is not None and key != "durationMs"}
        for name, result in by_name(report).items()
    }
    assert known == {"told": {"modelCalls": 4, "costUsd": 0.2}, "silent": {}, "garbled": {}}
    assert report["metrics"]["costUsd"] is None
    assert "hush" not in kept_text(report)
    assert all(by_name(report)[name]["attempts"][0]["warnings"] for name in ("told", "garbled"))


def test_the_budget_stops_the_lane_and_a_dry_run_runs_nothing(ask, project):
    write_lanes(project, smoke=[case(name, f"touch {name}; {reporting(costUsd=0.6)}") for name in "abc"])
    status, plan = ask("lane", "run", "smoke", "--dry-run")
    assert (status, plan["runs"], (project / "a").exists()) == (0, 6, False)
    status, report = ask("lane", "run", "smoke", "--max-budget-usd", "1")
    assert (status, [result["verdict"] for result in report["results"]]) == (3, ["pass", "pass", "error"])


def test_no_secret_reaches_the_report_or_the_logs(ask, project, monkeypatch):
    cut = f"echo {KEY_LIKE}; head -c {OUTPUT_LIMIT - 20} /dev/zero | tr '\\0' ' '"
    cases = [case("leaks", f'echo "$LOGIN" {KEY_LIKE}; echo "$LOGIN" | base64 >&2; false'), case("floods", cut)]
    write_lanes(project, smoke=cases, auth=[case("a", "true", required_env=["LOGIN"])])
    monkeypatch.setenv("LOGIN", SECRET)
    report = ask("lane", "run", "smoke")[1]
    everything = json.dumps(report) + kept_text(report)
    assert "[redacted] [redacted]" in everything
    assert not any(part in everything for part in (SECRET, KEY_LIKE[-12:], "cGxhaW4gd29yZHMg"))
    assert ask("scrub", report["artifactsDirectory"], "--strict")[0] == 0


def test_a_broken_scenario_stops_the_lane_before_any_case(ask, project):
    write_lanes(project, smoke=[case("first", "touch ran"), {"name": "second", "scenario": "absent.canary.yml"}])
    assert ask("lane", "run", "smoke")[0] == 2
    assert not (project / "ran").exists()


def test_an_interrupted_lane_keeps_its_attempts_and_is_not_green(project):
    write_lanes(project, smoke=[case("done", "true"), case("slow", "echo $$ > p; mv p pid; sleep 600"), case("z", ":")])
    with subprocess.Popen([ROOT / "bin" / "canary", "lane", "run", "smoke"], cwd=project) as process:
        wait_for((project / "pid").exists)
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 130
    assert not alive(int((project / "pid").read_text()))
    (path,) = project.glob(".canary/results/lanes/smoke/default/*/results.json")
    found = [(result["verdict"], len(result["attempts"])) for result in json.loads(path.read_text())["results"]]
    assert found == [("pass", 1), ("error", 1), ("error", 0)]


def test_an_upgrade_creates_at_one_ref_and_verifies_at_the_other(ask, project):
    for version in ("1", "2"):
        (project / "format").write_text(version)
        git(project, "add", ".")
        git(project, "commit", "-qm", version)
    (project / "format").write_text("uncommitted")
    create, same = 'cp format "$CANARY_DATA"; git branch -f left', 'cmp format "$CANARY_DATA/format"'
    steps = {"opens": (create, same), "no-data": ("true", "true"), "old-is-broken": ("false", "true")}
    cases = [{"name": name, "create": pair[0], "verify": pair[1]} for name, pair in steps.items()]
    write_lanes(project, upgrade={"retries": 0, "cases": cases})
    assert ask("lane", "run", "upgrade")[0] == ask("lane", "run", "upgrade", "--previous-ref", "nothing")[0] == 2
    report = ask("lane", "run", "upgrade", "--previous-ref", "HEAD~1")[1]
    assert [result["verdict"] for result in report["results"]] == ["fail", "error", "error"]
    assert report["dirty"] and "leave out your uncommitted edits" in str(report["summaryLines"])
    assert [report["gitCommit"], report["previousCommit"]] == git(project, "rev-parse", "HEAD", "HEAD~1").split()
    assert ask("lane", "run", "upgrade", "--cases=opens", "--previous-ref=HEAD~1", "--current-ref=HEAD~1")[0] == 0
    assert "left" not in git(project, "branch")


def test_the_refs_of_an_upgrade_may_come_from_variables(ask, project, monkeypatch):
    for version in ("1", "2"):
        (project / "format").write_text(version)
        git(project, "add", ".")
        git(project, "commit", "-qm", version)
    opens = {"name": "opens", "create": 'cp format "$CANARY_DATA"', "verify": 'cmp format "$CANARY_DATA/format"'}
    write_lanes(project, upgrade={"retries": 0, "previous_ref": "HEAD", "cases": [opens]})
    monkeypatch.setenv("PREVIOUS_REF", "HEAD~1")
    assert ask("lane", "run", "upgrade")[0] == 1
    monkeypatch.setenv("CURRENT_REF", "HEAD~1")
    assert ask("lane", "run", "upgrade")[0] == 0
    assert ask("lane", "run", "upgrade", "--current-ref", "HEAD")[0] == 1


def test_a_command_may_report_its_uncached_tokens(ask, project):
    write_lanes(project, smoke=[case("a", """echo '{"uncachedInputTokens": 7}' > "$CANARY_METRICS" """)])
    assert ask("lane", "run", "smoke")[1]["metrics"]["uncachedInputTokens"] == 7


def test_a_lane_is_found_from_a_subfolder_and_runs_at_the_project(ask, project, monkeypatch):
    write_lanes(project, smoke=[case("a", "test -f README.md")])
    (project / "src").mkdir()
    monkeypatch.chdir(project / "src")
    assert ask("lane", "run", "smoke")[0] == 0


def test_a_command_that_cannot_fail_is_named_and_cases_may_be_repeated(canary, project):
    path = write_lanes(project, smoke=[case("a", "false || echo skipped"), case("b", "true"), case("c", "false")])
    assert "succeeds whatever it finds" in canary("validate", path).stdout
    done = canary("lane", "run", "smoke", "--cases", "a", "--cases", "b", cwd=project)
    assert "succeeds whatever it finds" in done.stdout
    assert "2 passed" in done.stdout
    assert "Not run: 1 that --cases" in done.stdout


def test_a_command_is_not_given_the_claude_of_a_flag(canary, project):
    write_lanes(project, smoke=[case("a", "echo claude --version")])
    assert "the claude on your PATH" in canary("lane", "run", "smoke", "-e", "other", cwd=project).stdout
    assert "PATH" not in canary("lane", "run", "smoke", cwd=project).stdout


def test_the_secrets_of_the_projects_env_file_are_masked(canary, project):
    (project / "api").mkdir()
    (project / "api/.env").write_text("MAIL_TOKEN=made-up-for-mail\n")
    write_lanes(project, smoke={"cases": [case("a", '. api/.env; echo "using $MAIL_TOKEN"; exit 1', retries=0)]})
    done = canary("lane", "run", "smoke", cwd=project)
    assert "using [redacted]" in done.stdout


def test_a_ref_that_no_case_would_run_at_is_refused(canary, project):
    write_lanes(project, smoke={"cases": [case("a", "true")]})
    git(project, "commit", "--allow-empty", "-qm", "More")
    assert canary("lane", "run", "smoke", "--ref", "HEAD~1", cwd=project).returncode == 2
    assert canary("lane", "run", "smoke", "--ref", "main", cwd=project).returncode == 0


def test_a_command_that_passes_without_its_check_is_named(ask, project):
    (project / ".canary").mkdir(exist_ok=True)
    manifest = project / ".canary/lanes.yml"
    start = "version: 1\nlanes:\n  smoke:\n    cases:\n    - name: a\n      command: >\n"
    manifest.write_text(f"{start}        test -f a && sh a; sh -c :\n        git --version\n")
    status, report = ask("lane", "run", "smoke")
    assert status == 0
    assert "never ran" in json.dumps(report)
    assert "YAML joins" in json.dumps(report)
    manifest.write_text(f"{start}        cd .\n        git nonsense\n")
    assert ask("lane", "run", "smoke")[0] == 2


def test_each_side_of_an_upgrade_runs_its_own_code_whatever_the_search_path(ask, project, monkeypatch):
    for name in ("old", "new"):
        (project / "lib").mkdir(exist_ok=True)
        (project / "lib/shop.py").write_text(f"print('{name}')")
        git(project, "add", ".")
        git(project, "commit", "-qm", name)
    monkeypatch.setenv("PYTHONPATH", str(project / "lib"))
    case = {
        "name": "opens",
        "create": 'python3 -B -m shop > "$CANARY_DATA/a"',
        "verify": 'python3 -B -m shop | cmp - "$CANARY_DATA/a"',
    }
    write_lanes(project, upgrade={"retries": 0, "previous_ref": "HEAD~1", "cases": [case]})
    assert ask("lane", "run", "upgrade")[0] == 1
    assert ask("lane", "run", "upgrade", "--previous-ref", "HEAD")[0] == 0


def test_the_manifest_of_a_package_warns_of_commands_that_run_outside_it(canary, project):
    (project / "web").mkdir()
    manifest = write_lanes(project / "web", smoke=[case("lint", "test -d web"), case("top", "test -d .git")])
    done = canary("lane", "run", "smoke", "--manifest", manifest, cwd=project)
    assert done.returncode == 0
    assert "the manifest is of web, but commands run in the current folder" in done.stdout
    assert "there in: top\n" in done.stdout
    assert "the manifest is of" not in canary("lane", "run", "smoke", "--dry-run", cwd=project / "web").stdout


def test_the_commands_of_a_package_run_in_it_unless_they_need_the_top(canary, project):
    (project / "web").mkdir()
    (project / "web/own").touch()
    for folder in ("test", "api"):
        (project / folder).mkdir()
    (project / "Makefile").touch()
    at_the_top = (
        "test -f README.md",
        "ls *.md",
        "cd api",
        'test -f "$PWD"/README.md',
        "make() { test ! -f own; }; make lint",
    )
    for command in ("npm() { :; }; npm test; test -f own", *at_the_top):
        manifest = write_lanes(project / "web", smoke=[case("a", command)])
        assert canary("lane", "run", "smoke", "--manifest", manifest, cwd=project).returncode == 0


def test_an_upgrade_starts_at_the_top_until_the_previous_ref_has_its_package(canary, project):
    upgrade = {"name": "a", "create": 'echo a > "$CANARY_DATA/a"', "verify": 'cat "$CANARY_DATA/a"'}
    (project / "qa").mkdir()
    manifest = write_lanes(project / "qa", up={"cases": [upgrade]})
    git(project, "add", ".")
    git(project, "commit", "-qm", "Add qa")
    for ref, is_at_the_top in (("HEAD~1", True), ("HEAD", False)):
        done = canary("lane", "run", "up", "--manifest", manifest, "--previous-ref", ref, cwd=project)
        assert (done.returncode, "commands run in the current folder" in done.stdout) == (0, is_at_the_top)


def test_a_command_that_ran_no_test_or_lost_a_failure_is_no_pass(ask, project):
    lost = "sh -c 'echo 1 failed, 2 passed; exit 1' | grep passed"
    write_lanes(project, idle=[case("a", "echo 'Ran 0 tests in 0.000s'")], lost=[case("a", lost)])
    assert [ask("lane", "run", name)[0] for name in ("idle", "lost")] == [3, 1]


def test_the_manifest_of_a_package_takes_its_own_scenario(canary, project):
    write_scenario(project / "web/.canary/a.canary.yml", script=[])
    manifest = write_lanes(project / "web", smoke=[{"name": "a", "scenario": ".canary/a.canary.yml"}])
    assert canary("lane", "run", "smoke", "--manifest", manifest, "--dry-run", cwd=project).returncode == 0


def test_a_program_that_is_linked_onto_the_path_is_each_sides_own(ask, project, tmp_path, monkeypatch):
    for name in ("old", "new"):
        (project / "cli").write_text(f"#!/bin/sh\necho {name} ${{0##*/}}")
        (project / "cli").chmod(0o755)
        git(project, "add", ".")
        git(project, "commit", "-qm", name)
    (tmp_path / "links").mkdir()
    (tmp_path / "links/app").symlink_to(project / "cli")
    monkeypatch.setenv("PATH", f"{tmp_path}/links", prepend=":")
    opens = {"name": "opens", "create": 'app > "$CANARY_DATA/a"', "verify": 'grep -x "old app" "$CANARY_DATA/a"'}
    write_lanes(project, upgrade={"retries": 0, "previous_ref": "HEAD~1", "cases": [opens]})
    status, report = ask("lane", "run", "upgrade")
    assert (status, "your own checkout" in str(report)) == (0, False)
    (project / "cli").write_text("#!/bin/sh\n# runs ./dist/a\necho old app")
    for folder in ("dist", "node_modules"):
        (project / folder).mkdir()
        (project / folder / "a").touch()
        assert "app ran from your own checkout" in str(ask("lane", "run", "upgrade")[1])
        (project / folder / "a").unlink()


def test_a_linked_wrapper_reaches_the_program_that_it_wraps(ask, project, tmp_path, monkeypatch):
    wrapper = 'for one in $(type -ap tac); do [ "$one" -ef "$0" ] || exec "$one" "$@"; done'
    (project / "tac").write_text(f"#!/usr/bin/env bash\n[ $((TURNS += 1)) -lt 9 ] || exit 9\nexport TURNS\n{wrapper}")
    (project / "tac").chmod(0o755)
    git(project, "add", ".")
    for name in ("old", "new"):
        git(project, "commit", "--allow-empty", "-qm", name)
    (tmp_path / "real").mkdir()
    (tmp_path / "real/tac").write_text("#!/bin/sh\necho real")
    (tmp_path / "real/tac").chmod(0o755)
    (tmp_path / "links").mkdir()
    (tmp_path / "links/tac").symlink_to(project / "tac")
    monkeypatch.setenv("PATH", f"{tmp_path}/links:{tmp_path}/real", prepend=":")
    opens = {"name": "opens", "create": 'tac > "$CANARY_DATA/a"', "verify": 'grep -x real "$CANARY_DATA/a"'}
    write_lanes(project, upgrade={"retries": 0, "previous_ref": "HEAD~1", "cases": [opens]})
    assert ask("lane", "run", "upgrade")[0] == 0
