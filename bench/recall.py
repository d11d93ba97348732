"""What a search costs beside parsing the transcript, and how often it finds what was asked for.

Speed:   test/isolated python bench/recall.py [--transcript FILE]
Finding: test/isolated python bench/recall.py --questions FILE --transcripts FOLDER

A question is a line of JSON with `file` (in the folder), `words` and `answer`. It counts as found
if the text of one of the first three hits holds the answer.
"""

from __future__ import annotations

import argparse
import json
import os
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from context import PARSE_EVERY_LINE, PEAK, PYTHON, ROOT, Conversation, ratio

SIZE = 100 * 10**6
ROUNDS = 7
FIRST = 3
QUERIES = {
    "a word that is not there": "deadlock",
    "three words": "staging database name",
    "a phrase and a word": '"connection refused" port',
    "two Russian words": "база данных",
    "five common words": "test failed error session config",
}


class Recall:
    """The command, in a home of its own that holds one transcript."""

    def __init__(self, home: Path, transcript: Path) -> None:
        link = home / ".claude/projects/bench/bench.jsonl"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(transcript.resolve())
        self._env = {"HOME": str(home), "PATH": os.environ["PATH"]}

    def command(self, words: str) -> list[str]:
        canary = str(ROOT / "bin/canary")
        return [canary, "context", "recall", "--session", "bench", "--json", "--", words]

    def output(self, argv: list[str]) -> str:
        done = subprocess.run(argv, env=self._env, capture_output=True, check=True)
        return done.stdout.decode()

    def cpu(self, argv: list[str]) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        self.output(argv)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    def mebibytes(self, argv: list[str]) -> float:
        peak = int(self.output([*PYTHON, PEAK, *argv]).split()[-1])
        return peak / (1024**2 if sys.platform == "darwin" else 1024)


class Outcome(NamedTuple):
    found: bool
    count: int  # of hits or lines
    size: int  # characters of output


def speed(home: Path, transcript: Path | None) -> None:
    if not transcript:
        conversation = Conversation(home)
        conversation.grow(SIZE)
        transcript = conversation.path
        subagent_start(conversation)
    recall = Recall(home, transcript)
    floor = [*PYTHON, PARSE_EVERY_LINE, str(transcript)]
    print(f"{transcript.stat().st_size // 10**6} MB, in CPU time beside json.loads on each line")
    for name, words in QUERIES.items():
        argv = recall.command(words)
        times = statistics.median(recall.cpu(argv) / recall.cpu(floor) for _ in range(ROUNDS))
        print(f"  {name:<26}{times:5.2f} x {recall.mebibytes(argv):6.1f} MiB", flush=True)


def subagent_start(conversation: Conversation) -> None:
    def starting() -> float:
        return conversation.cpu(conversation.hook, event="SubagentStart", agent_id="bench")

    conversation.run(conversation.hook)
    times = ratio(starting, lambda: conversation.cpu(conversation.hook), 41)
    print(f"A subagent's start, with no pins: {times:.2f} x the prompt hook")


def finding(home: Path, questions: Path, folder: Path) -> None:
    outcomes: dict[str, list[Outcome]] = {"recall": [], "grep -i, any": [], "grep -i, all": []}
    for line in questions.read_text(encoding="utf-8").splitlines():
        question = json.loads(line)
        transcript = folder / question["file"]
        words = question["words"]
        answer = question["answer"]
        outcomes["recall"].append(by_recall(Recall(home, transcript), words, answer))
        outcomes["grep -i, any"].append(by_grep(transcript, [terms(words)], answer))
        each = [[term] for term in terms(words)]
        outcomes["grep -i, all"].append(by_grep(transcript, each, answer))
    for name, results in outcomes.items():
        found = sum(result.found for result in results)
        count = statistics.median(result.count for result in results)
        sizes = [result.size for result in results]
        print(
            f"{name:<14}{found} of {len(results)} in the first {FIRST}; median {count:,.0f} hits, "
            f"{statistics.median(sizes):,.0f} characters; at most {max(sizes):,}"
        )


def by_recall(recall: Recall, words: str, answer: str) -> Outcome:
    output = recall.output(recall.command(words))
    hits = json.loads(output)["hits"]
    return Outcome(any(answer in hit["text"] for hit in hits[:FIRST]), len(hits), len(output))


def by_grep(transcript: Path, stages: list[list[str]], answer: str) -> Outcome:
    """Through one `grep -i` for each stage, which keeps the lines with any of its terms."""
    output = transcript.read_bytes()
    for stage in stages:
        argv = ["grep", "-aiF", "-e", "\n".join(stage)]
        output = subprocess.run(argv, input=output, capture_output=True).stdout
    lines = output.splitlines()
    written = json.dumps(answer, ensure_ascii=False)[1:-1].encode()
    found = any(written in line for line in lines[:FIRST])
    return Outcome(found, len(lines), len(output.decode(errors="replace")))


def terms(words: str) -> list[str]:
    return shlex.split(words.replace("'", "\\'"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transcript", type=Path, help="time this one, not a made-up one")
    parser.add_argument("--questions", type=Path)
    parser.add_argument("--transcripts", type=Path, default=Path())
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if args.questions:
            finding(Path(scratch), args.questions, args.transcripts)
        else:
            speed(Path(scratch), args.transcript)
