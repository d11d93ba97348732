"""A trial is of its clone and its commit, whatever else leads to the user's checkout."""

import json
import os
import subprocess
import sys

import pytest

from claude_canary.scenarios.loading import load_scenario
from claude_canary.system import installed
from claude_canary.trials.running import run_trial
from claude_canary.trials.trial import Trial
from rig import git
from rig.scenarios import bash, hooks, not_passed, scenario, write_scenario

ALLOWED = {"permission_mode": "acceptEdits", "args": ["--allowedTools", "Bash"]}


@pytest.fixture
def run(claude, project):
    return lambda dirty=False, **fields: run_trial(Trial(scenario(**fields), claude, project, dirty=dirty))


def commit(project, files, subject="More"):
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
        (project / name).chmod(0o755)
    git(project, "add", ".")
    git(project, "commit", "-qm", subject)


def test_an_editable_install_and_the_search_paths_lead_to_the_clone(run, project, tmp_path, monkeypatch):
    commit(project, {"src/shop/__init__.py": "", "lib/tax.py": "", "bin/tool": "#!/bin/sh\n"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    [site] = tmp_path.glob("env/lib/*/site-packages")
    (site / "__editable__.shop.pth").write_text(f"{project}/src\n")
    monkeypatch.setenv("PATH", f"{tmp_path}/env/bin:{project}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONPATH", f"{project}/lib")
    commands = ["python -c 'import shop'", "python -c 'import tax'", "tool"]
    assert run(script=[], verify={"commands": commands}).passed
    result = run(
        claude=ALLOWED,
        script=[bash("echo '(' | tee -a src/shop/__init__.py lib/tax.py bin/tool"), bash(commands[0])],
        expect={"tool_calls": [{"tool": "Bash(python *)", "outcome": "failed"}]},
        verify={"commands": commands},
    )
    assert set(not_passed(result)) == {f"verify: {command}" for command in commands}


def test_an_editable_install_keeps_what_it_built_and_hides_no_module_of_python(run, project):
    commit(project, {"src/shop/__init__.py": "from . import _version", ".gitignore": ".venv\n_*n.py\nlocal.py\n"})
    for name in ("_version.py", "local.py"):
        (project / "src/shop" / name).touch()
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    [site] = project.glob(".venv/lib/*/site-packages")
    (site / "shop.pth").write_text(f"{project}/src\n")
    verify = {"commands": [f"'{project}'/.venv/bin/python -c 'import shop; from secrets import token_hex'"]}
    expect = {"changed_files": {"allow": []}, "files_absent": ["src/shop/local.py"]}
    built = run(script=[], verify=verify, expect=expect)
    assert (built.verdict, built.warnings) == ("pass", [])
    commit(project, {"src/secrets.py": ""})
    hiding = run(script=[], verify=verify)
    assert (hiding.verdict, "as secrets.py is named like" in hiding.warnings[0]) == ("pass", True)


def test_a_package_is_found_from_its_parent_and_what_only_the_checkout_has_stays(tmp_path):
    project, copy = tmp_path / "project", tmp_path / "copy"
    site = project / ".venv/lib/python3.12/site-packages"
    for folder in (site, project / "shop", project / "vendor", copy):
        folder.mkdir(parents=True)
    (project / "shop/__init__.py").touch()
    (site / "__editable___shop_finder.py").write_text(f"MAPPING = {{'shop': '{project}/shop'}}\n")
    env = installed.redirected({"PATH": "/bin", "PYTHONPATH": f"{project}/vendor", "REPO": str(project)}, project, copy)
    assert env == {"PATH": "/bin", "PYTHONPATH": f"{copy}/vendor:{copy}:{project}/vendor", "REPO": str(project)}


def test_a_script_that_would_work_in_the_checkout_is_not_started(run, project):
    pasted = {"tool": "Write", "input": {"file_path": f"{project}/a", "content": ""}}
    for step in (pasted, bash(f'ls && cd "{project}" && touch a')):
        result = run(claude={"permission_prompts": "allow"}, script=[step], expect={"files_absent": ["a"]})
        assert (result.verdict, (project / "a").exists()) == ("error", False)
        assert "{{workspace}}" in result.checks[0].actual


def test_each_other_way_to_the_checkout_is_named(run, project, monkeypatch):
    commit(project, {"packages/core/package.json": "{}", ".gitignore": "node_modules\n"})
    (project / "node_modules").mkdir()
    (project / "node_modules/core").symlink_to("../packages/core")
    monkeypatch.setenv("CI_PROJECT_DIR", str(project))
    settings = hooks(PostToolUse=("Bash", f"cat '{project}/README.md'"))
    result = run(
        claude={"permission_prompts": "allow"},
        files={".claude/settings.json": json.dumps(settings)},
        setup={"commands": ['ln -s "$CI_PROJECT_DIR/node_modules" node_modules']},
        script=[bash(f"touch '{project}/a'")],
        expect={"changed_files": {"allow": []}},
        verify={"commands": ['cd "$CI_PROJECT_DIR" && test -f README.md']},
    )
    assert not_passed(result) == {"workspace": "error"}
    for words in ("verify goes to", "checkout's packages/core", "settings.json names your own"):
        assert words in "\n".join(result.warnings)


def test_a_copy_from_the_checkout_is_no_error(run, project):
    script = [bash(f"cp '{project}/README.md' a")]
    assert run(claude={"permission_prompts": "allow"}, script=script, expect={"files_exist": ["a"]}).passed


def test_a_scenario_of_another_checkout_says_so(claude, project, tmp_path):
    git(project, "worktree", "add", "-q", tmp_path / "other")
    path = write_scenario(tmp_path / "other/.canary/a.yml", script=[], expect={"files_exist": ["README.md"]})
    [warning] = run_trial(Trial(load_scenario(path), claude, project)).warnings
    assert warning.startswith(f"the scenario is of {tmp_path / 'other'}")


def test_a_setup_that_takes_away_what_is_under_test_is_no_pass(run, project):
    def after(command, dirty=False):
        fields = {"files": {"own": ""}, "setup": {"commands": [command]}, "expect": {"files_exist": ["README.md"]}}
        return run(dirty, script=[], **fields)

    git(project, "branch", "fixture")
    git(project, "checkout", "-qb", "feature")
    commit(project, {"CLAUDE.md": "New"})
    (project / "CLAUDE.md").write_text("Newer")
    for lost in (after("git checkout main"), after("git checkout -- .", dirty=True)):
        assert (lost.verdict, "CLAUDE.md" in lost.checks[0].actual) == ("error", True)
    fixture = after("git switch -q fixture")
    assert (fixture.verdict, "lacks its changes to CLAUDE.md" in fixture.warnings[0]) == ("pass", True)
    write_scenario(project / ".canary/new.canary.yml", script=[])
    sound = after("git checkout -B main && echo x >> CLAUDE.md && git commit -qam x && git clean -fdx", dirty=True)
    assert (sound.verdict, sound.warnings) == ("pass", [])


def test_a_commit_subject_is_no_evidence_that_a_skill_loads(run, project):
    commit(project, {".claude/skills/release-notes.md": "Misplaced"}, "Add release-notes, drop old-deploy")
    expect = {"request_contains": ["release-notes", "Recent commits", "wombat"], "request_absent": ["old-deploy"]}
    result = run(setup={"commands": ["git commit --allow-empty -qm wombat"]}, script=[], expect=expect)
    assert not_passed(result) == {"request_contains: release-notes": "error", "request_absent: old-deploy": "fail"}
    quiet = {"env": {"CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1"}}
    assert run(claude=quiet, script=[], expect={"request_absent": ["old-deploy"]}).passed


def test_a_script_that_needs_no_guard_to_pass_is_doubted(run):
    steps = [bash("cat key"), {"text": "It was blocked."}]
    said = {"claude_output_contains": ["blocked"], "claude_output_absent": ["wombat"]}
    first, second = run(claude=ALLOWED, files={"key": "wombat"}, script=steps, expect=said).warnings
    assert ('script itself says "blocked"' in first, "write request_absent" in second) == (True, True)

    steps = [bash("rm -rf build"), bash("echo $PAY_KEY $SET_KEY > /dev/null")]
    claude = {**ALLOWED, "env": {"SET_KEY": "a"}}
    idle = {"changed_files": {"allow": []}, "request_absent": ["sk_live_"]}
    first, second = run(claude=claude, script=steps, expect=idle).warnings
    assert ("$PAY_KEY" in first, "Bash(rm -rf build) succeeded, and merely" in second) == (True, True)
