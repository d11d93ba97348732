"""The hooks as Claude Code starts them."""

import json
import os
import shutil
import subprocess

import pytest

from claude_canary.context import failures, places
from rig import ROOT
from rig.transcripts import Chat

HOOKS = json.loads((ROOT / "hooks" / "hooks.json").read_text())["hooks"]
START = json.dumps({"hook_event_name": "SessionStart", "session_id": "s", "source": "startup"}).encode()


def hook(data, shell=("/bin/sh", "-c"), **env):
    (command,) = {handlers[0]["hooks"][0]["command"] for handlers in HOOKS.values()}
    if "-Command" in shell:  # as Claude Code does
        command = command.replace("${CLAUDE_PLUGIN_ROOT}", "${env:CLAUDE_PLUGIN_ROOT}")
    env = {**os.environ, "CLAUDE_PLUGIN_ROOT": str(ROOT), "CLAUDE_CODE_ENTRYPOINT": "sdk-cli", **env}
    done = subprocess.run([*shell, command], input=data, env=env, capture_output=True)
    assert done.returncode == 0
    assert done.stderr == b"" or not os.path.exists(env["CLAUDE_PLUGIN_ROOT"])
    return done.stdout.decode()


@pytest.mark.parametrize(
    "data", [b"", b"\xff\x00", b"[]", b"{}", b"[" * 100_000, b'{"hook_event_name": "PostCompact", "session_id": 3}']
)
def test_bad_input_is_logged_and_status_points_to_the_log(data, canary):
    assert hook(data) == ""
    assert f"Hook failures: 1 in {failures.path()}" in canary("context", "status").stdout


def test_the_log_stays_small_and_quotes_nothing():
    for _ in range(failures.KEPT_LINES + 5):
        failures.record(KeyError("what the user said"))
    assert len(failures.read()) == failures.KEPT_LINES
    assert "user said" not in failures.read()[0]


def test_a_home_that_cannot_be_written_still_gets_anchors(tmp_path):
    (tmp_path / "file").touch()
    assert "canary-markers" in hook(START, HOME=str(tmp_path / "file"), CLAUDE_CODE_ENTRYPOINT="cli")


def test_no_python(tmp_path):
    assert "Python 3.9 or newer" in json.loads(hook(START, PATH=str(tmp_path)))["systemMessage"]
    assert hook(b'{"prompt": "Hello."}', PATH=str(tmp_path)) == ""


def test_a_python3_that_only_fails_is_passed_over(tmp_path):
    (tmp_path / "python3").write_text("#!/bin/sh\necho 'Visit the Store'; exit 9\n")
    (tmp_path / "python3").chmod(0o755)
    assert "canary-markers" in hook(START, PATH=f"{tmp_path}:{os.environ['PATH']}")


@pytest.mark.parametrize("remembered", ["/gone/python", "\x00\xff", ""])
def test_a_remembered_python_that_is_gone_is_found_anew(home, remembered):
    hook(START)
    note = home / ".claude" / "canary" / "python"
    good = note.read_text()
    note.write_text(remembered)
    assert "canary-markers" in hook(START)
    assert note.read_text() == good


def test_a_deleted_plugin_folder_and_a_trial_are_left_alone(tmp_path):
    assert hook(START, CLAUDE_PLUGIN_ROOT=str(tmp_path / "gone")) == ""
    assert hook(START, CANARY_DISABLE="1") == ""


@pytest.fixture
def powershell(tools):
    found = shutil.which("pwsh") or shutil.which("pwsh", path=tools / "powershell" / "bin")
    if not found:
        pytest.skip("pwsh is neither on the PATH nor in the test cache's tools/powershell")
    return found, "-NoProfile", "-NonInteractive", "-Command"


@pytest.mark.long
def test_powershell_runs_the_same_hook_line(powershell, tmp_path, home):
    root = tmp_path / "José's plugins"
    root.symlink_to(ROOT)
    env = {"CLAUDE_PLUGIN_ROOT": str(root), "CLAUDE_CODE_ENTRYPOINT": "cli"}
    assert "canary-markers" in hook(START, powershell, **env)
    assert not (home / ".claude" / "settings.json").exists()  # the status line would need sh
    chat = Chat(tmp_path)
    chat.turn("Überall Tabs, 请.")
    given = chat.given(hook_event_name="UserPromptSubmit", prompt="/canary:drop 请")
    output = hook(json.dumps(given, ensure_ascii=False).encode(), powershell, **env)
    assert "1. Überall Tabs, 请." in json.loads(output)["reason"]


def test_a_file_is_replaced_once_its_reader_has_let_go(tmp_path, monkeypatch):
    """As on Windows."""
    replace = os.replace
    refusals = [PermissionError(13, "Access is denied")] * 3

    def replace_unless_read(source, target):
        if refusals:
            raise refusals.pop()
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_unless_read)
    places.write(str(tmp_path / "state"), "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["new"]
