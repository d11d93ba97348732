"""A report as JUnit XML."""

from __future__ import annotations

import re
from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from claude_canary.report import Report, Result
from claude_canary.reports import wording
from claude_canary.reports.runs import as_run

_OUTSIDE_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def render(report: Report) -> str:
    results = wording.judged(report)
    name = f"canary {report.kind}"
    planned = wording.is_plan(report)
    verdicts = Counter(result.verdict for result in results)
    totals = {
        "name": name,
        "tests": str(len(results)),
        "failures": str(verdicts["fail"]),
        "errors": str(verdicts["error"]),
        "time": f"{sum(map(_seconds, results)):.3f}",
    }
    root = Element("testsuites", totals)
    skipped = str(verdicts["pass"] if planned else 0)
    suite = SubElement(root, "testsuite", totals, skipped=skipped, timestamp=report.created_at[:19])
    seen: Counter[str] = Counter()
    for result in results:
        title = wording.heading(result)
        seen[title] += (
            1  # CI systems fold cases of one name into one, and a pass could hide a failure
        )
        case = _case(result, title if seen[title] == 1 else f"{title} #{seen[title]}", name)
        if planned and result.verdict == "pass":
            SubElement(case, "skipped", message="a dry run judges nothing")
        suite.append(case)
    SubElement(suite, "system-out").text = "\n".join(report.summary)
    indent(root)
    xml = _OUTSIDE_XML.sub(lambda match: ascii(match[0])[1:-1], tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{xml}\n'


def _case(result: Result, title: str, suite: str) -> Element:
    case = Element(
        "testcase", name=title, classname=result.file or suite, time=f"{_seconds(result):.3f}"
    )
    if result.verdict != "pass":
        problems = wording.problems(result)
        message = "; ".join(check.id for check in problems) or result.verdict
        problem = SubElement(
            case, "failure" if result.verdict == "fail" else "error", message=message
        )
        problem.set("type", result.verdict)
        problem.text = "\n".join(map(wording.explained, problems))
        if result.evidence:
            parts = (f"--- {name}\n{text}" for name, text in result.evidence.items())
            SubElement(case, "system-out").text = "\n".join(parts)
    return case


def _seconds(result: Result) -> float:
    return (as_run(result).used.duration_ms or 0) / 1000
