"""The one error type."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

NEWER_VERSION = "newerVersion"  # a key of `details`


class CanaryError(Exception):
    """Something that stops a command. A failed check is a result, never this.

    `unmeasured` marks trouble in the surroundings (exit status 3), as opposed to wrong usage or an invalid file (2).
    """

    def __init__(
        self,
        code: str,
        message: str,
        *,
        hint: str = "",
        unmeasured: bool = False,
        retryable: bool = False,
        details: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.hint = hint
        self.unmeasured = unmeasured
        self.retryable = retryable
        self.details = dict(details or {})

    @property
    def is_from_newer_canary(self) -> bool:
        """Whether a file was refused for its format's version. Such a file is not damaged, and is never replaced."""
        return NEWER_VERSION in self.details

    def __str__(self) -> str:
        return f"{self.message}; {self.hint}" if self.hint else self.message

    def to_json(self) -> dict[str, Any]:
        return {
            "ok": False,
            "code": self.code,
            "message": str(self),
            "retryable": self.retryable,
            "details": self.details,
        }
