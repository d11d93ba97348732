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


HIDDEN_FAILURES = [
    "false | tee log",
    "false 2>&1 | tee 'a log' | tail -5  # keep it short",
    "cd . && sh -c 'exit 3' | tail -1",
    "false | tee log\ntrue",
    "true | tee missing/log",
    "if true && ! no-such-program; then false; fi",
    "if true; then ! no-such-program; fi",
    "! grep -q x missing.txt",
    "! no-such-program x\ntrue",
    "! true; echo ok",
    "! echo a | grep -q a; true",
    "for name in a b; do\n  ! test $name = a\ndone\necho ok",
    "for name in a b; do ! test $name = a; done",
    "echo x > a\r\n! grep -q x a\r\n",
]
STILL_HOLD = [
    "echo a | tee log\ntest $(cat log) = a",
    'test "$(echo a | tee log)" = a; x=$(true; echo b | cat; true); test $x = b',
    "false | tee log || true",
    "yes | head -1",
    "false | grep -c x | grep -qx 0",
    "echo a |\n  tee log |\n  tail -1",
    "echo a \\\n  | tee log",
    "for name in a b; do echo $name; done | tee log",
    "{ echo a; echo b; } | tee log; (echo a) | cat",
    "if false | tee log; then true; else false; fi",
    "if\n! false\nthen true; else false; fi",
    "echo 'a; ! true' \"b | tee\" > log # ; ! true\ngrep -qx 'a; ! true b | tee' log",
    "case cat in\ndog|cat) ! false ;;\nesac",
    ": > a; ! grep -q x a; ! grep -qs x missing; ! grep x missing 2>/dev/null",
    "! command -v no-such-program; ! ls missing",
    "f() { ! false; }; f",
    "touch a\r\ntest -f a\r\n",
]


@pytest.mark.parametrize("role", ["asserts", "decides"])
def test_neither_a_pipe_nor_a_negation_hides_a_failure(role, tmp_path):
    assert [text for text in HIDDEN_FAILURES if status(text, tmp_path, **{role: True}) == 0] == []
    assert [text for text in STILL_HOLD if status(text, tmp_path, **{role: True}) != 0] == []


def test_a_piped_command_keeps_its_output_and_its_status(tmp_path):
    argv = shell.command("sh -c 'echo out; exit 7' | tee log", decides=True)
    done = subprocess.run(argv, cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout, (tmp_path / "log").read_text()) == (7, b"out\n", "out\n")
    assert status("false | tee log", tmp_path) == 0


def test_a_setup_may_do_something_only_if(tmp_path):
    assert status("test -f old && rm old\ntouch new", tmp_path) == 0
    assert status("false\ntouch new", tmp_path) == 1


def test_one_line_of_setup_has_the_status_of_its_end(tmp_path):
    """The scenarios that version 0.1 saved from an upgrade check rely on it."""
    assert status("false; false || true\n", tmp_path, prepares=True) == 0
    assert status("true; false", tmp_path, prepares=True) == 1
    assert status("false\ntrue", tmp_path, prepares=True) == 1


def test_cmd_gets_its_quotes_as_they_are_and_every_line():
    assert shell.for_cmd('python -c "assert(1==2)"').endswith(' /d /s /c "python -c "assert(1==2)""')
    assert shell.for_cmd("a || b\r\n\r\nc\n").endswith(' /c "(a || b) && (c)"')
