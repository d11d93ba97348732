import json
import os
import shutil
import subprocess
import sys

import pytest

from claude_canary.formats import documents
from rig import ROOT, git
from rig.github import ACTION, TOKEN, serving

EXAMPLES = ROOT / "examples" / "workflows"
HEAD, OLDER = "b" * 40, "a" * 40


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on the PATH")
def test_actionlint_accepts_the_examples_and_the_actions_steps(tmp_path):
    workflows = tmp_path / ".github" / "workflows"
    workflows.mkdir(parents=True)
    git(tmp_path, "init", "-q")
    shutil.copy(ROOT / "action.yml", tmp_path)
    for path in EXAMPLES.iterdir():  # it checks the inputs only of an action in the same repository
        (workflows / path.name).write_text(path.read_text().replace("OWNER/canary@main", "./"))
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}  # and steps only in a workflow
    (workflows / "steps.yml").write_text(json.dumps({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": job}}))

    def lint():
        return subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)

    done = lint()
    assert done.returncode == 0, done.stdout + done.stderr
    (workflows / "watch.yml").write_text((workflows / "watch.yml").read_text().replace("mode:", "mood:"))
    assert 'input "mood" is not defined' in lint().stdout


def test_no_expression_becomes_script_text():
    jobs = [job for path in EXAMPLES.iterdir() for job in documents.load(path).plain()["jobs"].values()]
    scripts = [step["run"] for job in (ACTION["runs"], *jobs) for step in job["steps"] if "run" in step]
    assert scripts and not any("${{" in script for script in scripts)


def review(login, state="APPROVED", commit=HEAD):
    return {"user": {"login": login}, "state": state, "commit_id": commit}


@pytest.mark.parametrize(
    ("commit", "reviews", "refusal"),
    [
        (HEAD, [*[review("reader", "COMMENTED")] * 100, review("writer"), review("writer", "COMMENTED")], ""),
        (HEAD, [review("writer", commit=OLDER)], "Nobody with write access"),
        (HEAD, [review("reader")], "Nobody with write access"),
        (HEAD, [review("writer", "DISMISSED")], "Nobody with write access"),
        (HEAD, [review("writer"), review("writer", "CHANGES_REQUESTED")], "asked for changes"),
        (OLDER, [review("writer", commit=OLDER)], "not the head"),
    ],
)
def test_live_secrets_need_an_approval_of_the_exact_commit(commit, reviews, refusal):
    jobs = documents.load(EXAMPLES / "live-pull-request.yml").plain()["jobs"]
    assert (jobs["live"]["needs"], jobs["live"]["environment"]) == ("approval", "canary-live")
    with serving() as api:
        answers = {"pulls/7": {"state": "open", "head": {"sha": HEAD}}, "pulls/7/reviews": reviews}
        answers["collaborators/writer/permission"] = {"permission": "write"}
        answers["collaborators/reader/permission"] = {"permission": "read"}
        api.answers.update({f"/repos/owner/project/{path}": answer for path, answer in answers.items()})
        env = {**os.environ, **api.env, "TOKEN": TOKEN, "NUMBER": "7", "COMMIT": commit}
        script = jobs["approval"]["steps"][0]["run"]
        done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
    assert (done.returncode, refusal in done.stderr) == (1 if refusal else 0, True)


def test_the_jobs_own_node_is_left_alone_unless_another_is_asked_for():
    (setup,) = (step for step in ACTION["runs"]["steps"] if "setup-node" in step.get("uses", ""))
    assert "default" not in ACTION["inputs"]["node-version"]
    assert setup["if"] == "inputs.node-version != '' || steps.npm.outputs.found != 'true'"
