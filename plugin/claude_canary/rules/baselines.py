"""The saved rates of a spec's rules, in the file that claudemd-check writes too."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from claude_canary.formats import documents
from claude_canary.formats.fields import Fields
from claude_canary.report import now
from claude_canary.reports.rates import Rate
from claude_canary.rules.adherence import Measured, rule_result
from claude_canary.system import files

_MOST_RUNS = 10_000


class RuleBaseline(NamedTuple):
    rates: Mapping[str, Rate]  # by the task's id
    after_compact: bool = False


def load_rule_baseline(path: Path) -> RuleBaseline:
    fields = Fields(documents.load(path), skip_nulls=True)
    fields.version("schemaVersion", default=1)
    rates = {}
    for entry in fields.mappings("scenarios", required=True):
        runs = entry.integer("runs", least=1, most=_MOST_RUNS)
        rates[entry.text("id")] = Rate(entry.integer("passes", least=0, most=runs), runs)
    return RuleBaseline(rates, fields.boolean("afterCompact", False))


def save_rule_baseline(path: Path, rules: Sequence[Measured], after_compact: bool) -> None:
    entries = [
        {
            "id": rule.task.id,
            "rule": rule.task.rule,
            "rate": rule.rate.value,
            "passes": rule.rate.passes,
            "runs": rule.rate.runs,
            "minPassRate": rule.task.min_pass_rate,
            "ok": rule_result(rule, None).passed,
        }
        for rule in rules
    ]
    files.write_json(
        path,
        {"schemaVersion": 1, "savedAt": now(), "afterCompact": after_compact, "scenarios": entries},
    )
