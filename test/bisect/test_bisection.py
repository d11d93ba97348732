import json

import pytest

from claude_canary.cli.main import main
from rig import git
from rig.histories import ALPHA, BETA, EXPECT, History
from rig.release_servers import PACKAGE, publish_to_npm, publish_to_site, serving
from rig.scenarios import write_scenario

RANGE = ("--good", "3.0.1", "--bad", "latest")
TOKENS = {"max_total_tokens_increase_pct": 25}


@pytest.fixture
def history(tmp_path, monkeypatch):
    made = History(tmp_path / "releases")
    monkeypatch.setenv("CANARY_RELEASES", str(made.folder))
    monkeypatch.chdir(tmp_path)
    return made


@pytest.fixture
def bisect(history, tmp_path, capsys):
    """The exit status and the JSON, for a scenario that is scripted unless `live`."""

    def run(*args, live=False, **fields):
        path = write_scenario(tmp_path / "my scenario.yml", expect=EXPECT, **({} if live else {"script": []}), **fields)
        status = main(["bisect", str(path), *map(str, args), "--json"])
        return status, json.loads(capsys.readouterr().out)

    return run


def ends(report):
    return report["lastGood"], report["firstBad"]


def text(report):
    return "\n".join(report["summaryLines"])


def test_names_the_release_the_check_and_the_command(history, bisect, tmp_path):
    history.publish(*["good"] * 9, *["bad"] * 7)
    status, report = bisect(*RANGE)
    assert (status, ends(report), report["exact"]) == (0, ("3.0.9", "3.0.10"), True)
    assert history.runs == ["3.0.1", "3.0.16", "3.0.8", "3.0.12", "3.0.10", "3.0.9", "3.0.9", "3.0.10"]
    assert [check["id"] for check in report["checks"]] == [ALPHA]
    assert report["reproduce"] == f"canary compare '{tmp_path}/my scenario.yml' --from 3.0.9 --to 3.0.10"
    assert sorted(result["release"] for result in report["results"]) == sorted(history.runs)


def test_executables_are_named_as_they_were_given(history, bisect):
    history.publish("good", "bad")
    good, bad = "releases/3.0.1/claude", "releases/3.0.2/claude"
    status, report = bisect("--commands", good, good, "no-such-claude", bad, bad)
    assert (status, ends(report), report["range"]) == (0, (good, bad), ["no-such-claude", bad])
    assert report["reproduce"].endswith(f"--baseline {good} --candidate {bad}")


def test_a_release_that_cannot_be_measured_is_skipped_and_never_blamed(history, bisect):
    history.publish("good", "good", "crash", "crash", "bad", "bad")
    status, report = bisect(*RANGE)
    assert (status, ends(report), report["exact"]) == (0, ("3.0.2", "3.0.5"), False)
    assert "First bad: one of 3.0.3, 3.0.4 (not measured), or 3.0.5" in text(report)
    assert "it crashed" in text(report)


@pytest.mark.parametrize(
    ("first", "last", "expected", "message"),
    [
        ("bad", "bad", 1, "The good end, 3.0.1, is bad"),
        ("good", "good", 1, "The bad end, 3.0.3, is good"),
        ("crash", "bad", 3, "The good end, 3.0.1, could not be measured"),
        ("good", "crash", 3, "The bad end, 3.0.3, could not be measured"),
    ],
)
def test_both_ends_are_checked(history, bisect, first, last, expected, message):
    history.publish(first, "bad", last)
    status, report = bisect(*RANGE)
    assert (status, ends(report)) == (expected, (None, None))
    assert message in text(report)
    assert "3.0.2" not in history.runs


def test_a_second_change_in_the_range_is_pointed_out(history, bisect):
    history.publish("good", "bad", "worse")
    assert f"3.0.3 also fails {BETA}" in text(bisect(*RANGE)[1])


def test_a_scan_shows_every_flip(history, bisect):
    history.publish("bad", "good", "bad", "crash", "good", "good", "worse")
    status, report = bisect(*RANGE, "--scan")
    assert (status, ends(report)) == (0, ("3.0.2", "3.0.3"))
    assert [(flip["after"], flip["to"], flip["skipped"]) for flip in report["flips"]] == [
        ("3.0.2", "pass", []),
        ("3.0.3", "fail", []),
        ("3.0.5", "pass", ["3.0.4"]),
        ("3.0.7", "fail", []),
    ]
    assert "good    3.0.5 to 3.0.6" in text(report)


@pytest.mark.parametrize(("acts", "expected"), [("good good", 0), ("bad bad", 1), ("good crash", 3)])
def test_a_scan_with_no_flip_passes_only_if_all_is_good(history, bisect, acts, expected):
    history.publish(*acts.split())
    assert bisect(*RANGE, "--scan")[0] == expected


def test_small_rises_add_up_to_a_broken_threshold(history, bisect):
    history.publish("100", "110", "120", "130", "140")
    status, report = bisect(*RANGE, regressions=TOKENS)
    assert (status, ends(report)) == (0, ("3.0.3", "3.0.4"))
    assert report["checks"][0]["id"] == "regressions.max_total_tokens_increase_pct"
    assert report["reproduce"].endswith("--from 3.0.1 --to 3.0.4")


def test_one_flake_on_each_release_does_not_mislead_a_live_search(history, bisect):
    history.publish("bad good", "bad good", "good bad", "crash bad")
    status, report = bisect(*RANGE, live=True)
    assert (status, ends(report)) == (0, ("3.0.2", "3.0.3"))
    assert report["runs"] == len(history.runs) == 4 * 3 + 6


def test_one_odd_run_does_not_set_a_live_threshold(history, bisect):
    history.publish("900 100", "500 100", "200")
    assert ends(bisect(*RANGE, live=True, regressions=TOKENS)[1]) == ("3.0.2", "3.0.3")


def test_a_flip_that_was_luck_is_inconclusive(history, bisect):
    history.publish("good", "bad bad good")
    status, report = bisect(*RANGE, live=True)
    assert (status, ends(report)) == (3, (None, None))
    assert "Inconclusive" in text(report)


def test_the_budget_stops_a_live_search(history, bisect):
    history.publish(*["good"] * 3, *["bad"] * 9)
    status, report = bisect(*RANGE, "--max-budget-usd", 5, live=True)
    assert (status, ends(report), len(history.runs), report["costUsd"]) == (3, (None, None), 5, 5)
    assert "the budget of $5 is spent" in text(report)
    assert "flaky" not in text(report)


def test_a_dry_run_runs_nothing(history, bisect):
    history.publish(*["good"] * 9)
    status, report = bisect(*RANGE, "--dry-run", live=True)
    assert (status, report["runs"], history.runs) == (0, 5 * 2 + 6, [])
    assert (report["model"], report["maxBudgetUsd"]) == ("live", None)


def test_every_run_is_at_the_commit_where_the_search_began(history, bisect, project, monkeypatch):
    history.publish("good", "bad")
    monkeypatch.chdir(project)
    start = git(project, "rev-parse", "HEAD").strip()
    commit = f"git -C '{project}' -c user.name=T -c user.email=t@example.invalid commit --allow-empty -m More"
    _, report = bisect(*RANGE, setup={"commands": [commit]})
    assert [result["gitCommit"] for result in report["results"]] == [start] * 4
    assert git(project, "rev-list", "--count", "HEAD") == "5\n"


@pytest.mark.parametrize(
    "args",
    [
        "",
        "--good 3.0.1",
        "--good 3.0.2 --bad 3.0.1",
        "--good 3.0.2 --bad latest",
        "--good old --bad latest",
        "--commands claude",
        "--commands a b --good 3.0.1",
        "--commands a b --dirty",
    ],
)
def test_wrong_usage_is_refused(history, bisect, args):
    history.publish("good", "bad")
    status, error = bisect(*args.split())
    assert (status, error["code"], history.runs) == (2, "USAGE", [])


def test_only_what_is_run_is_fetched_and_a_failed_download_is_skipped(history, bisect, home, monkeypatch):
    history.publish(*["good"] * 6, *["bad"] * 3)
    monkeypatch.delenv("CANARY_RELEASES")
    with serving() as server:
        (home / ".npmrc").write_text(f"registry={server.url}\nfetch-retries=0\n")
        monkeypatch.setenv("CANARY_DOWNLOAD_SITE", server.url)
        paths = {}
        for version in (f"2.0.{number}" for number in range(1, 10)):
            publish_to_npm(server, PACKAGE, version, {})
            paths[version] = publish_to_site(server, version, content=history.path(f"3{version[1:]}").read_bytes())
        del server.files[paths["2.0.5"]]

        status, report = bisect("--good", "2.0.1", "--bad", "2.0.9")

        assert (status, ends(report), report["exact"]) == (0, ("2.0.6", "2.0.7"), True)
        fetched = {version for version, path in paths.items() if path in server.requests}
        assert fetched == {each["name"] for each in report["tested"]} < set(paths)
        assert "Skipped 2.0.5: the download site answered 404" in text(report)

        server.files[paths["2.0.5"]] = b"tampered with"
        status, error = bisect("--good", "2.0.1", "--bad", "2.0.9")
        assert (status, error["code"]) == (3, "RELEASE_UNVERIFIED")


def test_an_old_release_is_not_asked_for_hook_events(history, bisect):
    history.write("2.1.87", "good")
    history.write("2.1.89", "bad")
    _, report = bisect("--good", "2.1.87", "--bad", "2.1.89")
    assert [result["metrics"]["hookFailures"] for result in report["results"]] == [None, None, 0, 0]


def test_a_scripted_flip_that_does_not_come_again_is_not_confirmed(history, bisect):
    history.publish("good", "bad good", "bad")
    status, report = bisect("--from", "3.0.1", "--to", "3.0.3")
    assert (status, ends(report)) == (3, (None, None))
    assert "not confirmed" in text(report)


def test_errors_are_bad_finds_a_crash_and_still_skips_what_cannot_be_run(history, bisect):
    history.publish("good", "good", "good", "crash", "crash")
    status, report = bisect(*RANGE)
    assert status == 3 and "--errors-are-bad" in text(report)
    status, report = bisect(*RANGE, "--errors-are-bad")
    assert (status, ends(report), report["exact"]) == (0, ("3.0.3", "3.0.4"), True)
    assert "it crashed" in report["checks"][0]["actual"]
    assert {result["verdict"] for result in report["results"]} == {"pass", "error"}
    good, bad = history.path("3.0.1"), history.path("3.0.5")
    status, report = bisect("--commands", good, "no-such-claude", bad, "--errors-are-bad")
    assert report["range"] == ["no-such-claude", str(bad)]


def test_one_stray_crash_is_not_confirmed(history, bisect):
    history.publish("good", "crash good", "crash")
    status, report = bisect(*RANGE, "--errors-are-bad")
    assert (status, ends(report)) == (3, (None, None))
