"""What Claude Code does not load or match, each beside a correct setup that looks like it."""

import pytest

from claude_canary.doctor.diagnosis import diagnose
from rig.setups import group, lay_out

SKILL = "---\ndescription: Does.\n---\nText.\n"
SERVERS = {"mcpServers": {"notes": {"command": "true"}}}
DOC = {"docs/a.md": "Text.\n"}


def agent(text):
    return f"---\nname: reviewer\ndescription: {text}\n---\nText.\n"


def rule(front):
    return {".claude/rules/a.md": f"---\n{front}\n---\nText.\n"}


def hooks(*groups):
    return {".claude/settings.json": {"hooks": {"PreToolUse": list(groups)}}}


def matching(*matchers):
    return hooks(*(group(matcher=one) for one in matchers))


def inner(command, **outer):
    return hooks({**outer, "hooks": [{"type": "command", "command": command, "matcher": "Bash"}]})


def server(*args):
    return {".mcp.json": {"mcpServers": {"notes": {"command": "python3", "args": list(args)}}}}


def found(project):
    checks = diagnose(project, "absent", ()).data["checks"]
    return [(one["level"], one["fix"]) for one in checks if one["level"] in ("warning", "fail") and one["file"]]


@pytest.mark.parametrize(
    ("files", "level", "fix"),
    [
        (matching("mcp__notes"), "fail", "write mcp__notes__.*"),
        (matching("Bash|mcp__notes__"), "fail", "write mcp__notes__.*"),
        (matching("mcp__notes|mcp__notes__add"), "warning", "write mcp__notes__.*"),
        (matching("mcp__notes", "mcp__notes__.*"), "warning", "write mcp__notes__.*"),
        (matching("mcp__prod-db"), "warning", "write mcp__prod-db__.*"),
        (matching("mcp__notes__*", "^mcp__notes", "mcp__notes__add", "mcp__a|mcp__b__.*"), None, ""),
        (inner("exit 2"), "fail", "move it up"),
        (inner("grep -q tool_name"), "warning", "move it up"),
        (inner("exit 2", matcher="Bash"), None, ""),
        (hooks({"hooks": [{"type": "prompt", "prompt": "Judge.", "matcher": ["Bash"]}]}), "fail", "move it up"),
        ({**DOC, ".claude/CLAUDE.md": "@docs/a.md\n"}, "fail", "write @../docs/a.md"),
        ({**DOC, ".claude/CLAUDE.md": "See @docs/a.md if need be.\n"}, "warning", "write @../docs/a.md"),
        ({**DOC, "CLAUDE.md": "@docs/b.md\n", "docs/b.md": "@docs/a.md\n"}, "fail", "write @a.md"),
        ({"a.json": "{}", "CLAUDE.md": "@a.json\n", ".claude/CLAUDE.md": "@a.json\n"}, None, ""),
        ({**DOC, "CLAUDE.md": "@guides/a.md\n"}, "warning", "write @docs/a.md"),
        ({**DOC, "CLAUDE.md": "Our style (@docs/a.md)\n"}, "warning", "put one there"),
        ({**DOC, "CLAUDE.md": "Our style (@docs/a.md)\n@docs/a.md\n@mine.md\n"}, None, ""),
        (rule('paths: ["./src/**"]'), "fail", "write src/**"),
        (rule('paths: "lib/*.{a,b}, ./src/**"'), "fail", "write src/**"),
        (rule('paths: ["./src/**", "src/**", "/lib/**", ".github/**"]'), None, ""),
        (rule("path: src/**"), "fail", 'write "paths"'),
        (rule("globs: src/**"), "warning", 'write "paths"'),
        (rule("globs: src/**\npaths: src/**"), None, ""),
        ({".claude/rules/a.mdc": "Text."}, "warning", "rules/a.md"),
        ({".claude/rules/a.mdc": "Text.", ".claude/rules/a.md": "Text."}, None, ""),
        ({".claude/skills/team/a/SKILL.md": SKILL}, "warning", "skills/a/SKILL.md"),
        ({".claude/skills/a/SKILL.md": SKILL, ".claude/skills/a/example/SKILL.md": SKILL}, None, ""),
        ({".claude/skills/_old/a/SKILL.md": SKILL}, None, ""),
        ({".claude/skill/a/SKILL.md": SKILL}, "fail", "skills/a/SKILL.md"),
        ({".claude/command/a.md": SKILL}, "fail", "commands/"),
        ({".claude/agent/notes.md": "Text."}, "warning", "agents/"),
        ({".claude/agents/a.md": agent("A"), ".claude/agents/b.md": agent("B")}, "fail", "its own"),
        ({".claude/agents/a.md": agent("A"), ".claude/agents/old/a.md": agent("B")}, "warning", "its own"),
        ({".claude/agents/a.md": agent("A"), ".claude/agents/b.md": agent("A")}, None, ""),
        ({".claude/commands/a.md": SKILL + "!`./scripts/gone.sh`"}, "warning", "restore the file"),
        ({".claude/commands/a.md": SKILL + "!`cd web && ./scripts/a.sh`"}, None, ""),
        ({".claude/mcp.json": SERVERS}, "warning", "move the servers"),
        ({".claude/mcp.json": SERVERS, ".mcp.json": SERVERS}, None, ""),
        ({".claude/mcp.json": SERVERS, "Makefile": "claude --mcp-config .claude/mcp.json"}, None, ""),
        ({**server("server.py --port 3"), "server.py": ""}, "fail", "its own place"),
        ({**server("my server.py", "--port", "3"), "my server.py": ""}, None, ""),
    ],
)
def test_what_is_passed_over(project, files, level, fix):
    seen = found(lay_out(project, files))
    assert [(one, fix in said) for one, said in seen] == ([(level, True)] if level else [])


def test_links_that_lead_nowhere(project):
    lay_out(project, {"shared/a/SKILL.md": SKILL, ".claude/skills/b/SKILL.md": SKILL})
    (project / "CLAUDE.md").symlink_to("AGENTS.md")
    (project / ".claude/skills/a").symlink_to("shared/a")
    (project / ".claude/skills/sound").symlink_to("../../shared/a")
    assert found(project) == [
        ("warning", "restore the target, or correct the link"),
        ("fail", "a link starts from its own folder; link it to ../../shared/a"),
    ]
