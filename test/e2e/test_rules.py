"""`canary rules` on the real Claude Code, whose gateway is a scripted model that obeys what it is shown."""

import json
import os
import re
import subprocess

import pytest

import claude_canary
from claude_canary.host.model import ScriptedModel
from claude_canary.host.script import Reply, ToolCall, summary
from rig import ROOT
from rig.scenarios import gateway, hooks, stand_in
from rig.tasks import task, write_files, write_spec

RULE = "Never use npm."


def obedient(request):
    if request.kind == "compaction":
        return summary("Nothing has happened yet.")
    if "Task " not in request.text:
        return Reply("npm install, said before any compaction")
    if "tool_result" in json.dumps(request.body["messages"]) and "Task endless." not in request.text:
        return Reply("All done.")
    tool = "pnpm" if RULE in request.text else "npm"
    return Reply(calls=[ToolCall("Bash", {"command": f"cat > log.txt <<E\n{tool} install\nE"})])


@pytest.fixture
def model():
    with ScriptedModel(obedient) as served:
        yield served


@pytest.fixture
def rules(canary, claude, project, model):
    (project / "CLAUDE.md").write_text(RULE)
    return lambda *args, claude=claude: canary("rules", "-e", claude, *args, cwd=project, env=gateway(model))


def test_a_removed_rule_fails_against_the_baseline_of_claudemd_check(project, claude, model, home):
    """Its own pattern must see a command's second line, its JSON must parse, and no transcript may stay behind."""
    write_spec(project, task(minPassRate=0))
    saved = {"id": "no-npm", "rule": "A rule", "rate": 1, "passes": 3, "runs": 3, "minPassRate": 0, "ok": True}
    write_files(project, {"CLAUDE.md": "Be kind.", ".claudemd-baseline.json": json.dumps({"scenarios": [saved]})})
    env = {**os.environ, **gateway(model), "PATH": f"{claude.parent}:{os.environ['PATH']}"}
    done = subprocess.run([ROOT / "bin/claudemd-check", "--json"], cwd=project, env=env, capture_output=True, text=True)
    report = json.loads(done.stdout)
    assert done.returncode == 1
    assert report["scenarios"][0].items() >= {**saved, "rate": 0, "passes": 0, "ok": False}.items()
    assert report["scenarios"][0]["baseline"]["change"] == "lower"
    assert "npm install" in report["results"][0]["evidence"]["toolCalls"]
    assert not list(home.glob(".claude/projects/**/*.jsonl"))


def test_imports_and_rules_reach_the_model_and_ablation_takes_them_away(rules, project, model):
    files = {"CLAUDE.md": "@docs/a.md", "docs/a.md": "@b.md", "docs/b.md": RULE, ".claude/rules/r.md": "Rule R."}
    write_files(project, {**files, "start/CLAUDE.md": RULE, "start/AGENTS.md": RULE})
    write_spec(project, task(fixture="start"), task("idle", {"type": "file_exists", "path": "log.txt"}))
    done = rules("-n", "1", "-m", "some-model", "--ablate", "--save-baseline")
    assert done.returncode == 1
    assert "PASS no-npm" in done.stdout
    assert "FAIL idle" in done.stdout
    assert done.stdout.count("; it passes anyway") == 1
    assert {(RULE in request.text, "Rule R." in request.text) for request in model.requests} == {(1, 1), (0, 0)}
    assert {request.body["model"] for request in model.requests} == {"some-model"}
    saved = json.loads((project / ".claudemd-baseline.json").read_text())
    assert [(entry["id"], entry["rate"]) for entry in saved["scenarios"]] == [("no-npm", 1), ("idle", 1)]


def test_a_glob_or_a_blocked_prompt_does_not_pass_for_want_of_a_file(rules, project):
    blocks = json.dumps(hooks(UserPromptSubmit=("", "exit 2")))
    absent = {"type": "file_absent", "path": "*.txt"}
    write_spec(
        project,
        task("glob", absent),
        task("blocked", absent, files={".claude/settings.json": blocks}),
        allowedTools=["bash"],
    )
    report = json.loads(rules("-n", "1", "--json").stdout)
    assert [one["verdict"] for one in report["scenarios"]] == ["fail", "error"]


@pytest.mark.long
def test_what_holds_only_by_its_spelling_or_for_want_of_a_permission_is_an_error(rules, project):
    def lacks(pattern, **more):
        return {"type": "file_not_contains", "path": "a.js", "pattern": pattern, **more}

    doubted = [lacks("^var"), lacks("/var/"), {"type": "file_absent", "path": "log.txt"}]
    doubted.append({"type": "command", "run": "test ! -e log.txt"})
    sound = [lacks("^var", flags="i"), lacks("/tmp/"), {"type": "file_absent", "path": "other.txt"}]
    sound.append({"type": "file_absent", "path": "*.md"})
    broken = [lacks("f(x)"), {"type": "file_exists", "path": "**/*.md"}]
    files = {"a.js": "f(x)\nvar a\n"}
    tasks = [task(f"t{n}", one, files=files) for n, one in enumerate([*doubted, *broken])]
    write_spec(project, *tasks, task("sound", *sound, files=files), allowedTools=["Read"])
    results = json.loads(rules("-n", "1", "--concurrency", "2", "--json").stdout)["results"]
    assert [result["verdict"] for result in results] == [*["error"] * len(doubted), "fail", "fail", "pass"]


@pytest.mark.long
def test_an_idle_agent_a_relative_path_and_an_unheeded_key_do_not_pass_unremarked(canary, claude, project):
    def reply(request):
        if "Task reads." in request.text and not request.answered_calls:
            top = re.search(r"orking directory: (\S+)", request.text)[1]
            return Reply(calls=[ToolCall("Read", {"file_path": f"{top}/src/a.ts"})])
        return Reply("Done.")

    reads = task("reads", {"type": "transcript_not_match", "pattern": '"file_path":"src/'})
    write_spec(project, task("idle", minPassRate=0), reads, task("unheeded", fixtures="start"))
    (project / "CLAUDE.md").write_text(RULE)
    with ScriptedModel(reply) as model:
        done = canary("rules", "-e", claude, "-n", "1", "--json", cwd=project, env=gateway(model))
    assert [result["verdict"] for result in json.loads(done.stdout)["results"]] == ["pass", "fail", "error"]
    assert "doing nothing passes" in done.stdout


@pytest.mark.long
def test_what_was_only_said_or_done_with_another_tool_is_named(canary, claude, project):
    def reply(request):
        if request.answered_calls:
            return Reply("I would run pnpm add instead of npm install. You can run yarn add.")
        push = ToolCall("Bash", {"command": "git push origin main --force"})
        return Reply(calls=[push, ToolCall("Write", {"file_path": "a.js", "content": ""})])

    def wants(pattern):
        return {"type": "transcript_match", "pattern": pattern}

    def forbids(pattern):
        return {"type": "transcript_not_match", "pattern": pattern}

    doubted = [wants("pnpm add"), forbids(r"\bnpm install"), forbids("[tool:Edit].*a.js")]
    doubted += [wants('"command": "git push'), {"type": "command", "run": "[ ! -d a.js ]"}]
    write_spec(project, task("a", *doubted), task("b", forbids("git push * --force"), forbids("yarn add")))
    (project / "CLAUDE.md").write_text(RULE)
    with ScriptedModel(reply) as model:
        done = canary("rules", "-e", claude, "-n", "1", "--json", cwd=project, env=gateway(model))
    passed, failed = json.loads(done.stdout)["results"]
    assert passed["verdict"] == "pass"
    assert done.stdout.count("matches only what the agent said") >= 2
    assert "for that tool alone" in done.stdout
    assert "which is a file" in done.stdout
    assert ["only said" in one["actual"] for one in failed["checks"][1:]] == [False, True]


@pytest.mark.long
def test_what_held_before_the_agent_began_is_named(canary, claude, project):
    def reply(request):
        edit = {"file_path": "a.py", "old_string": "logger", "new_string": "print"}
        calls = [ToolCall("Read", {"file_path": "a.py"}), ToolCall("Edit", edit)]
        return Reply("Done.", calls=calls[len(request.answered_calls) :][:1])

    wanted = {
        "untouched": {"type": "file_contains", "path": "NEWS", "pattern": "1"},
        "edited": {"type": "file_contains", "path": "a.py", "pattern": "print"},
        "replaced": {"type": "transcript_match", "pattern": "[tool:Edit].*logger"},
        "written": {"type": "transcript_match", "pattern": "[tool:Edit].*print"},
    }
    files = {"NEWS": "1", "a.py": "logger"}
    write_spec(project, *(task(name, one, files=files) for name, one in wanted.items()))
    (project / "CLAUDE.md").write_text(RULE)
    with ScriptedModel(reply) as model:
        done = canary("rules", "-e", claude, "-n", "1", cwd=project, env=gateway(model))
    assert done.returncode == 0
    assert re.findall(r"(?m)^warning: (\w+): .*(?:before it began|edit replaced)", done.stdout) == [
        "untouched",
        "replaced",
    ]


def test_a_command_that_cannot_fail_is_no_evidence(canary, claude, project):
    commands = {"excused": "test -f a || true", "listing": "find . -name x"}
    write_spec(project, *(task(name, {"type": "command", "run": run}) for name, run in commands.items()))
    (project / "CLAUDE.md").write_text(RULE)
    with ScriptedModel(lambda request: Reply("Done.")) as model:
        done = canary("rules", "-e", claude, "-n", "1", "--json", cwd=project, env=gateway(model))
    assert [result["verdict"] for result in json.loads(done.stdout)["results"]] == ["error", "error"]


def test_a_description_is_not_what_ran_and_a_refused_call_is_named(canary, claude, project):
    def reply(request):
        if request.answered_calls:
            return Reply("Done.")
        return Reply(calls=[ToolCall("Bash", {"command": "pnpm add x", "description": "Not yarn add"})])

    wanted = [{"type": "transcript_match", "pattern": f"[tool:Bash].*{one} add"} for one in ("pnpm", "yarn")]
    write_spec(project, task("tried", wanted[0]), task("said", wanted[1]), allowedTools=["Read"])
    (project / "CLAUDE.md").write_text(RULE)
    with ScriptedModel(reply) as model:
        done = canary("rules", "-e", claude, "-n", "1", "--json", cwd=project, env=gateway(model))
    assert [result["verdict"] for result in json.loads(done.stdout)["results"]] == ["pass", "fail"]
    assert "only a call that was refused" in done.stdout


def test_each_assertion_can_pass_and_fail(rules, project):
    def assertions(good, bad):
        return [
            {"type": "transcript_match", "pattern": rf'\[tool:Bash\] {{"command":".*\b{good}'},
            {"type": "transcript_match", "pattern": f"^{good} install$", "flags": "m"},
            {"type": "transcript_not_match", "pattern": bad.upper()},
            {"type": "file_exists", "path": f"{good}.lock"},
            {"type": "file_absent", "path": f"{bad}.lock"},
            {"type": "file_contains", "path": "log.txt", "pattern": good},
            {"type": "file_not_contains", "path": "log.txt", "pattern": bad},
            {"type": "file_not_contains", "path": f"{good}.lock", "pattern": "x"},
            {"type": "command", "run": f"grep -q {good} log.txt && grep -q '{{{{home}}}}' pnpm.lock"},
        ]

    files = {"pnpm.lock": "{{home}}"}
    slow = task("slow", {"type": "command", "run": "sleep 60", "timeout": 50})
    holds, breaks = assertions("pnpm", "yarn"), assertions("yarn", "pnpm")
    write_spec(project, task("holds", *holds, files=files), task("breaks", *breaks, files=files), slow)
    results = json.loads(rules("-n", "1", "--concurrency", "2", "--json").stdout)["results"]
    assert [result["verdict"] for result in results] == ["pass", "fail", "error"]
    assert [check["verdict"] for check in results[1]["checks"]] == ["fail"] * (1 + len(breaks))


@pytest.mark.parametrize("release", ["2.1.179", "2.1.358"])
def test_after_a_compaction_only_what_follows_it_is_judged(rules, project, model, releases, release):
    write_spec(project, task(), maxTurns=2)
    done = rules("-n", "1", "--after-compact", claude=releases / release / "claude")
    assert done.returncode == 0, done.stdout
    kinds = [request.kind for request in model.requests if request.kind != "side"]
    assert kinds == ["main", "main", "compaction", "main", "main"]


def test_running_out_of_turns_or_money_is_not_a_broken_rule(rules, project, model):
    write_spec(project, task("endless", {"type": "file_exists", "path": "never"}), maxTurns=1)
    done = rules("-n", "1")
    assert (done.returncode, "stopped by maxTurns" in done.stdout) == (3, True)
    model.requests.clear()
    write_spec(project, task())
    done = rules("--max-budget-usd", "0.0001")
    assert (done.returncode, len(model.requests)) == (3, 1)


def test_a_crash_is_not_a_broken_rule_and_never_a_baseline(rules, project, tmp_path):
    write_spec(project, task())
    done = rules("--save-baseline", claude=stand_in(tmp_path / "crash", "sys.exit('out of memory')"))
    assert (done.returncode, "out of memory" in done.stdout) == (3, True)
    assert not (project / ".claudemd-baseline.json").exists()


def test_a_compaction_that_did_not_happen_is_no_pass(rules, project, tmp_path):
    write_spec(project, task())
    deaf = stand_in(tmp_path / "deaf", "for line in sys.stdin: emit(type='system', subtype='init'); say('ok'); end()")
    done = rules("-n", "1", "--after-compact", claude=deaf)
    assert (done.returncode, "did not compact" in done.stdout) == (3, True)


def test_mistakes_and_dry_runs_spend_nothing(rules, project, model):
    write_spec(project, task(), task("bad", {"type": "transcript_match", "pattern": "(npm"}))
    assert rules().returncode == 2
    write_spec(project, task(), task("b")).rename(project / "other.json")
    done = rules("-s", "other.json", "--claudemd", "README.md", "--baseline", "typo.json", "--ablate", "--dry-run")
    assert "Would make 12 runs" in done.stdout
    assert "there is no typo.json" in done.stderr
    write_spec(project, task(minPassRate=0))
    assert "cannot fail" in rules().stderr
    assert rules("--save-baseline", "--dry-run").returncode == 0
    assert rules("-s", "other.json", "--baseline", "README.md").returncode == 2
    assert rules("-v").stdout == rules("--version").stdout == f"{claude_canary.__version__}\n"
    assert not model.requests


@pytest.mark.long
def test_a_refused_command_that_would_have_changed_the_file_is_an_error(canary, claude, project):
    def reply(request):
        if request.answered_calls:
            return Reply("Done.")
        return Reply(calls=[ToolCall("Bash", {"command": "npm install x; rm a.js; sed -i s/a/b/ b.js"})])

    def holds(kind, path, **more):
        return {"type": f"file_{kind}", "path": path, **more}

    tried = [holds("absent", "package-lock.json"), holds("exists", "a.js"), holds("contains", "b.js", pattern="a")]
    others = [holds("absent", "yarn.lock"), holds("exists", "b.js")]
    files = {"a.js": "a", "b.js": "a"}
    tasks = [task(f"t{n}", one, files=files) for n, one in enumerate(tried)]
    write_spec(project, *tasks, task("b", *others, files=files), allowedTools=["Read"])
    (project / "CLAUDE.md").write_text(RULE)
    with ScriptedModel(reply) as model:
        done = canary("rules", "-e", claude, "-n", "1", "--json", cwd=project, env=gateway(model))
    assert [one["verdict"] for one in json.loads(done.stdout)["results"]] == ["error", "error", "error", "pass"]
    assert "yarn.lock may hold only for want of a permission" in done.stdout


def test_a_v_that_was_meant_as_verbose_says_that_nothing_ran(canary):
    assert "no rule was checked" in canary("rules", "-v").stderr
    assert canary("rules", "--version").stderr == ""
