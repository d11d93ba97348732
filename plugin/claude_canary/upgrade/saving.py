"""Conversations of probes as scenarios that expect what one release did."""

from __future__ import annotations

import posixpath
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from claude_canary.host.requests import Kind
from claude_canary.probes.playing import USAGE
from claude_canary.scenarios import generated
from claude_canary.scenarios.scenario import Expect, Scenario, Step
from claude_canary.upgrade import batches
from claude_canary.upgrade.comparing import Comparison, Pair
from claude_canary.upgrade.replica import Plan

# A scenario runs in a clone. Its files would be in the probes' way, and its hooks and links are not
# harmless.
_ONLY_THE_REPLICA = (
    "git diff -z --name-only | xargs -0 git rm -q --cached --ignore-unmatch -- || true;"
    + " git rm -rqf --ignore-unmatch . || true"
)


def check_folder(folder: Path) -> None:
    """So that it is refused before the work, and not when the report is ready."""
    generated.replaceable(folder, generated.UPGRADE_MARKER, force=True)


def save(plan: Plan, comparison: Comparison, folder: Path) -> list[Path]:
    version = comparison.sides.old
    heading = f"Written by `canary upgrade-check --save`. It expects what {version} did."
    texts = {}
    for pair in comparison.pairs:
        if pair.batch.during in ("rules", "session") and not pair.old.stop:
            scenario = _scenario(plan, pair)
            if scenario.expect != Expect():
                texts[f"{scenario.name}.canary.yml"] = generated.text_of(scenario, heading)
    if not texts:
        return []
    return generated.write(folder, generated.UPGRADE_MARKER, texts, force=True)


def _scenario(plan: Plan, pair: Pair) -> Scenario:
    conversation = batches.conversation(plan, pair.batch)
    turns = [(turn, steps) for turn, steps in conversation.turns if not turn.refused]
    script: list[Step] = []
    for turn, steps in turns:
        script += _played(steps, pair.old.request_kinds[turn.prompt])
    expect = _expect(plan, pair)
    # A log that is expected to lack a line has to exist.
    logs = {pattern.path: "" for pattern in expect.file_not_matches}
    files = {**conversation.scenario.files, **logs}
    setup = [_ONLY_THE_REPLICA]
    if conversation.links:
        setup.append(_linking(conversation.links))
    return conversation.scenario._replace(
        prompts=tuple(turn.prompt for turn, _ in turns),
        tags=("upgrade",),
        files=files,
        setup=tuple(setup),
        script=tuple(script),
        expect=expect,
    )


def _expect(plan: Plan, pair: Pair) -> Expect:
    """A leak is never expected: the release that stops it must not fail the scenario."""
    expected: dict[str, dict[Any, None]] = {}
    for place in pair.batch.places:
        probe = plan.probes[place]
        outcome = pair.old.outcomes[place]
        if outcome is None or not probe.subject.is_users or probe.watch.leaks(probe, outcome):
            continue
        for key, item in probe.watch.expectations(probe, outcome):
            expected.setdefault(key, {})[item] = None
    fields: dict[str, Any] = {key: tuple(items) for key, items in expected.items()}
    return Expect(**fields)


def _played(steps: Sequence[Step], kinds: Sequence[Kind]) -> Iterator[Step]:
    """One step for each request of a turn, so that the next turn starts at its own."""
    waiting = {to: [step for step in steps if step.to == to] for to in ("main", "subagent")}
    for kind in kinds:
        if kind == "main" or kind == "subagent":
            step = Step("Done.", to=kind)
            if waiting[kind]:
                step = waiting[kind].pop(0)
            yield step._replace(usage=step.usage or USAGE)


def _linking(links: Mapping[str, str]) -> str:
    commands = []
    for link, target in links.items():
        commands.append(f"mkdir -p {_word(posixpath.dirname(link))}")
        commands.append(f"ln -s {_word(target)} {_word(link)}")
    return " && ".join(commands)


def _word(path: str) -> str:
    if path == "~" or path.startswith("~/"):
        return f"~/{shlex.quote(path[2:])}"
    return f'"$PWD"/{shlex.quote(path)}'
