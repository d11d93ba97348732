import json
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claude_canary.context import settings

OWN = """read -r input; case $input in *session_id*) printf '%s' "it's mine ✓";; esac # note"""


@pytest.fixture
def file(chat, home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "cli")
    monkeypatch.setenv("CANARY_PLUGIN_DATA", str(home / ".claude/plugins/data/canary-canary"))
    (home / ".claude").mkdir()
    return home / ".claude" / "settings.json"


def shown(file, chat):
    command = json.loads(file.read_bytes())["statusLine"]["command"]
    done = subprocess.run(["sh", "-c", command], input=json.dumps(chat.given()).encode(), capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode()


def test_it_is_wired_once_and_stays_out_when_the_user_removes_it(file, chat):
    assert "now shows context health" in chat.start()["systemMessage"]
    chat.say("Hello there.")
    assert shown(file, chat) == "🟢 Context 97% · healthy\n"
    assert "systemMessage" not in chat.start("resume")
    file.write_text("{}")
    chat.start("resume")
    assert file.read_text() == "{}"


def test_it_is_wired_at_the_first_prompt_after_an_install(file, chat):
    chat.turn("Before the install.")
    assert "now shows context health" in chat.say("After it.")["systemMessage"]


def test_it_is_not_wired_when_headless_or_told_not_to(file, chat, monkeypatch):
    chat.configure(autoWireStatusline=False)
    chat.start()
    chat.configure()
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
    chat.start()
    assert not file.exists()


@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_the_users_own_line_is_left_joined_and_restored(file, chat, canary, home, ensure_ascii):
    values = {"a": 1.10, "statusLine": {"type": "command", "command": OWN, "padding": 2}, "z": "é"}
    original = b"\xef\xbb\xbf" + json.dumps(values, indent=4, ensure_ascii=ensure_ascii).replace("\n", "\r\n").encode()
    target = home / "dotfiles.json"
    target.write_bytes(original)
    target.chmod(0o640)
    file.symlink_to(target)
    assert "/canary:wire" in chat.start()["systemMessage"]
    assert "systemMessage" not in chat.start("resume")
    assert target.read_bytes() == original

    chat.say("/canary:wire")
    assert canary("context", "wire").returncode == 0
    chat.say("Hello there.")
    assert shown(file, chat) == "it's mine ✓\n🟢 Context 97% · healthy\n"
    shutil.rmtree(home / ".claude/plugins")
    shutil.rmtree(home / ".claude/canary")
    assert shown(file, chat) == "it's mine ✓"

    assert canary("context", "unwire").returncode == 0
    assert "nothing changed" in canary("context", "unwire").stdout
    assert file.is_symlink()
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (original, 0o640)


@pytest.mark.parametrize(
    ("text", "mode", "reason"),
    [('{\n"a": 1,,\n}', 0o644, ":2: not valid JSON"), ("[]", 0o644, "not a JSON object"), ("{}", 0o444, "read-only")],
)
def test_a_file_that_cannot_be_changed_safely_is_untouched(file, chat, canary, text, mode, reason):
    file.write_text(text)
    file.chmod(mode)
    assert reason in chat.start()["systemMessage"]
    assert reason in chat.say("/canary:wire")["reason"]
    done = canary("context", "wire")
    assert (done.returncode, reason in done.stderr, file.read_text()) == (2, True, text)


def test_a_projects_own_line_is_pointed_out(file, chat):
    (chat.folder / ".claude").mkdir()
    (chat.folder / ".claude" / "settings.json").write_text('{"statusLine": {"type": "command", "command": "x"}}')
    assert "hides it" in chat.start()["systemMessage"]


values = st.recursive(st.none() | st.text(), lambda inner: st.dictionaries(st.text(), inner, max_size=3), max_leaves=5)


@given(st.dictionaries(st.text(), values, max_size=4), st.sampled_from([None, 2, "\t"]))
def test_adding_and_removing_a_key_keeps_every_other_byte(original, indent):
    text = json.dumps(original, indent=indent)
    added = settings.with_member(text, "statusLine", {"command": "x"})
    assert json.loads(added) == {**original, "statusLine": {"command": "x"}}
    assert settings.without_member(added, "statusLine") == text
    for key in original:
        assert json.loads(settings.without_member(text, key)) == {k: v for k, v in original.items() if k != key}
