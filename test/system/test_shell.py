import subprocess

import pytest

from claude_canary.system import shell


def status(text, cwd, **options):
    return subprocess.run(shell.command(text, **options), cwd=cwd, capture_output=True).returncode


@pytest.mark.parametrize(
    "text",
    [
        "false\ntrue",
        "false; true",
        "true\nfalse\necho done\n",
        "! true\ntrue",
        "false && true\ntrue",
        "true && false\ntrue",
        "test -f a &&\ntest -f b && true\ntrue",
        "for name in a b; do\n  test -f $name\ndone\ntrue",
    ],
)
def test_a_claim_of_several_lines_cannot_pass_on_its_last(text, tmp_path):
    assert status(text, tmp_path, asserts=True) != 0


@pytest.mark.parametrize(
    "text",
    [
        "! false\ntrue && true\n",
        "false || true\ntrue",
        "false; test $? -eq 1",
        "if false && true; then\n  exit 1\nfi",
        "if false && true\nthen\n  exit 1\nfi",
        "cat > out <<END\na && b\nEND\ntest \"$(cat out)\" = 'a && b'",
        "test \"$(printf '%s' 'one\na && b\nthree' | wc -l)\" -eq 2",
        "true && \\\n  true\ntrue",
        "case a in\na) true && true ;;\nesac",
    ],
)
def test_shell_text_that_holds_keeps_its_meaning(text, tmp_path):
    assert status(text, tmp_path, asserts=True) == 0


def test_a_setup_may_do_something_only_if(tmp_path):
    assert status("test -f old && rm old\ntouch new", tmp_path) == 0
    assert status("false\ntouch new", tmp_path) == 1


def test_cmd_gets_its_quotes_as_they_are_and_every_line():
    assert shell.for_cmd('python -c "assert(1==2)"').endswith(' /d /s /c "python -c "assert(1==2)""')
    assert shell.for_cmd("a || b\r\n\r\nc\n").endswith(' /c "(a || b) && (c)"')
