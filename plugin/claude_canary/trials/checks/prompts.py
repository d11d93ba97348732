"""Whether the prompts were taken up. If not, what was left undone says nothing."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from claude_canary.errors import CanaryError
from claude_canary.host.turns import Turn, turns
from claude_canary.report import Check
from claude_canary.reports.checks import check
from claude_canary.reports.runs import Metrics
from claude_canary.system.redaction import head
from claude_canary.trials.checks import searching
from claude_canary.trials.observation import Observation

_EXPECTED = "each prompt reaches the model, or is a command that runs"
_HOW_TO_EXPECT = "If that is what you test, set expect.unanswered_prompts."
_ENDINGS = {
    "blocked": "was blocked",
    "unknown command": "is no command here",
    "failed command": "failed",
}


def checks(seen: Observation, metrics: Metrics) -> Iterator[Check]:
    wanted = seen.trial.scenario.expect.unanswered_prompts
    unanswered = _unanswered(seen)
    if wanted is not None:
        actual = "\n".join([str(len(unanswered)), *map(_described, unanswered)])
        yield check("unanswered_prompts", len(unanswered) == wanted, f"exactly {wanted}", actual)
    elif surprises := [turn for turn in unanswered if not _is_expected(turn, seen)]:
        actual = "\n".join([*map(_described, surprises), _HOW_TO_EXPECT])
        yield Check("prompts", "error", _EXPECTED, actual)
    if not unanswered and _model_was_never_asked(seen, metrics) and not _demands_something(seen):
        actual = "the model got no request, and the scenario asks for nothing that a command does"
        yield Check("prompts", "error", "a run that could have failed", actual)


def doubts(seen: Observation) -> Iterator[str]:
    expect = seen.trial.scenario.expect
    if (
        not expect.unanswered_prompts
        or expect.claude_output_contains
        or expect.claude_output_matches
    ):
        return
    for turn in _unanswered(seen):
        if turn.fate == "unknown command":
            yield f"unanswered_prompts counts {_described(turn)}; to mean a refusal, ask for its words"


def expects_no_request(seen: Observation) -> bool:
    """Whether prompts went unanswered, just as the scenario says."""
    unanswered = _unanswered(seen)
    if seen.trial.scenario.expect.unanswered_prompts:
        return bool(unanswered)
    return bool(unanswered) and all(_is_expected(turn, seen) for turn in unanswered)


def _unanswered(seen: Observation) -> list[Turn]:
    scenario = seen.trial.scenario
    prompts: list[str | None] = []
    for number, prompt in enumerate(scenario.prompts, 1):
        prompts.append(prompt)
        if scenario.terminal:  # there each exit has a result of its own
            prompts += [None] * scenario.resumes.count(number)
    found = turns(prompts, seen.stream, seen.conversation.requests)
    return [turn for turn in found if turn.fate in _ENDINGS]


def _is_expected(turn: Turn, seen: Observation) -> bool:
    """The scenario asks for the refusal's words, or that the model never sees the prompt's own."""
    expect = seen.trial.scenario.expect
    unseen = (*expect.request_absent, *expect.last_request_absent)
    if turn.fate == "blocked" and any(text in turn.prompt for text in unseen):
        return True
    said = turn.said.removesuffix(f"Original prompt: {turn.prompt}")
    if any(text and text in said for text in expect.claude_output_contains):
        return True
    for pattern in expect.claude_output_matches:
        with suppress(CanaryError):  # its own check reports that
            if searching.matching(pattern, lambda: [said], seen.workspace, forbidding=False):
                return True
    return False


def _model_was_never_asked(seen: Observation, metrics: Metrics) -> bool:
    return metrics.total_tokens == 0 and not seen.conversation.requests


def _demands_something(seen: Observation) -> bool:
    expect = seen.trial.scenario.expect
    demands = (
        expect.changed_files.require,
        expect.files_exist,
        expect.file_contains,
        expect.file_matches,
        expect.claude_output_contains,
        expect.claude_output_matches,
        expect.tools_offered,
        expect.plugins_loaded,
        expect.mcp_connected,
        expect.hooks.fired,
        expect.hooks.sequence,
    )
    return any(demands)


def _described(turn: Turn) -> str:
    described = f'"{head(turn.prompt, 100)}" {_ENDINGS[turn.fate]}'
    if not turn.said:
        return described
    return f"{described}: {head(' '.join(turn.said.split()), 400)}"
