"""`mcp-snapshot`, `mcp-check` and `mcp-compare`."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.mcp import lines, snapshots
from claude_canary.mcp.changes import FAILING, Change
from claude_canary.mcp.comparison import compare
from claude_canary.mcp.contracts import Contract
from claude_canary.mcp.expectations import check_expectations, misspelt_denials
from claude_canary.mcp.inventory import Inventory, Options, stored_inventory, take_inventory
from claude_canary.mcp.lint.problems import Problem
from claude_canary.mcp.lookup import baseline_path, find_contract, find_source, passed_over
from claude_canary.mcp.targets import Local
from claude_canary.mcp.visiting import Hosts, visit
from claude_canary.mcp.visits import Visit, lost_server
from claude_canary.mcp.wire import MODERN_VERSION, Json, mapping
from claude_canary.report import Check, Report, Verdict
from claude_canary.reports import outputs
from claude_canary.reports.checks import listing
from claude_canary.system import git
from claude_canary.system.project import project_folder

_SNAPSHOT_FILE = outputs.json_with("an MCP snapshot", "schemaVersion")


class _Compared(NamedTuple):
    """The part of a report that comes from the earlier snapshot, or from having none."""

    checks: Sequence[Check]
    lines: Sequence[str]
    conclusion: str
    data: Json
    told: Sequence[Problem] = ()  # the problems that its lines tell of


def store(target: str | None, options: Options, output: Path | None = None) -> Report:
    """Storing accepts the server as it is, so what that replaces is shown."""
    contract = find_contract(target)
    options.refuse_unused_secrets(contract)
    if output:
        outputs.check_replaceable(output, _SNAPSHOT_FILE)
    path = output or baseline_path(contract.name)
    inventory = take_inventory(contract, options)
    changes: list[Change] = []
    written = f"Wrote {path}"
    with suppress(CanaryError):
        changes = _changes(snapshots.load(path), inventory)
        written += f" ({_tally(changes)})"
    snapshots.save(path, inventory.compared)
    summary = [
        lines.heading(inventory),
        *lines.of_changes(changes),
        *lines.remarks(inventory, inventory.problems),
    ]
    for check in check_expectations(contract.expect, inventory.snapshot):
        if check.verdict != "pass":
            summary.append(f"warning: {check.id} is not met: {lines.one_line(check.actual)}")
    data = {
        **inventory.to_json(),
        "path": str(path),
        "snapshot": inventory.compared,
        "changes": [change.to_json() for change in changes],
    }
    if not _is_same_file(path, baseline_path(contract.name)):
        summary.append("mcp-check compares with this file only if it is given as --baseline.")
    return Report("mcp-snapshot", "pass", [*summary, written], data=data)


def check(
    target: str | None,
    options: Options,
    hosts: Hosts,
    *,
    baseline: Path | None = None,
    require_baseline: bool = False,
    save_snapshot: Path | None = None,
    fail_on: str = "breaking",
) -> Report:
    contract = find_contract(target)
    options.refuse_unused_secrets(contract)
    if save_snapshot:
        outputs.check_replaceable(save_snapshot, _SNAPSHOT_FILE)
    path = baseline or baseline_path(contract.name)
    old = None
    if baseline or os.path.lexists(path):
        old = snapshots.load(path)
    take = partial(take_inventory, options=options, like=old, with_calls=True)
    found = visit(contract, options, hosts, take)
    if found.inventory is None:
        return lost_server("mcp-check", found).with_data({"baseline": None, "changes": []})
    warnings = [*found.inventory.warnings, *passed_over(contract)]
    inventory = found.inventory._replace(warnings=warnings)
    found = found._replace(inventory=inventory)
    if old is None:
        compared = _without_snapshot(found, inventory, path, require_baseline)
    else:
        compared = _against(old, str(path), inventory, fail_on)
    report = _report("mcp-check", found, inventory, compared)
    if save_snapshot is None:
        return report
    # Else the next check would pass, with the change accepted by no one.
    if old is not None and report.verdict != "pass" and _is_same_file(save_snapshot, path):
        return report.with_lines(f"{path} is the baseline, and is kept; mcp-snapshot replaces it.")
    snapshots.save(save_snapshot, inventory.compared)
    return report


def compare_two(
    old_word: str,
    new_word: str,
    options: Options,
    hosts: Hosts,
    fail_on: str = "breaking",
) -> Report:
    """Two servers or stored snapshots, in one era if they have one in common."""
    old = find_source(old_word)
    new = find_source(new_word)
    options.refuse_unused_secrets(*(one for one in (old, new) if isinstance(one, Contract)))
    if isinstance(new, Path) and hosts.names:
        message = f"--host connects to the newer server, and {new} is a snapshot"
        raise CanaryError("USAGE", message, hint="give a URL, a contract or a server's name")
    before = _inventory_of(old, options)
    if isinstance(new, Path):
        found = Visit(Contract(str(new), Local(()), new), stored_inventory(new))
    else:
        take = partial(take_inventory, options=options, like=before.snapshot, with_calls=True)
        found = visit(new, options, hosts, take)
    after = found.inventory
    if after is None:
        return lost_server("mcp-compare", found).with_data({"baseline": before.name, "changes": []})
    if before.snapshot["protocolVersion"] == MODERN_VERSION != after.snapshot["protocolVersion"]:
        before = _inventory_of(old, options, like=after.snapshot)
        warning = f"only {before.name} was seen to speak {MODERN_VERSION}"
        after = after._replace(warnings=[*after.warnings, warning])
    if _is_same_source(old, new):
        warning = "both sides are the same, so no change could be seen"
        after = after._replace(warnings=[*after.warnings, warning])
    if not any(after.policy):  # a URL or a snapshot has none of its own
        after = after._replace(policy=before.policy)
    if isinstance(new, Path) and isinstance(old, Contract):
        after = after._replace(warnings=[*after.warnings, *_if_swapped(before, after)])
    compared = _against(before.snapshot, before.name, after, fail_on)
    compared = compared._replace(checks=[*compared.checks, *_unread_lists(before)])
    lead = [lines.heading(before), *lines.remarks(before, ())]
    return _report("mcp-compare", found._replace(inventory=after), after, compared, lead)


def _if_swapped(server: Inventory, stored: Inventory) -> Iterator[str]:
    """Only a warning, as a snapshot may be of a build that is yet to replace the running one."""
    changes = _changes(stored.snapshot, server._replace(policy=stored.policy))
    if broken := [f"{one.path}: {one.message}" for one in changes if one.kind == "breaking"]:
        yield (
            f"the snapshot is taken as the newer side; if {server.name} is newer, name it last, "
            f"as it then breaks callers: {listing(broken)}"
        )


def _is_same_source(old: Contract | Path, new: Contract | Path) -> bool:
    if isinstance(old, Path) or isinstance(new, Path):
        return isinstance(old, Path) and isinstance(new, Path) and _is_same_file(old, new)
    return _way_to(old) == _way_to(new)


def _way_to(contract: Contract) -> tuple[object, ...]:
    """All that decides which server answers, and how."""
    target = contract.target
    if isinstance(target, Local) and target.cwd:
        target = replace(target, cwd=target.cwd.resolve())
    return target, contract.bearer_env, contract.header_env, contract.credentials, contract.protocol


def _is_same_file(one: Path, other: Path) -> bool:
    return one.exists() and other.exists() and one.samefile(other)


def _inventory_of(source: Contract | Path, options: Options, like: Json | None = None) -> Inventory:
    if isinstance(source, Path):
        return stored_inventory(source)
    return take_inventory(source, options, like)


def _changes(old: Json, inventory: Inventory) -> list[Change]:
    policy = inventory.policy
    return policy.weighed(compare(policy.applied_to(old), inventory.compared))


def _against(old: Json, origin: str, inventory: Inventory, fail_on: str) -> _Compared:
    changes = _changes(old, inventory)
    wanted = f"no {' or '.join(FAILING[fail_on])} change"
    checks = []
    for change in changes:
        verdict: Verdict = "pass"
        if change.kind in FAILING[fail_on]:
            verdict = "fail"
        actual = "\n".join(filter(None, (f"{change.kind}: {change.message}", change.diff)))
        checks.append(Check(f"{change.code} {change.path}", verdict, wanted, actual))
    changed = {(change.code, change.path) for change in changes}
    return _Compared(
        checks or [Check("snapshot", "pass", wanted, "no changes")],
        list(lines.of_changes(changes)),
        f"{_tally(changes)} from {origin}",
        {"baseline": origin, "failOn": fail_on, "changes": [one.to_json() for one in changes]},
        told=[problem for problem in inventory.problems if (problem.code, problem.path) in changed],
    )


def _without_snapshot(found: Visit, inventory: Inventory, path: Path, required: bool) -> _Compared:
    """No snapshot has accepted the tools that Claude Code loses, so they fail."""
    faults = []
    if not found.views:  # a host knows better
        faults = [problem for problem in inventory.problems if problem.is_fault]
    faults = [one for one in faults if inventory.policy.severity.get(one.code) != "ignore"]
    wanted = "tools that Claude Code keeps"
    checks = [Check(fault.code, "fail", wanted, fault.sentence) for fault in faults]
    shown = [lines.labelled("lost", fault.sentence) for fault in faults]
    if required or not (found.views or _promised(found, inventory)):
        actual = "there is none; `canary mcp-snapshot` with the same target stores one"
        checks.append(Check("snapshot", "error", f"a snapshot at {path}", actual))
        shown += _unmet(checks[-1:])
    shown += _stored_elsewhere(path, inventory)
    conclusion = f"not compared, as there is no snapshot at {path}"
    return _Compared(checks, shown, conclusion, {"baseline": None, "changes": []}, told=faults)


def _stored_elsewhere(path: Path, inventory: Inventory) -> Iterator[str]:
    """Only a warning, as two contracts may be about one server."""
    name = mapping(inventory.snapshot["serverInfo"]).get("name")
    others = {*path.parent.glob("*.json"), *_snapshots_in_the_project()}
    for other in sorted(set(map(os.path.relpath, others))):
        with suppress(CanaryError):
            old = snapshots.load(Path(other))
            if name and mapping(old.get("serverInfo")).get("name") == name:
                yield (
                    f"warning: {other} is of a server of the same name, and shows "
                    f"{_tally(_changes(old, inventory))}; if it is this one's, "
                    f"give it as --baseline, or move it to {path}"
                )


def _snapshots_in_the_project() -> list[Path]:
    """Such as `mcp-snapshot --output` stores."""
    top = project_folder()
    with suppress(CanaryError):  # there is none, or no repository
        mark = f'"kind": "{snapshots.KIND}"'
        return [top / name for name in git.paths(top, "grep", "-lF", "--untracked", mark, "*.json")]
    return []


def _promised(found: Visit, inventory: Inventory) -> list[Check]:
    """The checks of the contract's `expect` and `calls`."""
    return [*check_expectations(found.contract.expect, inventory.snapshot), *inventory.calls]


def _unread_lists(inventory: Inventory) -> Iterator[Check]:
    for kind, reason in snapshots.unread(inventory.snapshot).items():
        wanted = f'the list of {kind.noun}s, or `ignore: {{{kind.section}: ["*"]}}`'
        yield Check(kind.method, "error", wanted, reason)


def _report(
    kind: str,
    found: Visit,
    inventory: Inventory,
    compared: _Compared,
    lead: Sequence[str] = (),
) -> Report:
    misspelt = misspelt_denials(found.contract.expect, inventory.snapshot)
    inventory = inventory._replace(warnings=[*inventory.warnings, *misspelt])
    found = found._replace(inventory=inventory)
    promised = _promised(found, inventory)
    unread = list(_unread_lists(inventory))
    if found.contract.unloadable and not found.views:  # a host says so itself
        unread.append(Check("not_loaded", "fail", "an entry that loads", found.contract.unloadable))
    result = found.result([*promised, *compared.checks, *unread, *found.host_checks])
    untold = [problem for problem in inventory.problems if problem not in compared.told]

    conclusions = [compared.conclusion, *lines.host_conclusions(found.views)]
    if promised:
        met = sum(check.verdict == "pass" for check in promised)
        conclusions.insert(0, f"{met} of {len(promised)} expectations met")
    if not found.views and any(problem.is_fault for problem in untold):
        conclusions.append("but Claude Code loses tools, as warned above, and --host fails on that")
    summary = [
        *lead,
        lines.heading(inventory),
        *lines.remarks(inventory, lines.unseen_by(found.views, untold)),
        *compared.lines,
        *_unmet([*promised, *unread]),
        *lines.of_views(found.views),
        f"{result.verdict.upper()} {'; '.join(conclusions)}",
    ]
    data = {**found.to_json(), **compared.data}
    return Report(kind, result.verdict, summary, [result], data, list_results=False)


def _tally(changes: Sequence[Change]) -> str:
    if not changes:
        return "no changes"
    counts = Counter(change.kind for change in changes)
    classes = ", ".join(f"{count} {kind}" for kind, count in counts.items())
    if len(changes) == 1:
        return f"{classes} change"
    return f"{classes} changes"


def _unmet(checks: Sequence[Check]) -> Iterator[str]:
    for one in checks:
        if one.verdict != "pass":
            yield lines.labelled("unmet", f"{one.id}: expected {one.expected}; {one.actual}")
