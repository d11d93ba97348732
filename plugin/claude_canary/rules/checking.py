"""What `canary rules` does: measure each rule of a spec, and hold the rates against a baseline or save them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.report import Report
from claude_canary.reports.checks import listing
from claude_canary.rules.adherence import Measured, adherence_report, measure_rules
from claude_canary.rules.baselines import load_rule_baseline, save_rule_baseline
from claude_canary.rules.instructions import gather
from claude_canary.rules.runs import Setting
from claude_canary.rules.spec import Spec, scenario_of
from claude_canary.trials.runner import Runner

USUAL_BASELINE = Path(".claudemd-baseline.json")


def check_rules(
    runner: Runner,
    spec: Spec,
    *,
    baseline_path: Path = USUAL_BASELINE,
    save_baseline: bool = False,
    ablate: bool = False,
    after_compact: bool = False,
    dry_run: bool = False,
) -> Report:
    setting = Setting(spec, gather(spec.claudemd), after_compact)
    warnings = [*spec.warnings, *setting.instructions.warnings, *_passed_over(spec)]
    saved_rates = {}
    if baseline_path.exists():
        baseline = load_rule_baseline(baseline_path)
        saved_rates = dict(baseline.rates)
        if baseline.after_compact != after_compact:
            word = "with" if baseline.after_compact else "without"
            warnings.append(f"the baseline was measured {word} --after-compact")
    elif baseline_path != USUAL_BASELINE and not save_baseline:
        warnings.append(
            f"there is no {baseline_path}, so no drop can be seen; write it with --save-baseline"
        )
    if not (save_baseline or ablate):
        _refuse_a_spec_without_a_bar(spec, saved_rates)
    for warning in warnings:  # before anything is spent
        runner.progress(f"warning: {warning}")

    fields = {"afterCompact": after_compact, "warnings": warnings}
    if dry_run:
        return _plan(runner, setting, ablate).with_data(fields)
    rules = measure_rules(runner, setting, ablate=ablate)
    report = adherence_report(rules, saved_rates, accept=save_baseline).with_data(fields)
    report = runner.store(report, "rules")
    if save_baseline:
        return report.with_lines(_save(baseline_path, rules, after_compact))
    return report


def _passed_over(spec: Spec) -> Iterator[str]:
    """Paths start at the current folder, as in claudemd-check, also in a package's spec."""
    fixtures = [task.fixture for task in spec.tasks if task.fixture]
    for used in dict.fromkeys([spec.claudemd, *fixtures]):
        places = [spec.path.parent / used]
        if used == Path("CLAUDE.md"):
            places.append(spec.path.parent / ".claude" / used)
            if not used.exists():
                used = ".claude" / used
        beside = next(filter(Path.exists, places), used)
        if beside.resolve() != used.resolve():
            yield (
                f"this uses the current folder's {used.as_posix()}, not {beside.as_posix()} "
                f"beside the spec; for that, start Canary in {spec.path.parent.as_posix()}"
            )


def _refuse_a_spec_without_a_bar(spec: Spec, saved: Collection[str]) -> None:
    """Beside others, such a task may be there only to be measured."""
    if all(task.min_pass_rate == 0 and task.id not in saved for task in spec.tasks):
        message = f"{spec.path} cannot fail, with a minPassRate of 0 and no baseline"
        raise CanaryError("INVALID_FILE", message, hint="raise it, or use --save-baseline")


def _save(path: Path, rules: Sequence[Measured], after_compact: bool) -> str:
    if not all(rule.rate.runs for rule in rules):
        return "The baseline was not saved, as a rule could not be measured"
    save_rule_baseline(path, rules, after_compact)
    return f"Saved the baseline to {path}"


def _plan(runner: Runner, setting: Setting, ablate: bool) -> Report:
    spec = setting.spec
    runs = [scenario_of(task, spec) for task in spec.tasks] * spec.runs
    if ablate:
        runs *= 2
    lines = [f"{task.id}: {task.rule}" for task in spec.tasks]
    lines.append(
        f"Instructions: {listing([*setting.instructions.loaded, *setting.instructions.imported])}"
    )
    if setting.after_compact:
        lines.append("Each run has two short turns and a compaction before its task.")
    return runner.plan(runs, lines)
