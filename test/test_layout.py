"""Imports point one way, and the paths that run at every prompt stay light."""

import ast
import json
import subprocess
import sys

import pytest

import claude_canary
from rig import ROOT
from rig.transcripts import Chat

PACKAGE = ROOT / "plugin" / "claude_canary"
CORE = {"errors", "report"}
GROUND = CORE | {"system", "formats", "host"}
ENGINE = GROUND | {"scenarios", "reports", "trials", "probes"}
MAY_IMPORT = {
    # The ground, lowest first.
    "context": set(),
    "system": {"errors"},
    "formats": {"errors", "system"},
    "host": GROUND,
    # The engine, lowest first.
    "scenarios": GROUND,
    "reports": GROUND,
    "trials": GROUND | {"scenarios", "reports"},
    "probes": ENGINE,
    # The features, each with the other features that it builds on.
    "bisect": ENGINE | {"compare", "suites", "upgrade"},
    "compare": ENGINE | {"suites"},
    "doctor": ENGINE | {"context", "mcp"},
    "lanes": ENGINE,
    "mcp": ENGINE,
    "monitors": ENGINE | {"context", "mcp"},
    "plugins": ENGINE,
    "rules": ENGINE | {"compare", "suites"},
    "sharing": ENGINE | {"lanes", "plugins"},
    "suites": ENGINE,
    "teams": ENGINE,
    "upgrade": ENGINE | {"context"},
    "guards": ENGINE,
}
MAY_IMPORT["validation"] = ENGINE | set(MAY_IMPORT)  # it loads the files of every feature


def imports(folder):
    for path in (PACKAGE / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path} has a relative import"
                yield from ((path, f"{node.module}.{name.name}") for name in node.names)
            elif isinstance(node, ast.Import):
                yield from ((path, name.name) for name in node.names)


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_point_one_way(folder):
    allowed = MAY_IMPORT[folder] | {folder, "__version__"}
    ours = [(path.name, name) for path, name in imports(folder) if name.startswith("claude_canary.")]
    assert [(file, name) for file, name in ours if name.split(".")[1] not in allowed] == []


@pytest.mark.skipif(sys.version_info < (3, 10), reason="the list of standard modules came with Python 3.10")
def test_only_the_standard_library_is_needed():
    used = {name.partition(".")[0] for _, name in imports(".")}
    assert used - sys.stdlib_module_names <= {"claude_canary", "tomli", "tomllib"}


@pytest.mark.parametrize("job", ["hook", "statusline"])
def test_the_prompt_hook_and_the_status_line_load_five_standard_modules(job, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
    chat = Chat(tmp_path)
    chat.start()
    chat.say("Never touch billing/.")
    chat.compact()
    code = f"""
import sys, os, time, json, re
before = set(sys.modules)
sys.path.append({str(PACKAGE.parent)!r})
from claude_canary.context.entry import respond
print(json.dumps([respond({job!r}), sorted(set(sys.modules) - before)]))"""
    given = json.dumps(chat.given(hook_event_name="UserPromptSubmit", prompt="Next."))
    done = subprocess.run([sys.executable, "-I", "-S", "-c", code], input=given, capture_output=True, text=True)
    output, loaded = json.loads(done.stdout)
    assert "3 of 3 anchors" in output
    assert [name for name in loaded if not name.startswith("claude_canary.context")] == ["claude_canary"]


def test_the_plugin_and_the_package_have_one_version():
    assert json.loads((ROOT / ".claude-plugin" / "plugin.json").read_text())["version"] == claude_canary.__version__
