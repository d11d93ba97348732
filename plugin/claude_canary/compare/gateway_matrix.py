"""One suite through several gateways. The first is the baseline for the others' `regressions`."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from claude_canary.compare.comparison import PASS_RATE, compare
from claude_canary.compare.gateway_file import Matrix, Variant, environment
from claude_canary.errors import CanaryError
from claude_canary.host import managed
from claude_canary.host.provider import provider_of
from claude_canary.host.sandbox import configuration_folder
from claude_canary.host.setup.discovery import discover_setup
from claude_canary.report import Check, Report, overall
from claude_canary.reports.many_runs import spending, total_cost, warnings
from claude_canary.reports.runs import RunResult
from claude_canary.scenarios.scenario import Regressions, Scenario
from claude_canary.suites.running import SuiteRun, run_members
from claude_canary.suites.selection import EVERYTHING
from claude_canary.system import files
from claude_canary.trials import plans
from claude_canary.trials.runner import Runner
from claude_canary.trials.trial import Trial


def run_matrix(runner: Runner, matrix: Matrix, *, dry_run: bool = False) -> Report:
    """The runner's cap is for all gateways together, and the suite's own for each."""
    runner = runner.with_defaults(max_budget_usd=None, concurrency=matrix.suite.concurrency)
    if dry_run:
        return _plan(runner, matrix)
    secrets = [value for variant in matrix.variants for value in environment(variant).values()]
    for variant in matrix.variants:
        _check_in_force(runner, matrix, variant)

    results: list[RunResult] = []
    entries = []
    lines = []
    first: Sequence[RunResult] = ()
    for variant in matrix.variants:
        ran = _run_variant(runner, matrix, variant, secrets)
        own = [_judged(result, matrix, variant, first) for result in ran.results]
        first = first or ran.results
        results += own
        entries.append(_entry(variant, own, ran.report))
        lines.append(f"{variant.name}: {sum(result.passed for result in own)} of {len(own)} passed")
    if scripted := _scripted(matrix):
        lines.append(f"warning: scripted scenarios reach no gateway, and the suite has {scripted}")

    summary = [*warnings(results), *lines, *spending(results)]
    data = {"name": matrix.name, "variants": entries, "costUsd": total_cost(results)}
    report = Report(
        "gateway-matrix", overall(result.verdict for result in results), summary, results, data
    )
    return runner.store(report, f"{matrix.name[:60]}-gateway-matrix")


def _plan(runner: Runner, matrix: Matrix) -> Report:
    runs = [member.scenario for member in matrix.suite.members] * len(matrix.variants)
    lines = [
        f"{variant.name}: sets {', '.join(environment(variant)) or 'nothing'}"
        for variant in matrix.variants
    ]
    lines += plans.warnings([runner.trial(member.scenario) for member in matrix.suite.members])
    if matrix.suite.max_budget_usd:
        runner = runner.capped(matrix.suite.max_budget_usd * len(matrix.variants))
    return runner.plan(runs, lines)


def _run_variant(
    runner: Runner, matrix: Matrix, variant: Variant, secrets: Sequence[str]
) -> SuiteRun:
    """Any variant's value may be a secret, whatever its variable is called."""
    env = environment(variant)

    def trial_of(scenario: Scenario) -> Trial:
        return runner.trial(scenario)._replace(env=env, label=variant.name, secrets=secrets)

    runner.progress(f"Gateway {variant.name}")
    suite = matrix.suite._replace(reuse_results=False)  # a gateway can change unseen
    with _exported(env):
        return run_members(runner.capped(suite.max_budget_usd), suite, EVERYTHING, trial_of)


def _entry(variant: Variant, results: Sequence[RunResult], suite: Report) -> dict[str, Any]:
    verdict = overall(result.verdict for result in results)
    return {
        "name": variant.name,
        "envKeys": sorted(variant.env),
        "verdict": verdict,
        "passed": verdict == "pass",
        "suite": replace(suite, results=()).to_json(),
    }


def _scripted(matrix: Matrix) -> int:
    return sum(member.scenario.model == "scripted" for member in matrix.suite.members)


def _reaches_no_gateway(matrix: Matrix) -> bool:
    return _scripted(matrix) == len(matrix.suite.members)


def _check_in_force(runner: Runner, matrix: Matrix, variant: Variant) -> None:
    """Raise if Claude Code would ignore a variable of the variant, whose runs would then pass on another gateway."""
    if _reaches_no_gateway(matrix):
        return
    env = environment(variant)
    in_force = {**os.environ, **env}
    user, project, _ = discover_setup(runner.project, configuration_folder(in_force)).scopes
    sources = [
        *((str(scope.settings_path), scope.settings) for scope in (user, project)),
        *(
            found
            for member in matrix.suite.members
            for found in _own_settings(member.scenario, runner.project)
        ),
        *managed.read_all(),
    ]
    for source, settings in sources:  # the `env` of a settings file outranks the real one
        settled = settings.get("env")
        if not isinstance(settled, dict):
            continue
        for name, value in settled.items():
            in_force[name] = str(value)
            if name in env and env[name] != str(value):
                message = f'{source} sets {name}, which overrides that of "{variant.name}"'
                hint = (
                    "move it to the environment, or give the variant a CLAUDE_CONFIG_DIR without it"
                )
                raise CanaryError("GATEWAY_OVERRIDDEN", message, hint=hint, unmeasured=True)
    if not env.get("ANTHROPIC_BASE_URL"):
        return
    for name in provider_of(in_force).indicators:
        if name not in env:
            message = f'{name} is on, so Claude Code would not use the ANTHROPIC_BASE_URL of "{variant.name}"'
            raise CanaryError(
                "GATEWAY_OVERRIDDEN", message, hint='set it to "0" in the variant', unmeasured=True
            )


def _own_settings(scenario: Scenario, project: Path) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Those that a live scenario brings, in its `files` or with --settings."""
    if scenario.model == "scripted":
        return
    texts = [text for path, text in scenario.files.items() if ".claude/settings" in path]
    args = scenario.claude.args
    for flag, following in zip(args, (*args[1:], "")):
        if flag.partition("=")[0] == "--settings":
            texts.append(flag.partition("=")[2] or following)
    for text in texts:
        with suppress(ValueError, CanaryError):
            if not text.lstrip().startswith("{"):
                text = files.read_text(project / text.removeprefix("{{workspace}}/"))
            settings = json.loads(text)
            if isinstance(settings, dict):
                yield str(scenario.path), settings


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


def _judged(
    result: RunResult, matrix: Matrix, variant: Variant, first: Sequence[RunResult]
) -> RunResult:
    """`first` has the runs of the first gateway, unless this is one of them."""
    checks = list(result.checks)
    scenario = next(one.scenario for one in matrix.suite.members if one.path == result.file)
    limits = scenario.regressions
    if first and limits != Regressions() and result.verdict != "error":
        baseline = [other for other in first if other.file == result.file]
        found = compare(baseline, [result], limits, None, scenario.expect.hooks.max_failures)
        checks += (check for check in found.checks if check.id != PASS_RATE)
    routes = any(
        key == "ANTHROPIC_BASE_URL" or key.startswith("CLAUDE_CODE_USE_") for key in variant.env
    )
    if routes and _reaches_no_gateway(matrix):
        actual = "every scenario is scripted, so the gateway was not tried; add one with no script"
        checks.append(Check("gateway", "error", "a request goes through the gateway", actual))
    verdict = overall(check.verdict for check in checks)
    return replace(result, name=f"{variant.name}: {result.name}", checks=checks, verdict=verdict)
