"""`canary compat`."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from claude_canary.cli.parsing import Parser
from claude_canary.errors import CanaryError
from claude_canary.host.releases.names import exact, order
from claude_canary.report import Report
from claude_canary.sharing.compat import manifests, queries, writing
from claude_canary.sharing.compat.claims import Claim
from claude_canary.sharing.compat.manifests import MODELS, OUTCOMES, Manifest


def configure(parser: Parser) -> None:
    manifest = parser.subcommand("manifest", "Turn a result into a claim that is tied to its hash")
    manifest.add_argument("evidence", type=Path, help="a result file")
    manifest.add_argument(
        "--component", type=_name, required=True, help="what was tested, such as a plugin's name"
    )
    manifest.add_argument("--component-version", type=_name, metavar="V", help="its version")
    manifest.add_argument(
        "--release",
        "--claude",
        dest="claude",
        type=exact,
        metavar="V",
        help="the release (default: the one in the evidence)",
    )
    manifest.add_argument(
        "--platform", type=_name, help="where it ran (default: this machine's platform)"
    )
    manifest.add_argument(
        "--result", choices=OUTCOMES, help="default: the evidence's; a pass needs one there"
    )
    manifest.add_argument("--git-commit", metavar="SHA", help="default: the one in the evidence")
    manifest.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="default: COMPONENT.compat.json"
    )
    manifest.runs(_manifest, example="canary compat manifest result.json --component my-plugin")

    merge = parser.subcommand("merge", "Gather manifests and registries into one registry")
    merge.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="manifests or registries"
    )
    merge.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help="the registry to write"
    )
    merge.add_argument(
        "--name", type=_name, default="canary-workspace", help="its name (default: %(default)s)"
    )
    merge.runs(_merge, example="canary compat merge *.compat.json --output registry.json")

    query = _question(parser, "query", "List the claims that fit, as JSON")
    query.add_argument(
        "--release", "--claude", dest="claude", type=exact, metavar="V", help="only this release"
    )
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
    question.add_argument(
        "--from", dest="first", type=exact, metavar="V", help="no release older than this"
    )
    question.add_argument(
        "--to", dest="last", type=exact, metavar="V", help="no release newer than this"
    )
    return question


def _manifest(args: argparse.Namespace) -> Report:
    claim = Claim(
        args.component,
        args.component_version,
        args.claude,
        args.platform,
        args.result,
        args.git_commit,
    )
    return writing.write_manifest(args.evidence, claim, args.output)


def _merge(args: argparse.Namespace) -> Report:
    return writing.write_registry(args.files, args.name, args.output)


def _fitting(args: argparse.Namespace, **more: str | None) -> list[Manifest]:
    if args.first and args.last and order(args.first) > order(args.last):
        raise CanaryError(
            "USAGE", f"{args.first} is newer than {args.last}", hint="name the older release first"
        )
    keys = ("component", "component_version", "platform", "model", "first", "last")
    return queries.query(
        manifests.load_manifests(args.registry), **{key: getattr(args, key) for key in keys}, **more
    )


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
    svg = writing.draw_badge(args.manifest)
    if args.output or args.json:
        return writing.write_badge(svg, args.output)
    sys.stdout.write(svg)
    return None


def _answer(
    args: argparse.Namespace, question: str, value: Any, key: str | None = None
) -> Report | None:
    """The bare answer, as claude-code-canary prints it. With --json, a report that holds it, under `key` if given."""
    if args.json:
        return Report(f"compat-{question}", "pass", data={key: value} if key else value)
    print(json.dumps(value, indent=2))
    return None
