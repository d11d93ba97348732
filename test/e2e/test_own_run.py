"""A live trial is the run that the user would have had. The scripted model is its gateway."""

import json
import os
import subprocess
import sys

import pytest

from claude_canary.host import managed
from claude_canary.host.model import ScriptedModel
from claude_canary.host.script import Reply, Script, ToolCall
from rig import ROOT, git
from rig.scenarios import alive, bash, gateway, stand_in, wait_for, write_scenario
from rig.tasks import write_files

RULES = {"permissions": {"allow": ["Bash(touch made)", "Edit(/src/**)"]}}


def work(request):
    if "tool_result" in json.dumps(request.body["messages"]):
        return Reply("Done.")
    writes = [ToolCall("Write", {"file_path": path, "content": "x"}) for path in ("src/a", "other")]
    return Reply(calls=[ToolCall("Bash", {"command": "touch made"}), *writes])


@pytest.fixture
def live(canary, claude, project, tmp_path):
    write_files(project, {".claude/settings.json": json.dumps(RULES)})
    git(project, "add", ".")
    git(project, "commit", "-qm", "Allow")
    expect = {"files_exist": ["made", "src/a"], "files_absent": ["other"]}
    path = write_scenario(tmp_path / "a.yml", claude={"permission_mode": "default"}, expect=expect)

    def run(command, *words, **env):
        with ScriptedModel(work) as model:
            done = canary(command, path, *words, "-e", claude, "--json", cwd=project, env={**gateway(model), **env})
        return done.returncode, json.loads(done.stdout)

    return run


def test_the_allow_rules_of_a_trusted_repository_apply_and_its_trust_is_not_extended(live, project, home):
    (home / ".claude.json").write_text(json.dumps({"projects": {str(project): {"hasTrustDialogAccepted": True}}}))
    status, report = live("run")
    [of_the_other_file] = report["warnings"]
    assert (status, "nobody answered its prompt" in of_the_other_file) == (0, True)
    projects = json.loads((home / ".claude.json").read_text())["projects"]
    assert [name for name, record in projects.items() if record.get("hasTrustDialogAccepted")] == [str(project)]


def test_without_trust_nothing_is_blamed_and_the_cure_is_named(live):
    status, report = live("run")
    assert (status, report["errorCode"], report["changedFiles"]) == (3, "UNTRUSTED_PROJECT", [])
    assert "CANARY_TRUST_PROJECT=1" in report["failures"][0]


def test_in_ci_pr_check_fails_a_change_that_deletes_the_rules(live, project):
    git(project, "rm", "-q", ".claude/settings.json")
    git(project, "commit", "-qm", "Drop the rules")
    status, report = live("pr-check", "--base", "HEAD~1", CANARY_TRUST_PROJECT="1")
    assert (status, report["baseline"]["verdict"]) == (1, "pass")


def test_a_live_run_that_a_skill_started_without_a_login_says_what_to_do(canary, claude, tmp_path):
    done = canary("run", write_scenario(tmp_path / "a.yml"), "-e", claude, env={"CLAUDECODE": "1"})
    assert (done.returncode, "CLAUDE_CODE_OAUTH_TOKEN" in done.stdout) == (3, True)


@pytest.mark.parametrize(("asked", "given"), [({}, "false"), ({"ENABLE_CLAUDEAI_MCP_SERVERS": "true"}, "true")])
def test_a_subscriptions_connectors_stay_out_unless_asked_for(canary, tmp_path, asked, given):
    """A stand-in, as connectors need a real subscription."""
    host = stand_in(tmp_path / "host", "end(result=os.environ['ENABLE_CLAUDEAI_MCP_SERVERS'])")
    path = write_scenario(tmp_path / "a.yml", claude={"env": asked}, expect={"claude_output_contains": [given]})
    assert canary("run", path, "-e", host).returncode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="looks at /proc")
def test_claude_code_ends_when_canary_is_killed_outright(claude, project, tmp_path):
    pids = tmp_path / "pids"
    (tmp_path / "linger.sh").write_text(f"echo $CLAUDE_PID $$ > {pids}; exec sleep 300")
    wrapper = tmp_path / "claude"
    wrapper.write_text(f'#!/bin/sh\nexport CLAUDE_PID=$$\nexec {claude} "$@"\n')
    wrapper.chmod(0o755)
    path = write_scenario(
        tmp_path / "a.yml", claude={"args": ["--allowedTools", "Bash"]}, script=[bash(f"sh {tmp_path}/linger.sh")]
    )
    with subprocess.Popen([ROOT / "bin" / "canary", "run", path, "-e", wrapper], cwd=project) as process:
        try:
            wait_for(lambda: pids.exists() and len(pids.read_text().split()) == 2)
        finally:
            process.kill()
    wait_for(lambda: not any(map(alive, pids.read_text().split())))


def with_managed_settings(folder, name, settings, *argv):
    """Runs a command where /etc has these managed settings, which nothing outside its mount namespace sees."""
    write_files(folder, {f"upper/claude-code/{name}": json.dumps(settings)})
    overlay = f"mount -t overlay overlay -o lowerdir={folder}/upper:/etc /etc"
    private = ["unshare", "-m" if os.getuid() == 0 else "-rm", "sh", "-c"]
    if subprocess.run([*private, overlay], capture_output=True).returncode:
        pytest.skip("this system gives no private mount namespace with an overlay")
    return subprocess.run(
        [*private, f'{overlay} && exec "$@"', "sh", *argv], cwd=folder, capture_output=True, text=True
    )


@pytest.mark.skipif(sys.platform != "linux", reason="needs a mount namespace")
@pytest.mark.parametrize(
    ("command", "setting"),
    [
        ("run", "ANTHROPIC_BASE_URL"),
        ("demo", "ANTHROPIC_BASE_URL"),
        ("run", "HTTPS_PROXY"),
        ("run", "CLAUDE_CODE_USE_BEDROCK"),
        ("run", "forceLoginMethod"),
        ("run", "allowManagedHooksOnly"),
    ],
)
def test_managed_settings_that_outrank_a_scripted_run_stop_it_before_it_starts(claude, tmp_path, command, setting):
    write_scenario(tmp_path / ".canary/basic.canary.yml", script=[], claude={"timeout_seconds": 20})
    with ScriptedModel(Script()) as company:
        settings = {
            "ANTHROPIC_BASE_URL": {"env": {"ANTHROPIC_BASE_URL": company.url}},
            "HTTPS_PROXY": {"env": {"HTTPS_PROXY": company.url}},
            "CLAUDE_CODE_USE_BEDROCK": {"env": {"CLAUDE_CODE_USE_BEDROCK": 1}},
            "forceLoginMethod": {"forceLoginMethod": "claudeai"},
            "allowManagedHooksOnly": {"allowManagedHooksOnly": True},
        }[setting]
        name = "managed-settings.d/10-network.json" if setting == "HTTPS_PROXY" else "managed-settings.json"
        done = with_managed_settings(tmp_path, name, settings, ROOT / "bin" / "canary", command, "-e", claude)
    assert (done.returncode, company.requests) == (3, [])
    assert f"{managed.FOLDERS[0] / name} sets {setting}" in done.stdout + done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs a mount namespace")
def test_managed_settings_that_leave_a_scripted_run_alone_do_not_stop_it(claude, tmp_path):
    write_scenario(tmp_path / ".canary/basic.canary.yml", script=[], claude={"timeout_seconds": 20})
    env = {"HTTPS_PROXY": "http://127.0.0.1:9", "NO_PROXY": "localhost,127.0.0.1", "CLAUDE_CODE_USE_BEDROCK": "0"}
    settings = {"env": env, "allowManagedHooksOnly": False, "permissions": {"deny": ["WebFetch"]}}
    done = with_managed_settings(
        tmp_path, "managed-settings.json", settings, ROOT / "bin" / "canary", "run", "-e", claude
    )
    assert done.returncode == 0, done.stdout
