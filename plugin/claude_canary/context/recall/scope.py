"""Which conversations a search goes through."""

from __future__ import annotations

import os
from collections.abc import Iterator

from claude_canary.context import origins
from claude_canary.context.recall.conversation import Conversation
from claude_canary.context.recall.sieve import Sieve

MOST_CONVERSATIONS = 100
MOST_BYTES = 500_000_000


class Scope:
    """Reads conversations through one sieve, each once, and notes those that it could not."""

    def __init__(self, path: str, sieve: Sieve) -> None:
        self.left_out = 0  # past the limits
        self.unreadable: list[str] = []
        self._path = path
        self._sieve = sieve
        self._read: set[str] = set()

    def own(self) -> Iterator[Conversation]:
        """The conversation, and then those that it carries on from."""
        self._read.add(self._path)
        conversations = [Conversation(self._path, self._sieve)]
        for conversation in conversations:
            yield conversation
            for carried in reversed(conversation.carried):
                if len(conversations) < MOST_CONVERSATIONS:
                    path = origins.near(carried.into, carried.session)
                    conversations += self._open(path, carried.end, conversation)

    def others(self) -> Iterator[Conversation]:
        """The rest of the project's, newest first."""
        opened = 0
        size = 0
        for path in origins.newest_first(os.path.dirname(self._path)):
            if path in self._read:
                continue
            if opened == MOST_CONVERSATIONS or size >= MOST_BYTES:
                self.left_out += 1
                continue
            for conversation in self._open(path):
                opened += 1
                size += os.path.getsize(path)
                yield conversation

    def _open(
        self,
        path: str,
        end: int = -1,
        heir: Conversation | None = None,
    ) -> list[Conversation]:
        if path in self._read:
            return []
        self._read.add(path)
        try:
            return [Conversation(path, self._sieve, end, heir)]
        except OSError:
            self.unreadable.append(path)
            return []
