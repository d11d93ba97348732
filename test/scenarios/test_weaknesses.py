import pytest

from claude_canary.errors import CanaryError
from claude_canary.scenarios import weaknesses
from claude_canary.scenarios.loading import load_scenario
from claude_canary.validation.checking import check


def warnings(tmp_path, text):
    path = tmp_path / "a.canary.yml"
    path.write_text(f"version: 1\nname: a\nprompt: Go.\n{text}\n")
    return check(path).warnings


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("expect:\n  screen_contains: [Go]\nterminal: true\nscript: []", "is in a prompt"),
        ("script: [{text: a, usage: {input_tokens: 9}}]\nregressions: {max_total_tokens_increase_pct: 5}", "usage"),
        ("stability:\n  min_pass_rate: 0", "any rate"),
        ("limits:\n  min_cache_read_share: 0\nscript: []", "any share"),
        ("expect:\n  requests: [{model: '*'}]\nscript: []", "any model"),
        ("expect:\n  file_contains: [{path: a, text: ''}]", "no text"),
        ("expect:\n  file_matches: [{path: a, pattern: '.*'}]", "any text"),
        ("expect:\n  changed_files: {allow: ['**']}", "every change"),
        ("expect:\n  changed_files: {deny: [a, src/, '!src/**']}", "forbids nothing"),
        ("verify:\n  commands: [node a.js\n    npm test]", "YAML joins"),
        ("setup:\n  commands: [./a.sh\n    ./b.sh]\nlimits: {max_tool_calls: 1}", "YAML joins"),
        ("verify:\n  commands: [make test || true]", "whatever it finds"),
        ("verify:\n  commands: ['ls @(a|b); false | tee log']", "cannot read"),
        ("setup:\n  commands: ['npm ci; npm run build']\nlimits: {max_tool_calls: 1}", "goes on after a failure"),
    ],
)
def test_what_proves_less_than_it_seems_is_named_with_its_line(tmp_path, text, words):
    (warning,) = warnings(tmp_path, text)
    assert "a.canary.yml:5: " in warning
    assert words in warning


@pytest.mark.parametrize(
    "text",
    [
        "verify: {commands: ['rm a || true; make test', 'make || { echo failed; exit 1; }', 'make; echo ok']}",
        "verify: {commands: ['if test -f a; then exit 1; fi', 'true', 'test -f a && echo yes']}",
        "verify: {commands: [git diff --exit-code, 'find . -name a | grep -q .', test -f $HOME/a]}",
        "setup: {commands: ['pkill old; start new', 'a && b', 'a; b || true']}\nlimits: {max_tool_calls: 1}",
        "expect: {claude_output_matches: ['a|b', '^$', 'a\\|', '.+', '(?s)^(?!.*a)', '[[:digit:]]+']}",
        'expect: {file_contains: [{path: a, text: "\\t"}]}',
        "verify: {commands: ['! grep -E \"a|b\" a', '! grep -v ok a', 'a & b; kill $!; wait', 'a || b && c']}",
        "verify: {commands: ['[ a = b ]', '[ \"$(grep a=b c)\" ]', 'test -f a > log', 'npm test a=b']}",
        "expect:\n  claude_output_contains:\n    - Fixes # a comment\n    - 'Closes #12'",
        "regressions: {max_total_tokens_increase_pct: 10}",
        "expect: {changed_files: {allow: ['**'], deny: [src/, '!src/gen/', '*.log', '!x.log']}}",
        "expect: {changed_files: {allow: ['*', '**/*.py'], deny: ['src/**', '!src/*/**']}}",
        "expect:\n  claude_output_absent:\n    - a - b\n      c\n    - |\n      a\n      - b",
    ],
)
def test_a_sound_scenario_has_no_warning(tmp_path, text):
    assert warnings(tmp_path, text) == []


@pytest.mark.parametrize("text", ["", "script: []", "expect: {files_absent: []}\nverify: {commands: []}"])
def test_a_scenario_with_no_check_is_told_so(tmp_path, text):
    assert warnings(tmp_path, text) == [weaknesses.NO_CHECK]


@pytest.mark.parametrize(
    "text",
    [
        "expect:\n  claude_output_contains: ['']",
        *(f"expect:\n  claude_output_matches: ['{one}']" for one in ("done|", "a || b", r"\d*", "(ok)?", "(?!error)")),
    ],
)
def test_what_holds_of_anything_is_refused(tmp_path, text):
    path = tmp_path / "a.canary.yml"
    path.write_text(f"version: 1\nname: a\nprompt: Go.\n{text}\n")
    with pytest.raises(CanaryError, match=r"yml:5: .*any (text|rate)"):
        load_scenario(path)


def test_a_text_that_a_comment_cuts_short_is_named(tmp_path):
    [warning] = warnings(tmp_path, "expect:\n  claude_output_contains:\n    - Fixes #12")
    assert 'a.canary.yml:6: claude_output_contains: "Fixes" ends before #12' in warning


@pytest.mark.parametrize(
    ("command", "cure"),
    [
        ('[ "$(cat a)"=="x" ]', "a space on each side"),
        ("if test $a=b; then make; fi", "a space on each side"),
        ("[ $(grep -c TODO a) > 5 ]", "-gt"),
    ],
)
def test_a_test_that_compares_nothing_is_refused(tmp_path, command, cure):
    path = tmp_path / "a.canary.yml"
    path.write_text(f"version: 1\nname: a\nprompt: Go.\nverify:\n  commands: ['{command}']\n")
    with pytest.raises(CanaryError, match=f"yml:5: .*{cure}"):
        load_scenario(path)
