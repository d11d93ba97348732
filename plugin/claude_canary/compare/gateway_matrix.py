"""One suite through several gateways. The first is the baseline for the others' `regressions`."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from claude_canary.compare.comparison import compare
from claude_canary.compare.gateway_file import Matrix, Variant, environment
from claude_canary.errors import CanaryError
from claude_canary.host.provider import provider_of
from claude_canary.host.setup.discovery import discover_setup
from claude_canary.report import Check, Report, Result, overall
from claude_canary.scenarios.scenario import Regressions
from claude_canary.suites.report import spending, total_cost, warnings
from claude_canary.suites.running import run_suite
from claude_canary.system import git
from claude_canary.system.redaction import redact
from claude_canary.trials.launch import configuration_folder


def run_matrix(
    matrix: Matrix,
    *,
    executable: str | None = None,
    dirty: bool = False,
    max_budget_usd: float | None = None,
    progress: Callable[[str], None] = lambda message: None,
) -> Report:
    environments = [environment(variant) for variant in matrix.variants]
    for variant, env in zip(matrix.variants, environments):
        _check_in_force(matrix, variant, env)
    values = {value for env in environments for value in env.values()}
    results: list[Result] = []
    entries, lines, first = [], [], None
    for variant, env in zip(matrix.variants, environments):
        progress(f"Gateway {variant.name}")
        cap = _cap(matrix.suite.max_budget_usd, max_budget_usd, results)
        suite = matrix.suite._replace(max_budget_usd=cap, reuse_results=False)  # a gateway can change unseen
        with _exported(env):
            ran = run_suite(suite, executable=executable, env=env, label=variant.name, dirty=dirty, progress=progress)
        own = [_masked_result(_judged(result, matrix, variant, first), values) for result in ran.results]
        first = first or ran
        results += own
        verdict = overall(result.verdict for result in own)
        head = {"name": variant.name, "envKeys": sorted(env), "verdict": verdict, "passed": verdict == "pass"}
        entries.append({**head, "suite": _masked_json(replace(ran, results=()).to_json(), values)})
        lines.append(f"{variant.name}: {sum(result.verdict == 'pass' for result in own)} of {len(own)} passed")
    if scripted := sum(member.scenario.model == "scripted" for member in matrix.suite.members):
        lines.append(f"warning: scripted scenarios reach no gateway, and the suite has {scripted}")
    summary = [*warnings(results), *lines, *spending(results)]
    data = {"name": matrix.name, "variants": entries, "costUsd": total_cost(results)}
    return Report("gateway-matrix", overall(result.verdict for result in results), summary, results, data)


def _check_in_force(matrix: Matrix, variant: Variant, env: Mapping[str, str]) -> None:
    """Raise if Claude Code would ignore a variable of the variant, whose runs would then pass on another gateway."""
    if all(member.scenario.model == "scripted" for member in matrix.suite.members):
        return
    in_force = {**os.environ, **env}
    user, project, _ = discover_setup(git.root(Path.cwd()) or Path.cwd(), configuration_folder(in_force)).scopes
    for scope in (user, project):  # the `env` of a settings file outranks the real one
        settled = scope.settings.get("env")
        for name, value in settled.items() if isinstance(settled, dict) else ():
            in_force[name] = str(value)
            if env.get(name, str(value)) != str(value):
                message = f'{scope.settings_path} sets {name}, which overrides that of "{variant.name}"'
                hint = "move it to the environment, or give the variant a CLAUDE_CONFIG_DIR without it"
                raise CanaryError("GATEWAY_OVERRIDDEN", message, hint=hint, unmeasured=True)
    for name in provider_of(in_force).indicators if env.get("ANTHROPIC_BASE_URL") else ():
        if name not in env:
            message = f'{name} is on, so Claude Code would not use the ANTHROPIC_BASE_URL of "{variant.name}"'
            raise CanaryError("GATEWAY_OVERRIDDEN", message, hint='set it to "0" in the variant', unmeasured=True)


def _cap(of_suite: float | None, of_all: float | None, earlier: Sequence[Result]) -> float | None:
    if of_all is None:
        return of_suite
    spent = total_cost(earlier)
    return 0 if spent is None else min(of_all - spent, of_suite or of_all)


@contextmanager
def _exported(env: Mapping[str, str]) -> Iterator[None]:
    """So that `setup` and `verify` see the variant too."""
    before = dict(os.environ)
    os.environ.update(env)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _judged(result: Result, matrix: Matrix, variant: Variant, first: Report | None) -> Result:
    checks = list(result.checks)
    limits = next(member.scenario.regressions for member in matrix.suite.members if member.path == result.file)
    if first and limits != Regressions() and result.verdict != "error":
        baseline = [other for other in first.results if other.file == result.file]
        checks += (one for one in compare(baseline, [result], limits).checks if one.id != "candidate.passes")
    routes = any(key == "ANTHROPIC_BASE_URL" or key.startswith("CLAUDE_CODE_USE_") for key in variant.env)
    if routes and all(member.scenario.model == "scripted" for member in matrix.suite.members):
        actual = "every scenario is scripted, so the gateway was not tried; add one with no script"
        checks.append(Check("gateway", "error", "a request goes through the gateway", actual))
    verdict = overall(one.verdict for one in checks)
    return replace(result, name=f"{variant.name}: {result.name}", checks=checks, verdict=verdict)


def _masked_result(result: Result, values: Collection[str]) -> Result:
    """Any value may be a secret, whatever its variable is called."""
    checks = [replace(one, actual=redact(one.actual, values)) for one in result.checks]
    evidence = {name: redact(text, values) for name, text in result.evidence.items()}
    return replace(result, checks=checks, evidence=evidence, data=_masked_json(dict(result.data), values))


def _masked_json(value: Any, values: Collection[str]) -> Any:
    if isinstance(value, dict):
        names = ("name", "label", "scenario")  # a value may equal one of these, which are no secret
        return {key: item if key in names else _masked_json(item, values) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_masked_json(item, values) for item in value]
    return redact(value, values) if isinstance(value, str) else value
