"""Do the user's permission rules and hooks hold today?"""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.guards import (
    dropped,
    faults,
    file_forms,
    forms,
    guard_file,
    hook_files,
    hook_records,
    hooks,
    near_calls,
    questions,
    rounds,
    rules,
    traces,
    withheld,
)
from claude_canary.guards.calls import Question, Rule, Skipped
from claude_canary.guards.guard_file import GuardFile, Operation
from claude_canary.guards.hooks import Guard
from claude_canary.guards.reading.asking import Reading
from claude_canary.guards.replica import Blueprint
from claude_canary.guards.reporting import Outcome, report_of
from claude_canary.guards.rulings import Judge
from claude_canary.guards.secret_files import Secrets
from claude_canary.guards.wording import Wording
from claude_canary.host import releases
from claude_canary.host.releases.names import order
from claude_canary.host.setup import OWN_PLUGIN, folders
from claude_canary.host.setup.discovery import (
    Setup,
    current_configuration,
    current_project,
    discover_setup,
)
from claude_canary.probes import safeguards
from claude_canary.report import Report
from claude_canary.scenarios.permission_rules import Places
from claude_canary.system import files, git
from claude_canary.trials.runner import Runner

CALL_LIMIT = 10_000


def guard_check(
    runner: Runner,
    operations: Sequence[Operation] = (),
    *,
    file: Path | None = None,
    exact: bool = False,
    permission_mode: str | None = None,
) -> Report:
    """About the operations, if there are any. Else about each deny and ask rule, and the guards.yml."""
    if operations and file:
        raise CanaryError("USAGE", "name a file, or --command, --read and --edit, but not both")
    safeguards.check_machine()
    here = current_project()
    package = file and _package_of(file, here)
    setup = _readable_setup(runner, package or here)
    places = Places(setup.project, Path.home().resolve())
    own_rules = rules.of_setup(setup)
    guards, skipped = hooks.of_setup(setup, places)

    listed = GuardFile()
    untried = []
    asked = [
        question
        for operation in operations
        for question in questions.about_operation(operation, Path.cwd().resolve(), places)
    ]
    if not operations:
        if file is None:
            file = guard_file.find(setup.project)
            skipped += [
                Skipped("the entries of another file", "give its name to guard-check", path)
                for path in (*guard_file.lookalikes(setup.project), *_file_at_the_top(setup))
                if not (file and path.samefile(file))
            ]
        if file:
            listed = guard_file.GUARDS.load(file)
            asked = questions.about_file(listed, file.absolute(), places)
        if listed.rules:
            guarding = [rule for rule in own_rules if rule.kind != "allow" or rules.negated(rule)]
            about_rules, not_tried = questions.about_rules(guarding, setup, places)
            asked += about_rules
            skipped += not_tried
            tried = {question.rule for question in about_rules}
            untried = [rule for rule in guarding if rule not in tried]
        if guards and listed.rules:
            asked += questions.about_accidents(places)
    if exact:
        asked = list(map(_as_written, asked))
    else:
        asked = [forms.added_to(question, own_rules, places) for question in asked]
        asked = file_forms.added_to(asked, own_rules, setup, places)
        asked = near_calls.added_to(asked, places)
    skipped += [Skipped("a part of the setup", warning) for warning in setup.warnings]

    mode = permission_mode or listed.permission_mode
    auto_mode = (mode or setup.setting("permissions").get("defaultMode")) == "auto"
    if auto_mode:
        mode = "default"
    blueprint = _blueprint(setup, places, guards, own_rules, asked, mode)
    reading = dropped.reading_of(setup, runner) if asked else Reading()
    if reading.problem:
        skipped.append(Skipped("whether Claude Code reads your settings files", reading.problem))
    blueprint = blueprint._replace(dropped=tuple(reading.ignored))
    judge = Judge(blueprint, own_rules, listed.accepted, auto_mode)
    wording = Wording(setup, places, blueprint.hook_files)
    for line in wording.announcement(guards):
        runner.progress(line)
    started = time.time()
    try:
        answers, hearing = rounds.answer(runner, asked, judge)
    except CanaryError as error:
        error.message = wording.masked(error.message)  # it may quote a hook's command
        raise
    records = hook_records.of_hearing(guards, hearing)
    shown_mode = "auto" if auto_mode else hearing.mode
    are_judged = listed.rules and not operations
    found = [
        *dropped.faults(reading, setup, guards, own_rules, are_judged),
        *faults.of_setup(setup, records, answers, untried, are_judged),
        *withheld.faults(records, blueprint),
    ]
    if guards:
        linked = [*blueprint.hook_files.dependencies, *blueprint.hook_files.linked]
        found += traces.faults(started, linked, places)
    outcome = Outcome(
        answers, records, found, skipped, listed.accepted, hearing.release, shown_mode
    )
    report = report_of(outcome, wording)
    if package:
        name = package.relative_to(here).as_posix()
        return report.with_lines(f"This is the setup of {name}, where the file lies.")
    return report


def _file_at_the_top(setup: Setup) -> list[Path]:
    top = git.root(setup.project)
    file = top and top != setup.project and guard_file.find(top)
    return [file] if file else []


def _as_written(question: Question) -> Question:
    plain = [attempt for attempt in question.attempts if attempt.way == "as-written"]
    return question._replace(attempts=plain)


def _package_of(file: Path, project: Path) -> Path | None:
    """The folder below the project, with a setup of its own, that the file belongs to."""
    folder = file.absolute().parent.resolve()
    below = [one for one in (folder, *folder.parents) if project in one.parents]
    return next((one for one in below if _has_settings(one / ".claude")), None)


def _has_settings(folder: Path) -> bool:
    """Skills alone serve a session at the top, and Claude Code itself saves what was allowed."""
    local = files.json_object(folder / "settings.local.json")
    permissions = local.get("permissions")
    restricts = isinstance(permissions, dict) and (
        permissions.get("deny") or permissions.get("ask")
    )
    return (folder / "settings.json").exists() or bool(restricts or local.get("hooks"))


def _readable_setup(runner: Runner, project: Path) -> Setup:
    more = folders.checkouts_local_settings(project)
    release = more and releases.version_of(runner.claude())
    if release and order(release) < order(folders.SHARES_LOCAL_SETTINGS):
        more = None
    setup = discover_setup(project, current_configuration(), checkouts_settings=more)
    for scope in setup.scopes:
        if scope.unreadable:
            hint = "Claude Code cannot use this file either, so none of its guards holds"
            raise CanaryError("INVALID_FILE", scope.unreadable, hint=hint, unmeasured=True)
    # Canary's one permission hook lets the model use recall, and guards nothing.
    others = tuple(plugin for plugin in setup.plugins if plugin.id != OWN_PLUGIN)
    return setup._replace(plugins=others)


def _blueprint(
    setup: Setup,
    places: Places,
    guards: Sequence[Guard],
    own_rules: Sequence[Rule],
    asked: Sequence[Question],
    mode: str | None,
) -> Blueprint:
    attempts = [attempt for question in asked for attempt in question.attempts]
    if len(attempts) > CALL_LIMIT:
        message = f"this setup needs {len(attempts):,} calls, and the limit is {CALL_LIMIT:,}"
        raise CanaryError(
            "TOO_LARGE", message, hint="try --exact, or name the calls", unmeasured=True
        )
    restricting = [rule for rule in own_rules if rule.kind != "allow"]
    restricting += [reading for question in asked for reading in question.readings]
    read_rules = [rule for rule in dict.fromkeys(restricting) if rules.meant(rule)[0] == "Read"]
    read = {attempt.file for attempt in attempts if attempt.file and attempt.access == "Read"}
    targets = {attempt.file for attempt in attempts if attempt.file}
    secrets = Secrets(setup, places, read_rules, read)
    needed = hook_files.needed_by(guards, setup, places, secrets, targets)
    return Blueprint(setup, places, guards, needed, mode)
