from dataclasses import replace

import pytest

from claude_canary.suites.reuse import reusing
from claude_canary.trials.judging import run_trial
from claude_canary.trials.trial import Trial
from rig.scenarios import scenario
from rig.suites import quick_host


@pytest.mark.parametrize(("keys", "reused"), [({}, False), ({"script": []}, True)])
def test_only_a_live_pass_grows_old(tmp_path, keys, reused):
    trial = Trial(scenario(**keys), quick_host(tmp_path))
    reusing(lambda trial: replace(run_trial(trial), created_at="2020-01-01T00:00:00.000Z"), tmp_path, trial)
    assert reusing(run_trial, tmp_path, trial).data.get("cacheHit", False) == reused


def test_a_damaged_entry_is_run_again(tmp_path):
    trial = Trial(scenario(script=[]), quick_host(tmp_path))
    reusing(run_trial, tmp_path, trial)
    (entry,) = tmp_path.glob(".canary/cache/results/*")
    entry.write_text("{")
    assert [reusing(run_trial, tmp_path, trial).data.get("cacheHit") for _ in range(2)] == [None, True]
