import pytest

from claude_canary.report import Result
from claude_canary.reports.rates import Rate, change, fell, percent, rate_of


@pytest.mark.parametrize(
    ("rate", "interval"),
    [(Rate(3, 3), (0.4385, 1)), (Rate(0, 3), (0, 0.5615)), (Rate(81, 263), (0.2553, 0.3662)), (Rate(0, 0), (0, 1))],
)
def test_intervals_are_wilsons(rate, interval):
    assert rate.interval == interval


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ((3, 3), (0, 3), "lower"),
        ((0, 3), (3, 3), "higher"),
        ((3, 3), (1, 3), "inconclusive"),
        ((1, 1), (0, 1), "inconclusive"),
        ((10, 10), (6, 10), "lower"),
        ((10, 10), (7, 10), "inconclusive"),
        ((2, 3), (2, 3), "inconclusive"),
        ((3, 3), (5, 5), "same"),
        ((0, 3), (0, 3), "same"),
        ((3, 3), (0, 0), "inconclusive"),
    ],
)
def test_only_a_gap_that_chance_rarely_gives_is_a_change(before, after, expected):
    assert change(Rate(*before), Rate(*after)) == expected


def test_a_run_that_could_not_be_measured_counts_neither_way():
    rate = rate_of(Result("x", verdict) for verdict in ("pass", "error", "fail"))
    assert str(rate) == "50% (1/2, 95% interval 9% to 91%)"
    assert rate_of([Result("x", "error")]).to_json() == {"passes": 0, "runs": 0, "rate": None, "interval": None}


def test_a_fall_is_by_share_not_by_count():
    assert fell(Rate(3, 3), Rate(9, 10))
    assert not fell(Rate(2, 4), Rate(1, 2))


def test_nearly_all_is_not_shown_as_all():
    assert [percent(value) for value in (0, 0.001, 0.999, 1)] == ["0%", "1%", "99%", "100%"]
