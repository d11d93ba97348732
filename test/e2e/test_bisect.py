"""Real changes between real releases."""

import json
import shlex
import shutil

import pytest

from claude_canary.host.model import ScriptedModel
from claude_canary.host.script import Reply, ToolCall
from claude_canary.scenarios.loading import load_scenario
from claude_canary.scenarios.writing import to_yaml
from rig import ROOT
from rig.scenarios import gateway

EXAMPLES = ROOT / "examples" / "releases"


@pytest.mark.long
def test_bisect_places_a_real_change_and_its_command_reproduces_it(canary, releases, project):
    options = {"cwd": project, "env": {"CANARY_RELEASES": releases}}
    scenario = EXAMPLES / "hook-in-monorepo.canary.yml"

    done = canary("bisect", scenario, "--good", "2.1.206", "--bad", "latest", **options)

    assert done.returncode == 0, done.stdout + done.stderr
    assert "Last good: 2.1.212\nFirst bad: 2.1.213\n  files_exist: linted\n" in done.stdout
    command = next(line for line in done.stdout.splitlines() if line.startswith("Reproduce: "))
    again = canary(*shlex.split(command)[2:], **options)
    assert again.returncode == 1, again.stdout + again.stderr
    assert "files_exist: linted" in again.stdout


@pytest.mark.long
def test_watch_stays_red_on_a_real_regression(canary, releases, tmp_path):
    for version in ("2.1.206", "2.1.207"):
        (tmp_path / version).symlink_to(releases / version)
    shutil.copy(EXAMPLES / "plugin-option-in-hook.canary.yml", tmp_path)
    (tmp_path / "suite.yml").write_text("{version: 1, name: all, include: ['*.canary.yml']}")

    for more in (["--good", "2.1.206"], []):
        done = canary("watch", "--suite", "suite.yml", "--json", *more, env={"CANARY_RELEASES": tmp_path})
        report = json.loads(done.stdout)
        assert (done.returncode, report["lastKnownGood"], report["firstBadRelease"]) == (1, "2.1.206", "2.1.207")


def test_a_live_scenario_is_bisected_through_its_gateway(canary, releases, tmp_path):
    def respond(request):
        called = "tool_result" in json.dumps(request.body["messages"])
        return Reply("Done.") if called else Reply(calls=[ToolCall("Skill", {"skill": "notes"})])

    scripted = load_scenario(EXAMPLES / "skill-loads.canary.yml")
    expect = scripted.expect._replace(
        request_contains=(), permissions=scripted.expect.permissions._replace(max_denied=0)
    )
    (tmp_path / "live.yml").write_text(to_yaml(scripted._replace(script=None, expect=expect)))

    with ScriptedModel(respond) as model:
        env = {"CANARY_RELEASES": releases, **gateway(model)}
        done = canary("bisect", "live.yml", "--good", "2.1.140", "--bad", "2.1.141", "--runs", 1, "--json", env=env)

    report = json.loads(done.stdout)
    assert (done.returncode, report["model"], report["firstBad"]) == (0, "live", "2.1.141")


def test_the_one_command_covers_every_example():
    script = (EXAMPLES / "run").read_text()
    names = [load_scenario(path).name for path in EXAMPLES.glob("*.canary.yml")]
    assert len(names) == 5
    assert [name for name in names if f"\nplace {name} " not in script] == []
