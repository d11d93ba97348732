"""Writing a test server, with a contract that starts it."""

from __future__ import annotations

import json
import shlex
import sys
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.report import Report
from claude_canary.system import files

FIXTURE_KINDS = (
    *("read", "write", "timeout", "malformed-schema"),
    *("dynamic-tools", "disconnect", "pagination", "annotations"),
)
_CONTRACT = """\
version: 1
name: fixture-{kind}
server:
  command: {command}
  args: [server.py]
"""


def write_fixture(kind: str, folder: Path) -> Report:
    root = folder.absolute()
    server, contract = root / "server.py", root / "server.mcp.yml"
    source = files.read_text(Path(__file__).with_name("fixture_server.py"))
    texts = {
        server: source.replace('KIND = "read"', f'KIND = "{kind}"', 1),
        contract: _CONTRACT.format(kind=kind, command=json.dumps(sys.executable, ensure_ascii=False)),
    }
    for path, text in texts.items():
        if path.exists() and path.read_bytes() != text.encode():
            raise CanaryError("FILE_EXISTS", f"{path} exists, with other content", hint="choose another --output")
    for path, text in texts.items():
        files.write_text(path, text)
    summary = [
        f"Wrote the {kind} server to {root}",
        f"Start it:   {shlex.join([sys.executable, str(server)])}",
        f"Inspect it: canary inspect {shlex.quote(str(contract))}",
    ]
    data = {"fixture": kind, "root": str(root), "command": sys.executable, "args": [str(server)]}
    return Report("mcp-fixture", "pass", summary, data={**data, "contract": str(contract)})
