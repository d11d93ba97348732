import json
import os
import subprocess

import pytest

from claude_canary.context import places, updates


@pytest.fixture
def started(monkeypatch):
    """The arguments of each background check, from the mode on."""
    calls = []
    monkeypatch.setattr(subprocess, "Popen", lambda argv, **options: calls.append(argv[5:]))
    return calls


@pytest.fixture
def start(chat, home, monkeypatch):
    """Starts a session on a release, and gives what Canary says of updates."""
    monkeypatch.delenv("AI_AGENT", raising=False)
    places.write(os.path.join(places.home(), "statusline-offered"), "1\n")

    def run(release, project=chat.folder):
        monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))
        (home / ".claude/sessions").mkdir(parents=True, exist_ok=True)
        (home / ".claude/sessions/1.json").write_text(json.dumps({"sessionId": "another", "version": "9.9.9"}))
        (home / ".claude/sessions/2.json").write_text(json.dumps({"sessionId": chat.session, "version": release}))
        return chat.hook("SessionStart", source="startup").get("systemMessage")

    return run


def configure(**settings):
    places.write(os.path.join(places.home(), "config.json"), json.dumps(settings))


def test_releases_are_noted_and_nothing_runs_by_default(start, started):
    assert [start(release) for release in ("2.1.9", "2.1.10", "2.1.9")] == [None] * 3
    assert updates.releases_run() == ["2.1.10", "2.1.9"]
    assert started == []


def test_the_environment_names_the_release_where_the_list_of_sessions_does_not(start, monkeypatch):
    start("../../x")
    assert updates.releases_run() == []
    monkeypatch.setenv("AI_AGENT", "claude-code_2-1-179_harness")
    start(None)
    assert updates.releases_run() == ["2.1.179"]


@pytest.mark.parametrize("damage", ["", "[]", '{"version": 1, "releases": [1, "x"]}'])
def test_a_damaged_list_starts_anew(start, damage):
    places.write(os.path.join(places.home(), "updates", "releases.json"), damage)
    start("2.1.9")
    assert updates.releases_run() == ["2.1.9"]


def test_the_check_is_offered_once_to_a_person_after_an_update(start, monkeypatch):
    assert [start("2.1.8"), start("2.1.9")] == [None, None]
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "cli")
    offer = start("2.1.10")
    assert "from 2.1.9 to 2.1.10" in offer and "checkAfterUpdate" in offer
    assert start("2.1.11") is None


def test_it_is_not_offered_to_one_who_said_no(start, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "cli")
    configure(checkAfterUpdate=False)
    assert [start("2.1.9"), start("2.1.10")] == [None, None]


def test_each_project_is_checked_once_from_the_release_that_it_last_had(start, started, tmp_path):
    other = tmp_path / "other"
    configure(checkAfterUpdate=True)
    start("2.1.8", other)
    for release in ("2.1.8", "2.1.9", "2.1.9", "2.1.8", "2.1.10"):
        start(release)
    configure(checkAfterUpdate=True, downloadAfterUpdate=True)
    start("2.1.10", other)
    assert started == [
        ["offline", "2.1.9", "2.1.8"],
        ["offline", "2.1.10", "2.1.9", "2.1.8"],
        ["download", "2.1.10", "2.1.8", "2.1.9"],
    ]


def test_a_headless_run_does_not_use_up_the_line_that_a_person_should_see(chat, monkeypatch):
    def said():
        return chat.hook("UserPromptSubmit", prompt="Go.").get("systemMessage")

    configure(checkAfterUpdate=True, autoWireStatusline=False)
    places.write(os.path.join(updates.project_folder(str(chat.folder)), updates.NOTICE), "It broke.\n")
    assert [said(), said()] == ["It broke.", None]
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "cli")
    assert [said(), said()] == ["It broke.", None]
