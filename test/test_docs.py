"""The manual agrees with the program. Its scripted examples run in test/e2e/test_docs.py."""

import re
import shlex
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

import pytest

import claude_canary
import write_reference
from claude_canary.cli import main
from claude_canary.cli.commands.schema import FORMATS
from claude_canary.errors import CanaryError
from claude_canary.formats import documents
from claude_canary.validation import checking
from rig import ROOT
from rig.docs import PAGES, blocks, example_files, prose
from rig.formats import SCHEMA_OF_KIND, validator
from rig.reports import save_json
from rig.scenarios import write_scenario

SKILLS = sorted(ROOT.glob("skills/*/SKILL.md"))
START = re.compile(r'(?:^|(?<=[\s(]))(?:(?:\S*bin/)?(?:claude-)?canary"?|(claudemd-check)) (?=[a-z-])')


def named(page):
    return page.relative_to(ROOT).as_posix()


def commands_in(line):
    """The arguments of each `canary` in a line of shell."""
    line = re.sub(r"(^|\s)# .*", "", line)
    for start in START.finditer(line):
        if not re.search(r"(^|[&|;(]|\w=\S*|test/isolated)\s*$", line[: start.start()]):
            continue
        rest = line[start.end() :].partition(")")[0] if line[: start.start()].endswith("(") else line[start.end() :]
        words = takewhile(lambda word: not re.match(r"\d?[<>]{1,2}(&\d)?$|[&|;]", word), shlex.split(rest))
        yield ["rules"] * bool(start[1]) + list(words)


def parse(words, loosely=False):
    """In a sentence, a command may lack what it requires, and a word in capitals stands for any value."""
    if words[0] in ("--help", "--version"):
        return
    parser, rest = main.parser_for(words[0]), words[1:]
    while rest and rest[0] in parser.subcommands:
        parser, rest = parser.subcommands[rest[0]], rest[1:]
    if loosely:
        for action in [*parser._actions, *parser._mutually_exclusive_groups]:
            action.required = False
        for action in parser._actions:
            if any(re.fullmatch(r"[A-Z_/,]+|<.*>", word) for word in rest):
                action.type = action.choices = None
            if rest and rest[-1] in action.option_strings and action.nargs not in (0, "*"):
                action.nargs = "?"
    parser.parse_args([word for word in rest if word != "--help"])


def refused(lines, loosely=False):
    for line in lines:
        for words in commands_in(line):
            try:
                parse(words, loosely)
            except CanaryError as error:
                yield f"{line}: {error.message}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        if re.match(r"[a-z]+:", link):
            continue
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target)):
            yield link


def test_the_command_reference_is_up_to_date(monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    written = write_reference.PAGE.read_text(encoding="utf-8")
    assert written == write_reference.page(), "rewrite it with `python3 test/write_reference.py`"


def test_the_command_reference_has_each_option_of_each_help():
    entries = write_reference.page().split("\n### ")[1:]
    for parser, entry in zip(write_reference.runnable(), entries):
        assert entry.startswith(parser.prog)
        named_flags = {"--help", "--json", *re.findall(r"--[\w-]+", entry)}
        for name in re.findall(r"\*\*(\w+)\*\*", entry):
            named_flags.update(write_reference.SETS[name])
        flags = set(re.findall(r"^  (?:-\w(?: \S+)?, )?(--[\w-]+)", parser.format_help(), re.MULTILINE))
        assert flags - named_flags == set()


def test_the_parser_accepts_the_example_of_each_help():
    assert list(refused(map(write_reference.example_of, write_reference.runnable()))) == []


@pytest.mark.parametrize("page", PAGES + SKILLS, ids=named)
def test_the_parser_accepts_each_command_line(page):
    lines = [line for _, text in blocks(page, "sh", "bash", "") for line in text.replace("\\\n", "").splitlines()]
    lines += [
        line for _, text in blocks(page, "console") for line in re.findall(r"(?m)^(?:\$| *Reproduce:) (.*)", text)
    ]
    spans = [] if page == write_reference.PAGE else re.findall(r"`([^`]+)`", prose(page))
    mentions = [
        re.sub(r"[\[\]]|\.\.\.|…", "", " ".join(span.split())) for span in spans if "canary COMMAND" not in span
    ]
    assert [*refused(lines, loosely=page in SKILLS), *refused(mentions, loosely=True)] == []


@pytest.mark.parametrize(
    "line",
    ["canary rnu", "cd a && canary run --drity", 'A=1 x "$(canary versions pth 1)"', "bin/canary flake --runs 1"],
)
def test_a_wrong_command_line_is_noticed(line):
    assert len([*refused([line]), *refused([line], loosely=True)]) == 2


@pytest.mark.parametrize("page", [page for page in PAGES if example_files(page)], ids=named)
def test_each_example_file_is_valid(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_scenario(tmp_path / ".canary/basic.canary.yml")
    save_json(tmp_path / ".canary/release.suite.yml", {"version": 1, "name": "a", "include": [".canary/basic.*"]})
    for suffix, text in example_files(page):
        for scenario in re.findall(r"scenario: ([\w./-]+)", text):
            write_scenario(tmp_path / scenario)
        path = Path(f"example.{suffix}")
        path.write_text(text, encoding="utf-8")
        validator(SCHEMA_OF_KIND[checking.check(path).kind]).validate(documents.load(path).plain())


def test_the_repositorys_own_files_are_valid(monkeypatch):
    monkeypatch.chdir(ROOT)
    for path in [*ROOT.glob("examples/**/*.canary.yml"), *ROOT.glob(".canary/*.yml")]:
        validator(SCHEMA_OF_KIND[checking.check(path).kind]).validate(documents.load(path).plain())


def test_links_lead_somewhere(tmp_path):
    assert [(named(page), link) for page in [*PAGES, *SKILLS, ROOT / "spec.md"] for link in broken_links(page)] == []
    page = tmp_path / "a.md"
    page.write_text("# A `b`\n[1](#a-b) [2](a.md#c) [3](b.md)")
    assert list(broken_links(page)) == ["a.md#c", "b.md"]


def test_the_api_page_names_each_public_name_and_schema():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in (*claude_canary.__all__, *FORMATS) if not re.search(f"`{name}[`(]", page)] == []
