"""Testing every plugin of a marketplace, and the table of plugin by release."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.host.setup import marketplace
from claude_canary.host.setup.components import Surface
from claude_canary.host.setup.marketplace import CATALOGUE, Offer
from claude_canary.host.setup.plugin import MANIFEST, discover_offered, discover_plugin
from claude_canary.plugins import loading, matrix
from claude_canary.plugins.matrix import Grid, Subject
from claude_canary.report import Check, Report, Result
from claude_canary.reports.checks import listing
from claude_canary.system.text import counted
from claude_canary.trials.runner import Runner
from claude_canary.trials.shards import Shard

_COMPONENTS = ("commands", "agents", "skills", "hooks", "mcpServers", "lspServers")


class Stock(NamedTuple):
    """A marketplace's plugins, or a shard's share of them."""

    name: str
    path: Path
    plugins: Sequence[Surface]
    broken: Mapping[str, str]  # by name, why it cannot be installed
    elsewhere: Sequence[str]  # the names of those that are fetched from other places
    shard: Shard | None
    doubts: Sequence[str] = ()


def named_by(given: Path) -> Path | None:
    """The marketplace that a user means by a path. A folder that is a plugin too means that plugin."""
    if given.is_file() and given.resolve().parts[-2:] == CATALOGUE.parts:
        return given.resolve().parent.parent
    if (given / MANIFEST).exists() or not (given / CATALOGUE).exists():
        return None
    if [offer.folder for offer in marketplace.offers(given)] == [given.resolve()]:
        return None
    return given.resolve()


def others_beside(plugin: Surface) -> list[str]:
    """A warning if the plugin's folder is also a marketplace of other plugins."""
    with suppress(CanaryError):
        others = [offer for offer in marketplace.offers(plugin.root) if offer.name != plugin.name]
        if any(offer.folder not in (None, plugin.root) for offer in others):
            return [
                f"this folder is a marketplace too; to test all its plugins, name its {CATALOGUE.as_posix()}"
            ]
    return []


def unreadable_above(plugin: Surface) -> list[str]:
    """A warning, as nothing then shows whether that marketplace is the plugin's."""
    top = next((one for one in plugin.root.parents if (one / CATALOGUE).is_file()), None)
    if top and not plugin.offer:
        try:
            marketplace.offers(top)
        except CanaryError as error:
            return [f"nothing can be installed from the marketplace above it: {error.message}"]
    return []


def stock_of(top: Path, shard: Shard | None) -> Stock:
    offers = marketplace.offers(top)
    here = [offer for offer in offers if offer.folder]
    elsewhere = [offer.name for offer in offers if not offer.folder]
    if not here:
        message = f"{top / CATALOGUE} lists no plugin that lies in the marketplace"
        hint = "Canary fetches none; clone each, and name its folder"
        raise CanaryError("NO_PLUGIN", message, hint=hint, unmeasured=True)
    name = here[0].marketplace
    if shard:
        here = shard.share(here)
    plugins = []
    broken = {}
    doubts = _unlisted(top, offers)
    for offer in here:
        try:
            doubts += _of_shared_source(offer, offers)
            plugins.append(discover_offered(offer))
        except CanaryError as error:
            broken[offer.name] = error.message
    return Stock(name, top / CATALOGUE, plugins, broken, elsewhere, shard, doubts)


def run(
    runner: Runner,
    stock: Stock,
    subjects: Sequence[Subject],
    versions: Sequence[str],
    allow_incompatible: bool,
) -> Report:
    rows: list[tuple[str, Grid]] = []
    notes = list(stock.doubts)
    for name, reason in stock.broken.items():
        check = Check("source", "fail", "a plugin that can be installed", reason)
        rows.append(
            (name, {version: [_result(name, stock, version, check)] for version in versions})
        )
    for subject in subjects:
        name = subject.plugin.name
        runner.progress(f"Testing {name}")
        grid = matrix.run(runner, subject, versions)
        rows.append((name, {version: _named_after(name, grid[version]) for version in versions}))
        notes += [f"{name}: {warning}" for warning in [*subject.warnings, *matrix.doubts(grid)]]
        notes += matrix.unpublished_note(subject.plugin, grid)
    plugins = [_plugin_json(name, grid) for name, grid in rows]
    if stock.shard is None or stock.shard.number == 1:
        rows.append(
            (
                CATALOGUE.name,
                {version: [_validated(runner, stock, version)] for version in versions},
            )
        )
    tested = stock.name
    if stock.elsewhere:
        tested = f"The tested part of {stock.name}"

    whole: dict[str, list[Result]] = {version: [] for version in versions}
    for _, grid in rows:
        for version in versions:
            whole[version] += grid[version]
    summary = [
        *matrix.reasons(whole),
        *matrix.table("plugin", versions, rows),
        *(f"warning: {note}" for note in notes),
        *matrix.conclusion(tested, whole),
        *left_out(stock),
    ]
    data = {
        "marketplaceName": stock.name,
        "plugins": plugins,
        "untestedPlugins": list(stock.elsewhere),
        **matrix.totals(whole),
        "warnings": [*notes, *left_out(stock)],
    }
    if stock.shard:
        summary.append(f"This is shard {stock.shard}.")
        data["shard"] = str(stock.shard)
    results = matrix.results_of(whole)
    # The flag excuses a release, and a plugin that cannot be installed was tried on none.
    verdict = matrix.judged(results, allow_incompatible and bool(subjects))
    return Report("plugin-suite", verdict, summary, results, data, list_results=False)


def left_out(stock: Stock) -> list[str]:
    if not stock.elsewhere:
        return []
    count = counted(len(stock.elsewhere), "plugin")
    return [
        f"Not tested: {count} that {stock.name} fetches from elsewhere: {listing(stock.elsewhere)}"
    ]


def _unlisted(top: Path, offers: Sequence[Offer]) -> list[str]:
    """A warning, as a plugin beside the listed ones may be a draft."""
    listed = {offer.folder for offer in offers if offer.folder}
    names = {offer.name for offer in offers}
    homes = {folder.parent for folder in listed if folder.parent.is_relative_to(top)}
    beside = sorted(one.parents[1] for home in homes for one in home.glob(f"*/{MANIFEST}"))
    left = [one for one in beside if one.resolve() not in listed and one.name not in names]
    if not left:
        return []
    places = listing(one.relative_to(top).as_posix() for one in left)
    return [f"no entry of the marketplace installs these, and they are not tested: {places}"]


def _of_shared_source(offer: Offer, offers: Sequence[Offer]) -> list[str]:
    """A warning, as a second name may be meant. Raises CanaryError if its own plugin is left out."""
    twins = [one.name for one in offers if one is not offer and _content(one) == _content(offer)]
    if not (twins and offer.folder) or _name_in(offer.folder) == offer.name:
        return []
    shared = f"its source {offer.entry['source']} is also that of {listing(twins)}"
    own = offer.folder.parent / offer.name
    is_unlisted = offer.top in own.resolve().parents and all(one.folder != own for one in offers)
    if is_unlisted and _name_in(own) == offer.name:
        place = own.relative_to(offer.top).as_posix()
        raise CanaryError("NO_PLUGIN", f"{shared}, and no entry installs ./{place}")
    return [f"{offer.name}: {shared}, so they install the same plugin"]


def _content(offer: Offer) -> list[object]:
    """Entries may share a folder, and each list its own part of it."""
    return [offer.folder, *map(offer.entry.get, _COMPONENTS)]


def _name_in(folder: Path) -> str | None:
    with suppress(CanaryError):
        return discover_plugin(folder).name
    return None


def _named_after(plugin: str, results: Sequence[Result]) -> list[Result]:
    return [replace(result, name=f"{plugin}/{result.name}") for result in results]


def _validated(runner: Runner, stock: Stock, version: str) -> Result:
    try:
        check = loading.validated(runner.install(version), stock.path)
    except CanaryError as error:
        if not error.unmeasured:
            raise
        check = Check("claude", "error", "Claude Code runs", str(error))
    return _result(CATALOGUE.name, stock, version, check)


def _result(name: str, stock: Stock, version: str, check: Check) -> Result:
    return Result(name, check.verdict, [check], file=stock.path.as_posix(), release=version)


def _plugin_json(name: str, grid: Grid) -> dict[str, object]:
    verdict = matrix.judged(matrix.results_of(grid), allow_incompatible=False)
    return {"name": name, "verdict": verdict, "passed": verdict == "pass", **matrix.totals(grid)}
