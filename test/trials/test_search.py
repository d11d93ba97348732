import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claude_canary.trials.search import Flip, bisect, flips, most_judgements

VERDICTS = st.lists(st.sampled_from(["pass", "fail", "error"]), max_size=40)


def search(verdicts):
    """The flip, and the places that were judged."""
    asked = []

    def judge(place):
        asked.append(place)
        return verdicts[place]

    return bisect(range(len(verdicts)), judge), asked


@given(st.integers(1, 600), st.integers(1, 600))
def test_one_change_is_found_within_the_promised_runs(good, bad):
    flip, asked = search(["pass"] * good + ["fail"] * bad)
    assert flip == Flip(good - 1, good, "fail")
    assert len(asked) <= most_judgements(good + bad) <= math.log2(good + bad) + 3


@given(VERDICTS)
def test_any_history_gives_a_flip_that_a_scan_finds_too(middle):
    verdicts = ["pass", *middle, "fail"]
    flip, asked = search(verdicts)
    assert flip in flips(range(len(verdicts)), verdicts.__getitem__)
    assert (verdicts[flip.before], verdicts[flip.after]) == ("pass", "fail")
    assert asked[:2] == [0, len(verdicts) - 1]
    assert len(asked) == len(set(asked))
    assert {flip.before, *flip.skipped, flip.after} <= set(asked)


@given(st.integers(1, 30), st.integers(1, 30), st.sets(st.integers(1, 58)))
def test_skips_give_the_narrowest_range_that_holds_the_change(good, bad, broken):
    broken -= {good + bad - 1}
    verdicts = ["error" if place in broken else "pass" if place < good else "fail" for place in range(good + bad)]
    flip, _ = search(verdicts)
    assert good in (*flip.skipped, flip.after)
    assert set(flip.skipped) <= broken


def test_a_long_unmeasurable_stretch_away_from_the_change_is_not_walked():
    flip, asked = search(["pass"] * 10 + ["fail"] * 90 + ["error"] * 200 + ["fail"] * 100)
    assert flip == Flip(9, 10, "fail")
    assert len(asked) < 15


@pytest.mark.parametrize(
    ("verdicts", "judged"),
    [
        ("fail pass fail", [0]),
        ("error pass fail", [0]),
        ("pass fail pass", [0, 2]),
        ("pass fail error", [0, 2]),
        ("pass", []),
        ("", []),
    ],
)
def test_wrong_ends_stop_the_search(verdicts, judged):
    assert search(verdicts.split()) == (None, judged)


def test_a_scan_shows_flips_both_ways_and_across_skips():
    verdicts = dict(zip("abcdefgh", ["error", "pass", "fail", "error", "pass", "error", "pass", "error"]))
    assert flips(list(verdicts), verdicts.get) == [Flip("b", "c", "fail"), Flip("c", "e", "pass", ("d",))]
