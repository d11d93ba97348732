"""Plugins as their users get them, on the real Claude Code."""

import json
import subprocess

import pytest

from rig import LATEST
from rig.setups import group, lay_out

BY_FOLDER_NAME = """import json, os, sys
sys.path.insert(0, os.path.dirname(os.environ["CLAUDE_PLUGIN_ROOT"]))
try:
    import careless.rules
    print("{}")
except ImportError as error:
    print(json.dumps({"systemMessage": f"Import error: {error}"}))
"""
ROOT = "${CLAUDE_PLUGIN_ROOT}"
SKILL = "---\ndescription: Greets people\n---\nGreet the user warmly.\n"
MARKETPLACE = {
    ".claude-plugin/marketplace.json": {
        "name": "shop",
        "owner": {"name": "Nobody"},
        "plugins": [
            {"name": "careless", "source": "./plugins/careless"},
            {"name": "bare", "source": "./plugins/folder", "strict": False, "skills": ["./more/greet"]},
            {"name": "gone", "source": "./plugins/gone"},
            {"name": "far", "source": {"source": "github", "repo": "nobody/nothing"}},
        ],
    },
    ".gitignore": "built.sh\n",
    "plugins/shared/say.sh": "echo Shared.\n",
    "plugins/folder/more/greet/SKILL.md": SKILL,
    "plugins/careless/.claude-plugin/plugin.json": {"name": "careless", "version": "1.0.0"},
    "plugins/careless/rules.py": "",
    "plugins/careless/hook.py": BY_FOLDER_NAME,
    "plugins/careless/built.sh": "echo Built.\n",
    "plugins/careless/hooks/hooks.json": {
        "hooks": {
            "Stop": [group(f'python3 "{ROOT}/hook.py"')],
            "SessionEnd": [group(f'sh "{ROOT}/../shared/say.sh" || true')],
            "UserPromptSubmit": [group(f'sh "{ROOT}/built.sh" 2>/dev/null || true')],
            "SessionStart": [group(f'sh "{ROOT}/linked.sh" && echo "{ROOT} $$"')],
        }
    },
}


@pytest.fixture
def suite(canary, releases):
    def run(*args):
        flags = ("--versions", LATEST, "--json")
        done = canary("plugin-suite", "--plugin", *args, *flags, env={"CANARY_RELEASES": releases}, timeout=900)
        return done.returncode, json.loads(done.stdout)

    return run


def failed(report):
    return {
        (result["name"], check["id"]): check["actual"]
        for result in report["results"]
        for check in result["checks"]
        if check["verdict"] != "pass"
    }


def test_a_marketplace_whose_hooks_work_only_from_their_folder(suite, tmp_path):
    shop = lay_out(tmp_path / "my shop", MARKETPLACE)
    (shop / "plugins/careless/linked.sh").symlink_to("../shared/say.sh")
    subprocess.run("git init -q && git add .", shell=True, cwd=shop, check=True)
    before = sorted(shop.rglob("*"))

    status, report = suite(shop)

    found = failed(report)
    assert "No module named 'careless'" in found.pop(("careless/hook-stop", "as installed"))
    assert "from its folder: exit status 0, printed Shared." in found.pop(("careless/hook-sessionend", "as installed"))
    assert "printed Built." in found.pop(("careless/hook-userpromptsubmit", "as installed"))
    assert "no such folder" in found.pop(("gone", "source"))
    assert (status, found) == (1, {})
    assert {one["name"]: one["passed"] for one in report["plugins"]} == {"careless": False, "bare": True, "gone": False}
    assert report["untestedPlugins"] == ["far"]
    assert any("lacks them: built.sh" in warning for warning in report["warnings"])
    assert sorted(shop.rglob("*")) == before
    assert not (tmp_path / ".canary/plugins").exists()


@pytest.mark.long
def test_a_refusal_that_claude_code_ignores(suite, tmp_path):
    files = {"hooks/hooks.json": {"hooks": {"PreToolUse": [group("""echo '{"permissionDecision": "deny"}'""")]}}}
    status, report = suite(lay_out(tmp_path / "demo", files), "--shard", "2/2")
    assert (status, list(failed(report))) == (1, [("hook-pretooluse", "answer: hook PreToolUse")])


def test_lost_descriptions_and_what_validation_finds(suite, tmp_path):
    files = {
        "skills/sound/SKILL.md": '---\ndescription: >\n  Says "hello":\n  kindly\n---\nGreet.\n',
        "skills/broken/SKILL.md": '---\ndescription: "Waves" at people\nx: {a\n  y\n---\nGreet.\n',
        "skills/hidden/SKILL.md": "---\ndescription: Hides well\ndisable-model-invocation: true\n---\nGreet.\n",
        "commands/late.md": "\n---\ndescription: Comes too late\n---\nGreet.\n",
        "agents/cut.md": "---\nname: cut\ndescription: Mends issue #12 and others\n---\nGreet.\n",
    }
    status, report = suite(lay_out(tmp_path / "demo", files), "--shard", "1/6")
    found = {check: actual for (_, check), actual in failed(report).items()}
    assert "skills/broken/SKILL.md" in found.pop("claude plugin validate")
    assert sorted(found) == ["description: agent cut", "description: command late", "description: skill broken"]
    assert (status, report["totalRuns"]) == (1, 1)


def test_a_broken_marketplace_around_a_plugin_and_files_that_it_only_names(suite, tmp_path):
    broken = '{"name": "shop", "owner": {"name": "a"}, "plugins": [{"name": "demo", "source": "./"},]}'
    script = f"""# once {ROOT}/old.sh
[ -f "{ROOT}/own.sh" ] && . "{ROOT}/own.sh"
case $1 in *.py) "$CLAUDE_PLUGIN_ROOT"/format.sh; "$(dirname "$0")/lint.sh" > {ROOT}/lint.log;; esac
"""
    text = f"Read [this](here.md), [that](gone.md) and {ROOT}/run.py. Not `[a](b.md)` or {ROOT}/a.b/<name>.md."
    files = {
        ".claude-plugin/marketplace.json": broken,
        "demo/.claude-plugin/marketplace.json": broken,
        "demo/.claude-plugin/plugin.json": {"name": "demo"},
        "demo/skills/a/SKILL.md": SKILL + text,
        "demo/skills/a/here.md": "",
        "demo/agents/b.md": "---\nname: b\ndescription: Reviews\nallowed-tools: Read\n---\nFind the faults.",
        "demo/hooks/hooks.json": {"hooks": {"Stop": [group(f"sh {ROOT}/hooks/a.sh")]}},
        "demo/hooks/a.sh": script,
    }
    status, report = suite(lay_out(tmp_path / "shop", files) / "demo", "--shard", "1/4")
    assert (status, list(failed(report))) == (1, [("load", "marketplace.json"), ("load", "front matter: agent b")])
    above, *named = report["warnings"]
    assert "the marketplace above it" in above
    assert named == [
        "skill a names what the plugin lacks: run.py, skills/a/gone.md",
        "hooks/a.sh names what the plugin lacks: format.sh, hooks/lint.sh",
    ]


def test_shards_share_out_the_plugins(canary, tmp_path):
    shop = lay_out(tmp_path / "shop", MARKETPLACE)
    line = ("plugin-suite", "--plugin", shop, "--versions", "2.1.1", "--json")
    runs = [json.loads(canary(*line, "--dry-run", "--shard", f"{number}/2").stdout)["runs"] for number in (1, 2)]
    assert runs == [5, 2]
    assert canary(*line, "--shard", "4/4").returncode == 0
    lay_out(shop, {".claude-plugin/marketplace.json": '{"plugins": [\n,]}'})
    assert "marketplace.json:2" in canary(*line).stdout
