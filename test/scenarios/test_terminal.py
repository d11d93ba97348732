import pytest

from claude_canary.errors import CanaryError
from claude_canary.formats import documents
from claude_canary.scenarios.loading import load_scenario, read_scenario
from claude_canary.scenarios.writing import scenario_hash, to_document
from rig.scenarios import scenario

RESUME = {"resume": True}
TERMINAL = {"terminal": True, "script": []}


def test_resumes_are_written_back_where_they_stood_and_count_in_the_hash():
    prompts = ["One.", RESUME, "Two.", RESUME, RESUME]
    loaded = scenario(prompts=prompts, script=[])
    assert (loaded.prompts, loaded.resumes) == (("One.", "Two."), (1, 2, 2))
    assert to_document(loaded)["prompts"] == prompts
    assert read_scenario(documents.from_value(to_document(loaded), "test")) == loaded
    others = [loaded._replace(resumes=()), loaded._replace(terminal=True)]
    assert len({scenario_hash(each) for each in (loaded, *others)}) == 3


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"terminal": True}, '"terminal" needs a script'),
        ({"prompts": ["One.", RESUME]}, "keeps no conversation"),
        ({"limits": {"max_uncached_tokens": 0}}, "needs a script"),
        ({"regressions": {"max_cache_read_share_decrease": 0}}, "needs a script"),
        ({"expect": {"requests": [{"model": "haiku"}]}}, "needs a script"),
        ({"script": [], "prompts": [RESUME, "One."]}, "no conversation to resume yet"),
        ({"script": [], "prompts": ["One.", {"resume": False}]}, "can only be true"),
        ({"script": [], "expect": {"requests": [{"agent": "Explore"}]}}, "expects nothing"),
        ({"script": [], "expect": {"screen_contains": ["a"]}}, "needs a screen"),
        ({**TERMINAL, "expect": {"hooks": {"not_fired": ["Stop"]}}}, "reports no hooks"),
        ({**TERMINAL, "expect": {"hooks": {"max_failures": 0}}}, "reports no hooks"),
        ({**TERMINAL, "regressions": {"require_same_hook_sequence": True}}, "reports no hooks"),
        ({**TERMINAL, "expect": {"plugins_loaded": ["a"]}}, "lists no plugins"),
        ({**TERMINAL, "claude": {"max_turns": 1}}, "ignores it"),
        ({**TERMINAL, "claude": {"args": ["-p"]}}, "remove -p"),
        ({**TERMINAL, "prompt": "a\tb"}, "cannot be typed"),
    ],
)
def test_what_a_run_could_not_show_is_refused(fields, words):
    with pytest.raises(CanaryError, match=words):
        scenario(**fields)


def test_a_refusal_names_the_line(tmp_path):
    path = tmp_path / "a.canary.yml"
    path.write_text("version: 1\nname: a\nprompt: Go.\nterminal: true\nscript: []\nclaude:\n  max_turns: 2\n")
    with pytest.raises(CanaryError, match=r"a\.canary\.yml:7"):
        load_scenario(path)
