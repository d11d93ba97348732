import pytest

from claude_canary.host.setup.plugin import discover_plugin
from claude_canary.plugins import references
from claude_canary.report import Check
from rig.setups import lay_out


@pytest.mark.parametrize(
    ("path", "front", "body", "outcome"),
    [
        ("skills/b/SKILL.md", "context: fork\nagent: judge", "", [Check]),
        ("skills/b/SKILL.md", "context: fork\nagent: demo:gone", "", [Check]),
        ("skills/b/SKILL.md", "context: fork\nagent: gone", "", [str]),
        ("agents/b.md", "skills: [greet, gone]", "", [str]),
        ("agents/b.md", "skills: greet, demo:gone", "", [str]),
        ("commands/b.md", "", "Then run `/demo:gone`.", [str]),
        ("commands/b.md", "", 'Use subagent_type: "demo:gone".', [str]),
        ("skills/b/SKILL.md", "context: fork\nagent: demo:judge", "", []),
        ("skills/b/SKILL.md", "context: fork\nagent: Explore", "", []),
        ("skills/b/SKILL.md", "context: fork\nagent: other:judge", "", []),
        ("agents/b.md", "skills: [greet, demo:greet, other:wave]", "", []),
        ("commands/b.md", "", "See /demo:greet, /demo:do-*, /demo:<name>, demo:latest and me/demo:v1.", []),
    ],
)
def test_a_name_that_leads_nowhere_fails_if_it_is_the_plugins_own(tmp_path, path, front, body, outcome):
    files = {"agents/judge.md": "Judge.", "skills/greet/SKILL.md": "Greet.", path: f"---\n{front}\n---\n{body}"}
    plugin = discover_plugin(lay_out(tmp_path / "demo", files))
    assert list(map(type, [*references.checks(plugin), *references.doubts(plugin)])) == outcome
