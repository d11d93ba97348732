"""`canary compat` and `canary lock`."""

from __future__ import annotations

import argparse
import json
import re
import sys
from pathlib import Path
from typing import Any
from urllib.parse import quote

from claude_canary.cli.parsing import Parser
from claude_canary.errors import CanaryError
from claude_canary.host.releases.names import exact, order
from claude_canary.report import Report
from claude_canary.sharing.compat import manifests, queries
from claude_canary.sharing.compat.manifests import MODELS, OUTCOMES, Manifest
from claude_canary.system import files

_LOCK = Path("canary.lock")


def compat(parser: Parser) -> None:
    manifest = parser.subcommand("manifest", "Turn a result into a claim that is tied to its hash")
    manifest.add_argument("evidence", type=Path, help="a result file")
    manifest.add_argument("--component", type=_name, required=True, help="what was tested, such as a plugin's name")
    manifest.add_argument("--component-version", type=_name, metavar="V", help="its version")
    manifest.add_argument("--claude", type=exact, metavar="V", help="the release (default: the one in the evidence)")
    manifest.add_argument("--platform", type=_name, help="where it ran (default: this machine's platform)")
    manifest.add_argument("--result", choices=OUTCOMES, help="default: the evidence's; a pass needs one there")
    manifest.add_argument("--git-commit", metavar="SHA", help="default: the one in the evidence")
    manifest.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: COMPONENT.compat.json")
    manifest.runs(_manifest, example="canary compat manifest result.json --component my-plugin")

    merge = parser.subcommand("merge", "Gather manifests and registries into one registry")
    merge.add_argument("files", nargs="+", type=Path, metavar="FILE", help="manifests or registries")
    merge.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help="the registry to write")
    merge.add_argument("--name", type=_name, default="canary-workspace", help="its name (default: %(default)s)")
    merge.runs(_merge, example="canary compat merge *.compat.json --output registry.json")

    query = _question(parser, "query", "List the claims that fit, as JSON")
    query.add_argument("--claude", type=exact, metavar="V", help="only this release")
    query.add_argument("--result", choices=OUTCOMES, help="only this result")
    query.runs(_query, example="canary compat query registry.json --result fail")
    for name, summary, handler in (
        ("latest-good", "Give the newest pass that no failure contradicts, as JSON", _latest_good),
        ("first-bad", "Give the failure on the oldest release, as JSON", _first_bad),
        ("explain", "Sum up what is known of a component, as JSON", _explain),
    ):
        question = _question(parser, name, summary, needs_component=True)
        question.runs(handler, example=f"canary compat {name} registry.json --component my-plugin")
    graph = _question(parser, "graph", "Give the claims as nodes and edges, as JSON")
    graph.runs(_graph, example="canary compat graph registry.json")

    badge = parser.subcommand("badge", "Draw a manifest as an SVG badge")
    badge.add_argument("manifest", type=Path, help="a manifest file")
    badge.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: stdout")
    badge.runs(_badge, example="canary compat badge my-plugin.compat.json --output badge.svg")


def lock(parser: Parser) -> None:
    create = parser.subcommand("create", "Pin the release, platform and evidence of passing manifests")
    create.add_argument("files", nargs="+", type=Path, metavar="MANIFEST", help="all of one release and platform")
    create.add_argument("-o", "--output", type=Path, default=_LOCK, metavar="FILE", help="default: %(default)s")
    create.runs(_create, example="canary lock create my-plugin.compat.json")

    check = parser.subcommand("check", "Check a lock against the Claude Code that is installed")
    check.add_argument("lock", nargs="?", type=Path, default=_LOCK, help="default: %(default)s")
    check.add_argument("-e", "--executable", metavar="PATH", help="the Claude Code to ask (default: claude)")
    check.add_argument("--claude", type=exact, metavar="V", help="a release to check, as well as the installed one")
    check.add_argument("--platform", help="a platform to check, instead of this machine's")
    check.add_argument("--manifests", metavar="A,B", help="manifests or registries that must hold the locked evidence")
    check.runs(_check, example="canary lock check --manifests my-plugin.compat.json", judges=True)


def _name(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("it must not be empty")
    return text


def _question(parser: Parser, name: str, summary: str, needs_component: bool = False) -> Parser:
    question = parser.subcommand(name, summary)
    question.add_argument("registry", type=Path, help="a registry, or one manifest")
    question.add_argument("--component", required=needs_component, help="only this component")
    question.add_argument("--component-version", metavar="V", help="only this version of it")
    question.add_argument("--platform", help="only this platform")
    question.add_argument("--model", choices=MODELS, help="only evidence from this kind of model")
    question.add_argument("--from", dest="first", type=exact, metavar="V", help="no release older than this")
    question.add_argument("--to", dest="last", type=exact, metavar="V", help="no release newer than this")
    return question


def _manifest(args: argparse.Namespace) -> Report:
    from claude_canary.sharing.compat.claims import Claim, make_manifest

    claim = Claim(args.component, args.component_version, args.claude, args.platform, args.result, args.git_commit)
    manifest = make_manifest(args.evidence, claim)
    output = args.output or Path(re.sub(r"[^\w.-]", "-", args.component) + ".compat.json")
    if output.exists() and output.samefile(args.evidence):
        raise CanaryError("USAGE", f"{output} is the evidence itself", hint="choose another --output")
    return _written("manifest", manifest.to_json(), output, str(manifest))


def _merge(args: argparse.Namespace) -> Report:
    claims = manifests.load_all(args.files)
    return _written("registry", manifests.registry(args.name, claims), args.output, f"Claims: {len(claims):,}")


def _fitting(args: argparse.Namespace, **more: str | None) -> list[Manifest]:
    if args.first and args.last and order(args.first) > order(args.last):
        raise CanaryError("USAGE", f"{args.first} is newer than {args.last}", hint="name the older release first")
    keys = ("component", "component_version", "platform", "model", "first", "last")
    return queries.query(manifests.load_manifests(args.registry), **{key: getattr(args, key) for key in keys}, **more)


def _query(args: argparse.Namespace) -> Report | None:
    found = _fitting(args, release=args.claude, result=args.result)
    return _answer(args, "query", [one.to_json() for one in found], key="manifests")


def _latest_good(args: argparse.Namespace) -> Report | None:
    found = queries.latest_good(_fitting(args))
    return _answer(args, "latest-good", found.to_json() if found else None, key="manifest")


def _first_bad(args: argparse.Namespace) -> Report | None:
    found = queries.first_bad(_fitting(args))
    return _answer(args, "first-bad", found.to_json() if found else None, key="manifest")


def _explain(args: argparse.Namespace) -> Report | None:
    asked = {"component": args.component, "from": args.first, "to": args.last}
    return _answer(args, "explain", {**asked, **queries.explain(_fitting(args))})


def _graph(args: argparse.Namespace) -> Report | None:
    return _answer(args, "graph", queries.graph(_fitting(args)))


def _badge(args: argparse.Namespace) -> Report | None:
    from claude_canary.sharing.compat import badge

    claims = manifests.load_manifests(args.manifest)
    if len(claims) != 1:
        hint = "save the answer of `canary compat latest-good` and name that"
        raise CanaryError("USAGE", f"{args.manifest} holds {len(claims)} claims, and a badge shows one", hint=hint)
    svg = badge.render(claims[0])
    if args.output:
        files.write_text(args.output, svg)
        summary = [f"Wrote {args.output}", f"![Claude Code compatibility]({quote(args.output.as_posix())})"]
        return Report("badge", "pass", summary, data={"output": str(args.output), "svg": svg})
    if args.json:
        return Report("badge", "pass", data={"output": None, "svg": svg})
    sys.stdout.write(svg)
    return None


def _create(args: argparse.Namespace) -> Report:
    from claude_canary.sharing.compat.locks import create_lock

    claims = manifests.load_all(args.files)
    return _written("lock", create_lock(claims).to_json(), args.output, *map(str, claims))


def _check(args: argparse.Namespace) -> Report:
    from claude_canary.sharing.compat.locks import Stated, check_lock

    claims = None
    if args.manifests is not None:
        claims = manifests.load_all(Path(name.strip()) for name in args.manifests.split(",") if name.strip())
    return check_lock(args.lock, Stated(args.executable, args.claude, args.platform, claims))


def _written(kind: str, document: dict[str, Any], output: Path, *lines: str) -> Report:
    files.write_json(output, document)
    return Report(kind, "pass", [*lines, f"Wrote {output}"], data={"output": str(output), kind: document})


def _answer(args: argparse.Namespace, question: str, value: Any, key: str | None = None) -> Report | None:
    """The bare answer, as claude-code-canary prints it. With --json, a report that holds it, under `key` if given."""
    if args.json:
        return Report(f"compat-{question}", "pass", data={key: value} if key else value)
    print(json.dumps(value, indent=2))
    return None
