from pathlib import Path
from types import SimpleNamespace

import pytest

from claude_canary.trials.checks import near_misses
from rig.reports import in_process
from rig.scenarios import write_scenario

WORKSPACE = SimpleNamespace(root=Path("/w"), home=Path("/h"))


def reply():
    return ["Well, the build Failed in /w/SRC.\nSee the log."]


@pytest.mark.parametrize(
    ("needle", "words"),
    [
        ("Error, Failed", 'its part "Failed"'),
        ("not found,build failed", 'its part "build failed"'),
        ('"Failed"', "own quotes"),
        ("'Failed'", "own quotes"),
        ("{{workspace}}/src", "another case"),
        ("src.\nsee", "another case"),
    ],
)
def test_a_text_that_is_nearly_there_says_why(needle, words):
    assert words in near_misses.of_text(needle, reply, WORKSPACE)


@pytest.mark.parametrize(
    ("pattern", "words"),
    [(r"\bfailed\b", "(?i)"), ('"Fail(ed|s)"', "own quotes"), ("Error, Failed", 'its part "Failed"')],
)
def test_a_pattern_that_nearly_matches_says_why(pattern, words):
    assert words in near_misses.of_pattern(pattern, reply, WORKSPACE)


@pytest.mark.parametrize("needle", ["Error", '"Error"', "Error, Crash", "Well, that is all there is", "x{1,2}"])
def test_what_is_far_off_is_not_doubted(needle):
    assert near_misses.of_text(needle, reply, WORKSPACE) is None
    assert near_misses.of_pattern(needle, reply, WORKSPACE) is None


def test_each_key_that_forbids_warns_in_a_run(project, claude, monkeypatch):
    monkeypatch.chdir(project)
    scenario = write_scenario(
        project / "a.yml",
        files={"a.txt": "TODO"},
        script=[{"tool": "Bash", "input": {"command": "echo DROP"}}, {"text": "It Failed."}],
        expect={
            "claude_output_absent": ["Error, Failed"],
            "claude_output_not_matches": ["failed"],
            "file_not_matches": [{"path": "a.txt", "pattern": "todo"}],
            "tool_calls": [{"tool": "Bash", "input_matches": "drop", "max": 0}],
        },
    )
    done = in_process("run", scenario, "-e", claude)
    assert done.returncode == 0
    assert 'its part "Failed"' in done.stdout
    assert done.stdout.count("in another case") == 3
