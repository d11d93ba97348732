import json
import os
import shutil

import pytest

from claude_canary.context import failures, wiring
from claude_canary.doctor import commands
from claude_canary.doctor.diagnosis import diagnose
from claude_canary.host.provider import provider_of
from rig import LATEST, ROOT
from rig.scenarios import hooks


def put(path, content, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    path.chmod(mode)
    return path


@pytest.fixture
def found(project, tmp_path):
    """The findings of a level, as text."""
    executable = put(tmp_path / "claude", "#!/bin/sh\necho 2.1.20\n", 0o755)

    def run(level):
        findings = [one for one in diagnose(project, str(executable), ()).data["checks"] if one["level"] == level]
        assert level not in ("fail", "warning") or all(one["fix"] for one in findings)
        return "\n".join(f"{one['name']}: {one['detail']}" for one in findings)

    return run


@pytest.mark.parametrize(
    ("line", "level", "words"),
    [
        ('"$DIR"/good.sh --flag 2>/dev/null | cat', None, ""),
        ('A=1 timeout 5 sh "${DIR}/plain.sh"; exit 0', None, ""),
        ("if [ -n x ]; then echo hi >> new.log; fi", None, ""),
        ("sh -c 'cat a.sh' && python -m tool a.py", None, ""),
        ("env -u A timeout -s KILL 0.5 ./good.sh", None, ""),
        ("python -X a/b plain.sh | xargs -I {} cat {}", None, ""),
        ("bash -c './gone.sh --flag'", "fail", "./gone.sh does not exist"),
        ("bash -lc no-such-tool", "note", "not checked"),
        ("sh -e .claude/gone", "fail", "does not exist"),
        ("python -u .claude/gone", "fail", "does not exist"),
        ("./npx -y tsx gone.ts", "fail", "gone.ts does not exist"),
        ("/usr/bin/env nice no-such-tool", "fail", "no-such-tool is not on the PATH"),
        ("./gone.sh || exit 2", "fail", "does not exist"),
        ("echo 'in case of a || b'; ./gone.sh", "fail", "does not exist"),
        ("$DIR/good.sh", "fail", "falls apart"),
        ('"$DIR/gone.sh"', "fail", "does not exist"),
        ("python -u gone.py", "fail", "gone.py does not exist"),
        ("sh ~/gone.sh", "fail", "does not exist"),
        ("./plain.sh", "fail", "not executable"),
        ("./crlf.sh", "fail", "CRLF"),
        ("./odd.sh", "fail", "needs no-such-shell"),
        ("cat | no-such-tool -r .x", "fail", "not on the PATH"),
        ("command -v no-such-tool && no-such-tool", "warning", "not on the PATH"),
        ('"$UNKNOWN/a.sh"', "note", "not checked"),
        ("cd sub && ./a.sh", "note", "not checked"),
        ("case $1 in a) no-such-tool;; esac", "warning", "no-such-tool is not on the PATH"),
        ("case $1 in *.js|ts) cat;; (py | rb) cat ;; esac; ./gone.sh", "warning", "./gone.sh does not exist"),
        ("x=$(case $1 in js) cat;; esac)", None, ""),
        (r"bash -c '[[ $x =~ \.(js|ts)$ && ( a < b || -n $y ) ]] && cat'", None, ""),
        ("bash -c 'kinds=(js ts); kinds+=(py); n[1]=2; (( a > b && c )); for ((i=0; i<n; i++)); do :; done'", None, ""),
        ("bash -c 'function say { cat; }; say; shopt -s extglob; readonly a=1; disown'", None, ""),
        ("say() { cat; }; say; for kind in js ts; do cat; done", None, ""),
        ("say() { no-such-tool; }; say", "fail", "no-such-tool is not on the PATH"),
        ("echo ${x:-a;js} ${y%%|ts} $((1 + (2 * (3))|js))", None, ""),
        ("echo `cat 2>/dev/null` js # ; ts", None, ""),
        ("cat <<END\njs; ts\nEND", None, ""),
        (". ./plain.sh", None, ""),
        ("xargs -rn 1 -P 4 -d , cat; timeout -k 5 1d cat; nice -n 5 cat; command cat", None, ""),
        ("env -C sub ./a.sh", None, ""),
        ("chmod +x ./plain.sh && ./plain.sh", None, ""),
        ("echo true > made.sh; sh made.sh", None, ""),
        ('DIR=/elsewhere; "${DIR:-.}/gone.sh"', "note", "not checked"),
        ("bash -euo pipefail plain.sh new.sh; python tool new.py", None, ""),
        ("sh '$DIR/good.sh'", "fail", "in single quotes"),
        ("echo 'unclosed", "fail", "cannot parse"),
        ("if true; then cat", "fail", "cannot parse"),
        ("bash -c 'if true; then cat'", "fail", "cannot parse"),
        ("echo ${user_config.name}", None, ""),
    ],
)
def test_what_a_command_lacks(tmp_path, line, level, words):
    folder = tmp_path / "my hooks"
    put(folder / "good.sh", "#!/bin/sh\n", 0o755)
    put(folder / "npx", "#!/bin/sh\n", 0o755)
    put(folder / "plain.sh", "true\n")
    put(folder / "crlf.sh", "#!/bin/sh\r\n", 0o755)
    put(folder / "odd.sh", "#!/usr/bin/env no-such-shell\n", 0o755)
    lacks = commands.of_shell_line(line, commands.Surroundings(folder, {"DIR": str(folder), **os.environ}))
    assert [(lack.level, words in lack.detail) for lack in lacks] == ([(level, True)] if level else [])


def test_a_plugin_whose_hook_and_servers_are_missing_fails_until_they_are_there(canary, claude, project, tmp_path):
    plugin = tmp_path / "a plugin"
    put(
        plugin / ".claude-plugin/plugin.json",
        {"name": "p", "lspServers": {"l": {"command": "${CLAUDE_PLUGIN_ROOT}/l"}}},
    )
    put(plugin / "hooks/hooks.json", hooks(Stop=("", '"${CLAUDE_PLUGIN_ROOT}/h"')))
    put(plugin / ".mcp.json", {"m": {"command": "${CLAUDE_PLUGIN_ROOT}/m"}})
    done = canary("doctor", "-e", claude, "--plugin", plugin, "--json", cwd=project)
    report = json.loads(done.stdout)
    assert (done.returncode, report["claude"]["version"], report["plugins"][0]["ok"]) == (1, LATEST, False)
    assert [one["name"].split()[0] for one in report["checks"] if not one["ok"]] == ["hook", "MCP", "LSP"]
    for name in "hml":
        put(plugin / name, f"#!/bin/sh\ntouch '{tmp_path}/ran'\n", 0o755)
    assert canary("doctor", "-e", claude, "--plugin", plugin, cwd=project).returncode == 0
    assert not (tmp_path / "ran").exists()
    assert canary("doctor", "--plugin", "nowhere").returncode == 2


def test_no_value_url_or_header_is_printed(canary, project, home):
    servers = {
        "web": {"type": "http", "url": "https://wombat.invalid/mcp", "headers": {"X-Wombat": "${UNSET_TOKEN}"}},
        "old": {"type": "sse", "url": "wombat.invalid"},
        "untyped": {"url": "https://wombat.invalid"},
        "pasted": {"command": "https://wombat.invalid/wombat"},
        "assigned": {"command": "PW=wombat tool"},
        "wrapped": {"command": "sh", "args": ["-c", "PW=wombat no-such-tool wombat"]},
        "joined": {"command": "tool --key wombat", "env": {"A": "wombat"}},
    }
    put(project / ".mcp.json", {"mcpServers": servers})
    settings = {"env": {"ANTHROPIC_AUTH_TOKEN": "wombat"}, **hooks(Stop=("", "K=wombat no-such-tool -H wombat"))}
    put(home / ".claude/settings.json", settings)
    env = {"ANTHROPIC_API_KEY": "wombat", "ANTHROPIC_BASE_URL": "https://wombat.invalid"}
    text, as_json = (canary("doctor", *flags, cwd=project, env=env).stdout for flags in ((), ["--json"]))
    assert "wombat" not in (text + as_json).lower()
    assert "UNSET_TOKEN is not set" in text
    report = json.loads(as_json)
    assert report["provider"]["mode"] == "custom-base-url"
    present = [key for key, there in report["provider"]["credentialsPresent"].items() if there]
    assert present == ["anthropicApiKey", "anthropicAuthToken"]
    assert report["mcp"]["transports"] == {"stdio": 4, "http": 1, "sse": 1, "ws": 0, "unknown": 1}
    assert sum(not one["ok"] for one in report["checks"]) == 8  # six servers, the hook, and Claude Code itself


def test_hooks_that_cannot_fire_and_a_key_helper_that_is_gone(found, project):
    events = hooks(PretoolUse=("", "true"), PostToolUse=[("*.py", "true"), ("*", "true"), ("mcp__.*", "true")])
    put(project / ".claude/settings.json", {**events, "apiKeyHelper": "./key.sh"})
    warned = [line.partition(" (")[0] for line in found("warning").splitlines() if line.startswith("hook ")]
    assert warned == ["hook PostToolUse [*.py]"]
    misspelt, helper = found("fail").splitlines()
    assert misspelt.startswith("hook PretoolUse")
    assert helper == "apiKeyHelper (project): ./key.sh does not exist"


def test_a_provider_that_is_switched_off_does_not_count():
    assert provider_of({"CLAUDE_CODE_USE_VERTEX": "0", "CLAUDE_CODE_USE_BEDROCK": "true"}).mode == "bedrock"


def test_broken_files_and_surroundings(found, project, home, monkeypatch):
    assert found("fail") == ""
    assert "they need 2.1.32" in found("warning")
    put(project / ".claude/settings.json", "\ufeff{\r\n,}")
    put(project / ".mcp.json", {"a": {"command": "sh"}})
    put(project / ".canary/config.json", {"canaryCount": 0})
    env = {"CLAUDE_CODE_USE_VERTEX": "1", "CLAUDE_CODE_USE_BEDROCK": "1"}
    put(home / ".claude/settings.json", {"env": env, "enabledPlugins": {"gone@market": True}})
    monkeypatch.setenv("PATH", str(home))
    problems = found("fail")
    for words in ("settings.json:2", "none is read", "canaryCount", "ambiguous", "gone@market", "git: it is not"):
        assert words in problems


def test_canarys_own_hooks_and_status_line(found, project, home, tmp_path):
    copy = tmp_path / "installed"
    for name in (".claude-plugin", "hooks", "plugin/claude_canary/context"):
        shutil.copytree(ROOT / name, copy / name)
    shutil.copy(ROOT / "plugin/claude_canary/__init__.py", copy / "plugin/claude_canary")
    put(home / ".claude/plugins/installed_plugins.json", {"plugins": {"canary@canary": [{"installPath": str(copy)}]}})
    put(home / ".claude/settings.json", {"enabledPlugins": {"canary@canary": True}})
    assert "not wired" in found("warning")
    assert not (home / ".claude/canary").exists()
    wiring.wire(str(project))
    assert found("ok").endswith("session start was answered\nCanary's status line: it is wired")

    put(project / ".claude/settings.json", {"statusLine": {"type": "command", "command": "true"}})
    assert "hides it" in found("warning")
    (copy / "hooks/launch.sh").unlink()
    (home / ".claude/canary/statusline.sh").unlink()
    failures.record(KeyError())
    problems = found("fail")
    for words in ("got no answer", "that is gone", "KeyError"):
        assert words in problems
    put(project / ".claude/settings.json", {"disableAllHooks": True})
    assert "disableAllHooks" in found("fail")
