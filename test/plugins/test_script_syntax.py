import pytest

from claude_canary.plugins import script_syntax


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
        ("uv run", "a.py", "#!/usr/bin/env python3\nof a newer Python", False),
    ],
)
def test_a_script_is_parsed_by_what_would_run_it(tmp_path, start, name, text, is_broken):
    script = tmp_path / name
    script.write_text(text)
    assert bool(script_syntax.error(script, [*start.split(), str(script)])) == is_broken
