"""inspect, mcp-snapshot, mcp-check, mcp-compare and mcp-fixture."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from claude_canary.cli.parsing import Parser
from claude_canary.errors import CanaryError
from claude_canary.mcp import inspection, snapshots, verdicts
from claude_canary.mcp.changes import FAILING
from claude_canary.mcp.contracts import Contract
from claude_canary.mcp.lookup import DEFAULT_CONTRACT, baseline_path, find_contract, find_source
from claude_canary.mcp.readings import Options, read_both, read_server
from claude_canary.mcp.targets import Remote, header_variables
from claude_canary.mcp.wire import VERSIONS
from claude_canary.report import Report

_TARGET = "a URL, a contract file, or a server's name in .mcp.json"
_DEFAULT_SNAPSHOT = ".canary/mcp/baselines/NAME.json"
_LONGEST_TIMEOUT = 3600
_UNITS = {"s": 1, "m": 60, "h": 3600}


def inspect(parser: Parser) -> None:
    _add_target(parser)
    parser.runs(_inspect, example="canary inspect http://localhost:3001/mcp --bearer-env MY_TOKEN")


def mcp_snapshot(parser: Parser) -> None:
    _add_target(parser)
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help=f"default: {_DEFAULT_SNAPSHOT}")
    parser.runs(_snapshot, example="canary mcp-snapshot github")


def mcp_check(parser: Parser) -> None:
    _add_target(parser)
    parser.add_argument("--baseline", type=Path, metavar="FILE", help=f"the snapshot; default: {_DEFAULT_SNAPSHOT}")
    parser.add_argument("--require-baseline", action="store_true", help="never pass on the `expect` block alone")
    parser.add_argument("--save-snapshot", type=Path, metavar="FILE", help="also store what the server offers now")
    _add_fail_on(parser)
    parser.runs(_check, example="canary mcp-check github --fail-on wording", judges=True)


def mcp_compare(parser: Parser) -> None:
    parser.add_argument("old", metavar="OLD", help=f"what callers rely on: a snapshot, {_TARGET}")
    parser.add_argument("new", metavar="NEW", help="what would replace it; its `expect` block is checked too")
    _add_connection(parser)
    _add_fail_on(parser)
    parser.runs(_compare, example="canary mcp-compare released.mcp.yml http://localhost:3001/mcp", judges=True)


def mcp_fixture(parser: Parser) -> None:
    from claude_canary.mcp.fixtures import FIXTURE_KINDS, write_fixture

    parser.add_argument("kind", choices=FIXTURE_KINDS, metavar="KIND", help=", ".join(FIXTURE_KINDS))
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder to write to")
    parser.runs(lambda args: write_fixture(args.kind, args.output), example="canary mcp-fixture pagination -o pages")


def _add_target(parser: Parser) -> None:
    parser.add_argument("target", nargs="?", metavar="TARGET", help=f"{_TARGET}; default: {DEFAULT_CONTRACT}")
    _add_connection(parser)


def _add_connection(parser: Parser) -> None:
    add = parser.add_argument
    add("--bearer-env", metavar="VAR", help="send this environment variable's value as a bearer token")
    add("--header-env", action="append", default=[], metavar="Name=VAR", help="send a variable's value as a header")
    add("--timeout", type=_seconds, metavar="SECONDS", help="the limit for all of a server's answers together")
    add("--protocol", choices=VERSIONS, metavar="REVISION", help=f"the one to ask for: {', '.join(VERSIONS)}")


def _add_fail_on(parser: Parser) -> None:
    text = "the class that fails besides breaking and undecided changes, or any; default: breaking"
    parser.add_argument("--fail-on", choices=FAILING, default="breaking", help=text)


def _seconds(text: str) -> float:
    try:
        seconds = float(text[:-1]) * _UNITS[text[-1]] if text[-1:] in _UNITS else float(text)
    except ValueError:
        seconds = 0
    if not 0 < seconds <= _LONGEST_TIMEOUT:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 10, 30s or 2m, of at most an hour")
    return seconds


def _options(args: argparse.Namespace, *contracts: Contract) -> Options:
    if (args.bearer_env or args.header_env) and not any(isinstance(one.target, Remote) for one in contracts):
        raise CanaryError("USAGE", "--bearer-env and --header-env are for a URL, and this server is a local program")
    return Options(args.bearer_env, header_variables(args.header_env), args.timeout, args.protocol)


def _inspect(args: argparse.Namespace) -> Report:
    contract = find_contract(args.target)
    return inspection.inspect(read_server(contract, _options(args, contract)))


def _snapshot(args: argparse.Namespace) -> Report:
    contract = find_contract(args.target)
    return verdicts.store(read_server(contract, _options(args, contract)), args.output or baseline_path(contract.name))


def _check(args: argparse.Namespace) -> Report:
    contract = find_contract(args.target)
    path = args.baseline or baseline_path(contract.name)
    baseline = snapshots.load(path) if args.baseline or os.path.lexists(path) else None
    reading = read_server(contract, _options(args, contract), like=baseline)
    if args.save_snapshot:
        snapshots.save(args.save_snapshot, reading.snapshot)
    return verdicts.check(reading, baseline, path, args.fail_on, args.require_baseline)


def _compare(args: argparse.Namespace) -> Report:
    old, new = find_source(args.old), find_source(args.new)
    options = _options(args, *(source for source in (old, new) if isinstance(source, Contract)))
    return verdicts.compare_readings(*read_both(old, new, options), args.fail_on)
