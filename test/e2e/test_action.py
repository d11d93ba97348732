import json
import shutil

import pytest

from rig import LATEST, git
from rig.github import pull_request_event, run_action, serving
from rig.scenarios import write_scenario


def test_pr_check_fetches_the_base_brings_claude_code_and_comments(project, tmp_path, releases):
    script, expect = [{"text": "Done."}], {"request_contains": ["Never edit vendor"]}
    write_scenario(project / ".canary/basic.canary.yml", script=script, expect=expect)
    for rules in ("Never edit vendor/.", "Anything goes."):
        (project / "CLAUDE.md").write_text(rules)
        git(project, "add", ".")
        git(project, "commit", "-qm", "Change the rules")
    git(tmp_path, "clone", "-q", "--depth=1", project.as_uri(), "shallow")
    event = pull_request_event(tmp_path, *git(project, "rev-parse", "HEAD~1", "HEAD").split())
    with serving() as api:
        env = {**api.env, **event, "CANARY_RELEASES": releases}
        done = run_action(tmp_path / "shallow", tmp_path, {"mode": "pr-check", "comment-pr": "true"}, env)
    assert (done.status, done.outputs["upload"]) == (1, "true"), done.log
    (comment,) = api.comments
    assert LATEST in comment["body"] and "Never edit vendor" in comment["body"]


@pytest.mark.long
def test_the_shards_of_a_suite_combine_as_in_the_example(canary, project, tmp_path, releases):
    for name in "ab":
        write_scenario(project / f".canary/{name}.canary.yml", name=name, script=[{"text": "Done."}])
    (project / ".canary/release.suite.yml").write_text("{version: 1, name: release, include: [.canary/*.canary.yml]}")
    (tmp_path / "shards").mkdir()
    for shard in "12":
        inputs = {"mode": "suite", "shard": f"{shard}/2", "claude-version": "2.1.179"}
        done = run_action(project, tmp_path, inputs, {"CANARY_RELEASES": releases})
        assert (done.status, done.outputs["upload"]) == (0, "true"), done.log
        shutil.move(done.outputs["results-path"], tmp_path / "shards" / shard)
    combined = canary("suite", "combine", *tmp_path.glob("shards/*/*-suite.json"), "--json")
    assert combined.returncode == 0
    assert [result["release"] for result in json.loads(combined.stdout)["results"]] == ["2.1.179"] * 2
