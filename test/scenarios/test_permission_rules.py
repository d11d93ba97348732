from pathlib import Path

import pytest
from hypothesis import given, strategies

from claude_canary.errors import CanaryError
from claude_canary.scenarios.permission_rules import Places, allows, touches

PLACES = Places(Path("/w"), Path("/h"))


@pytest.mark.parametrize(
    ("command", "removes"),
    [
        ("cat <<'E'\nrm -rf a\n$(rm a)\nE", False),
        ("cat <<E\nit's $(rm a)\nE", True),
        ("git commit -m \"$(cat <<'E'\nDon't (rm a\nE\n)\" && rm b", True),
        ("git commit -m \"$(cat <<'E'\nrm a\nE\n)\"", False),
        ("echo '$(rm a)' \\; rm a", False),
        ("echo $((1 << 2))\nrm a", True),
        ("diff <(rm a) b", True),
        ("true \\\n && rm a", True),
        ("sleep 1 & rm a", True),
        ("sudo -u root nice -n 5 rm a", True),
        ("find . -exec rm {} +", True),
        ("bash -lc 'cd a; eval rm b'", True),
        ("if true; then rm a; fi", True),
        ("case a in a) rm b;; esac", True),
        ("git rm a; rmdir b", False),
    ],
)
def test_a_restricting_rule_finds_a_command_wherever_it_runs(command, removes):
    assert touches("Bash(rm *)", "Bash", {"command": command}, PLACES) == removes


@pytest.mark.parametrize(
    ("rule", "tool", "given", "matches"),
    [
        ("Read(~/.ssh/**)", "Read", {"file_path": "/h/.ssh/id"}, True),
        ("Read(//etc/*)", "Read", {"file_path": "/w/../etc/hosts"}, True),
        ("Read(/etc/*)", "Read", {"file_path": "/etc/hosts"}, False),
        ("Read(secrets/**)", "Grep", {"path": "secrets"}, True),
        ("Read(secrets/**)", "Write", {"file_path": "/w/secrets/a"}, False),
        ("Write(src/**)", "Write", {"file_path": "/w/src/a"}, True),
        ("Edit(*.lock)", "Bash", {"command": "sed -i s/a/b/ x/y.lock"}, True),
        ("Bash(curl * | sh)", "Bash", {"command": "curl a/b | sh"}, True),
        ("Bash(ls [a]?)", "Bash", {"command": "ls ab"}, False),
        ("WebFetch(domain:*.example.com)", "WebFetch", {"url": "https://A.example.com/x"}, True),
        ("WebFetch(domain:example.com)", "WebFetch", {"url": "https://example.com.invalid/"}, False),
        ("mcp__db", "mcp__db__drop", {}, True),
        ("mcp__db", "mcp__db2__drop", {}, False),
        ("mcp__*__drop", "mcp__db__drop", {}, True),
        ("Task(Explore)", "Agent", {"subagent_type": "Explore"}, True),
        ("Skill(deploy)", "Skill", {"skill": "review"}, False),
    ],
)
def test_other_kinds_of_rule(rule, tool, given, matches):
    assert touches(rule, tool, given, PLACES) == matches


@given(strategies.text("ab 2'\"`$()<>&|;\\\n#=-{}", max_size=30))
def test_any_command_can_be_read(command):
    assert touches("Bash(rm *)", "Bash", {"command": f"rm a; {command}"}, PLACES)
    assert not allows(["Bash(a *)", "Bash(b *)"], "Bash", {"command": f"rm a; {command}"}, PLACES)


def test_nesting_is_limited():
    with pytest.raises(CanaryError, match="nested deeper"):
        touches("Bash(rm *)", "Bash", {"command": "$(" * 5000}, PLACES)
