"""A command's look at one server: its inventory, and the view of each host that was asked for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.mcp import lines
from claude_canary.mcp.contracts import Contract
from claude_canary.mcp.hosts.views import View
from claude_canary.mcp.inventory import Inventory
from claude_canary.mcp.wire import Json
from claude_canary.report import Check, Report, Result, overall


class Visit(NamedTuple):
    contract: Contract
    inventory: Inventory | None
    failure: CanaryError | None = None  # why there is no inventory
    views: Sequence[View] = ()

    @property
    def host_checks(self) -> list[Check]:
        checks = []
        for view in self.views:
            checks += view.checks
        return checks

    def result(self, checks: Sequence[Check]) -> Result:
        verdict = overall(check.verdict for check in checks)
        file = self.contract.file and str(self.contract.file)
        return Result(self.contract.name, verdict, checks, file=file or None)

    def to_json(self) -> Json:
        fields: Json = {"target": self.contract.name}
        if self.inventory:
            fields = self.inventory.to_json()
        if self.failure:
            fields.update(transport="unknown", protocolVersion="unknown")
            fields["warnings"] = [str(self.failure)]
        if self.views:
            fields["hosts"] = [view.to_json() for view in self.views]
        return fields


def lost_server(kind: str, visit: Visit) -> Report:
    """The report on a server that neither Canary nor a host could read."""
    summary = [
        f"{visit.contract.name}: {lines.one_line(str(visit.failure))}",
        *lines.of_views(visit.views),
        f"FAIL {'; '.join(lines.host_conclusions(visit.views))}",
    ]
    result = visit.result(visit.host_checks)
    return Report(kind, result.verdict, summary, [result], visit.to_json(), list_results=False)
