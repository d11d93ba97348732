"""Starting Claude Code in a pseudo-terminal: its variables, settings and permission mode.

It needs a throwaway home, where it answers the first-run questions and reads the transcripts.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from claude_canary.host import sandbox, terminal_records
from claude_canary.host.terminal import TerminalSession
from claude_canary.system import pseudo_terminal

# Nothing that a user would see is changed by these.
ENVIRONMENT = {
    "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false",  # its request would take a step of the script
    "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
    "DISABLE_AUTOUPDATER": "1",
}
# or claude-cli: links open this release
NO_LINK_HANDLER = {"disableDeepLinkRegistration": "disable"}
# A headless run asks about neither.
NO_QUESTIONS = {"enableAllProjectMcpServers": True, "skipDangerousModePermissionPrompt": True}

_MODE_FLAGS = ("--permission-mode", "--dangerously-skip-permissions")


def mode_arguments(args: Sequence[str], cwd: Path, env: Mapping[str, str]) -> list[str]:
    """Left alone, 2.1.358 starts a terminal in auto mode, whose check only Anthropic's
    servers can make.
    """
    if any(word.startswith(_MODE_FLAGS) for word in args):
        return []
    folder = sandbox.configuration_folder(env)
    paths = [folder / "settings.json", *cwd.glob(".claude/settings*.json")]
    for settings in (sandbox.given_settings(args, cwd), *map(terminal_records.read_object, paths)):
        permissions = settings.get("permissions")
        if isinstance(permissions, dict) and "defaultMode" in permissions:
            return []
    return ["--permission-mode", "default"]


@contextmanager
def conversation(
    executable: Path,
    *,
    cwd: Path,
    env: Mapping[str, str],
    args: Sequence[str] = (),
    timeout: float = 120,
    turn_timeout: float = math.inf,
    approve: bool = False,
    any_mode: bool = False,
) -> Iterator[TerminalSession]:
    """Each permission dialog is refused, unless `approve` is set."""
    env = {**ENVIRONMENT, **env}
    sandbox.answer_first_questions(sandbox.state_file(env), cwd)
    settings = {**NO_LINK_HANDLER, **NO_QUESTIONS, **sandbox.given_settings(args, cwd)}
    mode = []
    if not any_mode:
        mode = mode_arguments(args, cwd, env)
    argv = [
        str(executable),
        *args,
        *mode,
        "--settings",
        json.dumps(settings),
    ]
    transcripts = terminal_records.Transcripts(sandbox.configuration_folder(env))
    server_logs = terminal_records.server_logs(Path(env["HOME"]))
    with pseudo_terminal.started(argv, env=env, cwd=cwd) as terminal:
        session = TerminalSession(
            terminal, env, transcripts, server_logs, timeout, turn_timeout, approve
        )
        session.wait_until_ready()
        yield session
        for _ in session.close():
            pass
