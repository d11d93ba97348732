import pytest

from claude_canary.report import Check, Result
from claude_canary.reports.fingerprint import fingerprint


def failure(actual, check="verify: make"):
    return fingerprint(Result(actual, "fail", [Check(check, "fail", "exit status 0", actual)])).id


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("cannot open /tmp/a1/x.py:3", "cannot open /home/me/b/x.py:3", True),
        (r"in C:\Users\me\a", r"in D:\work\b", True),
        ("at 2026-01-02T03:04:05.678Z", "at 2027-11-12 13:14:15", True),
        ("1 failed in 0.31s", "1 failed in 1m12.5s", True),
        ("took 12 ms at 1767225600", "took 1,300 ms at 1767225777123", True),
        ("127.0.0.1:4001 refused", "127.0.0.1:53022 refused", True),
        ("exit status 1", "exit status 2", False),
        ("src/a.py changed", "src/b.py changed", False),
    ],
)
def test_only_what_is_incidental_is_ignored(one, other, same):
    assert (failure(one) == failure(other)) == same


def test_one_limit_is_one_failure_however_far_it_was_passed():
    tokens = "limits.max_total_tokens"
    assert failure("900", tokens) == failure("950", tokens) != failure("900", "limits.max_tool_calls")
