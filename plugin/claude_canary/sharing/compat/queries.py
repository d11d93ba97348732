"""Questions to a list of manifests."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from claude_canary.host.releases.names import order
from claude_canary.sharing.compat.manifests import Manifest


def query(
    manifests: Iterable[Manifest],
    *,
    component: str | None = None,
    component_version: str | None = None,
    platform: str | None = None,
    model: str | None = None,
    release: str | None = None,
    result: str | None = None,
    first: str | None = None,
    last: str | None = None,
) -> list[Manifest]:
    """Those that fit all that is given, oldest release first. The releases `first` and `last` are included."""
    wanted = (component, component_version, platform, model, release, result)

    def fits(one: Manifest) -> bool:
        actual = (
            one.component,
            one.component_version,
            one.platform,
            one.model,
            one.release,
            one.result,
        )
        within = order(first or one.release) <= order(one.release) <= order(last or one.release)
        return within and all(value in (None, other) for value, other in zip(wanted, actual))

    return sorted(filter(fits, manifests), key=_age)


def latest_good(manifests: Sequence[Manifest]) -> Manifest | None:
    """The newest pass that no failure contradicts on the same component version, platform and release."""
    failed = {_subject(one) for one in manifests if one.result == "fail"}
    return max(
        (one for one in manifests if one.result == "pass" and _subject(one) not in failed),
        key=_age,
        default=None,
    )


def first_bad(manifests: Sequence[Manifest]) -> Manifest | None:
    return min((one for one in manifests if one.result == "fail"), key=_age, default=None)


def explain(manifests: Sequence[Manifest]) -> dict[str, Any]:
    good = latest_good(manifests)
    bad = first_bad(manifests)
    passes = [order(one.release) for one in manifests if one.result == "pass"]
    if bad is None:
        status = "compatible" if passes else "no-evidence"
    else:
        status = "mixed"
        if all(release < order(bad.release) for release in passes):
            status = "regression-known"
    return {
        "status": status,
        "models": sorted({one.model for one in manifests}),
        "newestGood": good.to_json() if good else None,
        "firstBad": bad.to_json() if bad else None,
        "tested": [one.to_json() for one in manifests],
        "evidenceHashes": sorted({one.evidence_hash for one in manifests}),
        "failureFingerprints": sorted({id for one in manifests for id in one.fingerprints}),
    }


def graph(manifests: Iterable[Manifest]) -> dict[str, Any]:
    nodes = {}
    edges = []

    def node(prefix: str, kind: str, label: str) -> str:
        id = f"{prefix}:{label}"
        nodes[id] = {"id": id, "kind": kind, "label": label}
        return id

    for one in manifests:
        component = node("component", "component", one.title)
        release = node("claude", "claude-code", one.release)
        platform = node("platform", "platform", one.platform)
        tool = node("canary", "canary", one.canary_version)
        claim = {"result": one.result, "model": one.model, "evidenceHash": one.evidence_hash}
        pairs = ((component, release), (release, platform), (component, tool))
        edges += [{"from": start, "to": end, **claim} for start, end in pairs]
    edges.sort(key=lambda edge: (edge["from"], edge["to"], edge["evidenceHash"]))
    return {"nodes": [nodes[id] for id in sorted(nodes)], "edges": edges}


def _subject(one: Manifest) -> tuple[str, str, str]:
    return one.title, one.platform, one.release


def _age(one: Manifest) -> tuple[tuple[int, ...], str]:
    return order(one.release), one.created_at
