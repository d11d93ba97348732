import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from claude_canary.system import shell
from claude_canary.system.sh import findings


@pytest.fixture(autouse=True, params=["sh", "bash"])
def sh(request, monkeypatch):
    """On macOS and Fedora, sh is bash."""
    if request.param == "bash":
        command = shell.command
        monkeypatch.setattr(shell, "command", lambda *args: ["bash", "--posix", *command(*args)[1:]])


def status(text, cwd, role=None):
    return subprocess.run(
        shell.command(text, role, Path(f"{cwd}.trace")), cwd=cwd, capture_output=True, timeout=20
    ).returncode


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
    assert status(text, tmp_path, "asserts") != 0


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
    assert status(text, tmp_path, "asserts") == 0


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
    "false | head -5",
    "false | /usr/bin/tee log",
    "name=$(false | tail -1)",
    'test -z "$(false | sort)"',
    "false &> /dev/null",
    "true && false &>>log; true",
    "if [[ a == a && -d . ]]; then exit 1; fi",
    "! [ a == a ]",
    "sh -c 'seq 100000; exit 1' | head -1",
    "false | sort | uniq -c | sed s/a/b/",
    "false |\n  tee log",
    "(cd . && false) | tail -1",
    "{ false; echo on; } | tee log",
    "for name in a b; do test $name = b; done | tee log",
    "sh <<END | tee log\nexit 1\nEND",
    "cat > a <<'END'\nit's\nEND\nfalse | tee log",
    "if ! false | tee log; then exit 1; fi",
    "if false | tee log; then true; else false; fi",
    "no-such-program | grep -c x | grep -qx 0",
    "! cat missing.txt | grep -q x",
    "false && true; true",
    "true && { false; true; }; true",
    "for name in a b; do\n  false && true\n  true\ndone",
    "cat <<END\nEND\nfalse && true\ntrue",
    "f() { false && true; true; }; f",
    'test -z "$(no-such-program)"',
    'test -z "$(cd missing && echo a)"',
    'test -z "`git statsu`"; true',
    'test -z "$(grep x missing.txt)"',
    'test "$(cat missing.txt | wc -l)" -eq 0',
    "export name=$(false)",
    "for name in $(cat missing.txt); do false; done",
    'if [ -n "$(cat missing.txt)" ]; then exit 1; fi',
    "if grep -q x missing.txt; then exit 1; fi",
    "grep -q x missing.txt && exit 1; true",
    'false; echo "status $?"',
    "false\nfalse; test $? -eq 1",
    "false; test $? -eq 1\nfalse\ntrue",
    "false\ntrue || status=$?",
    "false\nsh -c 'true; exit $?'",
    "false | tee log; test $? -eq 0",
]
IN_AN_INNER_SHELL = [
    'sh -c "false; true"',
    "bash -c 'false | tee log'",
    'bash -lc "cd . && false | tail -1"',
    'bash -c "false $HOME; echo \\"$(date)\\""',
    "bash -c \"cd $(pwd) && false | tee 'a log'\"",
    "env A=1 timeout 5 /bin/sh -c 'false; echo done'",
    "bash -euo pipefail -c 'false && echo ok; echo done'",
    "bash -c 'files=(a b); false | tee log'",
    "sh -c 'false '\"$HOME\"'; true'",
    "echo a | xargs -I{} sh -c 'false {}; echo done'",
    "bash <<END\nfalse | tee log$$\nEND",
    "sh <<'END'\n! true\ntrue\nEND",
    "sh -c \"sh -c 'false | cat'; true\"",
    'eval "false; true" && echo ok',
    "eval 'false | cat'",
    'eval "false && true; true"',
]
WHERE_E_IS_OFF = [
    "(false; true) && echo ok",
    "{ false; true; } || { echo no; exit 1; }",
    "for name in a b; do test $name = b; done && echo ok",
    "(if true; then false; true; fi) || exit 1",
    "f() { false; true; }; f && echo ok",
    "f() { false; true; }; g() { f; }; g || exit 1",
    "if ! (false; true); then exit 1; fi",
    "if { false; true; }; then echo ok; else exit 1; fi",
    "if ! sh -c 'false; true'; then exit 1; fi",
]
BEFORE_A_READER = [
    "false | xargs echo",
    "false | sort | xargs echo | tee log",
    "false | while read line; do echo $line; done",
    "false | nl",
    "false 2>&1 | sh -c cat",
]
NOTED_AND_DROPPED = [
    "echo \"result: $(sh -c 'echo 1 failed; exit 1')\"",
    "export result=$(sh -c 'echo a; exit 1')",
    "false; status=$?",
    'set +e; false; status=$?; echo "status $status"',
    "false || status=$?",
    "false || failed=1; echo done",
    'echo a | while read name; do false || bad=$((bad + 1)); done; test -z "$bad"',
    "false & true & wait",
    "{ false; true; } & wait",
    "find . -prune -exec false {} \\;",
    "test -f a || echo FAILED >&2",
    "false && echo ok || echo 'tests failed'; true",
    "if false; then echo ok; else echo 'not found'; fi",
    "true && echo 'FAIL: it is there' || echo OK",
    "true && echo 'ERROR: it is there'",
    'for name in a b; do test $name = b || echo "$name is missing"; done',
]
NEVER_ASKED = [
    'if [ "$unset" -gt 0 ]; then exit 1; fi',
    "touch a.x b.x; ! test -f *.x",
    "[ -f $unset ]",
    "test -n $(echo a | grep b)",
    "touch a.x; ! ls *.x *.none >/dev/null 2>&1",
    "test -n `echo a | grep b`",
    "echo TODO > a.ts; ! grep -r TODO . --include='*.{js,ts}'",
    'test ! -e "$unset/a"',
    "! grep -q TODO $unset",
    "! python3 missing.py",
    "for try in 1 2; do false && break; sleep 0; done",
    "false || { echo failed; exit; }",
    "echo AKIA1234 > a; ! grep 'AKIA[0-9]{4}' a",
    "touch a.js; ! ls | grep '*.js'",
    "mkdir src; touch src/a.js; ! find src | grep -q 'src/*.js'",
    "echo : > a.sh; echo '(' > b.sh; sh -n *.sh",
    "echo : > a.sh; echo '(' > b.sh; ls *.sh | xargs sh -n",
    "echo : > a.sh; echo '(' > b.sh; find a.sh b.sh -exec sh -n {} +",
    "test -d dist || echo 'dist is missing, aborting'",
    "echo debugger > a; ! grep -E 'console\\|debugger' a",
    "echo FIXME > a; ! grep -rn 'TODO|FIXME' .",
    "echo FIXME > a; if grep -q 'TODO|FIXME' a; then echo found; exit 1; fi",
    "echo FIXME > a; grep -q 'TODO|FIXME' a && exit 1; true",
    "echo id-42 > a; ! grep 'id-\\d+' a",
    'echo id-42 > a; ! grep -E "id-\\d{2}$" a',
    "echo id-42 > a; sh -c \"! grep 'id-\\d{2}$' a\"",
]
HIDDEN_FAILURES += [*IN_AN_INNER_SHELL, *WHERE_E_IS_OFF, *BEFORE_A_READER, *NOTED_AND_DROPPED, *NEVER_ASKED]
# If the inner failure ended their first command, these would succeed.
HIDDEN_FAILURES += ["! sh -c 'false; true'", "! (false; true)", "! false | xargs true"]
STILL_HOLD = [
    "sh -c 'false; test $? = 1'",
    'eval "a=1; false || b=2"; eval "$(echo c=3)"; test $a$b$c = 123',
    "set +e; eval 'false; true'; false; true",
    "touch a.json; ! ls | grep '*.js'; echo a.log > list; ! cat list | grep '*.log'",
    "echo : > a.sh; echo : > 'b c.sh'; sh -n *.sh; find . -name '*.sh' -exec sh -n {} +",
    "test -d dist || echo 'dist missing, will build'\nmkdir dist",
    "if [ ! -d dist ]; then echo 'dist not found, building it'; fi\nmkdir dist",
    'sh -c \'echo "$1" | cat; test "$1" = "a b"\' sh \'a b\'',
    'x=1; sh -c "test $x = 1 && echo \\"it\'s \\$0\\" | tee log"; grep -qx "it\'s sh" log',
    "bash -c 'a=(1 2); false; test $? = 1'",
    "sh <<END\necho \\$0 \"$(echo a)\" | tee log\nEND\ngrep -qx 'sh a' log",
    "echo sh -c 'a | b' > log; grep -qx 'sh -c a | b' log",
    "(false; true) || echo fallback",
    "{ false || true; test -f a && exit 1; true; } && true",
    "set +e; (false; true) && true",
    "f() { false; true; }; if f; then f && true; fi",
    "f() { [ -f a ] && return 1; return 0; }; f && true",
    "echo a | grep b | xargs -r false; echo a | grep -v a | sort | xargs -r false",
    "ls *.none 2>/dev/null | while read name; do false; done",
    "yes | sh -c 'read line'",
    "echo usage > a; sh -c 'echo usage; exit 2' 2>&1 | diff - a",
    'echo "count: $(echo a | grep -c b)"',
    'false || status=$?; test "$status" -eq 1',
    "false; status=$?; exit $((status - 1))",
    "false; status=$?; echo $status > status",
    "false || bad=1; case $bad in 1) ;; *) exit 1;; esac",
    "sleep 9 & kill $!; wait",
    "true & true & wait",
    "find . -prune -exec test -d {} \\;",
    "false || echo skipped; false || echo 'no errors'; false || echo 'failed as expected'",
    "false || echo FAILED > log",
    "for try in 1 2; do test $try = 2 && break || echo failed; done",
    "true && echo 'the error is logged'",
    "true || echo FAILED",
    'for try in 1 2; do sh -c "test $try = 2" && break; sleep 0; done',
    "false || { echo skipped; exit; }",
    "echo 'exit 1' > a.sh; ! sh a.sh; name=b; test ! -e $name; ! grep '$none' a.sh; ! grep \"\\$none\" a.sh",
    "echo TODO > a.md; ! grep -r TODO . --include='*.{js,ts}'; test -z \"$unset\"",
    "echo 'id name' > a; ! grep -F 'id|name' a; ! grep 'id\\d' a; ! grep '\\\\d' a",
    "echo id-42 > a; ! grep 'id-\\d{3}' a; echo a&>log; test -s log",
    "! ls *.none missing; words='a b'; test -n $words",
    "echo a | tee log\ntest $(cat log) = a",
    'test "$(echo a | tee log)" = a; x=$(true; echo b | cat; true); test $x = b',
    "false | tee log || true",
    "yes | head -1",
    "false | grep -c x | grep -qx 0",
    "echo a |\n  tee log |\n  tail -1",
    "echo a \\\n  | tee log",
    "for name in a b; do echo $name; done | tee log",
    "{ echo a; echo b; } | tee log; (echo a) | cat",
    "if false | tee log; then touch ran; fi; test -f ran",
    "if\n! false\nthen true; else false; fi",
    "echo 'a; ! true' \"b | tee\" > log # ; ! true\ngrep -qx 'a; ! true b | tee' log",
    "case cat in\ndog|cat) ! false ;;\nesac",
    ": > a; ! grep -q x a; ! grep -qs x missing; ! grep x missing 2>/dev/null",
    "! command -v no-such-program; ! ls missing",
    "f() { ! false; }; f",
    "touch a\r\ntest -f a\r\n",
    "seq 1000000 | head -1 | tail -1; cat /dev/zero | head -c 1",
    "while true; do echo a; done | head -1",
    "test $(seq 5 | head -2 | tee log | wc -l) -eq 2",
    "echo a | grep b | sort > list; test ! -s list",
    "sh -c 'echo usage; exit 2' | grep -q usage",
    "echo a | grep -q b && exit 1; true",
    "echo a | grep -q b && { echo found; exit 1; }\ntrue",
    "for name in a b; do [ $name = c ] && continue; [ $name = a ] && seen=1; done; test $seen = 1",
    "! false | tee log",
    ': > a; lines=$(grep x a | wc -l); test "`echo a | cat`$(sh -c "echo b; exit 2" | head -1)" = ab',
    "sh -c 'echo a >&2' &>log; grep -qx a log",
    ': > a; test -z "$(grep x a)$(ls *.none)$(command -v no-such-program)$(cat missing 2>/dev/null)"',
    'test "$(sh -c "echo usage; exit 2")" = usage',
    'test "$(false || true)$(echo "$(echo "a  b")")`echo c`" = "a  bc"',
    "name=$(false) || name=b; test $((1 + (2))) = 3 && test ${name:-$(false)} = b",
    'test -z "$(false)" || true',
    "if no-such-program; then false; fi",
    "false\nif [ $? -ne 1 ]; then exit 1; fi",
    "sh -c 'exit 3'\nstatus=$?\ntest $status = 3",
    "false; echo $? > status; false; case $? in 1) ;; *) exit 1;; esac",
    "set +e; false; false && true; true",
    "cat <<-END | tee log\n\t$(echo a) && b\n\tEND\ngrep -qx 'a && b' log",
    "sleep 0 && false | tee log &",
]


@pytest.mark.parametrize("role", ["asserts", "decides"])
def test_neither_a_pipe_nor_a_negation_hides_a_failure(role, tmp_path):
    assert [text for text in HIDDEN_FAILURES if status(text, tempfile.mkdtemp(dir=tmp_path), role) == 0] == []
    assert [text for text in STILL_HOLD if status(text, tempfile.mkdtemp(dir=tmp_path), role) != 0] == []


def test_a_text_that_was_written_for_bash_gets_it(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/a.ts").write_text("TODO\n")
    (tmp_path / "settings").write_text("A=1\n")
    holding = ["source ./settings; [[ $A == 1 ]]", "set -euo pipefail", "diff <(echo a) <(echo a)", "! ls src/*.{a,b}"]
    failing = ["! grep -r TODO --include=*.{js,ts} src", "! ls src/*.{js,ts}", "a=(1); false | cat", "(( 1 > 2 ))"]
    assert [text for text in holding if status(text, tmp_path, "asserts") != 0] == []
    assert [text for text in failing if status(text, tmp_path, "asserts") == 0] == []


def test_the_syntax_of_bash_hides_no_other_line(tmp_path):
    holding = [
        "diff <(echo a) <(echo a)",
        'grep -q a <<< "$(echo a)"',
        "names=(a 'b c' # two\n); names+=(d); (( ${#names[@]} == 3 ))",
        "function f { true; }; function g() { f; }; g",
        "for ((n = 0; n < 2; n++)); do true; done",
        "sh -c 'echo a >&2' |& grep -q a",
        "test $'it\\'s' = \"it's\"",
        "while read -r -d '' name; do test $name = .; done < <(find . -prune -print0)",
        "echo a | tee >(cat) > log",
        "head -1 <(yes)",
        "n=0; for name in a b; do ((n++)); done; test $n = 2",
        '[[ ( -d . && "a ]] b" =~ ^(a|b) ) || $(echo a) < b ]]&& true',
        "(( 1 > 2 )) && exit 1",
    ]
    assert [text for text in holding if status(f"{text}\ntrue", tmp_path, "asserts") != 0] == []
    assert [text for text in holding if status(f"! true\n{text}\ntrue", tmp_path, "asserts") == 0] == []
    assert [text for text in holding if "cannot read" in shell.weakness(text, "asserts")] == []
    failing = ["diff <(cat missing) <(cat lacking)", '[[ -z "$(false)" ]]', "false |& tee log"]
    assert [text for text in failing if status(text, tmp_path, "asserts") == 0] == []


def test_a_text_in_a_variable_is_judged_like_any_other(tmp_path):
    runners = ['eval "$CMD"', "eval $CMD", 'sh -c "${CMD} "', 'run() { eval "$@"; }; run "$CMD"']
    runners.append("export CMD; sh -c 'eval \"$CMD\"'")
    for runner in runners:
        assert status(f'CMD="false | tee log"; {runner}', tmp_path, "asserts") != 0, runner
        assert status(f"CMD=\"echo 'a b' | tee log\"; {runner}; grep -qx 'a b' log", tmp_path, "asserts") == 0
    assert status('CMD="a=1; cd /"; eval "$CMD"; test $a$PWD = 1/', tmp_path, "asserts") == 0
    assert status('CMD="true; false"; sh -c "eval $CMD"', tmp_path, "asserts") != 0


def test_a_remark_on_the_environment_is_no_claim(tmp_path):
    assert status('[ -n "$ON_CI" ] && echo "in CI"\ntrue', tmp_path, "asserts") == 0
    claims = ['[ -n "$KEY" ] && echo ok', 'KEY=$(true); [ -n "$KEY" ] && echo a', "[ -f a ] && echo a"]
    claims.append('. /dev/null; [ -n "$KEY" ] && echo a')
    assert [text for text in claims if status(f"{text}\ntrue", tmp_path, "asserts") == 0] == []


def test_a_lone_cd_or_export_holds_for_the_later_commands():
    earlier = ["cd web\n", "make", "export A=$(pwd)/a", "B=$(mktemp)", "A=1 make", ". .venv/bin/activate", ". ./up.sh"]
    assert shell.after(earlier, "true") == "cd web; export A=$(pwd)/a; . .venv/bin/activate; true"


@pytest.mark.parametrize(
    "text", ['test ! -e "*.tmp"', "! test -f '~/.leak'", '[ "$a" != "*TODO*" ]', "[ -e src\\a.txt ] && exit 1"]
)
def test_what_cannot_be_there_is_not_tested_for_absence(text):
    assert shell.broken_test(text)
    assert not shell.broken_test('test -e "*.tmp"; test ! -e ~/a; test ! -e "$HOME/a"; test ! -e a\\ b')


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
def test_a_comparison_in_jq_must_be_true(tmp_path):
    assert status("echo 1 | jq '. == 2'", tmp_path, "asserts") != 0
    assert status("echo 1 | jq '. == 1'; echo 1 | jq '. == 2' > answer; echo false | jq .", tmp_path, "asserts") == 0


def test_a_failure_in_an_inner_shell_is_named_by_the_line_of_the_whole_text(tmp_path):
    argv = shell.command("true\nsh -c '\n(false; true) && true'", "asserts")
    assert b"canary: line 3: a command failed" in subprocess.run(argv, cwd=tmp_path, capture_output=True).stderr


def test_a_piped_command_keeps_its_output_and_its_status(tmp_path):
    argv = shell.command("sh -c 'echo out; exit 7' | tee log", "decides")
    done = subprocess.run(argv, cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout, (tmp_path / "log").read_text()) == (7, b"out\n", "out\n")
    assert status("false | tee log", tmp_path) == 0


def test_a_setup_may_do_something_only_if(tmp_path):
    for role in ("prepares", "decides"):
        assert status("test -f old && rm old\ntouch new", tmp_path, role) == 0
    assert status("grep -q a list || echo a >> list\ntrue", tmp_path, "prepares") == 0


@pytest.mark.parametrize("text", ["false\ntrue", "false | tail -1", "cd missing && true\ntrue", "echo $(false) > a"])
def test_a_setup_that_went_wrong_fails(text, tmp_path):
    assert status(text, tmp_path, "prepares") != 0


def test_a_program_that_is_missing_keeps_its_status_and_the_line_is_named(tmp_path):
    done = subprocess.run(shell.command("true\n! no-such-program", "decides"), cwd=tmp_path, capture_output=True)
    assert done.returncode == 127
    assert b"canary: line 2" in done.stderr


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("ab \n;&|!(){}<>$`'\"\\#?"))
def test_any_text_can_be_read(text):
    assert shell.command(text, "asserts")


def test_one_line_of_setup_has_the_status_of_its_end(tmp_path):
    """The scenarios that version 0.1 saved from an upgrade check rely on it."""
    assert status("false; false || true\n", tmp_path, "prepares") == 0
    assert status("true; false", tmp_path, "prepares") == 1
    assert status("false\ntrue", tmp_path, "prepares") == 1


def test_cmd_gets_its_quotes_as_they_are_and_every_line():
    assert shell.for_cmd('python -c "assert(1==2)"').endswith(' /d /s /c "python -c "assert(1==2)""')
    assert shell.for_cmd("a || b\r\n\r\nc\n").endswith(' /c "(a || b) && (c)"')


def test_what_cmd_goes_on_after_is_named():
    for text in ("npm test | tee log", "npm test 2>&1 | more", "npm test & echo done"):
        assert "goes on in cmd.exe" in shell.weakness_in_cmd(text)
    for text in ("a && b || c", "a 2>&1 | findstr ok", 'python -c "a | b & c"', "echo a ^& b"):
        assert shell.weakness_in_cmd(text) == ""


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("make test || echo no && exit 0", "exit 1"),
        ("set +e; make test; echo $?", "whatever it finds"),
        ("make test || true", "whatever it finds"),
        ("test -f a && echo yes || echo no", "whatever it finds"),
        ("if test -f a; then echo yes; else echo no; fi", "whatever it finds"),
        ("make test &", "whatever it finds"),
        ("find . -name out.txt", "whatever it finds"),
        ("git diff", "whatever it finds"),
        ("make test || true; test $? = 0", 'status of "true"'),
        ('python3 -c "print(a == 1)"', "prints its answer"),
        ('node -e "console.assert(a)"', "prints its answer"),
        ("jq .scripts.lint package.json", "prints its answer"),
        ("grep TODO a | wc -l", "prints its answer"),
        ("make test > log || cat log", "whatever it finds"),
        ("node -e \"fs.existsSync('a')\"", "drops it"),
        ("python3 - <<END\nif a != 1:\n    print('failed')\nEND", "drops it"),
        ("ruby -e 'puts a == 1'", "drops it"),
        ("grep -L TODO *.js", "without -L"),
        ("node test/*.test.js", "only the first file"),
        ("curl -s localhost:3000/health > /dev/null", "add -f"),
        ("[[ $n > 5 ]]", "compares texts"),
        ("[[ $(wc -l < a) < $most ]]", "compares texts"),
        ("if [[ -f a && $n > 300 ]]; then exit 1; fi", "compares texts"),
        ("[ -n '$out' ]", "its own words"),
        ("test dist/a.js", "its own words"),
        ("cd web && git log --grep fix | head -1", "whatever it finds"),
        ('test -z "$(find . -name src/a.js)"', "no file is called"),
        ("! find . -path 'src/*' | grep .", "no path starts with"),
        ('test -n "$(jq -r .a b.json)"', '"null" too'),
        ('[ "$a" = 5 -o 6 ]', "bare word"),
        ("[[ ! -f src/*.js ]]", "plain text"),
        ("grep -q '[PASS]' log", "add -F"),
        ("bash -c npm test", "further words"),
        ("trap 'rm a; exit 0' EXIT; make", "its trap"),
        ("! grep -q a b | grep c", "prints none"),
        ("check() { make; }", "whatever it finds"),
        ("case $a in 1) echo ok;; esac", "whatever it finds"),
        ("python3 -c 'import os; os.system(\"make\")'", "drops it"),
        ("! grep a f || ! grep b f", "only one of them"),
        ("gofmt -l .", "whatever it finds"),
        ("npx prettier --write .", "whatever it finds"),
        ("grep -qv TODO a", "without -v"),
        ('grep -q "$WORD" a', "every line if $WORD is not set"),
    ],
)
def test_what_cannot_be_made_to_fail_is_named(text, words):
    assert words in shell.weakness(text, "asserts")


@pytest.mark.parametrize(
    "text",
    [
        "a && exit 1 || exit 0",
        "make test || echo FAILED",
        "make test & wait",
        "test -f $OUT",
        "[[ $(wc -l < a) -lt 300 && $day > 2020-01-01 ]]",
        "! grep -P '\\d' a",
        "curl -fsS localhost",
        "npx prettier --check .",
        "git log | grep -q a",
        "node --test test/*.js",
        "python3 -c 'import a; a.b()'",
        "node -e 'process.exit(a === b ? 0 : 1)'",
        '[ -n "$a" ]',
    ],
)
def test_what_can_fail_has_no_warning(text):
    assert shell.weakness(text, "asserts") == ""


def test_a_denied_search_needs_something_to_search():
    assert "give grep a file" in shell.broken_test("cd src\n! grep -q 'TODO later'")
    for text in ("! grep -r TODO", "! grep TODO a", "! grep TODO < a", "! cat a | grep TODO", "a | { ! grep TODO; }"):
        assert shell.broken_test(text) == ""


@pytest.mark.parametrize(
    "text",
    [
        *('[[ $(cat a) != "*TODO*" ]]', '[[ $a == "*to do*" ]] && exit 1', "[[ $a==b ]]"),
        *('python -c "1==2"', "python3 -c 'import os; os.path.exists(\"a\")'"),
        *("uv run python - <<END\nassert(a == 1, 'no')\nEND", 'node -e "a===b"'),
        "node -e \"const a = require('./a'); a.b(1) === 'c;d';\"",
    ],
)
def test_an_answer_that_nothing_takes_is_refused(text):
    assert shell.broken_test(text)


def test_an_answer_that_is_taken_is_not():
    sound = ["[[ $a != *TODO* ]]", "python -c 'assert a == 1, \"no\"'", "python -c 'a == 1 or exit(1)'"]
    sound += ["node -e 'a === b || process.exit(1)'", "node -p 'a === b' | grep -q true", "node -e 'f(a === b)'"]
    sound += ["node -e 'const f = a => a === 1'", "python a.py -c 'a == 1'", 'echo python -c "1==2"']
    assert [text for text in sound if shell.broken_test(text)] == []


def found(text, folder, role="decides"):
    cwd = tempfile.mkdtemp(dir=folder)
    trace = Path(f"{cwd} MARK")
    done = subprocess.run(shell.command(text, role, trace), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, (text, done.stderr)
    return shell.doubts(text, role, trace, [done.stdout, done.stderr], Path(cwd))


def doubts(text, folder):
    return " ".join(doubt.text for doubt in found(text, folder))


def test_only_a_certain_doubt_takes_the_pass_away(tmp_path):
    runner = "sh -c 'echo 1 failed, 2 passed; exit 1'"
    (tmp_path / "runner").write_text("echo 1 failed, 2 passed; exit 1")
    (tmp_path / "idle").write_text("echo \"make: Nothing to be done for 'test'.\"")
    verdicts = {
        "fail": [
            f"{runner} | grep passed",
            "false & sleep 0.2",
            "printf 'sh ../runner\\necho done' > a.sh; sh a.sh",
        ],
        "error": [
            "echo 'Ran 0 tests in 0.000s' >&2",
            "echo '# tests 0' | tee log",
            "printf 'ok  \\tshop\\t0.1s [no tests to run]'",
            "echo '=== 2 skipped in 0.01s ==='",
            "mkdir test; echo \"make: 'test' is up to date.\"",
            "make() { :; }; mkdir test; echo test: > Makefile; make -s test",
            "find . -name '*.orig'",
            "npm() { echo '# tests 0'; }; cd . && npm ci && npm test",
            "mkdir test; echo test: > Makefile; sh ../idle",
        ],
        "pass": [
            f"{runner} | grep '2 passed'",
            f"{runner} | grep passed || true",
            f"! {runner} | grep Traceback",
            f"{{ {runner} || true; }} | grep passed",
            "sh -c 'echo wrong password; exit 1' | grep password",
            "false || true & sh -c 'exit 124' & sleep 0.2",
            "printf 'sh ../runner\\nsh ../runner | grep -c 1' > a.sh; sh a.sh",
            "echo 'No tests found, exiting with code 0'",
            "sh -c 'echo running 0 tests' -- --list",
            "echo 'Ran 0 tests in 0.000s' | grep 'Ran 0'",
            "echo '1 passed'; seq 20; echo 'running 0 tests'",
            "seq 9000; echo 'running 0 tests'",
            "echo '3 skipped'",
            "echo '> npm test --workspaces'; echo '# tests 0'",
            "pytest() { :; }; npm() { echo '# tests 0'; }; pytest -qq && npm test",
            "echo 'go test -run=NONE ./...'; printf 'ok  \\tshop\\t0.1s [no tests to run]'",
            "cargo() { echo running 0 tests; }; cargo test --doc",
            "printf '  Running unittests src/lib.rs (a)\\n  Running tests/ui.rs (b)\\nrunning 0 tests'",
            "mkdir test; echo test: a.ok > Makefile; sh ../idle",
            "printf 'sh ../runner\\nsh -c : --last-failed' > a.sh; sh a.sh",
            "touch lint; echo \"make: 'lint' is up to date.\"",
            "make() { :; }; mkdir dist; echo dist: > Makefile; make -s dist",
            "find . -name a || true",
            "find . -name a > list",
            "find . -name a -delete",
            "echo done",
        ],
    }
    for verdict, texts in verdicts.items():
        for text in texts:
            doubt = findings.gravest(found(text, tmp_path, "asserts"))
            assert (doubt.verdict if doubt else "pass") == verdict, text
    assert found("find . -name a", tmp_path, "decides") == []


def test_checks_that_are_all_excused_cannot_fail():
    assert shell.of_sole_checks(["npm test || true", "cd a && make || exit 0"])
    assert not shell.of_sole_checks(["docker compose down || true", "test -f pid && rm pid || true"])
    for text in ("npm test", "a || echo FAILED", "a && exit 1 || true", "a || true\nb", ""):
        assert not shell.of_sole_checks([text, "pytest || true"]), text


def test_a_success_that_proves_nothing_is_named(tmp_path):
    named = {
        "test -f a && sh a\necho done": 'never ran "sh a"',
        "test -f a && sh a\nsh -c :": 'never ran "sh a"',
        "command -v no-such >/dev/null && { cd .; no-such; }; true": 'never ran "no-such"',
        "sh -c :; if [ -f a ]; then grep -q x a; else echo skipped; fi": "never ran",
        "[ -d web ] || exit 0\nsh test.sh": "never ran",
        "for f in $(ls); do ! grep x $f; done": "never ran",
        "for f in *.js; do [ -e $f ] || continue; sh $f; done": "never ran",
        "find . -name a | while read f; do grep -q x $f || exit 1; done": "never ran",
        "mkdir a; [ ! -f a ]": "which is a folder",
        "touch a; if test -d a; then exit 1; fi": "which is a file",
        "! sh -c 'exit 1' 2>&1 | grep -q secret": "before its pipe",
        "sh -c 'echo 2 passed; exit 1' | grep passed": "before its pipe",
        "echo '=== 1 failed, 2 passed in 1s ==='": 'printed "1 failed, 2 passed',
        "echo 'no-such; true' > a.sh; sh a.sh": "not found",
        "echo 'Assertion failed: sum' >&2": 'printed "Assertion failed',
        "echo 'FAIL: 2 checks failed'": 'printed "FAIL: 2',
        "echo 'not ok 2 - sum'": 'printed "not ok',
        "echo 'TOKEN not set, skipping'": "may have checked nothing",
        "echo 'Skipped: no API_KEY'": "may have checked nothing",
        "printf 'set -e\\nfalse | tee log' > a.sh; sh a.sh": "tee hides a failure of false",
        "echo 'Ran 0 tests in 0.000s' >&2": "tested nothing",
        "echo FIXME > a; ! grep '(TODO|FIXME)' a": "with -E",
        "echo 'a  b' > a; if cat a | grep -q 'a[ ]+b'; then exit 1; fi": "with -E",
        "echo 'argv[1]' > a; ! grep -E 'argv[1]' a": "with -F",
        "mkdir a; echo x > a/b; ! grep x a 2>/dev/null": "with -r",
        "echo x > a.js; ! grep -r x . --include='**/*.js'": "for --include",
        "! grep -r x scr 2>/dev/null": "there is no scr",
        "touch .env; ! ls | grep .env": "with -A",
        "echo a > a; grep -qE 'b|' a": "any line",
        'echo a > a; : > b; grep -q "$(cat b)" a': "any line",
        '[ "$a" = "$b" ]': "two empty texts",
        "find . -name '*.ts' -exec sh {} +": "checked no file",
        "ls | xargs sh -c :": "checked no file",
        "false & sleep 0.2": "does not wait",
        "touch a; echo KEY > .env; ! grep -r KEY *": "skips files such as .env",
        "echo TODO > a; ! grep '/TODO/' a": "without the slashes",
        "mkdir src; touch src/a.js; ! ls src | grep src/a.js": "with find",
        "sh -c : --if-present": "no such script",
        "exec sh -c :; false a; sh -c :": "never ran",
        "printf 'false\\necho done' > a.sh; sh a.sh": "goes on after a failure",
        "! python3 -m nonsense": "could not do its work",
        "! sh -c 'echo Warning >&2' | grep -q Warning": "2>&1",
        "test -n \"$(sh -c 'echo a; exit 1')\"": "passed over a failure",
        "[[ $(sh -c 'echo a; exit 1' | head -1) != b ]]": "passed over a failure",
        "diff <(sh -c 'exit 1') <(sh -c 'exit 1')": "passed over a failure",
        "git init -q; echo '(' > a.sh; git ls-files '*.sh' | xargs -r sh -n": "new files",
        "git init -q; touch a b; git add a; for f in $(git ls-files); do sh $f; done": "new files",
        "printf 'a\\nTODO' > a; cat a | grep -v TODO": "without -v",
        "sh -c 'echo a; echo b' | grep -vq b || exit 1": "without -v",
        "echo \"make: 'test' is up to date.\"": ".PHONY",
        "make() { :; }; mkdir test; echo test: > Makefile; make -s test": ".PHONY",
        "echo '=== 2 skipped, 1 warning in 0.01s ==='": "skipped every test",
        "printf 'ok 1 - a # SKIP\\n# tests 1\\n# pass 0\\n# skipped 1'": "skipped every test",
        "printf 'Ran 2 tests in 0s\\n\\nOK (skipped=2)'": "skipped every test",
        "echo 'def test_a(): assert 0' > a.py; python3 a.py": "calls none",
        "sh -c 'echo npm notice' --if-present": "no such script",
        "echo 'import gone' > a.py; ! python3 a.py --bad": "only have crashed",
        "echo 'gone' > a.py; python3 a.py; test $? = 1": "only have crashed",
    }
    assert [text for text, words in named.items() if words not in doubts(text, tmp_path)] == []
    sound = [
        "echo '# FAIL:  0'; echo 'FAILED=0'; echo 'not ok 2 # TODO'; echo 'FAILED as expected'",
        "echo 'NOTE: no changes, skipping'; echo 'PORT not set, using 80'",
        "printf 'set -e\\necho a | tee log' > a.sh; sh a.sh",
        "printf 'set -eo pipefail\\nls | tee log' > a.sh; bash a.sh",
        "touch a; test -f a && sh a; true",
        "test -f a && rm a; test -f .env && . ./.env; sh -c :; test -f log && cat log; true",
        "if [ -f a ]; then sh a; fi; sh -c :",
        "if [ -f a ]; then sh a; else sh -c :; fi",
        "touch a; if grep -q x a; then sort a; exit 1; fi",
        "touch a; grep -l x a | while read f; do sort $f; exit 1; done",
        "touch a; for f in *; do grep -q x $f && exit 1; done; true",
        "sh -c :; if [ -f a ]; then sh a || true; fi",
        "for n in 1 2; do sh -c : && exit 0; done; sh -c :; exit 1",
        "if true; then sh -c 'exit 3' || test $? = 3; fi",
        "[ ! -f a ]; ! ls a | grep x; ! echo a | grep b; sh -c 'echo usage; exit 2' | grep -q usage",
        "yes ok | grep -q ok",
        "echo 'evaluate a' > a; ! grep 'eval()' a; ! grep 'a || b' a; grep -q 'a*l' a; ! grep -s x b",
        'a=1; [ "$a" = "$a" ]; echo > a; grep -q "^$" a; ls | xargs sh -n; sleep 1 &',
        "while ! sh -c :; do test $n -lt 5; done",
        "if true; then :; else echo no && exit 1; fi",
        "printf 'set -e\\nsh -c :\\necho done' > a.sh; sh a.sh",
        '[ "$(echo x >> a)" = "$b" ]; test $(wc -l < a) = 1',
        "! sh -c 'echo 1 failed; exit 1'",
        'echo a > a; test -n "$(cat a)"; [ -n "$(diff a /dev/null)" ]; diff <(sort a) <(grep a a)',
        "grep -q usage <(sh -c 'echo usage; exit 2'); test \"$(sh -c 'echo a; exit 2')\" = a",
        'git init -q; touch a .env; git add a; git ls-files a | xargs sh; test -z "$(git ls-files .env)"',
        "git init -q; touch a; git ls-files -co --exclude-standard | xargs sh",
        "printf 'a\\n\\n' > a; cat a | grep -v b; cat a | grep -qv '^$'; sh -c 'echo a; echo b' | grep -v b",
        "echo \"make: 'dist' is up to date.\"; echo '2 skipped, 5 checked'",
        "printf 'Ran 3 tests in 0s\\n\\nOK (skipped=2)'",
        "echo '1 passed, 2 skipped in 0.01s'",
        "printf '# pass 1\\n# fail 0\\n# skipped 1' | tail -2",
        "printf 'def test_a(): pass\\ntest_a()' > a.py; python3 a.py",
        "! python3 -c 'import gone'; echo 'exit(2)' > a.py; ! python3 a.py",
        "echo '0 failed, 3 passed'; echo 'running 0 tests'; echo 'ok 1 - retries 2 failed jobs'",
    ]
    assert [text for text in sound if doubts(text, tmp_path)] == []


@pytest.mark.parametrize(
    ("lines", "is_certain"),
    [
        (["cd test", "node a.js"], True),
        (["npm ci && export CI=1", "npm test"], True),
        (["./build.sh", "./check.sh"], False),
        (["make build", "test -f a"], False),
        *((lines, None) for lines in (["cd a &&", "npm test"], ["CI=1", "npm test"], ["pytest -q", "test"])),
        *((lines, None) for lines in (["docker run a", "npm test"], ["sh -c 'cd a;", "npm test'"])),
        *((lines, None) for lines in (["shellcheck", "a.sh", "b.sh"], ["eslint", "--fix", "./src"])),
    ],
)
def test_a_command_that_yaml_joined_to_another_is_found(lines, is_certain):
    lost = shell.folded(" ".join(lines), "\n  ".join([">", *lines]))
    assert (lost and lost.is_certain) == is_certain


def in_double_quotes(text):
    return re.sub(r'(["$`\\])', r"\\\1", text)


# Each goes on to something that succeeds.
SURROUNDINGS = [
    lambda text: f"{text}; true",
    lambda text: f"true\n{text}\ntrue",
    lambda text: f"( {text} ) && true",
    lambda text: f"{{ {text}; }} || exit 1",
    lambda text: f"{{ {text}; }} | cat",
    lambda text: f"( {text} ) | xargs true",
    lambda text: f"for name in a b; do {text}; done",
    lambda text: f"if true; then {text}; fi",
    lambda text: f"if ! ( {text} ); then exit 1; fi",
    lambda text: f"echo a | while read line; do {text}; done",
    lambda text: f"f{len(text)}() {{ {text}; }}; f{len(text)} && true",
    lambda text: f"( {text} ) || echo FAILED",
    lambda text: f"( {text} ); status{len(text)}=$?",
    lambda text: f"( {text} ) & wait",
    lambda text: f"sh -c {shlex.quote(text)}",
    lambda text: f'bash -c "{in_double_quotes(text)}"',
]


def surrounded(text, surroundings):
    for surround in surroundings:
        text = surround(text)
    return text


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(SURROUNDINGS), min_size=1, max_size=3))
def test_a_failure_counts_however_it_is_surrounded(tmp_path, surroundings):
    assert status(surrounded("true", surroundings), tmp_path, "asserts") == 0
    assert status(surrounded("false", surroundings), tmp_path, "asserts") != 0


def test_a_count_of_what_crashed_is_no_pass(tmp_path):
    crash = "python3 -c 'import gone'"
    for text in (
        f'test "$({crash} | wc -l)" -eq 0',
        f"{crash} | wc -l | grep -qx 0",
        f"n=$({crash} | grep -c E); [ $n = 0 ]",
    ):
        assert findings.gravest(found(text, tmp_path)).verdict == "fail", text
    [budget] = found("test $(sh -c 'echo a; exit 1' | wc -l) -le 3", tmp_path)
    assert budget.verdict == "pass"
    for text in ("test $(echo a | grep b | wc -l) = 0", f"test $({crash} | wc -l || true) = 0"):
        assert found(text, tmp_path) == []


def test_a_search_that_finds_nothing_leaves_it_to_the_test_of_its_answer(tmp_path):
    (tmp_path / "f").write_text("a\n")
    holding = ['n=$(grep -c b f); [ "$n" = 0 ]', 'x="$(cat f | grep b)"\ntest -z "$x"']
    holding.append("n=$(grep -c b f)\nif [ $n -gt 0 ]; then exit 1; fi")
    broken = ["n=$(grep -c a f); [ $n = 0 ]", 'n=$(grep -c a gone); [ "$n" != 1 ]', "n=$(grep -c b f); echo $n"]
    broken.append('x=$(grep b f); [ "$x" != old ]')
    assert [text for text in holding + broken if status(text, tmp_path, "asserts") == 0] == holding


def test_a_stack_trace_and_a_script_of_a_package_that_loses_a_failure_are_named(tmp_path):
    logs = "python3 -c 'import traceback\ntry: 1/0\nexcept Exception: traceback.print_exc()'"
    assert 'stack trace of "ZeroDivisionError' in doubts(logs, tmp_path)
    assert 'stack trace of "Error: down"' in doubts("printf 'Error: down\\n    at m (a.js:1)\\n' >&2", tmp_path)
    assert doubts(f"{logs}; echo 3 passed", tmp_path) == ""
    tasks = '{"scripts": {"check": "lint; tsc", "build": "rm -rf a; tsc && b", "test": "c"}}'
    start = f"npm() {{ :; }}; echo '{tasks}' > package.json; npm run"
    assert '"check", which goes on after a failure' in doubts(f"{start} check", tmp_path)
    assert 'gives "test" to the script "build"' in doubts(f"{start} build test", tmp_path)
    assert doubts(f"{start} build -- test", tmp_path) == ""
