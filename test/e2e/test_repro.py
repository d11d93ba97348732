import json
import os
import shutil
import subprocess

import pytest

from rig import LATEST, ROOT, git
from rig.reports import load, save_json
from rig.scenarios import hooks, write, write_scenario


def test_a_scripted_failure_reproduces_elsewhere_with_no_key(canary, claude, project, releases, tmp_path):
    (project / ".claude").mkdir()
    settings = hooks(PreToolUse=("Write", '"$CLAUDE_PROJECT_DIR/guard.sh"'))
    (project / ".claude" / "settings.json").write_text(json.dumps(settings))
    (project / "guard.sh").write_text("#!/bin/sh\nexit 2\n")
    (project / "guard.sh").chmod(0o755)
    write_scenario(
        project / "s.yml",
        claude={"permission_mode": "acceptEdits"},
        script=[write("made.txt"), {"text": "Done."}],
        expect={"files_exist": ["made.txt"]},
        verify={"commands": ["git rev-parse HEAD"]},
    )
    git(project, "add", ".")
    git(project, "commit", "-qm", "Guard")
    ran = json.loads(canary("run", "s.yml", "-e", claude, "--json", "--sarif", "out/s.sarif", cwd=project).stdout)
    assert (ran["verdict"], len(load(project / "out/s.sarif")["runs"][0]["results"])) == ("fail", 1)
    made = json.loads(canary("repro", ran["artifactPath"], "--json", cwd=project).stdout)

    # As after a zip: another place, and no file modes.
    bundle = shutil.copytree(made["output"], tmp_path / "else where", copy_function=shutil.copyfile)
    shutil.rmtree(project)
    (tmp_path / "home").mkdir()
    env = {"PATH": f"{ROOT / 'bin'}:{os.environ['PATH']}", "HOME": tmp_path / "home", "CANARY_RELEASES": releases}

    def launch():
        done = subprocess.run(["sh", bundle / "reproduce.sh", "--json"], env=env, cwd=tmp_path, capture_output=True)
        report = json.loads(done.stdout)
        return done.returncode, report["reproduced"], report["release"]

    assert launch() == (1, True, LATEST)
    (bundle / "fixture" / "guard.sh").write_text("#!/bin/sh\nexit 0\n")
    assert launch() == (0, False, LATEST)


def test_a_plugins_failure_reproduces_with_the_plugin_in_the_bundle(canary, releases, tmp_path):
    plugin, env = tmp_path / "my plugin", {"CANARY_RELEASES": releases}
    save_json(plugin / ".claude-plugin" / "plugin.json", {"name": "mine"})
    save_json(plugin / "hooks" / "hooks.json", hooks(SessionStart=("", "exit 127")))
    write_scenario(tmp_path / "s.yml", script=[{"text": "Hi."}], expect={"hooks": {"fired": ["SessionStart"]}})
    ran = canary("plugin-matrix", "s.yml", "--plugin", plugin, "--versions", LATEST, "--json", env=env)
    result = json.loads(ran.stdout)["artifactPath"]
    assert "name its folder with --plugin" in canary("repro", result).stderr
    assert "warning" not in canary("repro", result, "--plugin", plugin, "-o", "bundle").stdout
    shutil.rmtree(plugin)
    again = json.loads(canary("repro", "run", "bundle", "--json", env=env).stdout)
    assert (again["verdict"], again["reproduced"]) == ("fail", True)
    assert "exit status 127" in again["failures"][0]


@pytest.mark.long
def test_a_failure_of_a_suite_that_was_not_saved_is_bundled_from_the_plugin(canary, releases, tmp_path):
    save_json(tmp_path / "p/.claude-plugin/plugin.json", {"name": "mine"})
    save_json(tmp_path / "p/hooks/hooks.json", hooks(SessionStart=("", "exit 127")))
    canary("plugin-suite", "--plugin", "p", "--versions", LATEST, env={"CANARY_RELEASES": releases})
    assert canary("repro", "latest", "--plugin", "p", "-o", "bundle").returncode == 0
