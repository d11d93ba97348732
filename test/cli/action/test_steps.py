from pathlib import Path

import pytest

from claude_canary.cli.action.comments import keep_comment
from claude_canary.cli.action.preparing import trim_cache
from claude_canary.host.releases import cache, install
from claude_canary.report import Report, Result
from rig import release_servers
from rig.github import ACTION, TOKEN, pull_request_event, run_action, serving
from rig.lanes import SECRET, case, write_lanes


@pytest.fixture
def api():
    with serving() as server:
        yield server


@pytest.fixture
def action(project, tmp_path, api, releases):
    def run(inputs, **env):
        runner = {**api.env, **pull_request_event(tmp_path), "CANARY_RELEASES": releases}
        return run_action(project, tmp_path, inputs, {**runner, **env})

    return run


@pytest.mark.long
def test_a_lane_gives_outputs_a_summary_and_one_comment_that_follows_it(action, project, api):
    write_lanes(project, smoke=[case("ready", "env > seen; echo '::error::forged'; test -e ready", retries=0)])
    pasted = {"body": "Looks good", "user": {"login": "someone", "type": "User"}}
    api.comments += [{"id": number, **pasted} for number in range(120)]
    inputs = {"mode": "lane", "lane": "smoke", "comment-pr": "true"}

    red = action(inputs)
    assert (red.status, red.outputs["passed"], red.outputs["exit-code"], red.outputs["upload"]) == (
        1,
        "false",
        "1",
        "true",
    )
    assert ACTION["outputs"].keys() <= red.outputs.keys()
    assert Path(red.outputs["report-path"]).read_text() + "\n" == red.summary
    assert Path(red.outputs["results-path"]) == project / ".canary" / "results"
    assert red.summary in api.comments[120]["body"] and "fail" in red.summary
    token = red.log.splitlines()[0].removeprefix("::stop-commands::")
    assert red.log.index("::error::forged") < red.log.index(f"::{token}::")
    assert not any(word in (project / "seen").read_text() for word in (TOKEN, "INPUT_"))

    (project / "ready").touch()
    green = action(inputs)
    assert (green.status, green.outputs["passed"], len(api.comments)) == (0, "true", 121)
    assert green.summary in api.comments[120]["body"]
    assert green.outputs["artifact-name"] != red.outputs["artifact-name"]

    (project / ".canary" / "lanes.yml").write_text("version: 9")
    assert action(inputs).outputs["exit-code"] == "2"
    assert "newer than this Canary reads" in api.comments[120]["body"]


def test_results_that_hold_a_secret_are_not_uploaded_and_fail_the_job(action, project):
    write_lanes(project, auth=[case("dump", 'echo "$LOGIN" > "$CANARY_ARTIFACTS/dump"', required_env=["LOGIN"])])
    done = action({"mode": "lane", "lane": "auth"}, LOGIN=SECRET)
    assert (done.status, done.outputs["upload"], done.outputs["passed"]) == (1, "false", "false")
    assert "the value of LOGIN" in done.summary
    assert SECRET not in done.summary + done.log
    done = action({"mode": "lane", "lane": "auth", "upload-results": "false"}, LOGIN=SECRET)
    assert (done.status, done.outputs["upload"]) == (0, "false")


@pytest.mark.long
def test_a_comment_that_is_refused_does_not_fail_the_job(action, canary, project, api):
    canary("mcp-fixture", "read", "-o", "a server", cwd=project)
    inputs = {"mode": "mcp-check", "mcp-contract": "a server/server.mcp.yml", "comment-pr": "true"}
    assert action(inputs).status != 0
    canary("mcp-snapshot", "a server/server.mcp.yml", cwd=project)
    api.read_only = True
    done = action(inputs)
    assert done.status == 0
    assert "::warning" in done.log and "pull-requests: write" in done.log


def test_shell_text_in_an_input_is_not_run(action, project):
    done = action({"mode": "suite", "suite": '"; touch ran; echo "$(touch ran)', "artifact-name": "a\npassed=true"})
    assert (done.status, done.outputs["passed"], done.outputs["artifact-name"]) == (2, "false", "a\npassed=true")
    assert not (project / "ran").exists()


def test_upgrade_check_does_not_compare_the_latest_release_with_itself(action):
    done = action({"mode": "upgrade-check"})
    assert done.status == 2
    assert 'set "from"' in done.summary


def test_only_our_own_comment_for_this_check_is_changed(api, monkeypatch):
    for name, value in api.env.items():
        monkeypatch.setenv(name, value)
    api.comments.append({"id": 0, "body": "<!-- canary:one -->\npasted", "user": {"login": "me", "type": "User"}})
    for check, text in (("one", "first"), ("two", "other"), ("one", "second")):
        keep_comment(7, check, text, TOKEN)
    assert [comment["body"].split("\n")[1] for comment in api.comments] == ["pasted", "second", "other"]
    api.answers["/user"] = {"login": "me"}
    keep_comment(7, "one", "by my own token", TOKEN)
    assert api.comments[0]["body"].endswith("by my own token")


def test_the_cache_keeps_the_releases_that_were_used(monkeypatch):
    with release_servers.serving() as site:
        monkeypatch.setenv("CANARY_DOWNLOAD_SITE", site.url)
        for version in ("2.0.1", "2.0.2", "2.0.3"):
            release_servers.publish_to_site(site, version)
            install(version)
    idle = trim_cache(Report("watch", "pass"), None)
    assert len(cache.entries()) == 3
    assert trim_cache(Report("run", "pass", results=[Result("a", "pass", release="2.0.1")]), "2.0.3") not in ("", idle)
    assert [version for version, _ in cache.entries()] == ["2.0.1", "2.0.3"]


def test_a_release_that_is_asked_for_is_on_the_path_and_in_the_folder_that_is_cached(action, project, tmp_path):
    write_lanes(project, smoke=[case("version", "claude --version | grep 2.0.1")])
    with release_servers.serving() as site:
        release_servers.publish_to_site(site, "2.0.1")
        inputs = {"mode": "lane", "lane": "smoke", "claude-version": "2.0.1"}
        done = action(inputs, CANARY_RELEASES="", CANARY_DOWNLOAD_SITE=site.url)
    assert (done.status, bool(done.outputs["cache-key"])) == (0, True)
    (cached,) = {step["with"]["path"] for step in ACTION["runs"]["steps"] if "actions/cache" in step.get("uses", "")}
    assert Path(cached.replace("${{ runner.temp }}", str(tmp_path)), "2.0.1").is_dir()
