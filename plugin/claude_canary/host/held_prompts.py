"""Permission prompts that wait for the PermissionRequest hooks.

Claude Code asks first, starts the hooks next, and takes whichever answer comes first. A person is
slower than any hook, so an answer at once would overrule them as no user does.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

_GRACE_SECONDS = 0.4  # for a hook to start, or for Claude Code to act on its answer
_PATIENCE_SECONDS = 20  # a hook may itself wait for a person


class HeldPrompts:
    def __init__(self, answer: Callable[[dict[str, Any]], None]) -> None:
        self._answer = answer
        self._lock = threading.Lock()
        self._prompts: dict[str, dict[str, Any]] = {}
        self._running: set[str] = set()
        self._timer: threading.Timer | None = None

    def hold(self, prompt: dict[str, Any]) -> None:
        with self._lock:
            self._prompts[str(prompt.get("request_id"))] = prompt
            self._wait_anew()

    def note(self, event: dict[str, Any]) -> None:
        with self._lock:
            if event.get("type") == "control_cancel_request":
                self._prompts.pop(str(event.get("request_id")), None)
                self._running.clear()  # a hook that lost to another may never report its end
            elif event.get("hook_event") != "PermissionRequest":
                return
            elif event.get("subtype") == "hook_started":
                self._running.add(str(event.get("hook_id")))
            elif event.get("subtype") == "hook_response":
                self._running.discard(str(event.get("hook_id")))
            self._wait_anew()

    def _wait_anew(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._prompts:
            seconds = _PATIENCE_SECONDS if self._running else _GRACE_SECONDS
            self._timer = threading.Timer(seconds, self._release)
            self._timer.daemon = True
            self._timer.start()

    def _release(self) -> None:
        with self._lock:
            if threading.current_thread() is not self._timer:  # it was cancelled too late
                return
            self._running.clear()
            while self._prompts:
                self._answer(self._prompts.popitem()[1])
