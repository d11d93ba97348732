"""Checks on each agent's requests, on the simulated prompt cache, and on the terminal's screen."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from claude_canary.host import prompt_cache
from claude_canary.host.requests import Request
from claude_canary.report import Check
from claude_canary.reports.checks import check, listing
from claude_canary.reports.runs import Metrics
from claude_canary.scenarios import tool_names
from claude_canary.scenarios.expectations import ExpectedRequests
from claude_canary.system.redaction import head, tail
from claude_canary.trials.observation import Observation

_LINE_SHOWN = 160
_SCREEN_SHOWN = 900


def checks(seen: Observation, metrics: Metrics) -> Iterator[Check]:
    yield from _by_agent(seen)
    yield from _screen(seen)
    yield from _cache(seen, metrics)


def doubts(seen: Observation) -> Iterator[str]:
    for text in seen.conversation.found_on_screen:
        from claude_canary.host import terminal_view  # a headless run does not pay for it

        if terminal_view.shows_only_in_the_banner(seen.conversation.screen, text):
            yield f'screen_contains: "{text}" is only in Claude Code\'s own banner; name other words'


def _by_agent(seen: Observation) -> Iterator[Check]:
    requests = [request for request in seen.conversation.requests if not request.asks_for_title]
    for wanted in seen.trial.scenario.expect.requests:
        own = [request for request in requests if _is_by(wanted.agent, request)]
        if own:
            yield from _of_one_agent(wanted, own)
            continue
        others = listing(sorted({request.agent_name for request in requests}))
        expected = f"a request of {wanted.agent} to look at"
        yield Check(f"requests: {wanted.agent}", "error", expected, f"requests came from: {others}")


def _cache(seen: Observation, metrics: Metrics) -> Iterator[Check]:
    limits = seen.trial.scenario.limits
    share = metrics.cache_read_share
    uncached = metrics.uncached_tokens
    if limits.min_cache_read_share is not None:
        holds = share is not None and share >= limits.min_cache_read_share
        expected = f"at least {limits.min_cache_read_share:g}"
        yield _of_the_cache("limits.min_cache_read_share", holds, expected, share, seen)
    if limits.max_uncached_tokens is not None:
        holds = uncached is not None and uncached <= limits.max_uncached_tokens
        expected = f"at most {limits.max_uncached_tokens}"
        yield _of_the_cache("limits.max_uncached_tokens", holds, expected, uncached, seen)


def _screen(seen: Observation) -> Iterator[Check]:
    talk = seen.conversation
    for text in seen.trial.scenario.expect.screen_contains:
        shown = text in talk.found_on_screen
        lines = [" ".join(line.split()).strip("─") for line in talk.screen.split("\n")]
        actual = "it does" if shown else tail("\n".join(filter(None, lines)), _SCREEN_SHOWN)
        yield check(
            f"screen_contains: {text}", shown, f'the screen shows "{text}" at the end', actual
        )


def _is_by(agent: str, request: Request) -> bool:
    return agent.casefold() in (request.agent_name.casefold(), request.kind)


def _of_one_agent(wanted: ExpectedRequests, requests: Sequence[Request]) -> Iterator[Check]:
    agent = wanted.agent
    if wanted.model:
        models = sorted({request.model for request in requests})
        holds = all(fnmatchcase(model.lower(), f"*{wanted.model.lower()}*") for model in models)
        expected = f"each request of {agent} is for {wanted.model}"
        yield check(f"requests.model: {agent}", holds, expected, listing(models))
    if wanted.roles:
        roles = sorted(set().union(*(request.roles for request in requests)))
        expected = f"the messages of {agent} have only the roles {listing(wanted.roles)}"
        yield check(
            f"requests.roles: {agent}", set(roles) <= set(wanted.roles), expected, listing(roles)
        )
    tools = sorted(set().union(*(request.offered_tools for request in requests)))
    for pattern in wanted.tools_offered:
        holds = any(tool_names.names(pattern, tool) for tool in tools)
        expected = f"{agent} is offered {pattern}"
        yield check(f"requests.tools_offered: {agent}: {pattern}", holds, expected, listing(tools))
    for pattern in wanted.tools_not_offered:
        hits = [tool for tool in tools if tool_names.names(pattern, tool)]
        expected = f"{agent} is not offered {pattern}"
        yield check(
            f"requests.tools_not_offered: {agent}: {pattern}",
            not hits,
            expected,
            listing(hits or tools),
        )


def _of_the_cache(
    name: str, holds: bool, expected: str, value: float | None, seen: Observation
) -> Check:
    if value is None:
        return Check(name, "error", expected, "the model got no request")
    actual = f"{value}, in a simulated cache"
    if not holds:
        actual += _worst_loss(prompt_cache.of_agents(seen.conversation.requests))
    return check(name, holds, expected, actual)


def _worst_loss(use: prompt_cache.CacheUse) -> str:
    """The dearest break, else the most that lay after a last marker."""
    broken = [one for one in use.requests if one.broke]
    worst = max(broken, key=lambda one: one.tokens - one.read_tokens, default=None)
    if worst and worst.broke:
        was, now = (head(line, _LINE_SHOWN) for line in worst.broke.excerpts)
        kept = f"{worst.blocks_kept} of {worst.blocks} blocks"
        return f'; {worst.request.agent_name} kept {kept}, as {worst.broke.place} changed from "{was}" to "{now}"'
    worst = max(use.requests, key=lambda one: one.unmarked_tokens)
    if worst.unmarked:
        return f"; {worst.unmarked_tokens} tokens from {worst.unmarked[0].place} on lay after the last cache marker"
    return "; no prefix broke"
