"""The live scenario of examples/context, with a scripted model as its gateway."""

import json
import re

import pytest

from claude_canary.context.marks import ANCHOR
from claude_canary.host.model import ScriptedModel
from claude_canary.host.script import Reply, summary
from rig import ROOT
from rig.scenarios import gateway

EXAMPLE = ROOT / "examples" / "context" / "three-compactions.canary.yml"


@pytest.mark.long
def test_each_compaction_is_one_check(canary, claude, project, tmp_path):
    summaries = []

    def forgets_the_second_time(request):
        if request.kind != "compaction":
            return Reply("Done.")
        summaries.append(" ".join(dict.fromkeys(re.findall(ANCHOR, request.text))))
        return summary("Nothing." if len(summaries) == 2 else summaries[-1])

    scenario = tmp_path / EXAMPLE.name
    loading = f"claude:\n  args: [--plugin-dir, {json.dumps(str(ROOT))}]\n"
    scenario.write_text(EXAMPLE.read_text(encoding="utf-8").replace("claude:\n", loading), encoding="utf-8")
    with ScriptedModel(forgets_the_second_time) as model:
        done = canary("run", scenario, "-e", claude, "--json", cwd=project, env=gateway(model))
    report = json.loads(done.stdout)
    verdicts = [check["verdict"] for check in report["checks"] if "compaction" in str(check["expected"])]
    assert (report["model"], report["verdict"]) == ("live", "fail")
    assert verdicts == ["pass", "fail", "pass"], done.stdout
