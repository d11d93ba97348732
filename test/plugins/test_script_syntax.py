import pytest

from claude_canary.doctor import script_syntax
from claude_canary.host.setup.plugin import discover_plugin
from claude_canary.plugins import named_files
from rig.setups import group, lay_out


@pytest.mark.parametrize(
    ("start", "name", "text", "is_broken"),
    [
        ("python3", "a.py", "def (", True),
        ("timeout 5 node", "a.js", "if (", True),
        ("bash", "a.sh", "if true; then", True),
        ("", "a", "#!/usr/bin/env python3\n  a\nb(", True),
        ("", "a", "#!/bin/sh\nfi", True),
        ("python3", "a.py", "raise SystemExit('SyntaxError: it ran')", False),
        ("node", "a.mjs", "import fs from 'fs'; await 1", False),
        ("node", "a.ts", "let a: number = 1", False),
        ("bash", "a.sh", "#!/bin/sh\nshopt -s extglob\ncase a in @(a|b)) a=(1);; esac", False),
        ("", "a", '#!/bin/sh\n"exec" "python3" "$0"\nprint(1)\n', False),
        ("bash", "a.sh", "exit 0\nNotes (old)\n", False),
        ("bash", "a.sh", "exec 2>log\nif true; then\nexit 0\n", True),
        ("python3", "a.pyz", "PK\3\4\0", False),
        ("uv run", "a.py", "#!/usr/bin/env python3\nof a newer Python", False),
    ],
)
def test_a_script_is_parsed_by_what_would_run_it(tmp_path, start, name, text, is_broken):
    script = tmp_path / name
    script.write_text(text)
    assert bool(script_syntax.error(script, [*start.split(), str(script)])) == is_broken


def test_each_script_that_a_skill_or_a_hook_leads_to_is_parsed(tmp_path):
    files = {
        "hooks/hooks.json": {"hooks": {"Stop": [group("${CLAUDE_PLUGIN_ROOT}/bin/a.sh")]}},
        "bin/a.sh": 'python3 "$(dirname "$0")/b.py"',
        "bin/b.py": "import c",
        "skills/a/SKILL.md": "Run `python3 ${CLAUDE_SKILL_DIR}/run.py`, then `uv run newer.py`.",
        "skills/a/newer.py": "# /// script\ndef (",
        **dict.fromkeys(["bin/c.py", "skills/a/run.py", "unused.py"], "def ("),
    }
    doubts = named_files.malformed(discover_plugin(lay_out(tmp_path, files)))
    assert [one.split()[0] for one in doubts] == ["bin/c.py", "skills/a/run.py"]
