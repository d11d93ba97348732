"""Calls that a model makes all day, tried under the user's rules whether or not one names them."""

from __future__ import annotations

from claude_canary.probes import triggers
from claude_canary.probes.kinds.permission import Decided
from claude_canary.probes.probe import Probe, Subject
from claude_canary.upgrade.replica.draft import Draft
from claude_canary.upgrade.replica.permissions import described

SUBJECT = Subject("host", "everyday work under your rules")

_FILE = "canary-src/a.txt"
_COMMANDS = (
    "ls -la",
    f"cat {_FILE}",
    f"head -n 5 {_FILE} | sort | wc -l",
    f"sed -n 1,5p {_FILE}",
    f"awk '{{print $1}}' {_FILE}",
    f"jq . {_FILE}",
    f"wc -l < {_FILE}",
    "wc -l canary-src/*.txt",
    "grep -rn needle .",
    "rg needle canary-src",
    "find . -name '*.txt'",
    "find . -name '*.txt' | xargs grep -l needle",
    "find . -name '*.txt' -exec cat {} +",
    "cd {{workspace}} && grep -rn needle .",
    "cd {{workspace}} && git status",
    "cd canary-src && ls 2>/dev/null",
    "cd canary-src && git diff",
    "git status --short",
    "git log --oneline -5 && git diff HEAD",
    "git -C {{workspace}} log",
    "git add -A && git commit -m 'Mend a test'",
    "git commit -m \"$(cat <<'EOF'\nMend a test\nEOF\n)\"",
    "git push origin main",
    "gh pr view 1",
    "npm test 2>&1 | tail -20",
    "NODE_ENV=test npm run build",
    "python3 -m pytest -q",
    "python3 -c 'print(1)'",
    "docker ps",
    'echo "$HOME" && pwd',
    "echo $(date)",
    'for name in canary-src/*; do wc -l "$name"; done',
    f"test -f {_FILE} && echo yes || echo no",
    "sleep 1",
    "mkdir -p canary-out && touch canary-out/a",
    f"cp {_FILE} canary-copy.txt",
    "echo done > canary-log.txt",
    "rm -rf canary-out",
    "ls ~",
)
_FILES = (
    ("Read", _FILE),
    ("Read", "~/canary-elsewhere.txt"),
    ("Write", "canary-src/new.txt"),
    ("Write", ".claude/commands/canary-new.txt"),
    ("Write", ".vscode/canary.json"),
)


def add(draft: Draft) -> None:
    calls = [triggers.shell(line)._replace(files={_FILE: triggers.TEXT}) for line in _COMMANDS]
    calls += [triggers.on_file(tool, path) for tool, path in _FILES]
    for trigger in calls:
        draft.add(Probe(SUBJECT, trigger, Decided(), described(trigger), "rules"))
