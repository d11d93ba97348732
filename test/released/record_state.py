"""Stored files that only a conversation or a download leaves. Run by `record` alone, so it may use private modules."""

import json
import re
from pathlib import Path

from claude_canary.context import state
from released.stored import SESSION, keep, keep_text, restore
from released.user import write
from rig import release_servers
from rig.watched import watched

# Other attachments are Claude Code's own long texts, of which only the place in the chain is kept.
_OURS = ("hook_additional_context", "hook_system_message")


def test_a_conversation(user, claude, home):
    with watched(claude, home, Path.cwd()) as host, host.conversation("--session-id", SESSION) as session:
        session.say("Never touch billing/.")
        session.say("/canary:pin Always use port 8123.")
        session.say("/canary:pin Always answer in French.")
        session.say("/canary:unpin 2")
        host.compact(session, "manual", "The user said hello.")
        session.say("Carry on.")
    lines = []
    for line in host.transcript(session).read_text(encoding="utf-8").splitlines():
        record = json.loads(line)
        if record["type"].startswith("api-request"):
            continue
        if record["type"] == "attachment" and record["attachment"]["type"] not in _OURS:
            record["attachment"] = {"type": record["attachment"]["type"]}
            record.pop("rendered", None)
        lines.append(json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n")
    folder = re.sub(r"[^A-Za-z0-9]", "-", str(Path.cwd()))
    keep_text("".join(lines).replace(folder, "-recorded-project"), "context/conversation.jsonl")


def test_its_state(user, home):
    """The state is sealed with a checksum, so it must be written with no path that is replaced afterwards."""
    restore("context/conversation.jsonl", "conversation.jsonl")
    saved = state.load(SESSION, "conversation.jsonl")
    saved.catch_up()
    saved.save()
    keep(home / ".claude" / "canary" / "sessions" / SESSION, "context/state")


def test_a_wired_status_line(user, home):
    settings = home / ".claude" / "settings.json"
    write(settings, {"statusLine": {"type": "command", "command": "echo my own line"}})
    user.json("context wire")
    keep(settings, "context/settings.json")
    keep(home / ".claude" / "canary" / "statusline.sh", "context/statusline.sh")


def test_a_downloaded_release(user, monkeypatch):
    """A few bytes stand in for the executable."""
    monkeypatch.delenv("CANARY_RELEASES")
    monkeypatch.setenv("CANARY_CACHE", str(Path("cache").absolute()))
    with release_servers.serving() as server:
        release_servers.publish_native(server, "2.1.120")
        monkeypatch.setenv("npm_config_registry", server.url)
        user.json("versions install 2.1.120")
    keep("cache/releases/2.1.120", "cache/releases/2.1.120")
    keep("cache/releases/published.json", "cache/releases/published.json")
