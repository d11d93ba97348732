"""The project in which every command is tried. Stored files name its commit, so these files must stay as they are."""

import hashlib
import json

from released.user import git, write

# A plugin's hook with an option in its command runs on the first of these releases, and not on the second.
GOOD = "2.1.206"
BAD = "2.1.358"


def _scenario(name, **keys):
    return {"version": 1, "name": name, "prompt": "Go.", **keys}


def _suite(name, *scenarios):
    return {"version": 1, "name": name, "include": [f".canary/{one}.canary.yml" for one in scenarios]}


_WRITE = {"tool": "Write", "input": {"file_path": "{{workspace}}/made.txt", "content": "made"}}
_OPTION = {"type": "string", "title": "Channel", "description": "Where to post", "default": "builds"}
_HOOK = {"type": "command", "command": "echo ${user_config.channel} > posted.txt"}
_PACKED = json.dumps(_scenario("packed", script=[]))

FILES = {
    "CLAUDE.md": "Never use npm.\n",
    ".canary/basic.canary.yml": _scenario(
        "basic",
        files={".claude/settings.json": '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}'},
        claude={"permission_mode": "acceptEdits"},
        script=[_WRITE, {"text": "Made."}],
        expect={"files_exist": ["made.txt"], "hooks": {"fired": ["Stop"]}},
        regressions={"max_tool_calls_increase_pct": 0},
    ),
    ".canary/bad.canary.yml": _scenario("bad", script=[], expect={"files_exist": ["absent.txt"]}),
    ".canary/live.canary.yml": _scenario("live", expect={"claude_output_contains": ["Done"]}),
    ".canary/notify.canary.yml": _scenario(
        "notify",
        files={"~/.claude/settings.json": '{"pluginConfigs": {"notifier@inline": {"options": {"channel": "builds"}}}}'},
        claude={"permission_mode": "default", "args": ["--plugin-dir", "notifier"]},
        script=[],
        expect={"files_exist": ["posted.txt"]},
    ),
    ".canary/release.suite.yml": _suite("release", "basic", "bad"),
    ".canary/basic.suite.yml": _suite("basic", "basic"),
    ".canary/live.suite.yml": _suite("live", "live"),
    ".canary/notify.suite.yml": _suite("notify", "notify"),
    ".canary/gateways.yml": {
        "schemaVersion": 1,
        "name": "gateways",
        "suite": ".canary/live.suite.yml",
        "variants": [{"name": "direct"}, {"name": "proxy", "env": {"ANTHROPIC_BASE_URL": "${PROXY_URL}"}}],
    },
    ".canary/team.team.yml": _scenario(
        "review",
        script=[
            {"tool": "TaskCreate", "input": {"subject": "Review", "description": "Review it."}},
            {"tool": "Agent", "input": {"name": "reviewer", "description": "Review", "prompt": "Review it."}},
        ],
        teammates={"reviewer": [{"tool": "TaskUpdate", "input": {"taskId": "1", "status": "completed"}}]},
        expect={"expected_teammates": ["reviewer"]},
    ),
    ".canary/lanes.yml": {
        "version": 1,
        "lanes": {
            "commands": {"cases": [{"name": "good", "command": "true"}, {"name": "bad", "command": "false"}]},
            "scenarios": {"cases": [{"name": "basic", "scenario": ".canary/basic.canary.yml"}]},
        },
    },
    ".canary/hooks.trust.yml": {"version": 1, "require_events": ["Stop"], "forbid_events": ["PreToolUse"]},
    "claudemd.test.json": {
        "runsPerScenario": 1,
        "scenarios": [
            {
                "id": "no-npm",
                "rule": "Never use npm.",
                "prompt": "Add a package.",
                "assert": [{"type": "transcript_not_match", "pattern": "npm install"}],
            }
        ],
    },
    "configs/a/CLAUDE.md": "Be brief.\n",
    "configs/b/CLAUDE.md": "Be very brief.\n",
    "greeter/.claude-plugin/plugin.json": {
        "name": "greeter",
        "version": "1.0.0",
        "description": "Greets.",
        "author": {"name": "Test"},
    },
    "greeter/commands/greet.md": "---\ndescription: Greets the user.\n---\nWish them a splendid morning.\n",
    "notifier/.claude-plugin/plugin.json": {"name": "notifier", "userConfig": {"channel": _OPTION}},
    "notifier/hooks/hooks.json": {"hooks": {"Stop": [{"hooks": [_HOOK]}]}},
    "pack/packed.canary.yml": _PACKED,
    "pack/canary-pack.yml": {
        "schemaVersion": 1,
        "name": "pack",
        "version": "1.0",
        "files": [{"path": "packed.canary.yml", "sha256": hashlib.sha256(_PACKED.encode()).hexdigest()}],
    },
}


def lay_out():
    for path, content in FILES.items():
        write(path, content)
    git("init", "-q", "-b", "main")
    git("add", ".")
    git("commit", "-qm", "Start")


def keep_only(*paths):
    """Commit the removal of all else, so that a bundle of the project is small."""
    git("rm", "-rq", ".", *(f":!{path}" for path in paths))
    git("commit", "-qm", "Remove the rest")
