import json

import pytest

from claude_canary.context import config


def load(folder, data, name=".canary/config.json"):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(data if isinstance(data, bytes) else json.dumps(data, indent=1).encode())
    return config.load(str(folder))


def test_the_project_wins_key_by_key(tmp_path, home):
    load(home, {"canaryCount": 5, "warningThreshold": 80}, ".claude/canary/config.json")
    found = load(tmp_path, {"canaryCount": 7, "theirOwnKey": 1}, ".hallucinating-canary.json")
    assert (found.anchor_count, found.warning_below, found.problems) == (7, 80, [])


def test_a_file_saved_on_windows(tmp_path):
    assert load(tmp_path, b'\xef\xbb\xbf{\r\n"enabled": false\r\n}\r\n').enabled is False


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        ({"canaryCount": "5"}, ':2: canaryCount must be a whole number from 1 to 20, not "5"; using 3'),
        ({"canaryCount": True}, "not true; using 3"),
        ({"enabled": 0}, "enabled must be true or false, not 0; using true"),
        ({"canarycount": 5}, ':2: unknown key "canarycount"'),
        ({"warningThreshold": 30, "criticalThreshold": 60}, "criticalThreshold is above warningThreshold"),
        ({"version": 2, "canaryCount": 5}, 'reads only "version": 1'),
        (b'{\n"canaryCount": 5,,}', "line 2"),
        (b"[]", "not a JSON object"),
        (b" " * 70_000, "over the limit"),
    ],
)
def test_what_is_wrong_is_named_and_the_default_used(tmp_path, data, problem):
    found = load(tmp_path, data)
    assert (found.anchor_count, found.enabled, found.warning_below, found.critical_below) == (3, True, 70, 40)
    assert [problem in each for each in found.problems] == [True]


def test_a_default_gives_way_to_a_threshold_that_is_set(tmp_path):
    found = load(tmp_path, {"warningThreshold": 30})
    assert (found.warning_below, found.critical_below, found.problems) == (30, 30, [])


def test_the_user_is_told_at_the_start(chat):
    chat.configure(canaryCount=0)
    assert "canaryCount must be" in chat.start()["systemMessage"]
