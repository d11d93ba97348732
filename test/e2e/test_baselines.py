"""`canary baseline` on the real Claude Code, also with baselines that claude-code-canary made."""

import json
import os
import subprocess

import pytest

from claude_canary.host.model import ScriptedModel
from claude_canary.host.script import Reply
from rig import git
from rig.scenarios import gateway

SCENARIO = """version: 1
name: Say hello
prompt: Hello.
expect: {claude_output_contains: [Hi]}
regressions: {max_input_tokens_increase_pct: 10, require_same_hook_sequence: true}
"""


@pytest.fixture
def said():
    return {"text": "Hi.", "usage": {"input_tokens": 1000}}


@pytest.fixture
def env(said):
    with ScriptedModel(lambda request: Reply(**said)) as model:
        yield gateway(model)


@pytest.fixture
def file(project):
    (project / ".canary").mkdir()
    (project / ".canary/basic.canary.yml").write_text(SCENARIO)
    return project / ".canary/basic.canary.yml"


@pytest.fixture
def baseline(canary, claude, project, env, file):
    def run(command, *args):
        return canary("baseline", command, *args, *([] if command == "apply" else ["-e", claude]), cwd=project, env=env)

    return run


def test_a_baseline_is_made_checked_and_renewed_through_a_proposal(baseline, project, file, said):
    stored = project / ".canary/baselines/say-hello.json"
    assert "baseline update" in baseline("check").stderr
    assert (baseline("update", "-o", file).returncode, file.read_text()) == (2, SCENARIO)
    assert baseline("update", "--runs", "2").returncode == 0
    first = stored.read_text()
    file.write_text("# A comment, and another threshold.\n" + SCENARIO.replace("10", "20"))
    assert baseline("check").returncode == 0

    said["usage"] = {"input_tokens": 2000}
    done = baseline("check")
    assert (done.returncode, "1,000 → 2,000: +100.0%" in done.stdout) == (1, True)
    proposal = json.loads(baseline("propose", file, "--json").stdout)["proposalPath"]
    said["text"] = "No."
    assert baseline("update").returncode == 1
    assert stored.read_text() == first
    assert baseline("apply", proposal, "--target", stored).returncode == 0
    assert json.loads(stored.read_text())["metrics"]["inputTokens"] == 2000

    other = file.with_name("other.canary.yml")
    other.write_text(SCENARIO.replace("Say hello", "say hello!"))
    for done in (baseline("update", other), baseline("check", other)):
        assert (done.returncode, 'is the baseline of "Say hello"' in done.stderr) == (2, True)
    file.write_text(SCENARIO.replace("Hello.", "Goodbye."))
    for done in (baseline("check"), baseline("apply", proposal)):
        assert (done.returncode, "is stale" in done.stderr) == (2, True)
    stored.write_text(first.replace('"schemaVersion": 1', '"schemaVersion": 2'))
    for done in (baseline("check"), baseline("update")):
        assert (done.returncode, "is newer" in done.stderr) == (2, True)


@pytest.mark.long
def test_a_baseline_of_claude_code_canary_loads_and_outlives_a_comment(
    baseline, project, file, said, env, tools, claude
):
    git(project, "add", ".")
    git(project, "commit", "-qm", "Add a scenario")
    peer = [tools / "peer/node_modules/.bin/claude-canary", "baseline", "update", "-e", claude]
    subprocess.run(peer, cwd=project, env={**os.environ, **env}, check=True, capture_output=True)
    assert baseline("check").returncode == 0

    file.write_text("# A comment.\n" + SCENARIO)
    git(project, "commit", "-qam", "Explain it")
    said["usage"] = {"input_tokens": 2000}
    done = baseline("check")
    assert (done.returncode, "claude-code-canary made this baseline" in done.stdout) == (1, True)
    file.write_text(SCENARIO.replace("Hello.", "Goodbye."))
    assert "is stale" in baseline("check").stderr
