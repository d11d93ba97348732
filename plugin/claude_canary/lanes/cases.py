"""A case of a lane with its attempts so far, and what they come to."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from claude_canary.lanes.attempts import Outcome, unmeasured
from claude_canary.lanes.manifest import Case

# As the keys of a lane's counts.
Standing = Literal["firstAttemptPasses", "flakes", "failures", "errors"]


@dataclass
class CaseRun:
    case: Case
    attempts: list[Outcome] = field(default_factory=list)
    refusal: Outcome | None = None  # why no further attempt was made

    @property
    def deciding(self) -> Outcome:
        if not self.attempts:
            return self.refusal or unmeasured(
                self.case, "attempt", "the case runs", "the lane stopped before it"
            )
        last = self.attempts[-1]
        failures = [attempt for attempt in self.attempts if attempt.result.verdict == "fail"]
        if failures and last.result.verdict == "error":
            # a retry that could not be measured does not take back a failure that was seen
            return failures[-1]
        return last

    @property
    def retry_outcome(self) -> Literal["flake", "exhausted"] | None:
        if len(self.attempts) < 2:
            return None
        if self.deciding.result.passed:
            return "flake"
        return "exhausted"

    @property
    def standing(self) -> Standing:
        verdict = self.deciding.result.verdict
        if verdict == "fail":
            return "failures"
        if verdict == "error":
            return "errors"
        if self.retry_outcome:
            return "flakes"
        return "firstAttemptPasses"

    @property
    def reason(self) -> str:
        result = self.deciding.result
        if self.standing == "firstAttemptPasses":
            return "passed on its first attempt"
        if self.standing == "flakes":
            return f"passed only on attempt {len(self.attempts)}"
        check = next(check for check in result.checks if check.verdict == result.verdict)
        first_line = check.actual.partition("\n")[0]
        return f"{check.id}: {first_line}"
