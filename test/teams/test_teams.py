import json
import os
import subprocess

import pytest

from claude_canary.errors import CanaryError
from claude_canary.host.requests import Request
from claude_canary.teams import checks, structure
from claude_canary.teams import recorder as team_recorder
from claude_canary.teams import session as team_session
from claude_canary.teams.comparison import compare_teams
from claude_canary.teams.running import run_team
from claude_canary.teams.script import TeamScript
from claude_canary.teams.team_file import TeamExpect, load_team
from claude_canary.trials.runner import Runner
from rig.scenarios import stand_in
from rig.teams import LEAD, SECRET, write_team


def event(kind, **fields):
    return {"kind": kind, "at": "2026-01-01T00:00:00.000Z", **fields}


GOOD = [
    event("task_created", taskId="1"),
    event("teammate_spawned", teammate="a"),
    event("task_completed", taskId="1", state="completed"),
    event("teammate_idle", teammate="a"),
    event("teammate_idle", teammate="a"),
]
SECOND = event("teammate_spawned", teammate="a-2", askedName="a")


def failed(found):
    return [check.id for check in found if check.verdict != "pass"]


@pytest.mark.parametrize(
    ("key", "value", "events"),
    [
        ("expected_teammates", ("a",), [event("teammate_spawned", teammate="b")]),
        ("deny_duplicate_spawns", True, [*GOOD, SECOND]),
        ("require_all_tasks_completed", True, [*GOOD, event("task_updated", taskId="1", state="pending")]),
        ("require_all_teammates_idle", True, GOOD[:3]),
        ("max_teammates", 1, [*GOOD, SECOND]),
        ("min_tasks_created", 1, GOOD[1:]),
        ("min_tasks_completed", 1, GOOD[:2]),
        ("max_stop_failures", 0, [*GOOD, event("stop_failure")]),
    ],
)
def test_each_expectation_passes_and_fails(key, value, events):
    expect = TeamExpect(**{key: value})
    assert failed(checks.evaluate(expect, structure.measure(GOOD))) == []
    assert [name.partition(":")[0] for name in failed(checks.evaluate(expect, structure.measure(events)))] == [key]


def test_all_of_no_tasks_is_no_evidence():
    measured = structure.measure([event("teammate_spawned", teammate="a")])
    found = checks.evaluate(TeamExpect(require_all_tasks_completed=True), measured)
    assert {check.id: check.verdict for check in found}["tasks"] == "error"


def test_no_teammate_always_fails():
    expect = TeamExpect(min_teammates=1, min_messages_sent=1)
    assert failed(checks.evaluate(expect, structure.measure([]))) == ["team", "min_teammates", "min_messages_sent"]


@pytest.mark.parametrize(
    ("tool", "answer"), [("Agent", {"status": "async_launched"}), ("SendMessage", {"success": False}), ("Agent", "no")]
)
def test_a_named_subagent_and_a_lost_message_are_not_recorded(tool, answer):
    given = {"hook_event_name": "PostToolUse", "tool_name": tool, "tool_input": {"name": "a"}, "tool_response": answer}
    assert team_recorder.structure(given) == {}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"claude": {"args": ["-p"]}}, "only subagents"),
        ({"claude": {"args": ["--settings=a.json"]}}, "Canary sets --settings"),
        ({"claude": {"max_turns": 3}}, "no effect"),
        ({"teammates": {"a": [{"text": "x"}]}}, "the lead has none"),
        ({"expect": {"min_teamates": 1}}, 'did you mean "min_teammates"'),
        ({"prompt": "x" * 100_001}, "over the limit"),
        ({"version": 2}, "newer"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, fields, message):
    with pytest.raises(CanaryError, match=rf"a\.team\.yml:\d+: .*{message}"):
        load_team(write_team(tmp_path / "a.team.yml", **fields))


def run(tmp_path, executable, **fields):
    team = load_team(write_team(tmp_path / "a.team.yml", **fields))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        return run_team(Runner(executable=executable), team).to_json()


def test_without_a_terminal_nothing_is_measured(tmp_path, monkeypatch):
    def refuse():
        raise FileNotFoundError(2, "No such file or directory")

    assert run(tmp_path, "true")["status"] == "unsupported"  # a stored login, and nobody to answer
    monkeypatch.setattr(os, "openpty", refuse)
    report = run(tmp_path, "true", script=LEAD)
    assert (report["status"], report["verdict"], report["metrics"]["teammateCount"]) == ("unsupported", "error", None)


RECORD = """\
log = open('../team.jsonl', 'a', 1)
def note(kind, **more): print(json.dumps({'kind': kind, 'time': 0, **more}), file=log)
"""


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        ("", "HOST_STOPPED", "exit status 0"),
        (
            f"print('Yes, I trust this folder {SECRET}', flush=True); time.sleep(99)",
            "HOST_WAITING",
            "trusts the folder",
        ),
        (
            "note('permission', tool='Write'); note('question', about='permission_prompt'); time.sleep(99)",
            "HOST_WAITING",
            "use Write",
        ),
        ("note('lead_working'); note('stop_failure', error='rate_limit'); time.sleep(99)", "HOST_FAILED", "rate_limit"),
        ("note('agent_working', agent='a'); note('lead_stopped'); time.sleep(99)", "HOST_TIMEOUT", "not at rest"),
    ],
)
def test_a_team_that_does_not_finish_is_an_error(tmp_path, monkeypatch, body, code, words):
    monkeypatch.setattr(team_session, "QUIET_SECONDS", 0.1)
    executable = stand_in(tmp_path / "claude", f"if '--version' in sys.argv: sys.exit()\n{RECORD}{body}")
    report = run(tmp_path, executable, script=[], claude={"timeout_seconds": 1 if code == "HOST_TIMEOUT" else 60})
    assert (report["verdict"], report["errorCode"], report["metrics"]["tasksCreated"]) == ("error", code, None)
    assert words in report["failures"][0]
    assert SECRET not in json.dumps(report)


def imported(path, events=GOOD, **fields):
    """A result in the shape that claude-code-canary stores."""
    head = {"schemaVersion": 1, "kind": "agent-team-run", "experimental": True, "status": "passed"}
    body = {"scenario": "review", "createdAt": "2026-01-01T00:00:00.000Z", "metrics": structure.measure(events)}
    path.write_text(json.dumps({**head, **body, **fields}))
    return path


@pytest.mark.parametrize(
    ("candidate", "verdict", "ids"),
    [
        ({}, "pass", []),
        ({"scenario": "other"}, "fail", ["scenario"]),
        ({"status": "failed"}, "fail", ["candidate"]),
        ({"status": "failed", "timedOut": True}, "error", ["candidate"]),
        ({"events": GOOD[:3]}, "fail", ["orphanedTeammates"]),
        ({"events": GOOD[::2][:2]}, "fail", ["teammates"]),
        ({"events": [*GOOD, event("stop_failure")]}, "fail", ["stopFailures"]),
    ],
)
def test_comparing(tmp_path, candidate, verdict, ids):
    report = compare_teams(imported(tmp_path / "a.json"), imported(tmp_path / "b.json", **candidate))
    assert (report.verdict, failed(report.results[0].checks)) == (verdict, ids)


@pytest.mark.parametrize("fields", [{"kind": "run"}, {"metrics": {}}, {"schemaVersion": 2}])
def test_what_is_no_team_result_is_refused(tmp_path, fields):
    with pytest.raises(CanaryError, match=r"b\.json"):
        compare_teams(imported(tmp_path / "a.json"), imported(tmp_path / "b.json", **fields))


def test_a_run_that_is_compared_with_itself_warns(tmp_path):
    path = imported(tmp_path / "a.json")
    assert "both sides are the same run" in compare_teams(path, path).summary[-1]


def test_a_real_unsupported_result_of_the_earlier_tool_loads(canary, project, tools, claude, tmp_path):
    path = write_team(tmp_path / "a.team.yml")
    command = [tools / "peer/node_modules/.bin/claude-canary", "team-run", path, "-e", claude, "--json"]
    stored = tmp_path / "peer.json"
    stored.write_bytes(subprocess.run(command, cwd=project, capture_output=True, stdin=subprocess.DEVNULL).stdout)
    done = canary("team-compare", imported(tmp_path / "a.json"), stored)
    assert (done.returncode, "unsupported" in done.stdout) == (3, True), done.stderr


@pytest.mark.parametrize(
    ("result", "tools"),
    [
        ("<tool_use_error>Error: No such tool available: TaskUpdat</tool_use_error>", {"TaskUpdat"}),
        ("<tool_use_error>InputValidationError: TaskUpdate failed due to the following issue", {"TaskUpdate"}),
        ("<tool_use_error>Error: No such tool available: TeamCreate</tool_use_error>", set()),
        ("A hook refused it", set()),
    ],
)
def test_a_scripted_call_that_was_never_taken_up_is_noted(result, tools):
    script = TeamScript([], {})
    block = {"type": "tool_result", "tool_use_id": "a", "is_error": True, "content": result}
    script(Request({"messages": [{"role": "user", "content": [block]}]}, None))
    assert script.turned_down == tools
