"""The results that claude-code-canary 2.0.0 writes, as Reports. It has no scripted model, so they are all live."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from claude_canary.report import Check, Report, Result, Verdict, overall
from claude_canary.reports.json_fields import (
    FIGURES,
    Document,
    metrics_of,
    objects,
    take,
    texts,
    time_of,
)
from claude_canary.system.redaction import redact

_CACHED_RELEASE = re.compile(r"[/\\]versions[/\\]([0-9]+\.[0-9]+\.[0-9]+)(?:[/\\]|$)")
_NOT_STARTED = (None, 126, 127)


def read(document: Document) -> Report | None:
    """None for JSON of another sort. Raises ValueError."""
    # only its comparisons have no version
    if "schemaVersion" not in document and "candidate" not in document:
        return None
    for key, (kind, read_results) in _KINDS.items():
        if key in document:
            results = list(read_results(document))
            if "createdAt" in document:
                dated = document
            else:
                dated = take(document, "candidate", dict)
            data = {name: value for name, value in document.items() if name != "results"}
            return Report(
                kind,
                _verdict(document, results),
                _reasons(document),
                results,
                data,
                created_at=time_of(dated),
            )
    return None


def without_abridged_copies(results: Sequence[Result]) -> list[Result]:
    """Experiments and plugin matrices repeat their runs with no time of their own, so those are matched by figures."""
    whole = Counter(_figures(result) for result in results if not result.data.get("abridged"))
    kept = []
    for result in results:
        if result.data.get("abridged") and whole[_figures(result)]:
            whole[_figures(result)] -= 1
        else:
            kept.append(result)
    return kept


def _figures(result: Result) -> tuple[object, ...]:
    return result.name, result.verdict == "pass", result.metrics.get("durationMs")


def _verdict(document: Document, results: Sequence[Result]) -> Verdict:
    seen = overall(result.verdict for result in results)
    said = document.get("policyPassed", document.get("passed"))
    if said is None or seen == "error":
        return seen
    if said is True:
        return "pass"
    return "fail"


def _reasons(document: Document) -> list[str]:
    return texts(document, "policyFailures") + texts(
        take(document, "regressions", dict, {}), "failures"
    )


def _run(document: Document) -> Result:
    verdict: Verdict = "pass" if take(document, "passed", bool) else "fail"
    metrics = {**take(document, "metrics", dict, {}), "durationMs": document.get("durationMs")}
    if verdict == "fail" and (
        document.get("claudeTimedOut") or document.get("claudeExitCode", 0) in _NOT_STARTED
    ):
        verdict = "error"
        metrics = {
            **dict.fromkeys(metrics),
            "durationMs": metrics["durationMs"],
        }  # it writes 0 for what it never saw
    cached = _CACHED_RELEASE.search(take(document, "executable", str, ""))
    return Result(
        name=take(document, "scenario", str),
        verdict=verdict,
        checks=[Check(redact(failure), verdict, "", "") for failure in texts(document, "failures")],
        metrics=metrics_of({"metrics": metrics}),
        release=cached[1] if cached else None,
        model="live",
        created_at=time_of(document),
        data={
            key: value
            for key, value in document.items()
            if key not in ("metrics", "passed", "createdAt")
        },
    )


def _abridged(entry: Document, scenario: str, whole: Document) -> Result:
    figures = {key: entry.get(key) for key in FIGURES}
    run = {
        "metrics": figures,
        **entry,
        "scenario": scenario,
        "createdAt": time_of(whole),
        "abridged": True,
    }
    return replace(_run(run), release=take(entry, "version", str, None))


def _suite(document: Document) -> Iterator[Result]:
    for entry in objects(document, "scenarios"):
        path = take(entry, "path", str)
        if "result" in entry:
            yield replace(_run(take(entry, "result", dict)), file=path)
        else:
            check = Check(
                take(entry, "infrastructureError", str, "it did not run"), "error", "", ""
            )
            yield Result(
                path, "error", [check], file=path, model="live", created_at=time_of(document)
            )


def _watch(document: Document) -> Iterator[Result]:
    release = take(document, "candidate", str, None)
    return (
        replace(result, release=release) for result in _suite(take(document, "suite", dict, {}))
    )


def _experiment(document: Document) -> Iterator[Result]:
    for side in ("baseline", "candidate"):
        for entry in objects(take(document, side, dict), "runs"):
            yield _abridged({**entry, "label": side}, take(document, "scenario", str), document)


def _plugin_matrix(document: Document) -> Iterator[Result]:
    return (
        _abridged(entry, take(document, "scenario", str), document)
        for entry in objects(document, "entries")
    )


def _plugin_suite(document: Document) -> Iterator[Result]:
    for scenario in objects(document, "scenarios"):
        for result in _plugin_matrix({**scenario, "createdAt": time_of(document)}):
            yield replace(result, file=take(scenario, "path", str, None))


def _comparison(document: Document) -> Iterator[Result]:
    """`baseline check` has a stored baseline in the place of the first run."""
    sides = {label: take(document, label, dict) for label in ("baseline", "candidate")}
    return (_run({**run, "label": label}) for label, run in sides.items() if "passed" in run)


def _team(document: Document) -> Iterator[Result]:
    result = _run({**document, "passed": document.get("status") == "passed"})
    verdict = "error" if document.get("status") == "unsupported" else result.verdict
    yield replace(result, verdict=verdict, release=take(document, "claudeVersion", str, None))


# a key that only this kind has -> (our name for the kind, its results)
_KINDS: dict[str, tuple[str, Callable[[Document], Iterable[Result]]]] = {
    "claudeTimedOut": ("run", lambda document: [_run(document)]),
    "suitePath": ("suite", _suite),
    "fingerprintCounts": ("flake", lambda document: map(_run, objects(document, "results"))),
    "runsPerVariant": ("experiment", _experiment),
    "unseen": ("watch", _watch),
    "versionResults": ("plugin-suite", _plugin_suite),
    "incompatible": ("plugin-matrix", _plugin_matrix),
    "experimental": ("agent-team-run", _team),
    "regressions": ("compare", _comparison),
}
