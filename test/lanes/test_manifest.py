import pytest

from claude_canary.errors import CanaryError
from claude_canary.lanes.manifest import load_manifest
from rig.lanes import case, write_lanes

HEAD = "version: 1\nlanes:\n  smoke:\n    cases:\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "      - name: a\n        comand: x\n", ':6: unknown key "comand"'),
        (HEAD + "      - name: a\n", ':5: "lanes.smoke.cases[0]" needs one of'),
        (HEAD + "      - {name: a, command: x, scenario: y}\n", "needs one of"),
        (HEAD + "      - {name: a, create: x}\n", "needs one of"),
        (HEAD + "      - {name: ../a, command: x}\n", ':5: "lanes.smoke.cases[0].name" must be up to 60'),
        (HEAD + "      - {name: a, command: x}\n      - {name: A, command: x}\n", ':6: "lanes.smoke" has two'),
        (HEAD + "      - {name: a, command: x, retry_policy: nevr}\n", 'did you mean "never"'),
        (HEAD + "      - {name: a, command: x, retries: 11}\n", "from 0 to 10"),
        (HEAD + "      - {name: a, scenario: x, timeout_seconds: 5}\n", "its own time limit"),
        (HEAD + "      - {name: a, command: x, required_env: [KEY=hunter2]}\n", "name of a variable"),
        (HEAD + "      []\n", "from 1 to 1,000 cases"),
        ("version: 1\nlanes: {}\n", "names no lane"),
        ("version: 1\nlanes: {'..': {cases: []}}\n", "a lane's name"),
        ("version: 2\n", "newer than this Canary reads"),
    ],
)
def test_a_bad_manifest_is_refused_at_its_line(tmp_path, text, message):
    path = tmp_path / "lanes.yml"
    path.write_text(text)
    with pytest.raises(CanaryError) as caught:
        load_manifest(path)
    assert message in str(caught.value)
    assert "hunter2" not in str(caught.value)


def test_cases_inherit_from_their_lane_and_the_listing_names_what_is_missing(ask, project, monkeypatch):
    cases = [case("登录", "true"), case("post", "true", required_env=["TWO"], retry_policy="never")]
    write_lanes(project, auth={"required_env": ["ONE"], "retries": 3, "cases": cases})
    monkeypatch.setenv("ONE", "its value")
    status, listed = ask("lane", "list")
    found = [(c["name"], c["maxAttempts"], c["requiredEnv"], c["missingEnv"]) for c in listed["lanes"][0]["cases"]]
    assert (status, found) == (0, [("登录", 4, ["ONE"], []), ("post", 1, ["ONE", "TWO"], ["TWO"])])
    assert "its value" not in str(listed)


def test_the_manifest_that_the_error_suggests_is_valid(ask, project):
    status, error = ask("lane", "list")
    assert status == 2
    (project / "suggested.yml").write_text(error["message"].split("`")[1])
    assert ask("lane", "list", "--manifest", "suggested.yml")[0] == 0
