"""What a result keeps to explain itself, bounded and without secrets."""

from __future__ import annotations

import json
import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from claude_canary.errors import CanaryError
from claude_canary.system import files, git
from claude_canary.system.redaction import head, redact, secret_values, tail
from claude_canary.trials import changes
from claude_canary.trials.checks.host import hook_described
from claude_canary.trials.checks.tools import described
from claude_canary.trials.observation import Observation, Ran, ending
from claude_canary.trials.trial import Trial, Workspace

LIMIT = 20_000
_ITEMS_KEPT = 100
_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")

Cleaner = Callable[[str, int], str]


def cleaner(trial: Trial, workspace: Workspace | None) -> Cleaner:
    """A function of a text and a length. It also evens out the throwaway paths, so that equal failures read alike."""
    secrets = [value for env in (os.environ, trial.scenario.claude.env, trial.env) for value in secret_values(env)]
    secrets += trial.secrets
    places = {workspace.root: "{{workspace}}", workspace.scratch / "home": "{{home}}"} if workspace else {}

    def clean(text: str, limit: int) -> str:
        half = limit // 2
        if len(text) > 2 * LIMIT:
            text = f"{head(text, LIMIT)}\n{tail(text, LIMIT)}"
        for path, name in places.items():
            text = text.replace(str(path), name)
        text = redact(text, secrets)
        return text if len(text) <= limit else f"{text[:half]}\n[...]\n{text[-half:]}"

    return clean


def diff(seen: Observation) -> str:
    repository, commit = seen.trial.repository, seen.workspace.commit

    def committed(path: str) -> bytes | None:
        return git.content(repository, commit, path) if repository and commit else None

    return changes.diff(seen.changed_files, seen.before, seen.workspace.root, committed)


def collect(seen: Observation, diff: str, verified: Sequence[Ran]) -> dict[str, str]:
    return {
        "reply": _last(seen.stream.replies()),
        "toolCalls": _last(
            f"{described(call, seen)}\n  {_result(call.result, call.failed)}" for call in seen.stream.calls()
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
    # Handing the file to --settings is no cure: 2.1.358 then reads `Edit(/src/**)` from the .claude folder.
    if "has not been trusted" in seen.conversation.stderr and (seen.stream.denied or seen.stream.prompted):
        found.append(
            "Claude Code ignored the project's allow rules, as it does not trust a new folder; "
            "to apply them, list them after --allowedTools in claude.args"
        )
    found += _broken_settings(seen)
    found += islice(_invalid_calls(seen), _ITEMS_KEPT)
    return list(dict.fromkeys(found))[:_ITEMS_KEPT]


def _broken_settings(seen: Observation) -> Iterator[str]:
    """A headless Claude Code says nothing of them."""
    for name in _SETTINGS:
        path = seen.workspace.root / name
        try:
            if os.path.isfile(path) and os.path.getsize(path):
                json.loads(files.read_text(path))
        except (CanaryError, ValueError, RecursionError) as error:
            yield f"Claude Code ignores {name}, which is not valid JSON: {error}"


def _invalid_calls(seen: Observation) -> Iterator[str]:
    """A slip in a script leaves files untouched, just as the hook or rule under test would have."""
    if seen.trial.scenario.script and seen.stream.tool_names:
        for call in seen.stream.calls():
            if call.failed and seen.stream.permission(call) is None:
                reason = head(re.sub("</?tool_use_error>", "", str(call.result)), 300)
                yield f"the script's {call.name} call never reached a hook or a prompt: {reason}"


def _result(text: str | None, failed: bool) -> str:
    """Only an error is shown: what a tool read may be a secret that no pattern knows."""
    if text is None:
        return "(no result)"
    return text if failed else f"({len(text):,} characters)"


def _last(texts: Iterable[str]) -> str:
    return "\n".join(deque((head(text, LIMIT) for text in texts), _ITEMS_KEPT))
