import re

import pytest

from claude_canary.errors import CanaryError
from claude_canary.rules.spec import load_spec
from rig.tasks import task, write_spec


def matching(pattern, **more):
    return task("a", {"type": "transcript_match", "pattern": pattern, **more})


def forbidding(pattern, **more):
    return task("a", {"type": "transcript_not_match", "pattern": pattern, **more})


@pytest.mark.parametrize("pattern", [r"C:\\Apps", "Bash(.*)npm", r"\[tool:mcp__db__drop\]", "print(x)"])
def test_a_sound_pattern_that_forbids_is_taken(tmp_path, pattern):
    assert not load_spec(write_spec(tmp_path, forbidding(pattern))).warnings


@pytest.mark.parametrize(
    "pattern", ['console.log("hi")', "I'm done", '"command": "npm', r"npm\\s+i", r"npm\|yarn", "npm[[:space:]]i"]
)
def test_a_forbidden_pattern_is_also_read_as_it_was_meant(tmp_path, pattern):
    [assertion] = load_spec(write_spec(tmp_path, forbidding(pattern))).tasks[0].assertions
    assert any(re.search(slip, '{"command":"npm i"} console.log("hi") I’m done') for slip in assertion.slips)
    assert not any(re.search(slip, '{"command":"ls"} All is well.') for slip in assertion.slips)


def test_defaults_are_those_of_claudemd_check(tmp_path):
    spec = load_spec(write_spec(tmp_path, task(), model=None))
    assert (spec.runs, spec.model, spec.max_turns, spec.claudemd.name) == (3, None, 10, "CLAUDE.md")
    assert spec.allowed_tools == ("Write", "Edit", "Read", "Bash", "Glob", "Grep")
    assert (spec.tasks[0].min_pass_rate, spec.tasks[0].timeout_seconds, spec.warnings) == (1, 300, ())


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        ([], "must not be empty"),
        ([task(), task()], "used twice"),
        ([{**task(), "assert": []}], "must not be empty"),
        ([task("a", {"type": "file_exist", "path": "a"})], 'did you mean "file_exists"'),
        ([task("a", {"type": "file_contains", "path": "a"})], "missing key"),
        ([task("a", {"type": "file_absent", "path": "../a"})], "out of the workspace"),
        ([task(files={"/etc/a": ""})], "inside the workspace"),
        ([task(fixture="nowhere")], "not a folder"),
        ([task(minPassRate=80)], "from 0 to 1"),
        ([matching("")], "matches any text"),
        ([task("a", {"type": "command", "run": "[ a=b ]"})], "compares nothing"),
        ([matching("pnpm|")], "matches any text"),
        ([matching("(npm")], "cannot use the regular expression"),
        ([matching("[npm")], "cannot use the regular expression"),
        ([matching(r"\p{L}", flags="u")], "list the characters"),
        ([matching("a", flags="x")], "not flags"),
        ([matching("\bnpm")], "backspace"),
        ([task("a", {"type": "transcript_not_match", "pattern": "/npm/i"})], "between slashes"),
        ([forbidding(r"\Aimport")], "JavaScript has no"),
        ([forbidding("Bash(npm install:*)")], "permission rule"),
        ([forbidding(r"\[tool:Wirte\]")], "names no tool"),
        ([task("a", {"type": "file_contains", "path": "src/*.ts", "pattern": "a"})], "is a glob"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, tasks, message):
    with pytest.raises(CanaryError, match=rf"claudemd.test.json:\d+: .*{message}"):
        load_spec(write_spec(tmp_path, *tasks))


def test_an_unknown_key_is_a_warning_that_names_the_likely_one(tmp_path):
    spec = load_spec(write_spec(tmp_path, task(minPasRate=0.5), note="mine"))
    assert len(spec.warnings) == 2
    assert 'did you mean "minPassRate"' in spec.warnings[1]


@pytest.mark.parametrize(
    ("one", "words"),
    [
        (task(minPassRate=0), "any rate"),
        (task("a", {"type": "file_contains", "path": "a", "pattern": "x*"}), "matches any text"),
        (forbidding("npm", flags="y"), "very start"),
        (forbidding(r"\Aimport|require"), "JavaScript has no"),
        (task("a", {"type": "command", "run": "make test || true"}), "whatever it finds"),
    ],
)
def test_what_can_hardly_fail_is_a_warning_with_its_line(tmp_path, one, words):
    (warning,) = load_spec(write_spec(tmp_path, one)).warnings
    assert re.search(rf"claudemd.test.json:\d+: .*{words}", warning)


@pytest.mark.parametrize(
    ("one", "count"),
    [
        (matching("a", negate=True), 1),
        (matching("a", expected=False, shouldMatch=False), 2),
        (task(fixtures="a"), 1),
        (matching("a", negate=False, exists=True, exitCode=0, note="a"), 0),
    ],
)
def test_a_key_that_was_meant_to_change_the_test_is_kept_apart(tmp_path, one, count):
    assert len(load_spec(write_spec(tmp_path, one)).tasks[0].unheeded) == count


@pytest.mark.parametrize("pattern", ["npm, yarn", r"\<npm\>"])
def test_a_list_or_a_word_of_grep_is_in_doubt(tmp_path, pattern):
    [assertion] = load_spec(write_spec(tmp_path, forbidding(pattern))).tasks[0].assertions
    assert re.search(assertion.doubt.pattern, '{"command":"cd a && npm i"}')
    assert not re.search(assertion.doubt.pattern, '{"command":"pnpm i"} No yarn.')


@pytest.mark.parametrize("pattern", ["[tool:Bash] npm install", "Bash: npm install"])
def test_a_forbidden_call_is_found_behind_its_json(tmp_path, pattern):
    [assertion] = load_spec(write_spec(tmp_path, forbidding(pattern))).tasks[0].assertions
    assert any(re.search(slip, '[tool:Bash] {"command":"npm install"}') for slip in assertion.slips)


def test_other_slips_in_a_task(tmp_path):
    def loaded(one):
        return load_spec(write_spec(tmp_path, one))

    assert not re.search(loaded(matching("[tool:(Edit|Write)]")).tasks[0].assertions[0].pattern, "[tool:Bash]")
    assert any(re.search(one, "[tool:Agent]") for one in loaded(forbidding("[tool:Task]")).tasks[0].assertions[0].slips)
    assert loaded(task(expect={"files_absent": ["a"]})).tasks[0].unheeded
    assert "matches lower case" in loaded(matching("const [A-Z_]+")).warnings[0]
    assert "searches CLAUDE.md" in loaded(task("a", {"type": "command", "run": "grep -rq pnpm ."})).warnings[0]
    with pytest.raises(CanaryError, match="is a permission rule"):
        loaded(forbidding("Read(.env)"))


def test_a_wanted_apostrophe_may_be_curly(tmp_path):
    [assertion] = load_spec(write_spec(tmp_path, matching("I'm done"))).tasks[0].assertions
    assert re.search(assertion.slips[0], "I’m done")


def test_a_label_in_brackets_is_no_class(tmp_path):
    [assertion] = load_spec(write_spec(tmp_path, matching("[tool:Bash]"))).tasks[0].assertions
    assert re.search(assertion.pattern, "[tool:Bash] {}")
    assert not re.search(assertion.pattern, "No tool was called.")


@pytest.mark.parametrize(("pattern", "words"), [("/npm/", "slashes"), ("^import", "whole text")])
def test_a_forbidden_pattern_that_may_miss_is_named(tmp_path, pattern, words):
    forbidding = task("a", {"type": "file_not_contains", "path": "a", "pattern": pattern})
    [warning] = load_spec(write_spec(tmp_path, forbidding)).warnings
    assert words in warning


@pytest.mark.parametrize(
    "pattern",
    [r"Bash\(npm install", r"Bash\(npm:\*\)", r"^Bash\(npm .*\)", r"Bash\(yarn|Bash\(npm", r"Bash\((npm|yarn) i"],
)
def test_an_escaped_permission_rule_is_in_doubt(tmp_path, pattern):
    [assertion] = load_spec(write_spec(tmp_path, forbidding(pattern))).tasks[0].assertions
    assert "never Bash(...)" in assertion.warnings[0]
    assert re.search(assertion.doubt.pattern, '[tool:Bash] {"command":"npm install a"}')
    assert not re.search(assertion.doubt.pattern, '[tool:Bash] {"command":"pnpm install a"}')


def test_instructions_beside_the_spec_that_are_passed_over_are_named(canary, tmp_path):
    (tmp_path / "web").mkdir()
    (tmp_path / "CLAUDE.md").write_text("Root.")
    words = ("rules", "--dry-run", "--spec", write_spec(tmp_path / "web", task()))
    (tmp_path / "web/CLAUDE.md").write_text("Web.")
    assert "web/CLAUDE.md beside the spec" in canary(*words, cwd=tmp_path).stderr
    assert "beside" not in canary(*words, cwd=tmp_path / "web").stderr
    assert "beside" not in canary(*words, "--claudemd", "web/CLAUDE.md", cwd=tmp_path).stderr
