"""One pass over a transcript's bytes, which notes the records that may hold words of a query."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, compress

from claude_canary.context.recall import long_lines
from claude_canary.context.recall.probes import Probe, probes_for
from claude_canary.context.recall.query import Term

# A bit for each term that a record may hold, how often its length doubles `_SHORT`, and whether
# it is a prompt. Records of one kind are equally promising.
Kind = tuple[int, int, bool]
Found = defaultdict[Kind, list[int]]  # offsets, in the order of the file

_SHORT = 4096
_HEAD = 1200  # a record's kind shows within this many bytes
_PARENT = len('{"parentUuid": null,')
_BATCH = 256 * 1024  # bytes of the file whose texts are searched together
_MESSAGE = re.compile(
    rb'role": ?"(?:assistant",(?:(?P<thinking>"content":\[\{"type":"thinking")|(?P<reply>))'
    rb'|user",(?:(?P<output> ?"content": ?\[\{"(?:tool_use_id|type": ?"tool_result))|(?P<prompt>)))'
)
_OTHER = re.compile(
    rb'type": ?"(?:(?P<queued>queue)|(?P<steering>hook_additional_context|hook_system_message'
    rb'|system"(?!,"subtype":"(?:turn_duration|stop_hook_summary)))|)'
)


class Sieve:
    def __init__(self, terms: list[Term]) -> None:
        self.records = 0
        self.cut = 0  # records of which a part was too long to read
        self._probes: list[tuple[int, Probe]] = []  # each with its term's bit
        for place, term in enumerate(terms):
            self._probes += [(1 << place, probe) for probe in probes_for(term)]

    def lines(self, path: str, end: int, found: Found) -> Iterator[tuple[int, bytes]]:
        """Sift a file up to `end` into `found`, and give the few lines that tell how it branches.

        A search spends its time in this loop. So a line is told by one look at its first bytes,
        and only the part that holds its text is kept: the rest is as large again.
        """
        texts: dict[int, bytes] = {}
        prompts: set[int] = set()
        outputs: set[int] = set()
        after_a_root = False
        following = 0
        batch_end = _BATCH
        with open(path, "rb", long_lines.PIECE) as file:
            while following != end and (line := file.readline(long_lines.PIECE)):
                offset = following
                following += len(line)
                if line[-1] != 10:
                    line, length, cut = long_lines.finish(file, line)
                    following = offset + length
                    self.cut += cut
                head = _MESSAGE.search(line, 0, _HEAD) or _OTHER.search(line, 0, _HEAD)
                if not head or not (kind := head.lastgroup):
                    continue
                start = head.end()
                if kind == "output":
                    texts[offset] = line[start : line.find(b'"toolUseResult"', start)]
                    outputs.add(offset)
                elif kind == "reply" or (kind == "thinking" and _says_more(line)):
                    texts[offset] = line[start : line.rfind(b'],"stop_reason"')]
                    if after_a_root:  # so that a second root is known to start over
                        yield offset, line
                        after_a_root = False
                elif kind == "steering":
                    yield offset, line
                elif kind != "thinking" and not _is_a_copy(line, start):
                    yield offset, line
                    texts[offset] = line[start:]
                    prompts.add(offset)
                    after_a_root |= line.find(b"null", 0, _PARENT) > 0
                if following > batch_end:
                    self._sift(texts, prompts, outputs, found)
                    texts = {}
                    outputs = set()
                    batch_end = following + _BATCH
        self._sift(texts, prompts, outputs, found)

    def _sift(
        self,
        texts: dict[int, bytes],
        prompts: set[int],
        outputs: set[int],
        found: Found,
    ) -> None:
        self.records += len(texts)
        batch = b"".join(texts.values())
        lowered = batch.lower()
        edges = list(accumulate(map(len, texts.values()), initial=0))
        held = [0] * len(texts)
        for bit, probe in self._probes:
            for index in probe.holders(batch, lowered, edges):
                held[index] |= bit
        offsets = list(texts)
        for index in compress(range(len(held)), held):  # which also sees what the loop adds
            offset = offsets[index]
            terms = held[index]
            size = (len(texts[offset]) // _SHORT).bit_length()
            found[terms, size, offset in prompts].append(offset)
            following = index + 1
            if offset not in outputs and following < len(held) and offsets[following] in outputs:
                several = terms & (terms - 1)
                if several or held[following]:
                    held[following] |= terms  # a call's words count for its output


def _says_more(line: bytes) -> bool:
    """Claude Code gives each block of a reply a record of its own, but nothing promises that."""
    return line.find(b'"},{"type":"') >= 0


def _is_a_copy(line: bytes, start: int) -> bool:
    """Of a subagent's message, or of a request."""
    return line.startswith(b'{"type":"api-') or line.find(b'"type":"progress"', 0, start) >= 0
