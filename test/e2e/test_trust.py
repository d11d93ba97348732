"""Trust policies on real runs, ours and claude-code-canary's."""

import json
import os
import subprocess

from claude_canary.host.model import ScriptedModel
from claude_canary.host.script import Script
from rig import git
from rig.scenarios import bash, gateway, hooks, write_scenario
from rig.teams import not_passed


def test_a_hook_that_cannot_run_does_not_meet_a_requirement(canary, claude, tmp_path):
    settings = hooks(PreToolUse=("Bash", "./missing.sh"), Stop=("", "true"))
    files = {".claude/settings.json": json.dumps(settings)}
    path = write_scenario(tmp_path / "a.canary.yml", script=[bash("pwd")], files=files)
    stored = json.loads(canary("run", path, "-e", claude, "--json").stdout)["artifactPath"]
    policy = tmp_path / "policy.yml"
    policy.write_text("require_events: [PreToolUse, Stop]\nforbid_events: [Subagent*]\ndeny_unexpected: true\n")
    done = canary("trust", stored, "--policy", policy, "--json")
    assert (done.returncode, not_passed(json.loads(done.stdout))) == (1, {"require_events: PreToolUse": "fail"})


def test_a_run_of_the_earlier_tool_loads(canary, claude, project, tools, tmp_path):
    (project / ".claude").mkdir()
    (project / ".claude" / "settings.json").write_text(json.dumps(hooks(Stop=("", "true"))))
    git(project, "add", ".")
    git(project, "commit", "-qm", "Add a hook")
    path = write_scenario(tmp_path / "a.canary.yml", claude={"include_hook_events": True})
    command = [tools / "peer/node_modules/.bin/claude-canary", "run", path, "-e", claude]
    with ScriptedModel(Script()) as model:
        subprocess.run(command, cwd=project, env={**os.environ, **gateway(model)}, check=True, capture_output=True)
    [stored] = (project / ".canary" / "results").glob("*.json")
    for policy, status in (("require_events: [Stop]", 0), ("forbid_events: [St*]", 1)):
        (tmp_path / "policy.yml").write_text(policy)
        assert canary("trust", stored, "--policy", "policy.yml").returncode == status
