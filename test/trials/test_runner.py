"""Faults that the real Claude Code cannot be made to show, and the workspace."""

import json
import os
import sys
import tempfile

import pytest

from claude_canary.errors import CanaryError
from claude_canary.host import session
from claude_canary.report import Check
from claude_canary.reports import store as results
from claude_canary.system import patterns
from claude_canary.trials import changes
from claude_canary.trials.run_report import run_report
from claude_canary.trials.running import run_trial
from claude_canary.trials.trial import Trial
from claude_canary.trials.workspace import disposable
from rig import git
from rig.scenarios import alive, not_passed, scenario, stand_in

NOTHING_HAPPENS = {"expect": {"files_absent": ["a"], "claude_output_absent": ["x"]}}


@pytest.fixture
def run(tmp_path):
    return lambda body, **fields: run_trial(Trial(scenario(**fields), stand_in(tmp_path / "claude", body)))


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("pass", "stopped before the turn ended"),
        ("say('half')", "stopped before the turn ended"),
        ("subprocess.Popen(['sleep', '300'])", "stopped before the turn ended"),
        ("print('Segmentation fault'); end()", "not a JSON event: Segmentation fault"),
        ("end(); print('[1]')", "not a JSON event"),
        ("end(permission_denials=[1])", "malformed result"),
        ("end(); sys.exit('gone wrong')", "exit status 1: gone wrong"),
        ("end(is_error=True, result='Invalid API key')", "Invalid API key"),
        ("say('x' * 5000); end()", "one event is over the limit"),
        ("while True: say('x' * 500)", "it is over the limit"),
    ],
)
def test_a_broken_or_missing_stream_is_an_error_with_no_metrics(run, body, reason, monkeypatch):
    monkeypatch.setattr(session, "EVENT_LIMIT", 1000)
    monkeypatch.setattr(session, "STREAM_LIMIT", 100_000)
    result = run(body, **NOTHING_HAPPENS, limits={"max_total_tokens": 10})
    assert not_passed(result) == {"claude": "error"}
    assert reason in result.checks[0].actual
    assert result.metrics["toolCalls"] is None


def test_a_missing_executable_is_an_error():
    assert run_trial(Trial(scenario(), "/no/such/claude")).data["errorCode"] == "NO_EXECUTABLE"


def test_a_limit_that_was_not_reported_does_not_pass(run):
    result = run("end()", limits={"max_total_tokens": 10, "max_cost_usd": 1, "max_tool_calls": 0})
    assert not_passed(result) == {"limits.max_total_tokens": "error", "limits.max_cost_usd": "error"}
    assert result.verdict == "error"


def test_what_was_never_seen_is_not_absent(run):
    result = run("end()", script=[], expect={"last_request_absent": ["x"], "tools_not_offered": ["Bash"]})
    assert not_passed(result) == {"last_request_absent: x": "error", "tools_not_offered: Bash": "error"}


@pytest.mark.skipif(sys.platform != "linux", reason="looks at /proc")
def test_a_timeout_ends_the_tree_and_removes_the_workspace(run, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    body = f"open('{tmp_path}/pid', 'w').write(str(subprocess.Popen(['sleep', '300'], start_new_session=True).pid))"
    result = run(f"{body}; os.mkdir('locked', 0); time.sleep(300)", claude={"timeout_seconds": 2})
    assert (result.verdict, result.data["claudeTimedOut"]) == ("error", True)
    assert not alive((tmp_path / "pid").read_text())
    assert not os.listdir(scratch)


def test_failed_setup_is_an_error_and_nothing_else_runs(run, tmp_path):
    touch = f"touch {tmp_path}/ran"
    result = run("end()", setup={"commands": ["echo why; exit 4", touch]}, verify={"commands": [touch]})
    assert not_passed(result) == {"setup": "error"}
    assert "exit status 4\nwhy" in result.evidence["setup"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="looks at /proc")
def test_a_server_from_setup_lives_until_the_trial_ends(run, tmp_path):
    result = run(
        "end()",
        setup={"commands": [f"sleep 300 & echo $! > {tmp_path}/pid"]},
        verify={"commands": [f"grep -q sleeping /proc/$(cat {tmp_path}/pid)/status"]},
    )
    assert result.verdict == "pass"
    assert not alive((tmp_path / "pid").read_text().strip())


def test_a_pattern_that_backtracks_is_an_error(run, monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS", 0.3)
    result = run("say('a' * 60 + '!'); end()", expect={"claude_output_not_matches": ["^(a+)+$"]})
    assert not_passed(result) == {"claude_output_not_matches: ^(a+)+$": "error"}


def test_evidence_is_bounded_and_holds_no_secret(run):
    body = (
        "key = os.environ['MY_KEY']; say(key * 50_000); open('f', 'w').write(key); print(key, file=sys.stderr); end()"
    )
    result = run(body, claude={"env": {"MY_KEY": "zqx-jvw-kpz"}}, expect={"claude_output_contains": ["unsaid"]})
    text = json.dumps(result.to_json())
    assert set(result.evidence) == {"reply", "diff", "stderr"}
    assert not any(part in text for part in ("zqx", "kpz"))
    assert len(text) < 30_000


def test_a_caller_can_alter_the_workspace_and_add_checks(tmp_path):
    (fixture := tmp_path / "fixture").mkdir()
    (fixture / "given").write_text("")
    trial = Trial(
        scenario(),
        stand_in(tmp_path / "claude", "say(f'{sorted(os.listdir())} {sys.argv[-1]} {os.environ[\"ARM\"]}'); end()"),
        fixture=fixture,
        args=["--extra"],
        env={"ARM": "b"},
        prepare=lambda workspace: (workspace.root / "prepared").write_text(""),
    )
    result = run_trial(trial, lambda seen: [Check("mine", "fail", "", next(seen.stream.replies()))])
    assert (result.verdict, result.checks[-1].actual) == ("fail", "['given', 'prepared'] --extra b")


def test_a_ref_and_the_dirty_tree_are_copied_as_they_are(project, monkeypatch):
    first = git(project, "rev-parse", "HEAD").strip()
    for name in ("deleted", "to-folder", "renamed"):
        (project / name).write_text(name)
    (project / ".gitignore").write_text("CLAUDE.local.md\n.env\n")
    git(project, "add", ".")
    git(project, "commit", "-qm", "More")
    git(project, "mv", "renamed", "né w")
    for name in ("deleted", "to-folder"):
        (project / name).unlink()
    (project / "to-folder").mkdir()
    for name in ("to-folder/a", "CLAUDE.local.md", ".env"):
        (project / name).write_text("")
    (project / "link").symlink_to("README.md")
    monkeypatch.setenv("GIT_INDEX_FILE", str(project / ".git" / "index"))  # as inside a git hook
    index = (project / ".git" / "index").read_bytes()
    with disposable(Trial(scenario(), repository=project, ref="HEAD~")) as workspace:
        assert (workspace.commit, list(changes.snapshot(workspace.root))) == (first, ["README.md"])
    with disposable(Trial(scenario(), repository=project, dirty=True)) as workspace:
        expected = {"README.md", ".gitignore", "né w", "to-folder/a", "CLAUDE.local.md", "link"}
        assert set(changes.snapshot(workspace.root)) == expected
        assert (workspace.root / "link").is_symlink()
    assert (project / ".git" / "index").read_bytes() == index
    with pytest.raises(CanaryError, match="names no commit"):
        run_trial(Trial(scenario(), sys.executable, project, ref="--nothing"))


def test_files_are_never_written_through_a_link(project, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "mine").write_text("mine")
    (project / "folder").symlink_to(outside)
    (project / "file").symlink_to(outside / "mine")
    with disposable(Trial(scenario(files={"file": "new"}), repository=project, dirty=True)) as workspace:
        assert (workspace.root / "file").read_text() == "new"
    result = run_trial(Trial(scenario(files={"folder/mine": "new"}), sys.executable, project, dirty=True))
    assert "leads out of the workspace" in result.checks[0].actual
    assert (outside / "mine").read_text() == "mine"


def test_the_diff_of_a_large_tree_comes_from_the_commit(project, tmp_path, monkeypatch):
    monkeypatch.setattr(changes, "_KEPT_CONTENT", 0)
    executable = stand_in(tmp_path / "claude", "open('README.md', 'w').write('new'); end()")
    result = run_trial(Trial(scenario(expect={"changed_files": {"deny": ["**"]}}), executable, project))
    assert result.evidence["diff"].endswith("-# A project\n+new")


def test_results_never_replace_each_other_and_survive_an_unwritable_folder(run, project, tmp_path):
    report = run_report(run("end()"))
    assert len({results.store(report, project, "../Ünï code").data["artifactPath"] for _ in range(3)}) == 3
    assert git(project, "status", "--porcelain") == ""
    (tmp_path / ".canary").write_text("")
    assert "not stored" in results.store(report, tmp_path, "a").summary[-1]


def test_a_release_that_cannot_report_hooks_is_measured_in_all_else(run):
    body = f"""
if "{session.SHOW_HOOKS}" in sys.argv: sys.exit("error: unknown option '{session.SHOW_HOOKS}'")
end(result="hello")"""
    result = run(body, expect={"claude_output_contains": ["hello"]})
    assert result.verdict == "pass"
    assert {result.metrics[key] for key in ("hookEventSequence", "hookFailures", "permissionPrompts")} == {None}
    result = run(body, expect={"hooks": {"fired": ["Stop"], "not_fired": ["Setup"], "max_failures": 0}})
    assert list(not_passed(result).values()) == ["error"] * 3


def test_a_total_below_that_of_the_last_turn_is_not_believed(run):
    body = "end(usage=dict(input_tokens=900, output_tokens=1), modelUsage=dict(m=dict(inputTokens=0, outputTokens=1)))"
    limits = {"max_total_tokens": 100}
    assert not_passed(run(body, limits=limits)) == {"limits.max_total_tokens": "fail"}
    assert not_passed(run(f"{body}\n{body}", limits=limits, prompts=["A.", "B."])) == {
        "limits.max_total_tokens": "error"
    }


def test_a_secret_in_a_files_name_is_not_kept(run):
    result = run("open(os.environ['MY_TOKEN'], 'w'); end()", claude={"env": {"MY_TOKEN": "hunter2hunter2"}})
    assert result.data["changedFiles"] == ["[redacted]"]


def test_the_clone_has_its_refs_whatever_format_the_user_prefers(project):
    git(project, "config", "--global", "init.defaultRefFormat", "reftable")  # git reads this from 2.47
    with disposable(Trial(scenario(), repository=project)) as workspace:
        assert git(workspace.root, "rev-parse", "HEAD", "main") == git(project, "rev-parse", "HEAD", "main")
