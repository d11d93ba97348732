"""Judging an observation by its scenario. A check's id is its key in the file, then what it is about."""

from __future__ import annotations

from collections.abc import Iterator

from claude_canary.errors import CanaryError
from claude_canary.report import Check
from claude_canary.reports.runs import Metrics
from claude_canary.trials.checks import files, host, requests, script, text, tools
from claude_canary.trials.observation import Observation


def evaluate(seen: Observation, metrics: Metrics) -> Iterator[Check]:
    yield from script.played(seen)
    yield from files.changed(seen)
    yield from files.present(seen)
    yield from text.in_files(seen)
    yield from text.in_reply(seen)
    yield from text.in_requests(seen)
    yield from requests.by_agent(seen)
    yield from requests.screen(seen)
    yield from tools.offered(seen)
    try:
        yield from tools.calls(seen)
        yield from tools.policy(seen)
    except CanaryError as error:
        yield Check("tool_calls", "error", "calls that can be compared with the patterns", str(error))
    yield from tools.prompts(seen)
    yield from host.hooks(seen)
    yield from host.extensions(seen)
    yield from host.limits(seen, metrics)
    yield from requests.cache(seen, metrics)
