"""What a result keeps to explain itself, bounded and without secrets."""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from claude_canary.host.sandbox import configuration_folder
from claude_canary.scenarios import weaknesses
from claude_canary.system import git, known_secrets
from claude_canary.system.redaction import head, redact, secret_values, tail, with_places
from claude_canary.trials import changes, checks, plans, trust
from claude_canary.trials.checks import settings
from claude_canary.trials.checks.calls import ended_calls
from claude_canary.trials.checks.hooks import hook_described
from claude_canary.trials.observation import Observation, Ran, ending
from claude_canary.trials.trial import Trial, Workspace

LIMIT = 20_000
_ITEMS_KEPT = 100
WITHOUT_ALLOW_RULES = (
    "Claude Code ignored the project's allow rules, as you have not trusted this repository; "
    f"start `claude` in it once and accept, or set {trust.VARIABLE}=1, as in CI"
)

Cleaner = Callable[[str, int], str]


def secrets_of(trial: Trial, workspace: Workspace | None, paths: Iterable[str] = ()) -> list[str]:
    """Every value that the run had and that must not be shown. `paths` are files of the workspace to look in."""
    claude = trial.scenario.claude
    secrets = list(trial.secrets)
    for env in (os.environ, claude.env, trial.env):
        secrets += secret_values(env)
    for path, text in trial.scenario.files.items():  # the run may have changed or removed them
        if known_secrets.holds_secrets(path):
            secrets += known_secrets.in_variables(text)
        elif path.endswith(".json"):
            secrets += known_secrets.in_settings(text)
    for argument in claude.args:
        secrets += known_secrets.in_settings(argument)
    if workspace:
        secrets += known_secrets.of_project(workspace.root, paths)
    if trial.repository:
        secrets += known_secrets.of_project(trial.repository)
    if trial.scenario.model == "live":
        secrets += known_secrets.of_configuration(
            configuration_folder({**os.environ, **claude.env, **trial.env})
        )
    return list(set(secrets))


def cleaner(trial: Trial, workspace: Workspace | None, paths: Iterable[str] = ()) -> Cleaner:
    """A function of a text and a length. It also evens out the throwaway paths, so that equal failures read alike."""
    secrets = secrets_of(trial, workspace, paths)
    places = {}
    if workspace:
        places = {workspace.root: "{{workspace}}", workspace.scratch / "home": "{{home}}"}

    def clean(text: str, limit: int) -> str:
        half = limit // 2
        if len(text) > 2 * LIMIT:
            text = f"{head(text, LIMIT)}\n{tail(text, LIMIT)}"
        text = redact(with_places(text, places), secrets)
        if len(text) <= limit:
            return text
        return f"{text[:half]}\n[...]\n{text[-half:]}"

    return clean


def diff(seen: Observation) -> str:
    repository = seen.trial.repository
    commit = seen.workspace.commit

    def committed(path: str) -> bytes | None:
        if repository and commit:
            return git.content(repository, commit, path)
        return None

    return changes.diff(seen.changed_files, seen.before, seen.workspace.root, committed)


def collect(seen: Observation, diff: str, verified: Sequence[Ran]) -> dict[str, str]:
    return {
        "reply": _last(seen.stream.replies()),
        "toolCalls": _last(
            f"{one}\n  {_result(one.call.result, one.call.failed)}" for one in ended_calls(seen)
        ),
        "hooks": _last(map(hook_described, seen.stream.hooks)),
        "diff": diff,
        "stderr": seen.conversation.stderr,
        "setup": _last(f"$ {ran.command}\n{ending(ran)}" for ran in seen.setup if ran.code != 0),
        "verify": _last(f"$ {ran.command}\n{ending(ran)}" for ran in verified),
    }


def warnings(seen: Observation) -> list[str]:
    """What no check may ask about, though it changes what the run proves."""
    found = [f"hook {hook_described(hook)}" for hook in seen.stream.hooks if hook.failed]
    found += seen.workspace.left_out
    found += plans.unloaded_configuration(seen.trial.repository, seen.trial.folder)
    found += weaknesses.warnings(seen.trial.scenario)
    if lacked_allow_rules(seen):
        found.append(WITHOUT_ALLOW_RULES)
    found += settings.warnings(seen)
    if seen.conversation.problem is None:
        found += checks.doubts(seen)
    found += islice(_invalid_calls(seen), _ITEMS_KEPT)
    return list(dict.fromkeys(found))[:_ITEMS_KEPT]


def lacked_allow_rules(seen: Observation) -> bool:
    """Whether a call was stopped that the project's allow rules, had they been trusted, might have let through."""
    stopped = seen.stream.denied or seen.stream.prompted
    ignored = "has not been trusted" in seen.conversation.stderr  # older releases apply them anyway
    return bool(stopped) and ignored and trust.withheld(seen.trial, seen.workspace)


def _invalid_calls(seen: Observation) -> Iterator[str]:
    """A slip in a script leaves files untouched, just as the hook or rule under test would have."""
    if seen.trial.scenario.script and seen.stream.tool_names:
        for call in seen.stream.calls():
            undecided = call.id in seen.stream.undecided
            is_lost = call.failed and not undecided and seen.stream.permission(call) is None
            if is_lost and not settings.is_withheld(call.name, seen):
                reason = head(re.sub("</?tool_use_error>", "", str(call.result)), 300)
                yield f"the script's {call.name} call never reached a hook or a prompt: {reason}"


def _result(text: str | None, failed: bool) -> str:
    """Only an error is shown: what a tool read may be a secret that no pattern knows."""
    if text is None:
        return "(no result)"
    if failed:
        return text
    return f"({len(text):,} characters)"


def _last(texts: Iterable[str]) -> str:
    return "\n".join(deque((head(text, LIMIT) for text in texts), _ITEMS_KEPT))
