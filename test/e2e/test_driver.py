"""The driver of conversations, against the real Claude Code and against stand-ins for its faults."""

import json

import pytest

from claude_canary.errors import CanaryError
from claude_canary.host import prompt_cache, sandbox
from claude_canary.host.driver import Start, driven
from claude_canary.host.model import ScriptedModel
from claude_canary.host.script import Reply, Script, ToolCall
from claude_canary.host.stream import Stream
from rig import LATEST

OLDEST = "2.1.113"
GUARD = "if grep -q FORBIDDEN; then echo 'Not that.' >&2; exit 2; fi"
ONCE_MORE = "(: > /dev/tty) && touch rang; test -e again || { touch again; echo More. >&2; exit 2; }"
UNTIL_TWO_HAVE_ENDED = 'until [ "$(cat ended | wc -l)" -ge 2 ]; do sleep 0.05; done; sleep 0.3'
LONG_PROMPT = "1. Go 日本 🟢\n\n" + " ".join(f"w{number}" for number in range(300)) + "\n@README.md"


def hook(command):
    return [{"hooks": [{"type": "command", "command": command}]}]


def bash(command):
    return ToolCall("Bash", {"command": command, "description": "Run it"})


def input_tokens(stream):
    usages = [usage for result in stream.results.values() for usage in result.get("modelUsage", {}).values()]
    return sum(usage["inputTokens"] for usage in usages)


@pytest.mark.parametrize(("release", "approve"), [(OLDEST, True), (LATEST, False)])
@pytest.mark.long
def test_a_terminal_session(release, approve, releases, home, project, tmp_path):
    settings = {
        "permissions": {"deny": ["Bash(rm *)"], "defaultMode": "default"},
        "statusLine": {"type": "command", "command": "echo MY-LINE"},
        "hooks": {"UserPromptSubmit": hook(GUARD), "PreToolUse": hook(GUARD), "Stop": hook(ONCE_MORE)},
    }
    (project / ".claude").mkdir()
    (project / ".claude/settings.json").write_text(json.dumps(settings))
    delegate = ToolCall("Agent", {"description": "Help", "prompt": "Help.", "subagent_type": "general-purpose"})
    script = Script(
        [
            Reply(calls=[bash("touch a"), bash("echo FORBIDDEN"), bash("rm b"), bash("false"), bash("touch c")]),
            Reply("First."),
            Reply(calls=[delegate]),
            Reply(calls=[bash("touch d")], to="subagent"),
            Reply("Helped.", to="subagent"),
        ]
    )
    stream = Stream(tmp_path / "events")
    with ScriptedModel(script) as model:
        env = sandbox.environment(home, model.url)
        start = Start(releases / release / "claude", project, env, timeout=100, approve=approve, terminal=True)
        with driven(start, stream) as claude:
            claude.say("Do the FORBIDDEN\nthing.")
            assert not any(request.kind == "main" for request in model.requests)
            claude.say(LONG_PROMPT)
            assert not script.unplayed
            assert claude.wait_for_screen("MY-LINE")
            claude.resume()
            claude.say("Go on.")

    assert {call.input.get("command"): stream.permission(call) for call in stream.calls()} == {
        "touch a": "asked",
        "echo FORBIDDEN": "refused",
        "rm b": "refused",
        "false": "allowed",
        "touch c": "asked",
        None: "allowed",
        "touch d": "asked",
    }
    assert [(project / name).exists() for name in "acd"] == [approve] * 3
    assert (project / "rang").exists() == (release == OLDEST)  # later ones take the terminal from hooks
    last = [request for request in model.requests if request.kind == "main"][-1]
    assert LONG_PROMPT in last.text and "Go on." in last.text
    assert "general-purpose" in {request.agent_name for request in model.requests}
    assert stream.init["claude_code_version"] == release
    assert input_tokens(stream) == sum(request.size // 4 for request in model.requests)


@pytest.mark.parametrize("release", ["2.1.179", LATEST])
def test_a_headless_resume_counts_each_token_once(release, releases, home, project, tmp_path):
    stream = Stream(tmp_path / "events")
    with ScriptedModel(Script([Reply("First.")])) as model:
        start = Start(releases / release / "claude", project, sandbox.environment(home, model.url))
        with driven(start, stream) as claude:
            claude.say("One.")
            claude.resume()
            claude.say("Two.")
    assert "First." in model.requests[-1].text
    assert input_tokens(stream) == sum(request.size // 4 for request in model.requests)
    resumed = prompt_cache.simulate(model.requests).requests[-1]
    if release == LATEST:
        assert resumed.broke is None and resumed.read_tokens > 0.9 * resumed.tokens
    else:
        assert resumed.broke.place.startswith("tool ") and resumed.read_tokens == 0


@pytest.mark.parametrize("release", ["2.1.179", "2.1.213"])
def test_a_turn_lasts_until_the_ends_of_its_agents_have_had_theirs(release, releases, home, project, tmp_path):
    # The hook holds the first turn until both agents have ended.
    settings = {"SubagentStop": hook("echo >> ended"), "Stop": hook(UNTIL_TWO_HAVE_ENDED)}
    args = ["--settings", json.dumps({"hooks": settings})]
    calls = [ToolCall("Agent", {"description": name, "prompt": name}) for name in ("Left.", "Right.")]
    script = Script([Reply(calls=calls), Reply("Started.")])
    stream = Stream(tmp_path / "events")
    with ScriptedModel(script) as model:
        start = Start(releases / release / "claude", project, sandbox.environment(home, model.url), args)
        with driven(start, stream) as claude:
            claude.say("One.")
            script.replace(Reply("For the second prompt."))
            claude.say("Two.")
    assert not script.unplayed and "Two." in model.requests[-1].text
    assert not any("For the second prompt." in request.text for request in model.requests)


TRACE = r"printf ' ERROR  f is not a function\n - a (/$bunfs/root/cli.js:1:2)\n - b (/$bunfs/root/cli.js:3:4)\n'"


@pytest.mark.parametrize(
    ("terminal", "program", "code", "words"),
    [
        (True, "echo Segmentation fault >&2; exit 139", "HOST_STOPPED", "exit status 139: Segmentation fault"),
        (True, f"{TRACE}; exec sleep 600", "HOST_STOPPED", "crashed while starting: ERROR  f is not a function"),
        (True, "exec sleep 600", "HOST_TIMEOUT", "while starting"),
        (False, "exec sleep 600", "HOST_TIMEOUT", "in a turn"),
    ],
)
def test_a_crash_or_a_hang_is_told(terminal, program, code, words, home, project, tmp_path):
    executable = tmp_path / "claude"
    executable.write_text(f"#!/bin/sh\n{program}\n")
    executable.chmod(0o755)
    patience = 0.2 if code == "HOST_TIMEOUT" else 60
    start = Start(executable, project, sandbox.environment(home, ""), terminal=terminal, turn_timeout=patience)
    with pytest.raises(CanaryError) as raised, driven(start, Stream(tmp_path / "events")) as claude:
        claude.say("Go.")
    assert raised.value.code == code
    assert words in raised.value.message
