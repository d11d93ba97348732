"""Waiting for two things at once. Loading concurrent.futures would cost more than a short wait saves."""

from __future__ import annotations

import importlib
import sys
import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def preload(*modules: str) -> None:
    """Import these while this thread waits for another program, so that they are there when it needs them."""
    missing = [name for name in modules if name not in sys.modules]
    if missing:
        meanwhile(lambda: [importlib.import_module(name) for name in missing])


def meanwhile(work: Callable[[], T]) -> Callable[[], T]:
    """Start `work` now. The function that is returned waits for it, and gives its value or raises its error."""
    values: list[T] = []
    errors: list[Exception] = []

    def attempt() -> None:
        try:
            values.append(work())
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()

    def outcome() -> T:
        thread.join()
        if errors:
            raise errors[0]
        return values[0]

    return outcome
