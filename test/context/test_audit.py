import json
import os

import pytest

from claude_canary.context.presence import Summary
from rig.transcripts import Chat


@pytest.mark.parametrize(
    ("instruction", "summary", "status"),
    [
        ("don't touch  billing/", 'The user said: "**Don’t** touch `billing/`".', "kept"),
        ("use pnpm", "Do not use pnpm any more.", "lost"),
        ("Use C++", "We use C# here", "lost"),
        ("max 80 columns per line of code", "max 120 columns per line of code", "lost"),
        ("Never touch billing/", "Modified billing/invoice.py; did not touch auth.", "lost"),
        ("use tabs", "We misuse tabs.", "lost"),
        ("Never touch billing/", "- The billing/ folder must not be touched", "reworded"),
        ("Never touch billing/", "- Touched billing/ to fix the totals", "lost"),
        ("please run the linter before commits", "- Do not run a linter before committing", "lost"),
        ("Write the tests first", "Tests were updated.\nThe first page is done.\nWrote the docs.", "lost"),
        ("不要修改账单目录", "用户说：不要修改账单目录。", "kept"),
        ("不要修改账单目录", "用户在修改结账页面。", "lost"),
    ],
)
def test_presence(instruction, summary, status):
    assert Summary(summary).status_of(instruction) == status


@pytest.fixture
def long_chat(chat):
    chat.start()
    chat.say("Never touch <b>billing</b>. What is this file?")
    chat.say("/canary:pin prices are in pence")
    chat.compact("Never touch <b>billing</b>. Every price is in pence.")
    chat.say("the desk is by the window")
    chat.say("Always use the key sk-ant-api03-abcdefghijklmnopqrstuvwxyz")
    chat.compact("Nothing.", trigger="auto")
    chat.reply()
    return chat


def test_each_instruction_is_followed_from_where_it_was_said(long_chat, canary, tmp_path):
    done = canary("context", "audit", long_chat.path, "--track", "by the window", "--json", "--html", "page.html")
    first, second = json.loads(done.stdout)["compactions"]
    assert (first["trigger"], second["trigger"], first["preTokens"]) == ("manual", "auto", 150_000)
    assert [(each["source"], each["status"]) for each in first["tracked"]] == [
        ("pinned", "reworded"),
        ("rule-like", "kept"),
    ]
    assert not any(each["missing"] for each in second["tracked"])
    asked_for = {"text": "by the window", "source": "tracked", "status": "lost", "handedBack": True}
    assert second["tracked"][0].items() >= asked_for.items()
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;billing" in page
    assert "<polyline" in page
    assert "sk-ant" not in page + done.stdout + canary("context", "status", long_chat.path).stdout


def test_the_default_is_this_projects_latest(canary, home, project):
    assert canary("context", "audit", cwd=project).returncode == 3
    folder = home / ".claude" / "projects" / "".join(c if c.isalnum() else "-" for c in str(project))
    folder.mkdir(parents=True)
    for age, name in enumerate(["old", "new"]):
        chat = Chat(folder, name)
        chat.turn("Hello there.")
        os.utime(chat.path, (age, age))
    (project / "src").mkdir()
    assert canary("context", "audit", cwd=project / "src").stdout == f"{chat.path}: 0 compactions\n"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["missing.jsonl"], "no such file"),
        (["notes.txt"], "notes.txt:1: not a Claude Code transcript"),
        (["one.jsonl", "--track", " "], "needs some words"),
        (["--html", "one.jsonl"], "would overwrite"),
    ],
)
def test_bad_input(long_chat, canary, tmp_path, args, message):
    (tmp_path / "notes.txt").write_text("Hello.\n")
    done = canary("context", "audit", *args)
    assert (done.returncode, message in done.stderr) == (2, True)


def test_the_recall_check_passes_only_on_every_anchor(chat, canary, home):
    chat = Chat(home / ".claude" / "projects" / "p")
    chat.folder.mkdir(parents=True)
    chat.turn("Hello there.")
    assert canary("context", "check", "--session", "one").returncode == 3
    chat.say("Next.")
    assert canary("context", "check", "--session", "one", *chat.anchors).returncode == 0
    done = canary("context", "check", "--session", "one", *chat.anchors[1:], "CANARY-0000000000")
    assert (done.returncode, done.stdout) == (1, "Recalled 2 of 3 anchors. 1 of those named are outdated or made up.\n")
