"""Choosing several releases: by name, as a range, or the newest few."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.host.releases.catalogue import between, published, resolve
from claude_canary.host.releases.names import order

MOST = 50
USUAL = 10


class ReleaseChoice(NamedTuple):
    names: Sequence[str] = ()  # each may hold several, parted by commas or spaces
    first: str | None = None
    last: str | None = None
    newest: int | None = None

    def versions(self) -> list[str]:
        """Oldest first."""
        ways = [way for way in (self.names, self.first or self.last, self.newest) if way]
        if len(ways) > 1 or (self.last and not self.first):
            raise CanaryError(
                "USAGE", "choose the releases with one of --versions, --from with --to, and --last"
            )
        if self.names:
            names = " ".join(self.names).replace(",", " ").split()
            versions = sorted(set(map(resolve, names)), key=order)
        elif self.first:
            versions = between(self.first, self.last or "latest")
        else:
            versions = published()[-(self.newest or USUAL) :]
        if not 0 < len(versions) <= MOST:
            raise CanaryError(
                "USAGE", f"that is {len(versions)} releases", hint=f"choose from 1 to {MOST}"
            )
        return versions
