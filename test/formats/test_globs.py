import pytest

from claude_canary.errors import CanaryError
from claude_canary.formats import documents, globs


@pytest.mark.parametrize(
    ("pattern", "matching", "others"),
    [
        ("*.ts", ["a.ts", ".ts", "é\n.ts"], ["src/a.ts", "a.tsx", "a.TS"]),
        ("src/**", ["src/a", "src/.b/c"], ["src", "srcs/a", "src/../a"]),
        ("**/a/**/b", ["a/b", "x/a/y/z/b"], ["a/b/c", "xa/b"]),
        ("a**b/?", ["ab/c", "axb/é"], ["a/b/c", "ab/cd", "ab/."]),
        ("./src/*", ["src/a"], ["src/", "src/a/b"]),
        ("[a-c][!0-9][[:upper:]_][]]", ["bxÉ]", "a._]"], ["d.A]", "a1A]", "axa]"]),
        ("{a,b/{c,d}}.{js,}", ["a.js", "b/d."], ["b.js"]),
        ("{08..12..2}{c..a}", ["08a", "12c"], ["8a", "09a", "10d"]),
        ("{a}${b,c}[d@(e", ["{a}${b,c}[d@(e"], ["a$bd"]),
        ("\\*\\{a,b\\}", ["*{a,b}"], ["x{a,b}", "*a"]),
        ("@(a|b)?(c)+(d|ef)*(g)", ["ad", "bcefdgg"], ["a", "accd", "abd"]),
        ("src/!(*.test).ts", ["src/a.ts", "src/a.testy.ts"], ["src/a.test.ts"]),
        ("!docs/**", ["src/a"], ["docs/a"]),
        ("!!a", ["a"], ["b"]),
        ("Bash(rm *)", ["Bash(rm a)"], ["Bash(ls)"]),
        ("#*#", ["#a#"], ["a"]),
    ],
)
def test_matches(pattern, matching, others):
    assert [path for path in matching + others if globs.matches(pattern, path)] == matching


@pytest.mark.parametrize(
    ("pattern", "path"),
    [
        ("b" + "*a" * 100, "a" * 250),
        ("b" + "+(" * 10 + "a|aa" + ")" * 10, "a" * 250),
        ("**/a/" * 50 + "b", "a/" * 200),
    ],
    ids=["stars", "groups", "folders"],
)
def test_patterns_that_would_backtrack_for_years_end(pattern, path):
    assert not globs.matches(pattern, path)


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("{a,b}" * 40, "braces expand past the limit"),
        ("{1..999999999999}", "braces expand past the limit"),
        ("a" * 2000, "over the limit of 1,024 characters"),
        ("@(" * 11 + ")" * 11, "nested deeper"),
        ("*(!(a))", "not supported"),
    ],
    ids=range(5),
)
def test_a_refused_pattern_is_reported_with_its_line(pattern, message):
    with pytest.raises(CanaryError, match=f"a.yml:2: cannot use the pattern .*{message}"):
        globs.as_glob(documents.parse(f"\n'{pattern}'", "a.yml", "yaml"), "allow")
