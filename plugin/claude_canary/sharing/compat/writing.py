"""Writing manifests, registries, locks and badges, each only over a file of its own kind."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from claude_canary.errors import CanaryError
from claude_canary.report import Report
from claude_canary.reports import outputs
from claude_canary.sharing.compat import badge, manifests
from claude_canary.sharing.compat.claims import Claim, make_manifest
from claude_canary.sharing.compat.locks import create_lock
from claude_canary.sharing.compat.manifests import Manifest
from claude_canary.system import files
from claude_canary.system.text import counted

_KINDS = {
    "manifest": outputs.Kind(
        "a manifest", r'\{(?!.*"(?:manifests|suites)"\s*:).*"evidenceHash"\s*:'
    ),
    "registry": outputs.json_with("a registry", "manifests"),
    "lock": outputs.json_with("a lock", "suites"),
}


def write_manifest(evidence: Path, claim: Claim, output: Path | None) -> Report:
    manifest = make_manifest(evidence, claim)
    output = output or Path(re.sub(r"[^\w.-]", "-", claim.component) + ".compat.json")
    if output.exists() and output.samefile(evidence):
        raise CanaryError(
            "USAGE", f"{output} is the evidence itself", hint="choose another --output"
        )
    return _write("manifest", manifest.to_json(), output, [str(manifest)])


def write_registry(sources: Sequence[Path], name: str, output: Path) -> Report:
    claims = manifests.load_all(sources)
    lines = [f"Claims: {len(claims):,}"]
    if dropped := _dropped(output, claims):
        lines.append(
            f"warning: {counted(dropped, 'claim')} of {output} went, as it was not among the files"
        )
    return _write("registry", manifests.registry(name, claims), output, lines)


def _dropped(registry: Path, claims: Sequence[Manifest]) -> int:
    with suppress(CanaryError):
        return sum(claim not in claims for claim in manifests.load_manifests(registry))
    return 0


def write_lock(sources: Sequence[Path], output: Path) -> Report:
    claims = manifests.load_all(sources)
    return _write("lock", create_lock(claims).to_json(), output, [str(claim) for claim in claims])


def draw_badge(manifest: Path) -> str:
    claims = manifests.load_manifests(manifest)
    if len(claims) != 1:
        hint = "save the answer of `canary compat latest-good` and name that"
        raise CanaryError(
            "USAGE", f"{manifest} holds {len(claims)} claims, and a badge shows one", hint=hint
        )
    return badge.render(claims[0])


def write_badge(svg: str, output: Path | None) -> Report:
    if output is None:
        return Report("badge", "pass", data={"output": None, "svg": svg})
    outputs.check_replaceable(output, outputs.BADGE)
    files.write_text(output, svg)
    summary = [f"Wrote {output}", f"![Claude Code compatibility]({quote(output.as_posix())})"]
    return Report("badge", "pass", summary, data={"output": str(output), "svg": svg})


def _write(kind: str, document: dict[str, Any], output: Path, lines: Sequence[str]) -> Report:
    outputs.check_replaceable(output, _KINDS[kind])
    files.write_json(output, document)
    return Report(
        kind, "pass", [*lines, f"Wrote {output}"], data={"output": str(output), kind: document}
    )
