"""One thing that the two sides of a comparison did differently."""

from __future__ import annotations

from typing import NamedTuple

from claude_canary.report import Check, Verdict


class Difference(NamedTuple):
    check_id: str
    subject: str
    before: str
    after: str
    verdict: Verdict  # `pass`: it is only named
    advice: str = ""
    is_excused: bool = False  # it is worse, but the baseline fails a check that may ask for it

    def __str__(self) -> str:
        return f"{self.subject}: {self.before} → {self.after}"

    def as_check(self) -> Check:
        expected = f"{self.subject} {self.before}, as in the baseline"
        actual = "; ".join(filter(None, [self.after, self.advice]))
        if self.verdict == "error":
            actual = f"inconclusive, as the runs vary: {self.after}"
            return Check(self.check_id, "error", expected, actual, "inconclusive")
        return Check(self.check_id, self.verdict, expected, actual)

    def to_json(self) -> dict[str, str]:
        return {
            "subject": self.subject,
            "baseline": self.before,
            "candidate": self.after,
            "verdict": self.verdict,
        }
