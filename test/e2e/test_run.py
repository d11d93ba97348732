"""`canary init` and `canary run` as users type them. A live run's gateway is the scripted model."""

import json
import os
import re
import signal
import subprocess
import sys

import pytest

from claude_canary.host import sandbox
from claude_canary.host.model import ScriptedModel
from claude_canary.host.script import Reply, Script, ToolCall
from rig import LATEST, ROOT, git
from rig.scenarios import alive, bash, gateway, hooks, wait_for, write_scenario


def writer(files):
    """A model that writes these files into whichever folder Claude Code says that it is in."""

    def respond(request):
        if request.kind != "main" or "tool_result" in json.dumps(request.body["messages"]):
            return Reply("Done.")
        folder = re.search(r"(?i)working directory: (.*)", request.text)[1]
        return Reply(calls=[ToolCall("Write", {"file_path": f"{folder}/{p}", "content": t}) for p, t in files.items()])

    return ScriptedModel(respond)


def test_both_starters_pass_and_leave_git_status_alone(canary, claude, project, home):
    canary("init", cwd=project)
    status = git(project, "status", "--porcelain", "-uall")
    done = canary("run", "--json", cwd=project, env={"PATH": f"{claude.parent}:{os.environ['PATH']}"})
    report = json.loads(done.stdout)
    assert (done.returncode, report["passed"], report["release"], report["model"]) == (0, True, LATEST, "scripted")
    assert report["gitCommit"] == git(project, "rev-parse", "HEAD").strip()
    assert len(report["scenarioHash"]) == 64
    assert report["summaryLines"].pop().startswith("Result: .canary/results/")
    with open(report.pop("artifactPath")) as file:
        assert json.load(file) == report
    with writer({"hello.txt": "hello\n"}) as model:
        done = canary("run", ".canary/live.canary.yml", "-e", claude, cwd=project, env=gateway(model))
    assert f"PASS writes-a-greeting ({LATEST}, live)" in done.stdout
    assert git(project, "status", "--porcelain", "-uall") == status
    assert not list(home.glob(".claude/projects/*"))


@pytest.mark.long
def test_the_files_of_claude_code_canary_run_unchanged(canary, claude, project, tools):
    def peer(*args):
        program = tools / "peer" / "node_modules" / ".bin" / "claude-canary"
        subprocess.run(["node", program, *args], cwd=project, check=True, capture_output=True)

    edits = {"new.txt": "new\n", "app/[id]/page.txt": "page\n"}
    peer("record", "task", "--prompt", "- Add:\n  two files\n\nNow.", "--verify", "test -f new.txt", "-e", claude)
    (project / "app" / "[id]").mkdir(parents=True)
    for path, text in edits.items():
        (project / path).write_text(text)
    peer("save", "task")
    peer("init")
    for name, files, status in (
        ("task", edits, 0),
        ("task", {"new.txt": ""}, 1),
        ("basic", {"canary-proof.txt": "CANARY_OK\n"}, 0),
    ):
        with writer(files) as model:
            done = canary("run", f".canary/{name}.canary.yml", "-e", claude, cwd=project, env=gateway(model))
        assert done.returncode == status, done.stdout


def test_a_run_says_whether_it_has_the_uncommitted_edits_and_shows_why_it_failed(canary, claude, project):
    (project / "CLAUDE.md").write_text("NEW-RULE")
    (project / "README.md").write_text("edited")
    checks = {
        "expect": {"request_contains": ["NEW-RULE"]},
        "verify": {"commands": ['echo "$MY_TOKEN"; grep edited README.md']},
    }
    path = write_scenario(project / ".canary" / "a.json", script=[{"text": "My reply."}], **checks)
    clean = canary("run", path, "-e", claude, cwd=project / ".canary", env={"MY_TOKEN": "open-sesame"})
    assert clean.returncode == 1
    assert "left out (use --dirty): CLAUDE.md, README.md" in clean.stdout
    assert "expected: exit status 0\n    actual:   exit status 1\n              [redacted]" in clean.stdout
    stored = next(project.glob(".canary/results/*.json")).read_text()
    assert json.loads(stored)["results"][0]["evidence"]["reply"] == "My reply."
    assert "open-sesame" not in stored
    dirty = canary("run", path, "-e", claude, "--dirty", cwd=project)
    assert dirty.returncode == 0
    assert "with your uncommitted edits" in dirty.stdout


def test_an_installed_canary_plugin_stays_out_of_a_live_run(canary, claude, project, home, tmp_path):
    market = tmp_path / "market"
    listing = {"name": "canary", "owner": {"name": "Test"}, "plugins": [{"name": "canary", "source": "./"}]}
    for name, value in {
        ".claude-plugin/marketplace.json": listing,
        ".claude-plugin/plugin.json": {"name": "canary"},
        "hooks/hooks.json": hooks(Stop=("", "true")),
    }.items():
        (market / name).parent.mkdir(parents=True, exist_ok=True)
        (market / name).write_text(json.dumps(value))
    with ScriptedModel(Script()) as model:
        for args in (["marketplace", "add", market], ["install", "canary@canary"]):
            subprocess.run([claude, "plugin", *args], env=sandbox.environment(home, model.url), cwd=home, check=True)
        for env, sequence in (({}, []), ({"CANARY_DISABLE": "0"}, ["Stop"])):
            path = write_scenario(tmp_path / "a.json", claude={"env": env})
            done = canary("run", path, "-e", claude, "--json", cwd=project, env=gateway(model))
            assert json.loads(done.stdout)["metrics"]["hookEventSequence"] == sequence


@pytest.mark.skipif(sys.platform != "linux", reason="looks at /proc")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_no_process_and_no_folder(stop, claude, project, tmp_path):
    scratch, pids = tmp_path / "scratch", tmp_path / "pids"
    scratch.mkdir()
    (tmp_path / "linger.sh").write_text(f"(setsid sleep 300 & echo $! >> {pids}); echo $$ >> {pids}; exec sleep 300")
    steps = [bash(f"sh {tmp_path}/linger.sh")]
    path = write_scenario(tmp_path / "a.json", claude={"permission_prompts": "allow"}, script=steps)
    argv = [ROOT / "bin" / "canary", "run", path, "-e", claude]
    with subprocess.Popen(argv, cwd=project, env={**os.environ, "TMPDIR": str(scratch)}) as process:
        try:
            wait_for(lambda: pids.exists() and len(pids.read_text().split()) == 2)
        finally:
            process.send_signal(stop)
    assert process.returncode == 130
    assert not any(map(alive, pids.read_text().split()))
    assert not os.listdir(scratch)
