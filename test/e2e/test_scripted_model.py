"""The real Claude Code against the scripted model."""

import pytest

from claude_canary.host import sandbox
from claude_canary.host.model import ScriptedModel
from claude_canary.host.script import Reply, Script, ToolCall, summary
from claude_canary.host.session import conversation
from rig import RELEASES


@pytest.mark.parametrize("release", RELEASES)
def test_text_tool_calls_and_compaction(release, releases, home, project):
    write = ToolCall("Write", {"file_path": str(project / "a.txt"), "content": "é"})
    script = Script([Reply(calls=[write]), Reply("Written."), summary("SUMMARY-MARK", analysis="ANALYSIS-MARK")])
    args = ["--permission-mode", "acceptEdits"]
    with ScriptedModel(script) as model:
        env = sandbox.environment(home, model.url)
        with conversation(releases / release / "claude", cwd=project, env=env, args=args) as session:
            assert session.say("- write a <summary> tag")[-1]["result"] == "Written."
            session.say("/compact")
            session.say("Go on.")
    requests = [request for request in model.requests if request.kind != "side"]
    assert [request.kind for request in requests] == ["main", "main", "compaction", "main"]
    assert (project / "a.txt").read_text(encoding="utf-8") == "é"
    assert "SUMMARY-MARK" in requests[-1].text
    assert "ANALYSIS-MARK" not in requests[-1].text
    assert not script.unplayed
