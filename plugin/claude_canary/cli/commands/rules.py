"""`canary rules`, which `claudemd-check` runs too."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from claude_canary import __version__
from claude_canary.cli.commands.scenario import add_spending
from claude_canary.cli.parsing import Parser, whole_number
from claude_canary.report import Report
from claude_canary.rules.spec import DEFAULT_PATH, MAX_RUNS, load_spec, scenario_of

if TYPE_CHECKING:
    from claude_canary.rules.runs import Setting

_BASELINE = Path(".claudemd-baseline.json")


def rules(parser: Parser) -> None:
    add = parser.add_argument
    add("-s", "--spec", type=Path, default=DEFAULT_PATH, metavar="FILE", help="the probes (default: %(default)s)")
    add("--claudemd", type=Path, metavar="FILE", help="the instructions to test, instead of the spec's")
    add("-n", "--runs", type=whole_number(1, MAX_RUNS), metavar="N", help="runs of each probe, instead of the spec's")
    add("-m", "--model", help="the model, instead of the spec's")
    add("--baseline", type=Path, default=_BASELINE, metavar="FILE", help="the saved rates (default: %(default)s)")
    add("--save-baseline", action="store_true", help="save these rates as the baseline")
    add("--ablate", action="store_true", help="also run without the instructions, and flag probes that pass anyway")
    add("--after-compact", action="store_true", help="send each probe after a compaction")
    add("-e", "--executable", metavar="PATH", help="the Claude Code to run (default: claude)")
    add("--concurrency", type=whole_number(1, 32), default=1, metavar="N", help="runs at once (default: 1)")
    add_spending(parser)
    add("-v", "--version", action="version", version=__version__, help="print Canary's version")
    parser.runs(_rules, example="canary rules --runs 5 --model haiku --ablate", judges=True)


def _rules(args: argparse.Namespace) -> Report:
    from claude_canary.rules.adherence import adherence_report, measure_rules
    from claude_canary.rules.baselines import load_rule_baseline
    from claude_canary.rules.instructions import gather
    from claude_canary.rules.runs import Setting
    from claude_canary.system import git
    from claude_canary.system.terminal import progress
    from claude_canary.trials.results import stored

    spec = load_spec(args.spec)
    spec = spec._replace(runs=args.runs or spec.runs, model=args.model or spec.model)
    setting = Setting(spec, gather(args.claudemd or spec.claudemd), args.executable, args.after_compact)
    baseline = load_rule_baseline(args.baseline) if args.baseline.exists() else None
    warnings = [*spec.warnings, *setting.instructions.warnings]
    if baseline is None and args.baseline != _BASELINE and not args.save_baseline:
        warnings.append(f"there is no {args.baseline}, so no drop can be seen; write it with --save-baseline")
    if baseline and baseline.after_compact != args.after_compact:
        warnings.append(f"the baseline was measured {'with' if baseline.after_compact else 'without'} --after-compact")
    for warning in warnings:  # before anything is spent
        progress(f"warning: {warning}")
    if args.dry_run:
        report = _plan(setting, args)
    else:
        measured = measure_rules(
            setting,
            ablate=args.ablate,
            concurrency=args.concurrency,
            max_budget_usd=args.max_budget_usd,
            progress=progress,
        )
        report = adherence_report(measured, baseline.rates if baseline else {}, accept=args.save_baseline)
    report = replace(report, data={**report.data, "afterCompact": args.after_compact, "warnings": warnings})
    if args.dry_run:
        return report
    report = stored(report, git.root(Path.cwd()) or Path.cwd(), "rules")
    return _saved(report, args) if args.save_baseline else report


def _saved(report: Report, args: argparse.Namespace) -> Report:
    from claude_canary.rules.baselines import save_rule_baseline

    entries = report.data["scenarios"]
    if all(entry["runs"] for entry in entries):
        save_rule_baseline(args.baseline, entries, args.after_compact)
        return replace(report, summary=[*report.summary, f"Saved the baseline to {args.baseline}"])
    return replace(report, summary=[*report.summary, "The baseline was not saved, as a rule could not be measured"])


def _plan(setting: Setting, args: argparse.Namespace) -> Report:
    from claude_canary.reports.checks import listing
    from claude_canary.trials.estimates import estimate

    spec, paths = setting.spec, [*setting.instructions.loaded, *setting.instructions.imported]
    runs = [scenario_of(probe, spec) for probe in spec.probes] * spec.runs * (2 if args.ablate else 1)
    lines = [*(f"{probe.id}: {probe.rule}" for probe in spec.probes), f"Instructions: {listing(paths)}"]
    if args.after_compact:
        lines.append("Each run has two short turns and a compaction before its probe.")
    return estimate(runs, args.max_budget_usd, lines)
