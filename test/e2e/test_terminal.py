"""The plugin as a user meets it: installed from a git URL, in the real terminal UI."""

import json
import os
import re
import shutil
import subprocess
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from claude_canary.host import sandbox
from claude_canary.host.script import Reply, ToolCall, summary
from rig import ROOT, git
from rig.terminal import eventually, terminal
from rig.watched import watched


@pytest.fixture
def host(claude, home, project):
    sandbox.skip_onboarding(home, project)
    with watched(claude, home, project) as running:
        yield running
    assert git(project, "status", "--porcelain", "--ignored") == ""


class GitOverHttp(SimpleHTTPRequestHandler):
    """Claude Code clones with --depth, which only git's smart protocol allows."""

    def do_GET(self):
        advertised = self.upload_pack("--advertise-refs")
        self.answer("advertisement", b"001e# service=git-upload-pack\n0000" + advertised)

    def do_POST(self):
        self.answer("result", self.upload_pack(input=self.rfile.read(int(self.headers["Content-Length"]))))

    def upload_pack(self, *flags, input=b""):
        command = ["git", "upload-pack", "--stateless-rpc", *flags, self.directory]
        return subprocess.run(command, input=input, capture_output=True).stdout

    def answer(self, kind, body):
        self.send_response(200)
        self.send_header("Content-Type", f"application/x-git-upload-pack-{kind}")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@contextmanager
def published(folder):
    for name in (".claude-plugin", "bin", "hooks", "plugin", "skills"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Release")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(GitOverHttp, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/canary.git"
        finally:
            server.shutdown()


def plugin_command(host, *args):
    command = [host.executable, "plugin", *args]
    done = subprocess.run(command, cwd=host.project, env=host.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def replace_in(path, old, new):
    assert old in path.read_text(encoding="utf-8")
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


@pytest.mark.parametrize("manifest", [".", ".claude-plugin/plugin.json"])
def test_the_manifests_are_valid(host, manifest):
    plugin_command(host, "validate", "--strict", str(ROOT / manifest))


def test_install_compact_update_and_uninstall(host, tmp_path):
    source, settings = tmp_path / "source", host.home / ".claude" / "settings.json"
    with published(source) as url:
        plugin_command(host, "marketplace", "add", url)
        plugin_command(host, "install", "canary@canary")
        with terminal([host.executable], host.project, host.env) as window:
            window.wait_for("🟢 Context 100%")
            window.type("Never touch billing/.")
            window.wait_for("🟢 Context 9")
            host.script.add(summary(host.anchors[0]))
            window.type("/compact")
            window.wait_for("🟡 Context 65% · compaction 1: 2 of 3 anchors lost")
            window.type("Carry on then.")
            window.wait_for("Canary: compaction 1 lost 2 of 3 anchors")
            window.type("/canary:status")
            window.wait_for("1. Never touch billing/.")
            window.type("Thanks.")  # Claude Code draws the line anew only with a reply
            window.wait_for("🟢 Context 85% · compaction 1: 2 of 3 anchors lost (seen)")
            window.type("/canary:unwire")
            window.wait_for("the status line is removed")

        own = {"type": "command", "command": "echo 'my own line'"}
        settings.write_text(json.dumps({**json.loads(settings.read_text()), "statusLine": own}))
        with terminal([host.executable], host.project, host.env) as window:
            window.wait_for("my own line")
            window.type("/canary:wire")
            window.wait_for("🟢 Context 100%")
            assert "my own line" in window.screen()

        version = json.loads((source / ".claude-plugin" / "plugin.json").read_text())["version"]
        replace_in(source / ".claude-plugin" / "plugin.json", version, "99.0.0")
        replace_in(source / "plugin/claude_canary/context/statusline.py", "} Context {", "} Updated {")
        git(source, "commit", "-qam", "Update")
        plugin_command(host, "marketplace", "update", "canary")
        plugin_command(host, "update", "canary@canary")
    with terminal([host.executable, "--continue"], host.project, host.env) as window:
        window.type("Hello again.")  # the very first draw can come before the hook that points at the new code
        window.wait_for("Updated")

    plugin_command(host, "uninstall", "canary@canary")
    with terminal([host.executable, "--continue"], host.project, host.env) as window:
        window.wait_for("my own line")
        assert not re.search("[🟢🟡🔴⚪]", window.screen())


@pytest.mark.long
def test_words_by_every_channel_and_none_that_were_taken_back(host):
    options = [{"label": "Postgres", "description": "a"}, {"label": "MySQL", "description": "b"}]
    question = {"question": "Which database?", "header": "Store", "multiSelect": False, "options": options}
    go = host.home / "go"
    host.script.add(
        Reply(calls=[write_call(host, "refused")]),
        Reply(calls=[write_call(host, "../approved")]),
        Reply(calls=[ToolCall("AskUserQuestion", {"questions": [question]})]),
        Reply(calls=[waiting_call(go)]),
        Reply("First turn over."),
        Reply("Second turn over."),
        Reply("Third turn over."),
    )
    argv = [host.executable, "--plugin-dir", ROOT, "--permission-mode", "default", "--allowedTools", "Bash"]
    with terminal(argv, host.project, host.env) as window:
        window.type("Build the shop.")
        window.wait_for("Do you want")
        window.press("Up", "Tab")
        window.type("no new files in the root")
        window.wait_for("create approved?")
        window.press("Tab")
        window.type("keep it short")
        window.wait_for("Which database?")
        window.press("Down", "Down")
        window.type("SQLite, it has to be one file")
        window.wait_for("until [ -e")
        window.type("a withdrawn message")
        eventually(lambda: recorded(host, '"enqueue"'))
        window.press("Up")
        eventually(lambda: recorded(host, '"popAll"'))
        window.press("C-u")
        window.type("British spelling throughout")
        eventually(lambda: recorded(host, "British spelling"))
        go.touch()
        window.wait_for("First turn over.")
        window.type("a rewound message")
        window.wait_for("Second turn over.")
        open_rewind(window)
        window.press("Enter")
        eventually(lambda: "Second turn over." not in window.screen())
        window.wait_for("a rewound message")
        window.press("C-u")
        window.type("Prices are in pence.")
        window.wait_for("Third turn over.")
        window.type("/compact")
        window.wait_for("compaction 1: ")
        window.type("Go on.")
        eventually(lambda: "Go on." in host.sent)
    assert re.findall("(?m)^<(said|you-called|you-asked)[^>]*>(.*)</", host.sent) == [
        ("said", "Build the shop."),
        ("you-called", f"Write {host.project / 'refused'}"),
        ("said", "no new files in the root"),
        ("you-called", f"Write {host.project.parent / 'approved'}"),
        ("said", "keep it short"),
        ("you-asked", "Which database?"),
        ("said", "SQLite, it has to be one file"),
        ("said", "British spelling throughout"),
        ("said", "Prices are in pence."),
    ]


def test_feedback_on_a_plan_and_a_queued_pin_are_in_the_turns_compaction(host):
    go = host.home / "go"
    argv = [host.executable, "--plugin-dir", ROOT, "--permission-mode", "default", "--allowedTools", "Bash"]
    host.script.add(
        Reply(calls=[ToolCall("EnterPlanMode")]),
        Reply("Planning."),
        Reply(calls=[ToolCall("ExitPlanMode")]),
        Reply(calls=[waiting_call(go)], usage={"input_tokens": 190_000}),
        Reply("Turn over."),
    )
    with terminal(argv, host.project, host.env) as window:
        window.type("Plan the shop.")
        window.wait_for("Planning.")
        plan = Path(re.search(r"/\S+/plans/\S+\.md", host.sent)[0])
        plan.parent.mkdir(exist_ok=True)
        plan.write_text("Build it.")
        window.type("Show me the plan.")
        window.wait_for("approve with this feedback")
        window.press("Down", "Down")
        window.type("no new packages", then="BTab")
        window.wait_for("until [ -e")
        window.type("/canary:pin Never touch billing/.")
        eventually(lambda: recorded(host, "/canary:pin Never"))
        go.touch()
        window.wait_for("Turn over.")
    request = next(text for text in host.requests() if "<canary-earlier-messages>" in text)
    assert "<command-args>" not in request  # Claude Code has not taken the pin up yet
    assert 'as="approval of your plan" state="in progress">no new packages</said>' in request
    assert "<pinned n=1>Never touch billing/.</pinned>" in request


@pytest.mark.long
def test_the_line_and_the_noise_in_80_columns(host):
    host.script.add(Reply("First turn over."), Reply("Second turn over.", usage={"input_tokens": 64_000}))
    rule = "Never touch the billing folder, since another team owns all that is in it."
    (host.home / ".claude" / "canary").mkdir(parents=True)
    config = host.home / ".claude" / "canary" / "config.json"
    config.write_text('{"restore": false}')
    with terminal([host.executable, "--plugin-dir", ROOT], host.project, host.env, columns=80) as window:
        window.type(rule)
        window.wait_for("First turn over.")
        window.type("Tidy up.")
        eventually(lambda: re.findall(r"(\d+)% until auto-compact", window.screen()) == ["4", "4"])

        open_rewind(window)
        window.press("Down", "Enter")  # "Summarize from here", with a summary that keeps nothing
        window.wait_for("🟢 Context 95% · compaction 1: nothing missing")
        window.press("C-u")
        host.script.add(Reply("Third turn over."), summary("Nothing."))
        window.type("Go on.")
        window.wait_for("Third turn over.")
        assert rule in host.sent
        window.type("/compact")
        window.wait_for("compaction 2: 1 rule missing · /canary:status\n")

        config.unlink()
        window.type("Again.")
        window.wait_for("Canary: compaction 2 lost")
        eventually(lambda: "Again." in host.sent and "esc to interrupt" not in window.screen())
        window.type("/compact")
        window.wait_for("unless withdrawn.")
        noise = window.screen().rpartition("Compacted")[2].partition("withdrawn.")[0]
        assert noise.count("\n") <= 3, noise
        assert "PostCompact" not in window.screen()
        window.tmux("send-keys", "-l", "/canary:pin")
        window.wait_for("Use to give an instruction")
        assert "arguments:" not in window.screen()


def write_call(host, name):
    return ToolCall("Write", {"file_path": os.path.normpath(host.project / name), "content": "x"})


def waiting_call(path):
    return ToolCall("Bash", {"command": f"until [ -e {path} ]; do sleep 0.1; done"})


def recorded(host, text):
    return any(text in path.read_text() for path in host.home.glob(".claude/projects/*/*.jsonl"))


def open_rewind(window):
    """At the last prompt, with "Restore conversation" chosen."""
    window.type("/rewind")
    window.wait_for("Rewind")
    window.press("Up", "Enter")
    window.wait_for("Summarize from here")
