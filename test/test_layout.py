"""Imports point one way, and the paths that run at every prompt stay light."""

import ast
import importlib
import json
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter

import pytest

import claude_canary
from claude_canary.cli.commands import COMMANDS
from claude_canary.system.lazy import LazyPattern
from rig import ROOT
from rig.transcripts import Chat

PACKAGE = ROOT / "plugin" / "claude_canary"
CORE = {"errors", "report"}
GROUND = CORE | {"system", "formats", "host"}
ENGINE = GROUND | {"scenarios", "reports", "trials", "probes"}
FEATURES = {  # each with the other features that it builds on
    "bisect": {"compare", "suites", "upgrade"},
    "compare": {"suites"},
    "doctor": {"context", "guards", "mcp"},
    "guards": set(),
    "lanes": set(),
    "mcp": {"context"},
    "monitors": {"context", "mcp"},
    "plugins": {"doctor", "guards", "mcp", "suites"},
    "rules": set(),
    "sharing": {"lanes", "plugins"},
    "suites": set(),
    "teams": set(),
    "upgrade": {"context", "guards"},
}
MAY_IMPORT = {
    # The ground, lowest first.
    "system": {"errors"},
    "formats": {"errors", "system"},
    "host": GROUND,
    # The engine, lowest first.
    "scenarios": GROUND,
    "reports": GROUND,
    "trials": GROUND | {"scenarios", "reports"},
    "probes": ENGINE,
    # The features.
    "context": set(),
    **{feature: ENGINE | others for feature, others in FEATURES.items()},
    "validation": ENGINE | {"context", *FEATURES},  # it loads the files of every feature
    # The top.
    "cli": ENGINE | {"context", "validation", *FEATURES},
}


def is_for_types(node):
    return isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"


def imports(folder, with_types=True):
    for path in (PACKAGE / folder).rglob("*.py"):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        if not with_types:
            tree.body = [node for node in tree.body if not is_for_types(node)]
        for node in ast.walk(tree):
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


def test_every_folder_has_its_rule():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(MAY_IMPORT)


def test_the_rules_allow_no_circle():
    TopologicalSorter({folder: others - {folder} for folder, others in MAY_IMPORT.items()}).prepare()


def module_name(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)


def test_no_module_imports_itself_through_others():
    """Imports inside functions count too. One that only names a type does not."""
    modules = {module_name(path) for path in PACKAGE.rglob("*.py")}
    needs = defaultdict(set)
    for path, name in imports(".", with_types=False):
        needs[module_name(path)] |= {name, name.rpartition(".")[0]} & modules
    TopologicalSorter(needs).prepare()


def test_each_command_has_a_file_of_its_name():
    files = {path.stem.replace("_", "-") for path in (PACKAGE / "cli" / "commands").glob("[a-z]*.py")}
    assert set(COMMANDS) <= files
    assert [name for name in files - set(COMMANDS) if name.partition("-")[0] not in COMMANDS] == []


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


def test_a_run_starts_claude_code_before_it_loads_what_reports_it():
    modules = ("cli.main", "cli.commands.run", "trials.running", "trials.observation")
    imports = "".join(f"import claude_canary.{name}; " for name in modules)
    code = f"import sys; sys.path.insert(0, sys.argv[1]); {imports}print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-I", "-S", "-c", code, PACKAGE.parent], text=True)
    assert {"dataclasses", "hashlib", "claude_canary.report"}.isdisjoint(loaded.split())


def test_every_lazy_pattern_compiles():
    users = [path for path in PACKAGE.rglob("*.py") if "lazy.pattern(" in path.read_text(encoding="utf-8")]
    names = [".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts) for path in users]
    values = [value for name in names for value in vars(importlib.import_module(name)).values()]
    sources = [value.pattern for value in values if isinstance(value, LazyPattern)]
    assert len(sources) > len(users) > 0
