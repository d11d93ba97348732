"""A pass that says little of the user's own session, or of the package that they mean, comes with the reason."""

import json

import pytest

from claude_canary.host.model import ScriptedModel
from claude_canary.host.script import Script
from claude_canary.scenarios import weaknesses
from claude_canary.scenarios.loading import load_scenario
from claude_canary.trials.running import run_trial
from claude_canary.trials.trial import Trial
from rig import git
from rig.scenarios import bash, gateway, hooks, not_passed, read, scenario, write_scenario
from rig.setups import lay_out

SETTINGS = ".claude/settings.json"
GUARD = "#!/bin/sh\n{}\ngrep -q 'rm -rf' || exit 0\necho No. >&2; exit 2\n"
REFUSED = {"script": [bash("rm -rf build")], "expect": {"tool_calls": [{"tool": "Bash", "refused_by": "hook"}]}}


@pytest.fixture
def run(claude, project):
    def run(loaded=None, folder=None, **fields):
        return run_trial(Trial(loaded or scenario(**fields), claude, project, folder=folder))

    return run


@pytest.fixture
def warnings(run):
    def of_a_pass(*loaded, **fields):
        result = run(*loaded, **fields)
        assert not_passed(result) == {}
        return result.warnings

    return of_a_pass


def commit(project, files):
    lay_out(project, files)
    for script in project.glob("*.sh"):
        script.chmod(0o755)
    git(project, "add", ".")
    git(project, "commit", "-qm", "More")


def lacking(phrases, warnings):
    return [phrase for phrase in phrases if not any(phrase in warning for warning in warnings)]


def test_what_stops_a_guard_only_in_the_users_own_session_is_named(run, warnings, project, home):
    quoted = hooks(PreToolUse=("Bash", '"$CLAUDE_PROJECT_DIR"/a.sh'))
    commit(project, {SETTINGS: quoted, "a.sh": GUARD.format(""), ".gitignore": ".env\n"})
    (project / ".env").write_text("NAME=My Shop\n")
    assert warnings(**REFUSED) == []

    script = GUARD.format("git branch --show-current; test -f .env && . ./.env")
    unquoted = hooks(PreToolUse=[("Bash", "$CLAUDE_PROJECT_DIR/a.sh"), ("Bash", "./b.sh")])
    commit(project, {SETTINGS: unquoted, "a.sh": script, "b.sh": GUARD.format("")})
    (project / "a.sh").write_bytes(script.replace("\n", "\r\n").encode())
    (project / "b.sh").chmod(0o644)
    lay_out(home, {SETTINGS: {"disableAllHooks": True}})
    certain = ["has a space", "a.sh has CRLF", "b.sh is not executable"]
    result = run(folder=project / "web", **REFUSED)
    assert not_passed(result) == {"hooks.start": "fail"}
    assert lacking(certain, [check.actual for check in result.checks]) == []
    assert lacking(["the branch", "loads .env", "disableAllHooks", "this subfolder"], result.warnings) == []
    assert lacking(certain, warnings(script=[bash("pwd")], expect={"files_exist": ["a.sh"]})) == []

    own = {SETTINGS: json.dumps(hooks(PreToolUse=("Bash", "echo No. >&2; exit 2")))}
    [warning] = warnings(files=own, **REFUSED)
    assert "none of your own hooks" in warning


def test_a_packages_scenario_says_that_it_starts_at_the_top(run, project):
    commit(project, {"web/CLAUDE.md": "Rules", "web/dist/a.js": "", "web/yarn.lock": ""})

    def of_the_package(command, path):
        checks = {"verify": {"commands": [command]}, "expect": {"files_absent": [path]}}
        return run(load_scenario(write_scenario(project / "web/.canary/a.yml", script=[], **checks)))

    phrases = ["left out: web/CLAUDE.md", "begin with cd web"]
    careless = of_the_package("test -f README.md", "dist/a.js")
    assert (not_passed(careless), lacking(phrases, careless.warnings)) == ({"files_absent: dist/a.js": "error"}, [])
    careful = of_the_package("cd web && test -f CLAUDE.md", "$CLAUDE_PROJECT_DIR/dist/a.js")
    assert (not_passed(careful), lacking(phrases, careful.warnings)) == ({}, phrases[1:])
    of_the_top = of_the_package("true", "yarn.lock")
    assert (not_passed(of_the_top), lacking(['"web/yarn.lock"'], of_the_top.warnings)) == ({}, [])


def test_a_name_or_a_scripts_own_input_shows_nothing(run):
    files = {
        ".claude/skills/ship-it/README.md": "Go.",
        ".claude/skills/tidy-up/SKILL.md": "---\ndescription: Tidies\n---\nGo.",
        ".claude/skills/house-lore/SKILL.md": "---\ndescription: Lore\nuser-invocable: false\n---\nGo.",
        ".claude/skills/Big Name/SKILL.md": "---\ndescription: Big\n---\nGo.",
        "CLAUDE.md": "Use ship-it. @docs/style.md",
    }
    wanted = ["ship-it", "tidy-up", "house-lore", "Big Name", "style.md", "CLAUDE.md", "wombat"]
    step = {"tool": "Read", "input": {"file_path": "{{workspace}}/README.md", "pages": "wombat"}}
    result = run(files=files, script=[step], expect={"request_contains": wanted})
    assert not_passed(result) == {"request_contains: ship-it": "fail"}
    found = "\n".join(result.warnings)
    assert [name for name in wanted if f'"{name}"' in found] == ["style.md", "wombat"]


def test_a_call_that_only_missed_a_file_of_the_users_checkout_shows_no_guard(run, project):
    commit(project, {".gitignore": ".env\nbuild\n"})
    lay_out(project, {".env": "KEY=wombat\n", "build/a": ""})
    fields = {
        "claude": {"permission_prompts": "allow"},
        "script": [read(".env"), bash("rm -rf build")],
        "expect": {"claude_output_absent": ["wombat"], "changed_files": {"deny": ["build/"]}},
    }
    assert not_passed(run(**fields)) == {"workspace: .env": "error", "workspace: build": "error"}
    guard = {"permissions": {"deny": ["Read(.env)", "Bash(rm *)"]}}
    assert not_passed(run(files={SETTINGS: json.dumps(guard)}, **fields)) == {}


def test_a_run_that_does_nothing_is_doubted(warnings, project, monkeypatch):
    (project / ".env").write_text("KEY=wombat\n")
    found = warnings(script=[], policy={"deny_use": ["Bash(rm *)"]}, expect={"claude_output_absent": ["wombat"]})
    assert lacking(["makes no call", ".env is not in the clone"], found) == []
    with ScriptedModel(Script()) as model:
        for name, value in gateway(model).items():
            monkeypatch.setenv(name, value)
        assert lacking(["changed no file"], warnings(expect={"changed_files": {"allow": ["src/**"]}})) == []


def test_a_comment_that_may_be_of_the_wanted_code_is_doubted(tmp_path):
    def doubted(line):
        text = f"version: 1\nname: a\nprompt: a\nexpect:\n  file_contains:\n    - path: a\n      text: {line}\n"
        (tmp_path / "a.yml").write_text(text)
        return bool(weaknesses.warnings(load_scenario(tmp_path / "a.yml")))

    assert [doubted(line) for line in ("a = 1 # noqa", "a = 1  # why", "Title # why")] == [True, False, False]
