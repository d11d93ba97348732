import json

from rig.scenarios import stand_in, write_scenario


def test_init_writes_valid_starters_and_replaces_nothing_unasked(canary, tmp_path):
    assert "canary init" in canary("validate").stderr
    assert canary("init").returncode == 0
    starters = sorted(tmp_path.glob(".canary/*.yml"))
    assert [one["kind"] for one in json.loads(canary("validate", *starters, "--json").stdout)["files"]] == [
        "scenario"
    ] * 2
    starters[0].write_text("version: 1\nname: mine\npromt: Go.\n")
    assert canary("init").returncode == 2
    done = canary("validate")
    assert done.returncode == 2
    assert 'basic.canary.yml:3: unknown key "promt"; did you mean "prompt"?' in done.stderr
    assert canary("init", "--force").returncode == canary("validate").returncode == 0


def test_a_dry_run_starts_nothing_and_the_cap_reaches_claude_code(canary, tmp_path):
    executable = stand_in(tmp_path / "claude", f"open('{tmp_path}/args', 'w').write(' '.join(sys.argv)); end()")
    words = ["run", write_scenario(tmp_path / "a.json"), "-e", executable, "--max-budget-usd", "0.25"]
    assert "up to about $0.25" in canary(*words, "--dry-run").stdout
    assert not (tmp_path / "args").exists()
    assert "not a git repository" in canary(*words).stdout
    assert "--max-budget-usd 0.25" in (tmp_path / "args").read_text()


def test_the_cap_raises_no_scenarios_own_and_is_no_failure_of_it(canary, tmp_path):
    stopped = "end(subtype='error_max_budget_usd') if '--max-budget-usd' in sys.argv else end()"
    flags = ["-e", stand_in(tmp_path / "claude", stopped), "--max-budget-usd", "5"]
    capped = write_scenario(tmp_path / "capped.json", claude={"max_budget_usd": 0.5})
    assert "up to about $0.5" in canary("run", capped, *flags, "--dry-run").stdout
    assert canary("run", write_scenario(tmp_path / "live.json"), *flags).returncode == 3
    assert canary("run", write_scenario(tmp_path / "free.json", script=[]), *flags).returncode == 0


def test_what_could_not_be_measured_exits_3_and_wrong_usage_2(canary, project):
    path = write_scenario(project / "a.json", expect={"files_absent": ["a"]})
    assert canary("run", path, "-e", "true", cwd=project).returncode == 3
    assert canary("run", path, "-e", "./missing", cwd=project).returncode == 3
    assert canary("run", path, "-e", "true", "--ref", "nothing", cwd=project).returncode == 2
    assert canary("run", path, "--drity", cwd=project).returncode == 2


def test_validate_tells_the_kind_by_name_or_else_by_keys(canary, tmp_path):
    (tmp_path / "a.yml").write_text("version: 1\nname: a\nserver: {command: no-such-server}\n")
    assert canary("validate", "a.yml").stdout == "a.yml: valid MCP contract\n"
    (tmp_path / "a.yml").rename(tmp_path / "a.canary.yml")
    assert canary("validate", "a.canary.yml").returncode == 2
