"""Reading and writing what was recorded of the released commit."""

import json
import os
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
GIVEN = HERE / "given"
RECORDED = HERE / "recorded"

# Set by the script `record`, which runs these tests in a copy of the released commit.
RECORDING = bool(os.environ.get("CANARY_RECORD"))


def read_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def recorded(name, find):
    """The contents of recorded/NAME.json. While recording, `find()` gives them."""
    path = RECORDED / f"{name}.json"
    if RECORDING:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(_in_rows(find()), encoding="utf-8")
    return read_json(path)


def _in_rows(sections):
    """JSON with a line for each member of each section."""
    blocks = []
    for title, section in sections.items():
        if isinstance(section, dict):
            rows = [f"{_inline(key)}: {_inline(value)}" for key, value in section.items()]
            opening, closing = "{}"
        else:
            rows = [_inline(value) for value in section]
            opening, closing = "[]"
        body = ",\n".join(f"  {row}" for row in rows)
        blocks.append(f"{_inline(title)}: {opening}\n{body}\n{closing}")
    return "{\n" + ",\n".join(blocks) + "\n}\n"


def _inline(value):
    return json.dumps(value, ensure_ascii=False)
