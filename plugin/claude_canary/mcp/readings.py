"""One visit to the server of a contract."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.mcp import snapshots
from claude_canary.mcp.client import connect
from claude_canary.mcp.comparison import is_usable
from claude_canary.mcp.contracts import Contract
from claude_canary.mcp.expectations import Expectations
from claude_canary.mcp.lists import PROMPTS, RESOURCES, TOOLS
from claude_canary.mcp.lookup import with_secrets
from claude_canary.mcp.targets import Local
from claude_canary.mcp.wire import LEGACY_VERSIONS, MODERN_VERSION, Json, mapping

_TIMEOUTS_IN_ALL = 4  # a whole visit may take this many times the limit of one request


class Options(NamedTuple):
    """What the command line lays over a contract."""

    bearer_env: str | None = None
    header_env: Mapping[str, str] = {}
    timeout: float | None = None  # for the whole visit
    protocol: str | None = None


class Reading(NamedTuple):
    name: str
    snapshot: Json
    transport: str
    file: Path | None = None
    expect: Expectations = Expectations()
    server_version: str | None = None
    signals: Sequence[str] = ()
    warnings: Sequence[str] = ()

    def to_json(self) -> Json:
        return {
            "target": self.name,
            "transport": self.transport,
            "protocolVersion": self.snapshot["protocolVersion"],
            "serverInfo": {**mapping(self.snapshot.get("serverInfo")), "version": self.server_version},
            "signals": list(self.signals),
            "warnings": list(self.warnings),
        }


def read_server(contract: Contract, options: Options, like: Json | None = None) -> Reading:
    """Asks in the era of the snapshot `like`, as a server's contract differs between eras."""
    target = with_secrets(contract, options.bearer_env, options.header_env)
    if isinstance(target, Local) and target.cwd and not target.cwd.is_dir():
        raise CanaryError("INVALID_FILE", f"{contract.file}: the server's cwd, {target.cwd}, is not a folder")
    pinned = options.protocol or contract.protocol or (like or {}).get("requestedProtocolVersion")
    era = LEGACY_VERSIONS[-1] if like and like["protocolVersion"] != MODERN_VERSION else None
    in_all, each = options.timeout or contract.timeout * _TIMEOUTS_IN_ALL, options.timeout or contract.timeout
    with connect(target, in_all, request_timeout=each, prefer=pinned or era) as client:
        snapshot = snapshots.capture(client, pinned)
        version = snapshots.masked(client.greeting.server_info.get("version"), client.secrets)
        warnings = [*client.warnings, *_faults(snapshot), *_undeclared(client.signals, snapshot)]
        if pinned and pinned != snapshot["protocolVersion"]:
            warnings.append(f"asked for revision {pinned}, and the server chose {snapshot['protocolVersion']}")
    seen = str(version or "") or None, client.signals, warnings
    return Reading(contract.name, snapshot, client.transport, contract.file, contract.expect, *seen)


def read_both(old: Contract | Path, new: Contract | Path, options: Options) -> tuple[Reading, Reading]:
    """Two servers or stored snapshots, in one era if they have one in common."""
    before = _read(old, options)
    after = _read(new, options, like=before.snapshot)
    if before.snapshot["protocolVersion"] == MODERN_VERSION != after.snapshot["protocolVersion"]:
        before = _read(old, options, like=after.snapshot)
        after = after._replace(warnings=[*after.warnings, f"only {before.name} was seen to speak {MODERN_VERSION}"])
    return before, after


def _read(source: Contract | Path, options: Options, like: Json | None = None) -> Reading:
    if isinstance(source, Path):
        return Reading(str(source), snapshots.load(source), "snapshot", source)
    return read_server(source, options, like)


def unusable_tools(snapshot: Json) -> list[str]:
    return [tool["name"] for tool in snapshot["tools"] if not is_usable(tool.get("inputSchema"))]


def _faults(snapshot: Json) -> list[str]:
    faults = []
    if unusable := unusable_tools(snapshot):
        faults.append(f'strict clients drop this server, as an input is not of type "object": {", ".join(unusable)}')
    names = [tool["name"] for tool in snapshot["tools"]]
    if repeated := sorted({name for name, following in zip(names, names[1:]) if name == following}):
        faults.append(f"different tools share a name: {', '.join(repeated)}")
    return faults


def _undeclared(signals: Sequence[str], snapshot: Json) -> list[str]:
    return [
        f"the server signals changes to its {kind.field} without declaring listChanged, so clients may not listen"
        for kind in (TOOLS, PROMPTS, RESOURCES)
        if kind.signal in signals and not mapping(snapshot["capabilities"].get(kind.capability)).get("listChanged")
    ]
