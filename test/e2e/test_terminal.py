"""The plugin as a user meets it: installed from a git URL, in the real terminal UI."""

import json
import re
import shutil
import subprocess
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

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
            window.type("Never touch billing/.")
            window.wait_for("🟢 Context 9")
            host.script.add(summary(host.anchors[0]))
            window.type("/compact")
            window.wait_for("🟡 Context 52% · 2 of 3 anchors lost in compaction 1 · 1 message handed back")
            window.type("/canary:status")
            window.wait_for("<said n=1>Never touch billing/.</said>")
            window.type("Carry on then.")
            window.wait_for("Canary: compaction 1 lost 2 of 3 anchors")
            window.type("/canary:unwire")
            window.wait_for("the status line is removed")

        own = {"type": "command", "command": "echo 'my own line'"}
        settings.write_text(json.dumps({**json.loads(settings.read_text()), "statusLine": own}))
        with terminal([host.executable], host.project, host.env) as window:
            window.wait_for("my own line")
            window.type("/canary:wire")
            window.wait_for("⚪ Context unknown")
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


def test_words_by_every_channel_and_none_that_were_taken_back(host):
    options = [{"label": "Postgres", "description": "a"}, {"label": "MySQL", "description": "b"}]
    question = {"question": "Which database?", "header": "Store", "multiSelect": False, "options": options}
    go = host.home / "go"
    host.script.add(
        Reply(calls=[ToolCall("Write", {"file_path": str(host.project / "b"), "content": "x"})]),
        Reply(calls=[ToolCall("AskUserQuestion", {"questions": [question]})]),
        Reply(calls=[ToolCall("Bash", {"command": f"until [ -e {go} ]; do sleep 0.1; done"})]),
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
        window.wait_for("Which database?")
        window.press("Down", "Down")
        window.type("SQLite, it has to be one file")
        eventually(lambda: "SQLite" in host.sent)
        window.type("a withdrawn message")
        window.press("Up", "C-u")
        window.type("British spelling throughout")
        go.touch()
        window.wait_for("First turn over.")
        window.type("a rewound message")
        window.wait_for("Second turn over.")
        window.type("/rewind")
        window.wait_for("Rewind")
        window.press("Up", "Enter", "Enter", "C-u")
        window.type("Prices are in pence.")
        window.wait_for("Third turn over.")
        window.type("/compact")
        window.wait_for("anchors lost in compaction 1")
        window.type("Go on.")
        eventually(lambda: "Go on." in host.sent)
    assert re.findall("<said [^>]*>(.*)</said>", host.sent) == [
        "Build the shop.",
        "no new files in the root",
        "SQLite, it has to be one file",
        "British spelling throughout",
        "Prices are in pence.",
    ]
