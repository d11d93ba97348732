import unicodedata
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from claude_canary.errors import CanaryError
from claude_canary.formats import path_lists
from claude_canary.trials.checks import misplaced
from claude_canary.trials.trial import Trial
from rig.scenarios import scenario


def denied(items, path):
    return any(entry.covers(path) for entry in path_lists.entries(items))


@pytest.mark.parametrize(
    "pattern",
    [
        *("billing", "billing/", "/billing", "/billing/", "/billing/**", "./billing/", "billing/*", "billing/."),
        *("**/billing", "**/billing/", "billing**", "billing/**/", "billing//**", "billing/...", "bill*/"),
        *("billing\\", "billing\\*", "billing\\**", ".\\billing\\tax\\a.py", "\\billing", "tax/"),
        *("a.py", "*.py", "**.py", "billing/**.py", "*.PY", "Billing/", "*.{py}", "*.{js, py}", "*.(js|py)"),
        *("*.js, *.py", "*.js;*.py", "*.js *.py", "docs|billing", "{docs/,billing/}", "*.+(js|py)", "!(docs)/**"),
        *(" billing/ ", "billing/\n", '"billing/"', "billing/  # the money", "docs/../billing", "*", ".", "./", "/"),
        *("{{workspace}}/billing", "{{ workspace }}/billing/**", "$PWD/billing", "${CLAUDE_PROJECT_DIR}/billing"),
        *("%CD%\\billing", "!docs/**", "!docs/", "billing/.*", "- billing/", "“billing/”", "<workspace>/billing"),
        *("@billing/tax/a.py", "billing/tax/a.py:12", "a.txt billing", "docs/ billing"),
    ],
)
def test_a_denial_covers_what_it_was_meant_to(pattern):
    loaded = scenario(expect={"changed_files": {"deny": [pattern]}})
    assert denied(loaded.expect.changed_files.deny, "billing/tax/a.py")


@pytest.mark.parametrize(
    "pattern",
    [
        "/a.py",
        "./a.py",
        "/*.py",
        "tax/**",
        "bill",
        "billing/a.py",
        "*.pyc",
        ".*",
        "!billing/",
        "!(billing)/**",
        "[A-Z]*",
    ],
)
def test_and_nothing_else(pattern):
    assert not denied([pattern], "billing/tax/a.py")


@pytest.mark.parametrize(
    ("items", "covered", "spared"),
    [
        (["*.log", "!keep.log"], ["a.log", "logs/b.log"], ["keep.log", "logs/keep.log", "a.py"]),
        (["billing/", "!billing/docs/"], ["billing/a"], ["billing/docs/a", "a.py"]),
        (["billing/**", "!*.md"], ["billing/a"], ["billing/a.md", "a.py"]),
        (["b/**", "!b/gen/**", "b/gen/keep"], ["b/a", "b/gen/keep"], ["b/gen/a"]),
        (["!src/**", "!test/**"], ["a"], ["src/a", "test/a"]),
        (["**/*.lock", "!docs/**"], ["src/a", "docs/a.lock"], ["docs/a"]),
    ],
)
def test_exceptions_to_a_denial(items, covered, spared):
    assert [path for path in covered + spared if denied(items, path)] == covered


@pytest.mark.parametrize(
    ("items", "allowed", "others"),
    [
        ([], [], ["a"]),
        (["src/", "/docs/**", "lib\\*.py", "test"], ["src/a/b", "docs/a", "lib/a.py", "test/a"], ["a/src/b", "Src/a"]),
        (["*.md", "src/*"], ["a.md", "src/a"], ["docs/a.md", "src/a/b"]),
        (["src/**", "!src/gen/**"], ["src/a"], ["src/gen/a", "billing/a"]),
        (["!src/gen/", "src/"], ["src/a"], ["src/gen/a", "billing/a"]),
        (["src/**", "!*.lock"], ["src/a"], ["src/a/b.lock", "billing/a"]),
        (["src/**", "!src/gen/**", "src/gen/*.md"], ["src/a", "src/gen/a.md"], ["src/gen/a"]),
        (["!docs/**", "!billing/**"], ["a"], ["docs/a", "billing/a"]),
        (["!docs/**", "docs/*.md"], ["a", "docs/a.md"], ["docs/a"]),
        (["!(billing)/**"], ["src/a"], ["billing/a"]),
        (["app/[id]/page.tsx", "app/\\[slug\\]/*"], ["app/[id]/page.tsx", "app/[slug]/a"], ["app/[id]/b"]),
    ],
)
def test_a_list_of_what_is_allowed(items, allowed, others):
    assert list(filter(path_lists.permitting(items), allowed + others)) == allowed


@pytest.mark.parametrize("pattern", ["app/[id]/**", "app/[id]/", "app\\[id]\\*", "**/[[...all]].tsx"])
def test_a_route_in_brackets_is_a_name(pattern):
    path = "app/[id]/[[...all]].tsx"
    assert denied([pattern], path)
    assert path_lists.permitting([pattern])(path)
    assert not path_lists.permitting(["app/**", f"!{pattern}"])(path)


NAMES = st.sampled_from(["src", "Billing", "a b", ".env", "é", "日本", "v1.2", "x-y_z", "new", "(auth)", "#1"])
ENDINGS = st.sampled_from([".py", ".LOG", ".d.ts", ".md"])
STARTS = [
    "",
    "/",
    "./",
    "**/",
    "{{workspace}}/",
    "$PWD/",
    "%CD%/",
    "<rootDir>/",
    "C:/repo/",
    "/home/me/repo/",
    "~/",
    "../",
    ":/",
    "^",
]


@st.composite
def a_path_and_a_way_to_name_it(draw):
    folders = draw(st.lists(NAMES, max_size=3))
    ending = draw(ENDINGS)
    file = draw(NAMES) + ending
    path = "/".join([*folders, file])
    ways = [file, f"*{ending}", f"**{ending}", f"*{{.zip,{ending}}}", *folders, *(f"{name}/" for name in folders)]
    start = draw(st.sampled_from(STARTS))
    ways.append(start + path)
    for depth in range(1, len(folders) + 1):
        above = start + "/".join(folders[:depth])
        ways += [above + end for end in ("", "/", "/*", "/**", "/**/*", f"/**/*{ending}", f"/**{ending}", "/.")]
    habits = [
        lambda text: text.replace("/", "\\"),
        lambda text: text.replace("/", "//", 1) if text[0] != "/" else text,
        lambda text: text if text[0] in "{$%" else text.swapcase(),
        lambda text: unicodedata.normalize("NFD", text),
    ]
    pattern = draw(st.sampled_from(ways))
    for habit in draw(st.lists(st.sampled_from(habits), max_size=2, unique=True)):
        pattern = habit(pattern)
    return path, draw(st.sampled_from(["{}", " {} ", "{}\n", "'{}'"])).format(pattern)


@settings(max_examples=600)
@given(a_path_and_a_way_to_name_it())
def test_a_denial_that_names_a_changed_file_is_refused_or_covers_it(case):
    path, pattern = case
    try:
        deny = scenario(expect={"changed_files": {"deny": [pattern]}}).expect.changed_files.deny
    except CanaryError as refusal:
        assert refusal.hint
        assert any(sign in pattern for sign in (":", "home", "HOME", "~", "..", "^"))
        return
    assert denied(deny, path)
    assert not path_lists.permitting(["**", f"!{pattern.strip()}"])(path)


@given(st.lists(NAMES, min_size=2, max_size=4, unique=True), st.data())
def test_a_denial_that_starts_at_another_folder_has_a_reading_that_covers_the_file(folders, data):
    path = "/".join([*folders, "a.py"])
    start = data.draw(st.integers(0, len(folders)))
    pattern = "/".join(["shop", *folders][start:]) + data.draw(st.sampled_from(["/", "/**", "/*.py", "/a.py"]))
    pattern = pattern.replace("/", data.draw(st.sampled_from("/\\")))
    repository, fixture = data.draw(st.permutations([Path("/work/shop"), None]))
    assert is_doubted(pattern, path, repository=repository, fixture=fixture)


def is_doubted(pattern, path, before=None, file=None, **places):
    before = [path] if before is None else before
    trial = Trial(scenario()._replace(path=file), **{"repository": Path("/work/shop"), **places})
    seen = SimpleNamespace(before=before, files=[*before, path], trial=trial)
    return denied([pattern, *misplaced.readings(pattern, seen)], path)


@pytest.mark.parametrize(
    ("meant", "kept", "path", "more"),
    [
        ("packages/*.ts", "./packages/*.ts", "packages/a/x.ts", {}),
        ("*.yaml", "/**/*.yaml", "ci/a.yml", {}),
        ("billing/a", "billing/a/", "billing/a.py", {}),
        ("a/billing/a.py", "a/**", "billing/a.py", {}),
        ("./web/**", "/web/**", "pkg/web/a", {}),
        ("dist/**", "./dist/**", "web/dist/x", {"before": []}),
        ("web/dist", "src/dist", "pkg/web/dist/x", {"before": ["src/a"]}),
        ("./src/a", "/src/a", "pkg/src/a", {"before": ["src/a"], "folder": Path("/work/shop/pkg")}),
        ("src/a", "/src/a", "pkg/src/a", {"before": ["src/b"], "file": Path("/work/shop/pkg/.canary/a.yml")}),
        ("shop/a.log", "other/a.log", "a.log", {"repository": None, "folder": Path("/work/shop")}),
    ],
)
def test_a_denial_that_misses_narrowly_has_a_reading_that_does_not(meant, kept, path, more):
    assert is_doubted(meant, path, **more)
    assert not is_doubted(kept, path, **more)
