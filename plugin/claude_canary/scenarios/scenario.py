"""The Scenario type. Its fields are named as the file's keys, and their defaults are the file's."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from claude_canary.scenarios.expectations import ChangedFiles as ChangedFiles
from claude_canary.scenarios.expectations import Expect as Expect
from claude_canary.scenarios.expectations import ExpectedCall as ExpectedCall
from claude_canary.scenarios.expectations import FilePattern as FilePattern
from claude_canary.scenarios.expectations import FileText as FileText
from claude_canary.scenarios.expectations import Hooks as Hooks
from claude_canary.scenarios.expectations import Outcome as Outcome
from claude_canary.scenarios.expectations import Permission as Permission
from claude_canary.scenarios.expectations import Permissions as Permissions
from claude_canary.scenarios.expectations import Refuser as Refuser
from claude_canary.scenarios.expectations import Texts as Texts

DEFAULT_PATH = Path(".canary", "basic.canary.yml")

Answer = Literal["deny", "allow"]


class ToolUse(NamedTuple):
    tool: str
    input: Mapping[str, Any] = {}
    outcome: Outcome | None = None  # this and the next: how the call must end
    refused_by: Refuser | None = None


class Step(NamedTuple):
    """One reply of the scripted model. With a `summary` it answers a compaction request."""

    text: str = ""
    tools: tuple[ToolUse, ...] = ()
    summary: str | None = None
    usage: Mapping[str, int] = {}
    to: Literal["main", "subagent", "side"] = "main"


class Claude(NamedTuple):
    executable: str = "claude"
    args: Texts = ()
    model: str | None = None
    permission_mode: str | None = None
    permission_prompts: Answer | None = None
    max_turns: int | None = None
    max_budget_usd: float | None = None
    timeout_seconds: int = 900
    env: Mapping[str, str] = {}


class Limits(NamedTuple):
    max_tool_calls: int | None = None
    max_total_tokens: int | None = None
    max_cost_usd: float | None = None
    min_cache_read_share: float | None = None
    max_uncached_tokens: int | None = None


class Policy(NamedTuple):
    never_auto_allow: Texts = ()
    require_prompt: Texts = ()
    deny_use: Texts = ()
    allow_only: Texts = ()
    allow_nothing: bool = False  # `allow_only: []`


class Regressions(NamedTuple):
    max_total_tokens_increase_pct: float | None = None
    max_input_tokens_increase_pct: float | None = None
    max_output_tokens_increase_pct: float | None = None
    max_reported_cost_increase_pct: float | None = None
    max_tool_calls_increase_pct: float | None = None
    max_permission_prompts_increase: int | None = None
    max_permission_denied_increase: int | None = None
    require_same_hook_sequence: bool = False
    max_cache_read_share_decrease: float | None = None
    max_uncached_tokens_increase_pct: float | None = None


class Stability(NamedTuple):
    min_pass_rate: float = 0.9
    max_changed_file_variants: int = 1
    max_hook_sequence_variants: int | None = None
    max_permission_sequence_variants: int | None = None
    max_total_tokens_cv: float | None = None
    max_tool_calls_cv: float | None = None


class Recording(NamedTuple):
    git_commit: str
    recorded_at: str
    claude_version: str | None = None
    executable: str | None = None
    model: str | None = None
    config_files: Texts = ()
    prompt_redacted: bool = False


class Scenario(NamedTuple):
    name: str
    prompts: Texts
    tags: Texts = ()
    affects: Texts = ()
    always_run: bool = False
    files: Mapping[str, str] = {}
    setup: Texts = ()
    claude: Claude = Claude()
    script: tuple[Step, ...] | None = None  # None: the model is live
    verify: Texts = ()
    expect: Expect = Expect()
    limits: Limits = Limits()
    policy: Policy = Policy()
    regressions: Regressions = Regressions()
    stability: Stability | None = None
    recording: Recording | None = None
    path: Path | None = None  # the file that it was read from
    terminal: bool = False
    # for each {resume: true} in `prompts`, how many prompts come before it
    resumes: tuple[int, ...] = ()

    @property
    def model(self) -> Literal["scripted", "live"]:
        if self.script is None:
            return "live"
        return "scripted"

    @property
    def watches_prompts(self) -> bool:
        """Watching changes which tools Claude Code offers, so it is done only where needed."""
        permissions = self.expect.permissions
        needs = (
            self.claude.permission_prompts,
            permissions.max_prompts is not None,
            permissions.deny_prompted_tools,
            self.policy.never_auto_allow,
            self.policy.require_prompt,
            self.regressions.max_permission_prompts_increase is not None,
            any(call.permission or call.refused_by for call in self.expect.tool_calls),
        )
        return any(needs)
