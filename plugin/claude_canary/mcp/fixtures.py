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
    server = root / "server.py"
    contract = root / "server.mcp.yml"
    source = files.read_text(Path(__file__).with_name("fixture_server.py"))
    python = json.dumps(sys.executable, ensure_ascii=False)
    texts = {
        server: source.replace('KIND = "read"', f'KIND = "{kind}"', 1),
        contract: _CONTRACT.format(kind=kind, command=python),
    }
    for path, text in texts.items():
        if path.exists() and path.read_bytes() != text.encode():
            message = f"{path} exists, with other content"
            raise CanaryError("FILE_EXISTS", message, hint="choose another --output")
    for path, text in texts.items():
        files.write_text(path, text)
    summary = [
        f"Wrote the {kind} server to {root}",
        f"Start it:   {shlex.join([sys.executable, str(server)])}",
        f"Inspect it: canary inspect {shlex.quote(str(contract))}",
    ]
    data = {
        "fixture": kind,
        "root": str(root),
        "command": sys.executable,
        "args": [str(server)],
        "contract": str(contract),
    }
    return Report("mcp-fixture", "pass", summary, data=data)
