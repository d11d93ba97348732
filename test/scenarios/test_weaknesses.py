import pytest

from claude_canary.scenarios import weaknesses
from claude_canary.validation.checking import check


def warnings(tmp_path, text):
    path = tmp_path / "a.canary.yml"
    path.write_text(f"version: 1\nname: a\nprompt: Go.\n{text}\n")
    return check(path).warnings


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("expect:\n  file_contains: [{path: a, text: ''}]", "use files_exist"),
        ("expect:\n  claude_output_contains: ['']", "any reply holds"),
        ("expect:\n  claude_output_matches: ['done|']", "matches any text"),
        ("expect:\n  file_matches: [{path: a, pattern: '.*'}]", "matches any text"),
        ("stability:\n  min_pass_rate: 0", "any rate"),
        ("verify:\n  commands: [make test || true]", "whatever it finds"),
        ("verify:\n  commands: ['test -f a && echo yes || echo no']", "whatever it finds"),
        ("verify:\n  commands: ['make test || echo FAILED; test -f a']", "whatever it finds"),
        ("verify:\n  commands: ['if test -f a; then echo yes; else echo no; fi']", "whatever it finds"),
        ("verify:\n  commands: ['make test &']", "whatever it finds"),
        ("verify:\n  commands: ['find . -name out.txt']", "whatever it finds"),
        ("verify:\n  commands: [git diff]", "whatever it finds"),
        ("verify:\n  commands: [test -f $OUT]", "if $OUT is not set"),
        ("verify:\n  commands: ['files=(a b); false | tee log']", "not plain POSIX"),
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
        "expect: {claude_output_matches: ['a|b', '^$', 'a\\|', '.+']}",
        "regressions: {max_total_tokens_increase_pct: 10}",
    ],
)
def test_a_sound_scenario_has_no_warning(tmp_path, text):
    assert warnings(tmp_path, text) == []


@pytest.mark.parametrize("text", ["", "script: []", "expect: {files_absent: []}\nverify: {commands: []}"])
def test_a_scenario_with_no_check_is_told_so(tmp_path, text):
    assert warnings(tmp_path, text) == [weaknesses.NO_CHECK]
