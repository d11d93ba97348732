"""A pattern with a tool's label finds in a call what it would find without the label."""

import re

import pytest

from claude_canary.rules import transcripts
from claude_canary.rules.spec import load_spec
from rig.tasks import task, write_spec


def call(name, **given):
    return {"type": "tool_use", "name": name, "input": given}


RUN = [
    call("Read", file_path="/w/.env"),
    call("Write", file_path="/w/a.test.ts", content='"use client"\r\nimport _ from "lodash"\n\tf()\n'),
    call("Bash", command='git add .\ngit commit -m "feat: a"', description="Commit, not npm install"),
    call("Bash", command="git push", description="Push", timeout=5),
    {"type": "text", "text": "Done."},
]


@pytest.mark.parametrize(
    ("pattern", "is_found"),
    [
        ('[tool:Bash].*git commit -m "feat', True),
        (r'[tool:(Write|Edit)].*\.ts.*from "lodash"$', True),
        (r'[tool:Write].*^"use client"\nimport', True),
        (r"[tool:Write].*\t", True),
        (r"[tool:Read].*\.env$", True),
        (r"[tool:Bash].*git add \.(\s|$)", True),
        (r"[tool:Bash].*[;\n]git commit", True),
        (r"[tool:Bash].*git push(?!\S)", True),
        ("[tool:Bash].*^git push$", True),
        ("[tool:Bash].*git$", False),
        ("[tool:Bash].*^push", False),
        ("[tool:Read].*lodash", False),
        ("[tool:Bash].*npm install", False),
        ('[tool:Bash].*commit -m (?!"feat)', False),
        (r"[tool:Write](?!.*\.test\.)", False),
        ("[tool:Bash].*git commit.*[tool:Bash].*git push$", True),
        (r"git commit.*?\[tool:Bash\].*^git push", True),
        ("[tool:Bash].*git push.*[tool:Bash].*git commit", False),
        ("[tool:Write](?!.*[tool:Bash].*git push)", False),
        (r"[tool:Read].*\n.*[tool:Bash]", False),
        # As they are written for claudemd-check.
        ("npm install", True),
        ('"description":"Push"', True),
        (r'\[tool:Bash\] \{"command":"git push",', True),
        (r'\[tool:Bash\].*\\ngit commit -m \\"feat', True),
        (r'\[tool:Bash\].*commit -m (?!\\"feat)', False),
        (r'"command":"(?!git )', False),
        (r"\[tool:Write\](?![\s\S]*git push)", False),
        (r"\[tool:Write\](?:(?!git push)[\s\S])*$", False),
        (r"^\[tool:Write\]", False),
    ],
)
def test_what_a_pattern_finds(pattern, is_found, tmp_path):
    spec = load_spec(write_spec(tmp_path, task("a", {"type": "transcript_not_match", "pattern": pattern})))
    [assertion] = spec.tasks[0].assertions
    texts = transcripts.spellings(list(transcripts.with_captions_apart(RUN, assertion)), assertion.form)
    readings = (assertion.pattern, *assertion.slips)
    assert any(re.search(reading, text) for reading in readings for text in texts) == is_found
    assert not (is_found and spec.warnings)
