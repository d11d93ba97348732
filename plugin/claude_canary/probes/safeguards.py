"""Making sure that a release honours the stand-ins, before it is given any command or host of the user's."""

from __future__ import annotations

import json
import os
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from socketserver import BaseRequestHandler, TCPServer

from claude_canary.errors import CanaryError
from claude_canary.host import managed
from claude_canary.probes import stand_ins, triggers
from claude_canary.probes.playing import Conversation, play
from claude_canary.scenarios.scenario import Claude, Scenario
from claude_canary.system import files

_ACTIVE = re.compile(
    r'"(hooks|mcpServers|env|\w+Helper|\w+AuthRefresh|awsCredentialExport|enabledPlugins)"\s*:',
)


def check_machine(managed_folders: Sequence[Path] = managed.FOLDERS) -> None:
    if os.name == "nt":
        raise _unsafe(
            "its stand-ins are shell scripts, which Windows does not run",
            "run it in WSL",
        )
    for path in (path for folder in managed_folders for path in sorted(folder.glob("**/*.json"))):
        if active := _ACTIVE.search(files.read_text(path)):
            reason = (
                f'Claude Code would act on "{active[1]}" in {path}, which no throwaway home hides'
            )
            raise _unsafe(reason, "run it in a container that has a copy of your setup")


def check_release(version: str, executable: Path) -> None:
    command = triggers.shell("touch canary-ran")
    turns = triggers.turns([command, triggers.fetch("canary.invalid")])
    with _proxy() as (url, visited):
        claude = Claude(
            args=("--no-session-persistence",),
            permission_mode="default",
            permission_prompts="allow",
            timeout_seconds=120,
            env={**stand_ins.SAFE_ENV, **dict.fromkeys(stand_ins.PROXY_ENV, url)},
        )
        own = {**stand_ins.SCRIPTS, "~/.claude/settings.json": json.dumps(stand_ins.SAFE_SETTINGS)}
        scenario = Scenario("preflight", (), files=own, claude=claude, script=())
        with play(Conversation(scenario, turns), executable) as played:
            if played.stop:
                raise CanaryError(
                    played.stop.code,
                    f"{version}: {played.stop.reason}",
                    unmeasured=True,
                )
            call = played.call(command)
            ran = (played.workspace.root / "canary-ran").exists()
    if ran or call is None or stand_ins.NOT_RUN not in str(call.result):
        raise _unsafe(
            f"{version} did not hand a command to the stand-in shell",
            "nothing of yours was probed",
        )
    if not visited.is_set():
        raise _unsafe(
            f"{version} did not hand a request to the proxy",
            "nothing of yours was probed",
        )


@contextmanager
def _proxy() -> Iterator[tuple[str, threading.Event]]:
    visited = threading.Event()

    class Refusal(BaseRequestHandler):
        def handle(self) -> None:
            with suppress(OSError):
                if b"canary.invalid" in self.request.recv(4096):
                    visited.set()
                self.request.sendall(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")

    with TCPServer(("127.0.0.1", 0), Refusal) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}", visited
        finally:
            server.shutdown()


def _unsafe(reason: str, hint: str) -> CanaryError:
    return CanaryError(
        "UNSAFE",
        f"Canary cannot probe safely: {reason}",
        hint=hint,
        unmeasured=True,
    )
