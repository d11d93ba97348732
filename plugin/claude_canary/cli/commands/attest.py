"""`canary attest`."""

from __future__ import annotations

import argparse
from pathlib import Path, PurePosixPath

from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser
from claude_canary.report import Report
from claude_canary.sharing import attestations
from claude_canary.sharing.attestations import FILE_NAME


def configure(parser: Parser) -> None:
    create = parser.subcommand(
        "create", "Record the SHA-256 of every file in a folder, and sign that"
    )
    create.add_argument(
        "folder", type=flags.project_path, metavar="DIR", help="the folder of evidence"
    )
    create.add_argument(
        "--private-key", type=Path, metavar="FILE", help="an SSH key, or an Ed25519 key in PEM"
    )
    create.add_argument(
        "--exclude", type=_paths, default=[], metavar="A,B", help="files or folders to leave out"
    )
    create.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help=f"default: DIR/{FILE_NAME}"
    )
    create.runs(_create, example="canary attest create .canary/results --private-key signing-key")

    verify = parser.subcommand(
        "verify", "Check that no file was changed, removed or added, and who signed"
    )
    verify.add_argument(
        "folder", type=flags.project_path, metavar="DIR", help="the folder of evidence"
    )
    verify.add_argument(
        "--attestation", type=Path, metavar="FILE", help=f"default: DIR/{FILE_NAME}"
    )
    verify.add_argument(
        "--public-key", type=Path, metavar="FILE", help="the key that must have signed it"
    )
    verify.add_argument(
        "--exclude", type=_paths, default=[], metavar="A,B", help="unlisted paths that may be there"
    )
    verify.runs(
        _verify,
        example="canary attest verify .canary/results --public-key signing-key.pub",
        judges=True,
    )


def _paths(text: str) -> list[str]:
    return [
        str(PurePosixPath(name.strip().replace("\\", "/")))
        for name in text.split(",")
        if name.strip()
    ]


def _create(args: argparse.Namespace) -> Report:
    return attestations.create(
        args.folder, args.output or args.folder / FILE_NAME, args.exclude, args.private_key
    )


def _verify(args: argparse.Namespace) -> Report:
    return attestations.verify(
        args.folder, args.attestation or args.folder / FILE_NAME, args.exclude, args.public_key
    )
