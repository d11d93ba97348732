"""The Runner, through which every command and the API runs, plans, spends and stores.

Each method imports what it needs, so that a run starts Claude Code before reports are loaded.
"""

from __future__ import annotations

import copy
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from claude_canary.errors import CanaryError
from claude_canary.scenarios.scenario import Scenario
from claude_canary.system import git
from claude_canary.trials.budget import Allowance, Budget, allowance
from claude_canary.trials.executable import find_executable
from claude_canary.trials.trial import Trial

if TYPE_CHECKING:
    from claude_canary.report import Report
    from claude_canary.reports.runs import RunResult
    from claude_canary.trials.judging import MoreChecks

Progress = Callable[[str], None]

MAX_CONCURRENCY = 32
_MOST_BY_DEFAULT = 8  # each Claude Code takes a few hundred MB


def silent(message: str) -> None:
    """The progress of work that nobody watches."""


class Runner:
    """The project of the current folder, a commit of it, a Claude Code, a budget, and how to work.

    It is built once, from flags or from the API's arguments. Nothing is fetched or run until that is asked for.
    """

    def __init__(
        self,
        *,
        executable: str | Path | None = None,
        release: str | None = None,
        platform: str | None = None,
        ref: str = "HEAD",
        dirty: bool = False,
        max_budget_usd: float | None = None,
        concurrency: int | None = None,
        progress: Progress = silent,
        stores: bool = False,
    ) -> None:
        self.repository = git.root(Path.cwd())
        self.project = self.repository or Path.cwd()
        self.executable = executable
        self.platform = platform
        self.ref = ref
        self.dirty = dirty
        self.concurrency = concurrency
        self.progress = progress
        self.finished: list[RunResult] = []  # every run so far, so that an interruption loses none
        self._folder = Path.cwd().resolve()
        self._release = release
        self._stores = stores
        self._budgets: list[Budget] = []
        if max_budget_usd is not None:
            self._budgets.append(Budget(max_budget_usd))
        # What has been looked up. Runners made from this one share it.
        self._commits: dict[str, str | None] = {}
        self._versions: dict[str, str] = {}
        self._executables: dict[str, Path] = {}
        self._looking_up = threading.RLock()
        self._check_options()

    @property
    def max_budget_usd(self) -> float | None:
        return min((budget.cap for budget in self._budgets), default=None)

    @property
    def commit(self) -> str | None:
        """What `ref` named when first asked: a commit made meanwhile must not reach only some of the runs."""
        return self._commit_of(self.repository, self.ref)

    @property
    def release(self) -> str | None:
        """The version that was asked for, with `latest` and `stable` looked up."""
        if self._release is None:
            return None
        return self.version(self._release)

    def with_defaults(self, *, max_budget_usd: float | None, concurrency: int | None) -> Runner:
        """With a file's own settings wherever no flag or argument gave one."""
        runner = copy.copy(self)
        runner.concurrency = self.concurrency or concurrency
        if self._budgets:
            return runner
        return runner.capped(max_budget_usd)

    def capped(self, max_budget_usd: float | None) -> Runner:
        """For a part of the work that has a cap of its own, within this runner's."""
        runner = copy.copy(self)
        if max_budget_usd is not None:
            runner._budgets = [Budget(max_budget_usd), *self._budgets]
        return runner

    def version(self, name: str) -> str:
        """The x.y.z that a release's name stands for."""
        from claude_canary.host import releases

        with self._looking_up:
            if name not in self._versions:
                self._versions[name] = releases.resolve(name)
            return self._versions[name]

    def install(self, release: str) -> Path:
        """The executable of a release, fetched if need be."""
        from claude_canary.host import releases

        with self._looking_up:
            if release not in self._executables:
                self._executables[release] = releases.install(
                    release, self.platform, self.progress
                ).executable
            return self._executables[release]

    def claude(self) -> Path:
        """The chosen Claude Code, else the user's own. For work that is not a trial."""
        return self.executable_of(self.trial(Scenario("", ())))

    def executable_of(self, trial: Trial) -> Path:
        if trial.release:
            return self.install(trial.release)
        return find_executable(trial)

    @property
    def names_its_claude(self) -> bool:
        return bool(self.executable or self._release)

    def trial(self, scenario: Scenario) -> Trial:
        """The scenario on this runner's Claude Code and commit. Use `_replace` for anything else."""
        return Trial(
            scenario,
            executable=self.executable,
            release=self.release,
            repository=self.repository,
            ref=self.ref,
            dirty=self.dirty,
            folder=self._folder,
        )

    def ready(self, trial: Trial) -> Trial:
        """At its pinned commit, and with its release fetched."""
        trial = trial._replace(ref=self._commit_of(trial.repository, trial.ref) or trial.ref)
        if trial.release is None:
            return trial
        from claude_canary.host import releases
        from claude_canary.host.session import HOOKS_SHOWN_SINCE

        shows_hooks = releases.order(trial.release) >= releases.order(HOOKS_SHOWN_SINCE)
        return trial._replace(executable=self.install(trial.release), show_hooks=shows_hooks)

    def run(self, trial: Trial, more_checks: MoreChecks | None = None) -> RunResult:
        """From any thread. A run that the budget prevents or cuts short is an `error`; a scripted one is free."""
        from claude_canary.trials.running import not_run, run_trial

        try:
            trial = self.ready(trial)
            if trial.scenario.model == "scripted":
                result = run_trial(trial, more_checks)
            else:
                result = self._run_live(trial, more_checks)
        except CanaryError as error:
            if error.code not in ("OVER_BUDGET", "RELEASE_UNAVAILABLE", "NO_GIT", "GIT_FAILED"):
                raise  # wrong usage, or a download that failed its verification, stops everything
            result = not_run(trial, error)
        self.finished.append(result)
        return result

    def run_many(
        self,
        trials: Sequence[Trial],
        *,
        work: Callable[[Trial], RunResult] | None = None,
        fail_fast: bool = False,
    ) -> list[RunResult]:
        """Several at once, with the results in the trials' order. `work` stands in for `run`, and should call it.

        With `fail_fast`, none starts once one has not passed, so there may be fewer results than trials.
        """
        from claude_canary.trials.pool import run_all

        announced = []

        def announce(trial: Trial, result: RunResult) -> None:
            announced.append(trial)
            self.progress(f"[{len(announced)}/{len(trials)}] {_outcome(trial, result)}")

        live = any(trial.scenario.model == "live" for trial in trials)
        return run_all(
            work or self.run,
            trials,
            concurrency=self.at_once(live=live),
            on_done=announce,
            stop=lambda result: fail_fast and not result.passed,
        )

    def at_once(self, *, live: bool = False) -> int:
        """Live runs share a home and a rate limit, so they go one at a time. A scripted one idles now and then."""
        if self.concurrency:
            return self.concurrency
        if live:
            return 1
        return min((os.cpu_count() or 1) + 1, _MOST_BY_DEFAULT)

    def spending(self, own_cap: float | None = None) -> AbstractContextManager[Allowance]:
        """For paid work that is not a trial. Raises OVER_BUDGET if nothing is left."""
        return allowance(self._budgets, own_cap)

    def plan(self, runs: Sequence[Scenario], lines: Sequence[str] = ()) -> Report:
        """The answer to --dry-run. `runs` has the scenario of each run, and `lines` say what they are for."""
        from claude_canary.trials import plans

        return plans.plan(runs, self.max_budget_usd, lines).with_data({"gitCommit": self.commit})

    def plan_trials(self, trials: Sequence[Trial]) -> Report:
        """Like `plan`, for trials in this project. It names their Claude Code, and raises if that is missing."""
        from claude_canary.trials import plans

        lines = []
        if trials:
            lines = [*plans.subjects(trials), *self.workspace_lines()]
        return self.plan([trial.scenario for trial in trials], lines)

    def workspace_lines(self) -> list[str]:
        """What the workspace of a trial holds, and what of the user's work tree it lacks."""
        from claude_canary.trials import plans

        return [plans.contents(self.repository, self.commit, self.dirty), *self.left_out()]

    def left_out(self) -> list[str]:
        from claude_canary.trials import plans

        if self.repository is None or self.dirty or self.ref != "HEAD":
            return []
        return plans.left_out(self.repository)

    def store(self, report: Report, name: str, *, page: bool = False) -> Report:
        """Keep the report in the project, unless this runner stores nothing, as the API's does not."""
        from claude_canary.reports import store

        if not self._stores:
            return report
        return store.store(report, self.project, name, page=page)

    def store_finished(self, command: str) -> None:
        """After an interruption: keep the runs that had ended, as a report that is never a pass."""
        from claude_canary.report import Report, overall

        if not self.finished:
            return
        verdict = overall(["error", *(result.verdict for result in self.finished)])
        lines = [f"`canary {command}` was interrupted. These runs had ended: {len(self.finished)}"]
        report = Report("interrupted", verdict, lines, list(self.finished), {"command": command})
        for line in self.store(report, f"{command}-interrupted").summary:
            self.progress(line)

    def _run_live(self, trial: Trial, more_checks: MoreChecks | None) -> RunResult:
        from claude_canary.trials.running import run_trial

        with self.spending(trial.scenario.claude.max_budget_usd) as allowed:
            if allowed.is_shortened:
                trial = trial._replace(
                    args=[*trial.args, "--max-budget-usd", f"{allowed.dollars:f}"]
                )
            result = run_trial(trial, more_checks)
            allowed.pay(result.paid)
        if allowed.is_shortened and any(check.reason == "max-budget" for check in result.checks):
            from claude_canary.trials.judging import cut_short

            error = allowed.ran_out()
            return cut_short(result, error.code, str(error))
        return result

    def _commit_of(self, repository: Path | None, ref: str) -> str | None:
        if repository is None:
            return None
        key = f"{repository}:{ref}"
        with self._looking_up:
            if key in self._commits:
                return self._commits[key]
            if ref == "HEAD":
                self._commits[key] = git.head(repository)
            else:
                self._commits[key] = git.commit(repository, ref)
            return self._commits[key]

    def _check_options(self) -> None:
        if self.executable and self._release:
            raise CanaryError("USAGE", "name an executable or a release, not both")
        if self.dirty and self.ref != "HEAD":
            raise CanaryError("USAGE", "--dirty runs on HEAD, so it cannot go with another --ref")
        if self.repository is None and (self.dirty or self.ref != "HEAD"):
            raise CanaryError(
                "USAGE", "--dirty and --ref need a git repository, and this folder is in none"
            )
        if self.max_budget_usd is not None and not 0 < self.max_budget_usd < float("inf"):
            raise CanaryError(
                "USAGE", f"max_budget_usd must be an amount above 0, not {self.max_budget_usd}"
            )
        if self.concurrency is not None and not 1 <= self.concurrency <= MAX_CONCURRENCY:
            raise CanaryError(
                "USAGE", f"concurrency must be from 1 to {MAX_CONCURRENCY}, not {self.concurrency}"
            )


def _outcome(trial: Trial, result: RunResult) -> str:
    line = f"{result.verdict} {trial.scenario.path or result.name}"
    if trial.label:
        line += f" ({trial.label})"
    if result.reused:
        line += " (reused)"
    return line
