"""Whether a tool's result is well formed, keeps its promise, and reaches the model whole."""

from __future__ import annotations

import binascii
import json
from base64 import b64decode
from collections.abc import Iterator
from typing import Literal, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.mcp.lint import shapes, text
from claude_canary.mcp.schemas.keywords import is_number
from claude_canary.mcp.schemas.validation import TooManySteps, first_mismatch
from claude_canary.mcp.wire import Json, mapping, sequence

# Claude Code 2.1.218 and 2.1.358 save a longer result to a file, and send the model its path.
SIZE_LIMIT = 50_000
_RAISED_LIMIT = "anthropic/maxResultSizeChars"  # in a tool's `_meta`
_HIGHEST_LIMIT = 500_000


class ResultFault(NamedTuple):
    code: Literal["result_malformed", "result_schema", "result_too_large"]
    message: str
    is_certain: bool = True  # False: it could not be checked


def result_faults(
    tool: Json,
    result: Json,
    is_modern: bool,
    size_limit: int | None = None,
) -> list[ResultFault]:
    """`tool` is as the server lists it. `size_limit` stands in for Claude Code's own."""
    if fault := next(_malformed(result, is_modern), None):
        return [ResultFault("result_malformed", f"Claude Code refuses the result: {fault}")]
    faults: list[ResultFault] = []
    if tool.get("outputSchema") is not None and not result.get("isError"):
        faults += _unkept_promise(tool["outputSchema"], result)
    size = _size(result)
    limit = size_limit or _limit_of(tool)
    if size > limit:
        message = f"the result has {size:,} characters, over the limit of {limit:,}"
        if size_limit is None:
            message += "; Claude Code saves it to a file instead of sending it to the model"
        faults.append(ResultFault("result_too_large", message))
    return faults


def _malformed(result: Json, is_modern: bool) -> Iterator[str]:
    shape = shapes.LEGACY_CALL_RESULT
    if is_modern:
        shape = shapes.CALL_RESULT
    if mismatch := first_mismatch(shape, result):
        yield mismatch.sentence("the result")
        return
    for index, block in enumerate(result.get("content", ())):
        if mismatch := first_mismatch(shapes.BLOCKS[block["type"]], block):
            yield f"content[{index}]{mismatch.path} {mismatch.message}"
        elif block["type"] in ("image", "audio") and not _is_base64(block["data"]):
            yield f"content[{index}].data is not base64"
        elif block["type"] == "resource" and not _is_base64(block["resource"].get("blob", "")):
            yield f"content[{index}].resource.blob is not base64"


def _is_base64(data: str) -> bool:
    """As lenient as JavaScript's atob, which takes white space and needs no padding."""
    bare = "".join(data.split()).rstrip("=")
    try:
        b64decode(bare + "=" * (-len(bare) % 4), validate=True)
    except (binascii.Error, ValueError):
        return False
    return True


def _unkept_promise(schema: object, result: Json) -> Iterator[ResultFault]:
    if "structuredContent" not in result:
        message = "the tool has an outputSchema, and the result has no structuredContent"
        yield ResultFault("result_schema", message)
        return
    try:
        mismatch = first_mismatch(schema, result["structuredContent"])
    except (TooManySteps, RecursionError):
        message = "the result and its outputSchema are too large or circular to check"
        yield ResultFault("result_schema", message, is_certain=False)
    except CanaryError as error:
        message = f"the outputSchema could not be checked: {error.message}"
        yield ResultFault("result_schema", message, is_certain=False)
    else:
        if mismatch:
            message = f"structuredContent{mismatch.path} {mismatch.message}"
            yield ResultFault("result_schema", f"the result breaks its outputSchema: {message}")


def _size(result: Json) -> int:
    """Of what the model would be sent: the structured content, if any, in place of the text."""
    if result.get("structuredContent") is not None:
        compact = json.dumps(result["structuredContent"], separators=(",", ":"), ensure_ascii=False)
        return text.length(compact)
    size = 0
    for block in sequence(result.get("content")):
        if block["type"] == "text":
            size += text.length(block["text"])
        elif block["type"] == "resource":
            size += text.length(block["resource"].get("text", ""))
    return size


def _limit_of(tool: Json) -> int:
    asked = mapping(tool.get("_meta")).get(_RAISED_LIMIT, 0)
    if is_number(asked) and asked > 0:
        return min(int(asked), _HIGHEST_LIMIT)
    return SIZE_LIMIT
