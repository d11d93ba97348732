"""What real shells and interpreters print, from a hook that is broken and from one that works."""

import os
import shutil
import subprocess
from functools import partial

import pytest

from claude_canary.host import hook_crashes
from claude_canary.trials import hook_scripts
from claude_canary.trials.trial import Trial, Workspace
from rig.scenarios import hooks, scenario
from rig.setups import lay_out

OPEN_IF = "if true; then\n"
BROKEN = [
    ("bash g.sh", {"g.sh": "set -euo pipefail\r\n"}),
    ('bash "$PWD"/g.sh', {"g.sh": OPEN_IF}),
    ("sh g.sh", {"g.sh": "set -u\necho $LEVEL\n"}),
    ("bash g.sh", {"g.sh": '. "$(dirname "$0")/lib.sh"', "lib.sh": OPEN_IF}),
    ("cd frontend && ./g.sh", {}),
    ("echo a >> logs/edits.log", {}),
    ("no-such-program", {}),
    ("grep -E 'rm (' g.sh", {"g.sh": ""}),
    ("grep -j a", {}),
    ("ls --no-such-flag", {}),
    ("python3 gone.py", {}),
    ("python3 -m gone", {}),
    ("python3 -u g.py", {"g.py": "import yamll"}),
    ("python3 g.py", {"g.py": "def f(:"}),
    ("node gone.js", {}),
    ("node g.js", {"g.js": "a.b()"}),
    ("make fmt", {"Makefile": "fmt:\n\tno-such-program\n"}),
    ("make fmt", {"Makefile": "fmt:\n    true\n"}),
    ("make fmt", {"Makefile": "fmt:\n\tpython3 gone.py\n"}),
]
WORKING = [
    ("bash -n a.sh", {"a.sh": OPEN_IF}),
    ("bash -n < a.sh", {"a.sh": OPEN_IF}),
    ("bash g.sh", {"g.sh": 'for f in bin/*; do bash -n "$f"; done', "bin/a.sh": OPEN_IF}),
    ("python3 -m py_compile a.py", {"a.py": "def f(:"}),
    ("python3 -m unittest", {"a.py": "import gone", "test_a.py": "import a"}),
    ("python3 g.py", {"g.py": "raise RuntimeError('No rm here.')"}),
    ("node --check a.js", {"a.js": "function ("}),
    ("node test.js", {"test.js": "require('./a').b()", "a.js": ""}),
    ("make test", {"Makefile": "test:\n\tfalse\n"}),
    ("echo 'grep: use rg' >&2", {}),
    ("echo 'python: use uv' >&2", {}),
    ("echo 'push: Permission denied' >&2", {}),
    ("echo 'Blocked: unknown option --force' >&2", {}),
    ("echo 'Illegal flag: --force' >&2", {}),
    ("echo 'Error: invalid option --force is not allowed here' >&2", {}),
    ("echo \"Try 'git push --help' for safer options\" >&2", {}),
    ("echo 'notes.md: line 3: no TODO, please' >&2", {}),
]


def answer_of(folder, command, files):
    if command.startswith(("node", "make")) and not shutil.which(command.split()[0]):
        pytest.skip("not installed")
    lay_out(folder, {**files, ".claude/settings.json": hooks(Stop=("", command))})
    env = {"PATH": os.environ["PATH"]}
    done = subprocess.run(["/bin/sh", "-c", command], cwd=folder, env=env, capture_output=True, check=False)
    workspace = Workspace(folder, folder / "home", folder)
    return done.stderr.decode(), partial(hook_scripts.is_own, Trial(scenario(script=[])), workspace)


@pytest.mark.parametrize(("command", "files"), BROKEN)
def test_a_hook_that_ends_in_its_own_error_crashed(tmp_path, command, files):
    assert hook_crashes.crashed(*answer_of(tmp_path, command, files))


@pytest.mark.parametrize(("command", "files"), WORKING)
def test_a_finding_or_a_reason_is_no_crash(tmp_path, command, files):
    stderr, is_own = answer_of(tmp_path, command, files)
    assert stderr
    assert not hook_crashes.crashed(stderr, is_own)
    assert not hook_crashes.complaint(stderr, is_own)
