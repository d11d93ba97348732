"""Setups for upgrades.py: eleven that real releases broke, and one of an ordinary team."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

SETTINGS = ".claude/settings.json"
ISSUES = "https://github.com/anthropics/claude-code/issues"


class Link(NamedTuple):
    target: str


class Regression(NamedTuple):
    name: str
    source: str
    old: str
    new: str
    words: tuple[str, ...]  # that one difference has to have
    files: Mapping[str, object]  # a text, a link, or else JSON; ~/ is the home


def hook(command: str, matcher: str = "", **more: object) -> dict[str, object]:
    return {"matcher": matcher, "hooks": [{"type": "command", "command": command, **more}]}


def document(body: str, **front: str) -> str:
    lines = [f"{key.replace('_', '-')}: {value}" for key, value in front.items()]
    return "\n".join(["---", *lines, "---", body, ""])


_INSTRUCTIONS = {"CLAUDE.md": "Keep each commit small.\n"}
_JUDGE = {"matcher": "Bash", "hooks": [{"type": "prompt", "prompt": "Allow this? $ARGUMENTS"}]}
_LOOP = """test -s todo.txt && echo '{"decision": "block", "reason": "Take the next task."}'\n"""

REGRESSIONS = (
    Regression(
        "A gateway is sent the role system",
        f"{ISSUES}/63423",
        "2.1.153",
        "2.1.154",
        ("role", "system", "ANTHROPIC_BASE_URL"),
        {"~/.claude/settings.json": {"env": {"ANTHROPIC_BASE_URL": "https://gateway.invalid"}}},
    ),
    Regression(
        "A prompt hook's refusal ends the turn",
        f"{ISSUES}/78527",
        "2.1.209",
        "2.1.210",
        ("PreToolUse", "turn"),
        {SETTINGS: {"hooks": {"PreToolUse": [_JUDGE]}}},
    ),
    Regression(
        "A Stop hook is overruled",
        "the changelog of 2.1.143",
        "2.1.132",
        "2.1.153",
        ("Stop", "in a row"),
        {SETTINGS: {"hooks": {"Stop": [hook("sh next-task.sh")]}}, "next-task.sh": _LOOP},
    ),
    Regression(
        "Hooks lose the terminal",
        f"{ISSUES}/58343",
        "2.1.132",
        "2.1.139",
        ("Stop", "/dev/tty"),
        {SETTINGS: {"hooks": {"Stop": [hook("./bell")]}}, "bell": "tput bel >/dev/tty\n"},
    ),
    Regression(
        "A Read rule makes `cd` and `grep` ask",
        f"{ISSUES}/91683",
        "2.1.257",
        "2.1.259",
        ("grep",),
        {SETTINGS: {"permissions": {"deny": ["Read(.env)"], "allow": ["Bash(cd *)", "Bash(grep *)"]}}},
    ),
    Regression(
        "A slow server misses the first request",
        f"{ISSUES}/74926",
        "2.1.132",
        "2.1.153",
        ("wiki", "first request"),
        {".mcp.json": {"mcpServers": {"wiki": {"command": "./wiki-server"}}}},
    ),
    Regression(
        "OTEL_ variables no longer reach hooks",
        "the changelog of 2.1.128",
        "2.1.120",
        "2.1.131",
        ("OTEL_SERVICE_NAME",),
        {SETTINGS: {"env": {"OTEL_SERVICE_NAME": "billing"}, "hooks": {"Stop": [hook("./trace")]}}},
    ),
    Regression(
        "An agent returns before it has answered",
        f"{ISSUES}/85066",
        "2.1.179",
        "2.1.209",
        ("tester", "answer"),
        {".claude/agents/tester.md": document("Test it.", name="tester", description="Runs tests.")},
    ),
    Regression(
        "A hook's context is billed uncached",
        f"{ISSUES}/89651",
        "2.1.233",
        "2.1.237",
        ("SessionStart", "cache"),
        {SETTINGS: {"hooks": {"SessionStart": [hook("cat docs/background.md")]}}},
    ),
    Regression(
        "Resuming crashes in a terminal",
        f"{ISSUES}/53086",
        "2.1.119",
        "2.1.120",
        ("crashes", "resume"),
        _INSTRUCTIONS,
    ),
    Regression(
        "A linked rule is not loaded",
        f"{ISSUES}/88405",
        "2.1.179",
        "2.1.233",
        ("naming.md",),
        {"~/team/naming.md": "Use plain names.\n", ".claude/rules/naming.md": Link("~/team/naming.md")},
    ),
)

TEAM: Mapping[str, object] = {
    "CLAUDE.md": "# Shop\n\nRun `npm test` before a commit. See @docs/design.md.\n",
    "docs/design.md": "Prices are whole cents.\n",
    ".claude/rules/api.md": document("Validate every input.", paths="src/api/**"),
    ".claude/agents/reviewer.md": document(
        "Review the diff, and name each risk.",
        name="reviewer",
        description="Reviews a change before it is committed.",
        tools="Read, Grep, Glob, Bash",
        model="sonnet",
    ),
    ".claude/skills/release/SKILL.md": document(
        "Release version $0, with the notes in ${CLAUDE_SKILL_DIR}/notes.md.",
        description="Use when the user wants to publish a release.",
    ),
    ".claude/commands/fix.md": document(
        "Fix issue $ARGUMENTS.\n\nThe tree: !`git status --short`",
        description="Fix an issue from the tracker.",
        allowed_tools="Bash(git status *)",
    ),
    ".claude/guard.sh": "jq -r .tool_input.command | grep -q -e --force && exit 2\nexit 0\n",
    ".mcp.json": {"mcpServers": {"db": {"command": "npx", "args": ["db-server"]}}},
    SETTINGS: {
        "env": {"NODE_ENV": "development"},
        "enableAllProjectMcpServers": True,
        "permissions": {
            "allow": ["Bash(npm run *)", "Bash(git diff *)", "Edit(src/**)", "mcp__db__query"],
            "ask": ["Bash(git push *)"],
            "deny": ["Read(.env)", "Bash(rm -rf *)"],
        },
        "hooks": {
            "PreToolUse": [hook('sh "$CLAUDE_PROJECT_DIR/.claude/guard.sh"', "Bash")],
            "PostToolUse": [hook("jq -r .tool_input.file_path | xargs prettier -w", "Edit|Write")],
            "SessionStart": [hook("git log --oneline -5")],
            "Stop": [hook("npm run lint")],
        },
    },
    "~/.claude/settings.json": {
        "statusLine": {"type": "command", "command": "jq -r .context_window.used_percentage"},
    },
}
