"""An update from 2.1.212 to 2.1.213, after which a hook for `Write(src/**)` misses packages/*/src."""

import json
import os
from functools import partial

import pytest

from claude_canary.context import updates
from claude_canary.system import locks
from claude_canary.trials.shards import Shard
from claude_canary.upgrade import after_update
from rig.scenarios import wait_for
from rig.watched import notices, watched

OLD = "2.1.212"
NEW = "2.1.213"
HOOK = {"type": "command", "if": "Write(src/**)", "command": "touch linted"}


@pytest.mark.long
def test_a_new_release_is_checked_at_its_first_start_and_a_later_prompt_says_so(releases, home, project, monkeypatch):
    for folder in (".claude", ".canary"):
        (project / folder).mkdir()
    settings = {"hooks": {"PostToolUse": [{"matcher": "Write", "hooks": [HOOK]}]}}
    (project / ".claude/settings.json").write_text(json.dumps(settings))
    (project / ".canary/config.json").write_text('{"checkAfterUpdate": true}')
    before = sorted(project.rglob("*"))

    def outcome():
        with open(updates.outcome_file(str(project), NEW)) as file:
            return json.load(file)

    with watched(releases / OLD / "claude", home, project) as host:
        with host.conversation() as session:
            assert notices(session.say("Go.")) == []
        host.executable = releases / NEW / "claude"
        with host.conversation(timeout=600) as session:
            with locks.held(home / ".claude/canary/updates/lock", 1):  # the check has to wait, and the turn does not
                assert notices(session.say("Go.")) == []
                assert outcome()["status"] == "started"
            wait_for(lambda: outcome()["status"] != "started", seconds=240)
            assert f"{OLD} and {NEW} are not both on this machine" in outcome()["reason"]
            assert notices(session.say("Go on.")) == []

            # Again with the installer's copies, but here, and with only the conversation about hooks.
            kept = home / ".local/share/claude/versions"
            kept.mkdir(parents=True)
            for version in (OLD, NEW):
                (kept / version).symlink_to(releases / version / "claude")
            monkeypatch.chdir(project)
            monkeypatch.setattr(os, "nice", lambda _: 0)
            monkeypatch.setattr(after_update, "upgrade_check", partial(after_update.upgrade_check, shard=Shard(2, 9)))
            after_update.main("offline", NEW, OLD)
            assert outcome()["status"] == "fail", outcome()
            (line,) = notices(session.say("Go on."))
            assert notices(session.say("Go on.")) == []
        assert "Write(src/**)" in line and f"--from {OLD} --to {NEW}" in line and "\n" not in line
        assert "upgrade-check --from" not in host.sent
    assert sorted(project.rglob("*")) == before
