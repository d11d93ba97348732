import hashlib
import json
import os
import subprocess
from pathlib import Path

import pytest

from claude_canary.scenarios.loading import load_scenario
from claude_canary.scenarios.writing import scenario_hash
from claude_canary.sharing.bundles import fixture, layout
from rig import git
from rig.reports import in_process, load, run, save
from rig.scenarios import write_scenario

TOKEN = "ghp_" + "a1" * 18


@pytest.fixture(autouse=True)
def inside(project, monkeypatch):
    monkeypatch.chdir(project)


def write(files, root=Path()):
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content if isinstance(content, bytes) else content.encode())


def failure(name="test", reply="", **fields):
    path = write_scenario(Path(f".canary/{name}.canary.yml"), name=name, **fields)
    git(".", "add", "-Af")
    git(".", "commit", "-qm", "More")
    data = {"scenarioHash": scenario_hash(load_scenario(path)), "gitCommit": git(".", "rev-parse", "HEAD").strip()}
    return run(name, "fail", file=str(path), data={**data, "executable": "/private/claude"}, evidence={"reply": reply})


def bundle(*results, more=()):
    return in_process("repro", save(Path("../result.json"), *results), "-o", "../bundle", *more)


def test_a_bundle_leaves_out_what_it_must_and_lists_what_it_holds(project, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "from-the-shell")
    left_out = {
        ".env": "credentials",
        "app/.env.production": "credentials",
        "keys/server.PEM": "credentials",
        ".claude/.credentials.json": "credentials",
        "nul.dat": "binary",
        "latin.dat": "binary",
        "large.txt": "over the size limits",
    }
    write(
        {**dict.fromkeys(left_out, "x"), ".env": "DB_PASSWORD='from-dot-env'\n", "nul.dat": b"\0", "latin.dat": b"\xe9"}
    )
    write({"large.txt": "x" * (fixture.MAX_FILE_BYTES + 1), "a/node_modules/x.js": "", ".aws/config": "", "dist/x": ""})
    write({"src/é.py": f"a = '{TOKEN}'\r\nb = 'from-the-shell'\r\n", ".claude/skills/build/SKILL.md": "Build."})
    write({".mcp.json": json.dumps({"mcpServers": {"s": {"env": {"MY_KEY": "from-the-settings"}}}})})
    Path("link").symlink_to("README.md")
    result = failure(reply=f"from-dot-env in {project}", claude={"env": {"X_SECRET": "from-the-scenario"}})
    write({"README.md": "edited since", "untracked": ""})
    done = bundle(result)
    assert done.returncode == 0, done.stderr
    assert "secrets in the scenario were masked" in done.stdout

    folder = Path("../bundle")
    manifest = load(folder / "manifest.json")
    held = {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    for secret in (TOKEN, "from-the-", "from-dot-env", str(project), "/private"):
        assert not any(secret.encode() in content for content in held.values()), secret
    del held["manifest.json"]
    hashes = {path: hashlib.sha256(content).hexdigest() for path, content in held.items()}
    assert {one["path"]: one["sha256"] for one in manifest["files"]} == hashes
    assert {one["path"].removeprefix("fixture/"): one["reason"] for one in manifest["leftOut"]} == {
        **left_out,
        ".aws": "credentials",
        "a/node_modules": "build or cache",
        "dist": "build or cache",
        "link": "symbolic link",
        ".canary/test.canary.yml": "Canary's own",
    }
    assert manifest["redacted"] == ["fixture/.mcp.json", "fixture/src/é.py"]
    assert held["fixture/src/é.py"] == b"a = '[redacted]'\r\nb = '[redacted]'\r\n"
    assert (held["fixture/README.md"], "fixture/untracked" in held) == (b"# A project\n", False)
    assert {"reproduce.sh", "reproduce.ps1", "fixture/.claude/skills/build/SKILL.md"} <= held.keys()


def test_past_the_limits_the_configuration_and_what_the_scenario_names_stay(tmp_path, monkeypatch):
    wanted = ["z/y/x/.claude/settings.json", "z/y/x/named.txt"]
    write(dict.fromkeys([*wanted, *map(str, range(600))], "0123456789"), tmp_path / "w")
    chosen = fixture.choose({"f": tmp_path / "w"}, "file_path: '{{workspace}}/z/y/x/named.txt'", [])
    assert (len(chosen.kept), len(chosen.left_out)) == (500, 102)
    monkeypatch.setattr(fixture, "MAX_BYTES", 25)
    assert [one.path[2:] for one in fixture.choose({"f": tmp_path / "w"}, "cat ./z/y/x/named.txt", []).kept] == wanted


def test_the_scenario_is_the_one_that_ran():
    result = failure(prompt="As it ran.")
    write_scenario(Path(result.file), prompt="Edited since.")
    assert "warning" not in bundle(result).stdout
    assert load_scenario(Path("../bundle/scenario.yml")).prompts == ("As it ran.",)
    assert "not the one that ran" in bundle(result, more=["-f", "--scenario", result.file]).stdout


def test_one_failure_must_be_chosen():
    first, second = failure("first"), failure("second")
    assert "nothing to reproduce" in bundle(run()).stderr
    assert "choose one with --scenario" in bundle(first, second).stderr
    assert bundle(first, second, more=["--scenario", first.file]).returncode == 0
    assert load("../bundle/manifest.json")["scenario"] == "first"
    assert "It spends money" in in_process("repro", "run", "../bundle", "--dry-run").stdout


def test_force_replaces_only_a_bundle_and_the_default_folder_stays_out_of_git():
    result = failure()
    assert [bundle(result, more=more).returncode for more in ([], [], ["--force"])] == [0, 2, 0]
    write({"manifest.json": "{}"}, Path("../mine"))
    assert bundle(result, more=["--force", "-o", "../mine"]).returncode == 2
    assert Path("../mine/manifest.json").read_text() == "{}"
    assert in_process("repro", "../result.json").returncode == 0
    assert Path(f".canary/repro/test-{result.data['gitCommit'][:8]}/reproduce.sh").exists()
    assert git(".", "status", "--porcelain") == ""


@pytest.mark.parametrize("name", ["notes.md", "fixture/new/a.txt", "scenario.yml"])
def test_force_keeps_a_bundle_that_the_user_changed(name):
    result = failure()
    bundle(result)
    assert "files of yours" not in bundle(result, more=["-f"]).stdout
    for number in (1, 2):
        write({name: "mine"}, Path("../bundle"))
        assert f"bundle.old-{number}" in bundle(result, more=["-f"]).stdout
        assert Path(f"../bundle.old-{number}", name).read_text() == "mine"


def test_what_has_no_scenario_is_refused_for_that_reason():
    rules = save(Path("../rules.json"), run("no-npm", "fail"), kind="rules")
    assert "has no scenario file" in in_process("repro", rules).stderr
    assert "no failed run of a scenario" in bundle(run("smoke", "fail", data={"caseKind": "command"})).stderr


def test_the_launcher_says_so_if_canary_is_missing():
    bundle(failure())
    done = subprocess.run(
        ["/bin/sh", "../bundle/reproduce.sh"], env={"PATH": "/absent"}, capture_output=True, text=True
    )
    assert (done.returncode, "set CANARY" in done.stderr) == (3, True)


def test_latest_is_the_newest_result_that_holds_a_failure(project, monkeypatch):
    assert in_process("repro", "latest").returncode == 3
    results = [failure("older"), failure("newer"), run("passing")]
    for number, result in enumerate(results):
        os.utime(save(Path(f".canary/results/{number}.json"), result), (number, number))
    (project / "src").mkdir()
    monkeypatch.chdir(project / "src")
    assert in_process("repro", "latest", "-o", "../../bundle").returncode == 0
    assert load_scenario(project.parent / "bundle" / layout.SCENARIO).name == "newer"
