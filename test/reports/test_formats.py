"""JUnit, SARIF and Markdown, as their real readers and official schema see them."""

import json
import subprocess
from html.parser import HTMLParser

import jsonschema
import pytest

from claude_canary.report import Check, Report
from claude_canary.reports import junit, markdown, sarif
from rig.reports import MARKUP, report_of, run

HOSTILE = report_of(
    run(MARKUP, "fail", checks=[Check(MARKUP, "fail", MARKUP, "```\n<img src=x>\ud800")], evidence={MARKUP: MARKUP}),
    run("same"),
    run("same", "error", day=2),
    summary=["```", MARKUP],
)
READ_JUNIT = """
import json, sys, junitparser
suite, = junitparser.JUnitXml.fromstring(sys.stdin.buffer.read())
cases = [[case.name, [type(one).__name__ for one in case.result]] for case in suite]
print(json.dumps([suite.tests, suite.failures, suite.errors, suite.skipped, cases]))
"""
READ_MARKDOWN = "import sys, cmarkgfm; print(cmarkgfm.github_flavored_markdown_to_html(sys.stdin.read(), 1 << 17))"


@pytest.fixture
def reader(tools):
    def read(code, text):
        return subprocess.check_output([tools / "report-readers/bin/python", "-c", code], input=text.encode()).decode()

    return read


@pytest.fixture
def findings(tools, project, monkeypatch):
    monkeypatch.chdir(project)
    schema = tools / "sarif-schema/node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"

    def read(report):
        log = json.loads(sarif.render(report))
        jsonschema.Draft4Validator(json.loads(schema.read_text(encoding="utf-8"))).validate(log)
        return log["runs"][0]["results"]

    return read


def test_junit_tells_failures_from_errors_and_gives_each_case_its_own_name(reader):
    *totals, cases = json.loads(reader(READ_JUNIT, junit.render(HOSTILE)))
    assert totals == [3, 1, 1, 0]
    assert cases[0][0].startswith("<script>alert(1)</script>")
    assert cases[0][1] == ["Failure"]
    assert cases[1:] == [["same (2.1.179, scripted)", []], ["same (2.1.179, scripted) #2", ["Error"]]]


def test_junit_is_never_greener_than_the_verdict(reader):
    regressed = report_of(run(), verdict="fail", summary=["Tokens rose"])
    assert json.loads(reader(READ_JUNIT, junit.render(regressed)))[:3] == [2, 1, 0]
    assert 'errors="1"' in junit.render(Report("suite", "error"))
    assert json.loads(reader(READ_JUNIT, junit.render(Report("plan", "pass"))))[3] == 1


def test_sarif_points_at_the_line_of_each_failed_check(findings, project, monkeypatch):
    (project / "sub").mkdir()
    monkeypatch.chdir(project / "sub")
    text = "name: a\nverify:\n  commands:\n    - x\n    - y\n"
    text += "expect:\n  files_exist:\n    - f\nlimits:\n  max_tool_calls: 1\n"
    (project / "sub" / "é #1.yml").write_text(text)
    checks = [Check(id, "fail", "", "") for id in ("verify: y", "files_exist: f", "limits.max_tool_calls", "claude")]
    found = findings(report_of(run(verdict="fail", file="é #1.yml", checks=checks), run("fine")))
    places = [one["locations"][0]["physicalLocation"] for one in found]
    assert [place["region"]["startLine"] for place in places] == [5, 8, 10, 1]
    assert {place["artifactLocation"]["uri"] for place in places} == {"sub/%C3%A9%20%231.yml"}


def test_sarif_has_a_rule_for_each_verdict_and_a_location_for_every_finding(findings):
    found = findings(HOSTILE)
    assert [one["ruleId"] for one in found] == ["canary.regression", "canary.infrastructure"]
    assert all(one["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for one in found)
    assert "[b](c)" not in found[0]["message"]["text"]
    assert findings(report_of(run())) == []
    assert findings(report_of(run(), verdict="fail"))[0]["level"] == "error"
    assert findings(report_of(run(verdict="fail"), verdict="pass"))[0]["level"] == "warning"


def test_markup_in_markdown_stays_text(reader):
    tags = []

    class Tags(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.append(tag)

    html = reader(READ_MARKDOWN, markdown.render(HOSTILE, MARKUP))
    Tags().feed(html)
    assert not {"script", "img", "a", "h1"} & set(tags)
    assert (tags.count("tr"), tags.count("td"), tags.count("details")) == (3, 6, 2)
    assert "&lt;script&gt;alert(1)&lt;/script&gt; &lt;img src=x&gt; ]]&gt; | `a` [b](c) @all" in html
    assert "\x1b" not in html


def test_markdown_fits_its_limit_and_keeps_the_failures():
    results = [run(f"scenario {number}", "fail" if number == 4999 else "pass") for number in range(5000)]
    text = markdown.render(report_of(*results))
    assert len(text) <= markdown.LIMIT
    assert "more rows are left out" in text
    assert "| `scenario 4999` | scripted | ❌ fail |" in text
    assert "the reply of scenario 4999" in text
    assert len(markdown.render(report_of(*(run(str(number), "fail") for number in range(5000))))) <= markdown.LIMIT


def test_markdown_counts_no_pass_where_nothing_was_tested():
    text = markdown.render(Report("watch", "pass", ["Status: no-change"]))
    assert ("Nothing was tested" in text, "no-change" in text, "passed" in text) == (True, True, False)


def test_a_variant_is_named_once():
    text = markdown.render(report_of(run("proxy: a", "fail", data={"label": "proxy"}), run("b", data={"label": "new"})))
    assert ("`proxy: a`" in text, "`proxy: a (2.1.179, scripted)`" in text, "`b (new)`" in text) == (True, True, True)
