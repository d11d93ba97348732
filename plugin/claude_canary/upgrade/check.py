"""What another release changes for the setup of the current folder."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from claude_canary.host.setup import discovery, project
from claude_canary.probes import safeguards
from claude_canary.probes.probe import IN_A_TERMINAL, Note, ReleasePair, Subject
from claude_canary.report import Report
from claude_canary.reports import outputs
from claude_canary.system import files, pseudo_terminal
from claude_canary.system.text import counted
from claude_canary.trials.runner import Runner
from claude_canary.trials.shards import Shard
from claude_canary.upgrade import (
    batches,
    comparing,
    ignored_files,
    page,
    recordings,
    releases,
    replica,
    reporting,
    saving,
)
from claude_canary.upgrade.batches import Batch
from claude_canary.upgrade.comparing import Comparison
from claude_canary.upgrade.findings import Findings, gather
from claude_canary.upgrade.prober import Prober
from claude_canary.upgrade.replica import Plan


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with a report of what had been seen by then."""

    def __init__(self, report: Report) -> None:
        super().__init__()
        self.report = report


def upgrade_check(
    runner: Runner,
    old: str | None = None,
    new: str | None = None,
    *,
    plugins: Sequence[Path] = (),
    bisect: bool = False,
    save: Path | None = None,
    shard: Shard | None = None,
    html: Path | None = None,
    dry_run: bool = False,
    executables: Mapping[str, Path] = {},
) -> Report:
    """`executables` has, by version, the releases that need not be downloaded."""
    safeguards.check_machine()
    if save:
        saving.check_folder(save)
    if html:
        outputs.check_replaceable(html, outputs.PAGE)
    plan = _plan(plugins)
    choice = releases.choose(runner, old, new)
    sides = ReleasePair(choice.old, choice.new)
    chosen = batches.deal(plan)
    if shard:
        chosen = shard.share(chosen)
    if dry_run:
        return _dry_run(runner, plan, chosen, sides)

    # A release against itself is the test of noise, so both sides are run.
    prober = Prober(
        runner,
        plan,
        {**choice.executables, **executables},
        reuses=sides.old != sides.new,
    )
    comparison = _compare(prober, chosen, sides)
    recordings.forget_old()
    findings = gather(plan, comparison)
    if findings.dead:
        executable = prober.executable(sides.new)
        findings = ignored_files.explained(findings, discovery.current_setup(), executable)
    if bisect:
        findings = _bisected(prober, findings)
    report = reporting.report(findings, plan.has_setup)
    report = report.with_data({"conversations": prober.held, "conversationsReused": prober.reused})
    if bisect and findings.differences:
        worst = report.data["differences"][0]
        report = report.with_data({"lastGood": worst["lastGood"], "firstBad": worst["firstBad"]})
    if shard:
        share = counted(len(chosen), "conversation")
        report = report.with_lines(f"This is shard {shard}, with {share}.").with_data(
            {"shard": str(shard)},
        )
    if save and (paths := saving.save(plan, comparison, save)):
        report = report.with_lines(*(f"Saved {path}" for path in paths))
        report = report.with_data({"saved": [path.as_posix() for path in paths]})
    if html:
        files.write_text(html, page.render(findings, plan.has_setup))
        report = report.with_lines(f"Page: {html}").with_data({"page": html.as_posix()})
    return report


def _plan(plugins: Sequence[Path]) -> Plan:
    folder = discovery.current_project()
    setup = discovery.current_setup(plugins, project.plugin_folders(folder))
    plan = replica.plan(setup, Path.home().resolve(), project.file_names(folder))
    if reason := pseudo_terminal.why_unavailable():
        left_out = Note(Subject("host", "the terminal pass"), reason)
        headless = [probe for probe in plan.probes if probe.during not in IN_A_TERMINAL]
        return plan._replace(probes=headless, not_probed=[*plan.not_probed, left_out])
    return plan


def _compare(prober: Prober, chosen: Sequence[Batch], sides: ReleasePair) -> Comparison:
    comparison = Comparison(sides)
    try:
        comparing.compare(prober, chosen, comparison)
    except KeyboardInterrupt as error:
        done = f"{len(comparison.pairs)} of {counted(len(chosen), 'conversation')}"
        line = f"Interrupted, with {done} compared. Run it again to go on from here."
        raise _interrupted(prober.plan, gather(prober.plan, comparison), line) from error
    return comparison


def _bisected(prober: Prober, findings: Findings) -> Findings:
    if not findings.differences:
        return findings
    versions = releases.span(*findings.sides)
    flips = {}
    try:
        for index, entry in enumerate(findings.differences):
            if flip := comparing.locate(prober, entry.seen[0], versions):
                flips[index] = flip
    except KeyboardInterrupt as error:
        line = "Interrupted while bisecting."
        raise _interrupted(prober.plan, findings._replace(flips=flips), line) from error
    return findings._replace(flips=flips)


def _interrupted(plan: Plan, findings: Findings, line: str) -> Interrupted:
    """Its report is never a pass."""
    report = reporting.report(findings, plan.has_setup)
    report = replace(report, summary=[*reporting.lines(findings), line])
    if report.passed:
        report = replace(report, verdict="error", results=())
    return Interrupted(report.with_data({"interrupted": True}))


def _dry_run(runner: Runner, plan: Plan, chosen: Sequence[Batch], sides: ReleasePair) -> Report:
    probes = sum(len(batch.places) for batch in chosen)
    lines = [f"From {sides.old} to {sides.new}, with {counted(probes, 'probe')} on each:"]
    lines += [f"  - {batch.name}: {counted(len(batch.places), 'probe')}" for batch in chosen]
    lines += reporting.note_lines("Dead on any release", plan.dead)
    lines += reporting.note_lines("Not probed", plan.not_probed)
    scenarios = [batches.conversation(plan, batch).scenario for batch in chosen]
    report = runner.plan(scenarios * 2, lines)
    not_probed = [reporting.note_json(note) for note in plan.not_probed]
    return report.with_data(
        {"from": sides.old, "to": sides.new, "probes": probes, "notProbed": not_probed},
    )
