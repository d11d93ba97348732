import json
import re
from html.parser import HTMLParser

import pytest

from claude_canary.reports import history
from rig.lanes import case, write_lanes
from rig.reports import MARKUP, in_process, run, save


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, tag, attribute):
        return [attributes.get(attribute) for name, attributes in self.tags if name == tag]


@pytest.fixture
def results(project, monkeypatch):
    folder = project / ".canary" / "results"
    save(folder / "1.json", run("a", release="2.1.9", tokens=100), run(MARKUP, release="2.1.9", tokens=300))
    save(folder / "2.json", run("a", release="2.1.10", day=2), run(MARKUP, "fail", "2.1.10", day=2, ms=3000))
    save(folder / "3.json", run("a", "error", "2.1.10", day=3, model="live"), run(MARKUP, "fail", "2.1.10", day=3))
    (project / "sub").mkdir()
    monkeypatch.chdir(project / "sub")
    return folder


def test_the_page_has_the_matrix_the_plots_and_the_evidence_and_fetches_nothing(results, canary):
    done = canary("report", "--title", MARKUP[:40], cwd=results.parents[1] / "sub")
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "3 passed, 2 failed, 1 could not be measured.")
    html = (results / "html" / "index.html").read_text()
    page = Page(html)
    assert not {"script", "img", "link", "iframe"} & {tag for tag, _ in page.tags}
    assert "<script>alert(1)</script> <img src=x>" in page.text
    assert re.findall('scope="col">(.*?)<', html) == ["Scenario", "2.1.9", "2.1.10"]
    assert page.values("td", "class") == ["good", "bad", None, "fair", "good", "good"]
    assert {link[1:] for link in page.values("a", "href")} <= set(page.values("div", "id"))
    assert (len(page.values("details", "")), len(page.values("svg", ""))) == (3, 3)
    assert "the reply of <script>" in page.text
    assert "2026-03-02: 50.0%; runs: 2" in page.text


def test_each_format_goes_to_stdout_a_file_or_a_folder(results, tmp_path):
    for form, start in (("markdown", "## ❌ fail"), ("junit", "<?xml"), ("sarif", "{")):
        printed = in_process("report", "--format", form).stdout
        assert printed.startswith(start)
        assert json.loads(in_process("report", "--format", form, "--json").stdout)["content"].startswith(start)
    for output, file in (("site", "site/index.html"), ("v1.2", "v1.2/index.html"), ("new/p.html", "new/p.html")):
        done = in_process("report", results, "--format", "html", "--output", tmp_path / output, "--json")
        assert json.loads(done.stdout)["output"] == str(tmp_path / file)
        assert (tmp_path / file).read_text().startswith("<!doctype html>")


def test_a_broken_file_is_named_and_is_not_green(tmp_path):
    save(tmp_path / "good.json", run())
    (tmp_path / "cut.json").write_text('{"schemaVersion": 1,\n')
    done = in_process("report", tmp_path, "--format", "junit")
    assert "cut.json:2: not JSON" in done.stderr
    assert 'tests="2" failures="0" errors="1"' in done.stdout
    assert in_process("report", tmp_path / "cut.json").returncode == 2


@pytest.mark.parametrize("command", ["report", "trend"])
def test_no_results_is_no_pass(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [in_process(command, *more).returncode for more in ([], ["."], ["absent"])] == [3, 3, 2]


@pytest.mark.parametrize("command", ["report", "trend"])
def test_a_dry_run_or_a_listing_is_no_result(command, tmp_path):
    save(tmp_path / "plan.json", run(), data={"dryRun": True})
    save(tmp_path / "list.json", kind="lane-list", verdict="pass")
    assert [in_process(command, tmp_path / name).returncode for name in ("plan.json", "list.json", ".")] == [3, 3, 3]


def test_a_lane_shows_its_flakes_and_not_what_its_commands_wrote(project, monkeypatch):
    monkeypatch.chdir(project)
    command = 'echo "{ cut off" > "$CANARY_ARTIFACTS/reply.json"; test "$CANARY_ATTEMPT" = 2'
    write_lanes(project, smoke=[case("search", command)])
    assert in_process("lane", "run", "smoke").returncode == 0
    assert in_process("report").stdout.startswith("1 passed (1 only on a retry), 0 failed, 0 could not")


def test_the_output_names_its_format_and_never_replaces_a_result(tmp_path):
    result = save(tmp_path / "1.json", run())
    for name, start in (("a.md", "## "), ("a.xml", "<?xml"), ("a.sarif", "{")):
        in_process("report", result, "-o", tmp_path / name)
        assert (tmp_path / name).read_text().startswith(start)
    assert in_process("report", result, "--format", "sarif", "-o", result).returncode == 2
    assert json.loads(result.read_text())["kind"] == "suite"


def test_a_median_between_two_counts_is_not_rounded_away(tmp_path):
    save(tmp_path / "1.json", run("a", tokens=0), run("b", tokens=1))
    assert "| 0.5 / 1 " in in_process("trend", tmp_path).stdout


def test_the_trend_leaves_out_what_was_not_measured(results):
    save(results / "again.json", run("a", release="2.1.9", tokens=100))
    trend = json.loads(in_process("trend", "--json").stdout)
    assert (trend["points"], trend["errors"], trend["passRate"]) == (6, 1, 0.6)
    assert (trend["totalTokens"], trend["durationMs"]) == ({"median": 100, "p95": 300}, {"median": 1000, "p95": 3000})
    rates = [(one["release"], one["model"], one["passRate"]) for one in trend["releases"]]
    assert sorted(rates[1:], key=str) == [("2.1.10", "live", None), ("2.1.10", "scripted", 1 / 3)]
    assert rates[0] == ("2.1.9", "scripted", 1)
    assert [one["count"] for one in trend["repeatedFingerprints"]] == [2]
    assert re.search(r"\| 2026-03-03 +\| live +\| 1 +\| 1 +\| unknown", in_process("trend").stdout)


@pytest.mark.parametrize(
    ("times", "titles"),
    [
        (
            ["2026-03-01T10:00:00", "2026-03-01T10:59:00", "2026-03-01T11:00:00"],
            ["2026-03-01 10:00", "2026-03-01 11:00"],
        ),
        (["2026-03-01T10:00:00"], ["2026-03-01 10:00:00"]),
        ([f"2026-{month:02}-{day:02}T00:00:00" for month in range(1, 6) for day in range(1, 28)], None),
    ],
)
def test_periods_follow_the_length_of_the_history(times, titles):
    periods = history.periods([run(created_at=f"{time}.000Z") for time in times])
    assert [period.title for period in periods] == (titles or [f"2026-{month:02}" for month in range(1, 6)])


def test_the_page_grows_no_faster_than_its_results(tmp_path):
    def size(count):
        path = save(tmp_path / "r.json", *(run(f"s{n:05}", release=f"2.1.{n}") for n in range(count)))
        in_process("report", path)
        return (tmp_path / "html" / "index.html").stat().st_size

    assert size(1000) < 10.5 * size(100)


def test_the_page_leads_with_failures_and_keeps_results_without_a_release_out_of_the_matrix(tmp_path):
    path = save(tmp_path / "a.json", run("on a release", "fail"), run("a contract", release=None, model=None))
    in_process("report", path, "-o", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    failures, matrix, others = page.split("<h2>")[1:4]
    assert failures.startswith("What did not pass") and "on a release" in failures
    assert "on a release" in matrix and "a contract" not in matrix
    assert "a contract" in others


@pytest.mark.parametrize(
    ("verdicts", "releases", "came_back"),
    [
        ("pass pass pass fail fail fail fail", "1111111", False),
        ("fail pass fail", "111", True),
        ("fail pass fail", "123", True),
        ("pass fail pass fail", "1212", False),
        ("fail fail pass pass", "1212", False),
    ],
)
def test_a_failure_came_back_only_if_it_had_gone(tmp_path, verdicts, releases, came_back):
    for day, (verdict, release) in enumerate(zip(verdicts.split(), releases), 1):
        save(tmp_path / f"{day}.json", run("a", verdict, f"2.1.{release}", day))
    printed = in_process("trend", tmp_path).stdout
    assert ("Failures that came back" in printed) == came_back
    assert ("Failures that repeat" in printed) != came_back
