"""The figures on handing back and on the audit; run with -s to see them."""

import csv
import gzip
import json

import pytest

from claude_canary.context import restore, words
from claude_canary.context.config import Config
from claude_canary.context.presence import Summary


def rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


@pytest.fixture(scope="module")
def histories(corpus, tmp_path_factory):
    found = {}
    for packed in (corpus / "transcripts").glob("*.gz"):
        path = tmp_path_factory.mktemp("transcript") / packed.stem
        path.write_bytes(gzip.decompress(packed.read_bytes()))
        found[packed.name] = words.read(str(path))
    return found


def test_each_has_its_listed_number_of_compactions(corpus, histories):
    with (corpus / "transcripts" / "SOURCES.tsv").open() as file:
        listed = {row["file"]: int(row["compactions"]) for row in csv.DictReader(file, delimiter="\t")}
    assert {name: len(history.compactions) for name, history in histories.items()} == listed


def test_standing_instructions_are_handed_back(corpus, histories):
    blocks = {name: restore.block(history.now(), Config()).text for name, history in histories.items()}
    found = [row["instruction"] in blocks[row["transcript"]] for row in rows(corpus / "instructions.jsonl")]
    mean = sum(map(len, blocks.values())) / len(blocks)
    print(f"{sum(found)} of {len(found)} handed back, in a mean block of {mean:.0f} characters")
    assert sum(found) >= 0.9 * len(found)
    assert mean < 4_000


def test_kept_or_lost_agrees_with_the_labels(corpus):
    labelled = rows(corpus / "survival.jsonl")
    pairs = [(Summary(row["summary"]).status_of(row["instruction"]) != "lost", row["kept"]) for row in labelled]
    agreed = sum(ours == theirs for ours, theirs in pairs)
    losses = [ours for ours, theirs in pairs if not theirs]
    print(f"{agreed} of {len(pairs)} agree, and {sum(losses)} of {len(losses)} losses are called kept")
    assert agreed >= 0.9 * len(pairs)
    assert sum(losses) <= 0.05 * len(losses)
