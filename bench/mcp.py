"""`mcp-check` on 50 tools, beside claude-code-canary. Run it as: test/isolated python bench/mcp.py

Both check one contract, against a snapshot that each took itself, in alternation. Times are whole commands.
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

ROUNDS = 21
CANARY = Path(__file__).resolve().parents[1] / "bin" / "canary"
PEER = Path(os.environ["CANARY_TEST_CACHE"]) / "tools" / "peer" / "node_modules" / ".bin" / "claude-canary"

# The same server twice: its own start is in both commands' times, and Node takes longer over it than Python.
PYTHON_SERVER = """
import json, sys
results = json.load(open("results.json"))
for line in sys.stdin:
    message = json.loads(line)
    if "id" in message:
        result = results.get(message["method"])
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
"""
NODE_SERVER = """
const results = require("./results.json");
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method } = JSON.parse(line);
  const answer = results[method] ? { result: results[method] } : { error: { code: -32601, message: "no such method" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});
"""
SERVERS = {"Python": [sys.executable, "-S", "-c", PYTHON_SERVER], "Node": ["node", "-e", NODE_SERVER]}


def results(edited: bool) -> dict[str, Any]:
    properties = {f"argument_{n}": {"type": "string", "description": f"The argument numbered {n}."} for n in range(6)}
    tools = [
        {
            "name": f"tool_{n}",
            "description": "Does one thing that an agent needs. " * 5,
            "inputSchema": {"type": "object", "properties": properties, "required": ["argument_0"]},
        }
        for n in range(50)
    ]
    if edited:
        tools[0]["inputSchema"] = {"type": "object", "properties": properties, "required": ["argument_1"]}
    about = {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "s", "version": "1"},
    }
    return {"initialize": about, "tools/list": {"tools": tools}}


def timed(program: Path, words: list[str], folder: Path, status: int = 0) -> float:
    began = time.perf_counter()
    done = subprocess.run([program, *words], cwd=folder, capture_output=True, text=True)
    took = time.perf_counter() - began
    if done.returncode != status:
        raise SystemExit(f"{program.name} {words[0]} exited {done.returncode}:\n{done.stdout}{done.stderr}")
    return took * 1000


def measure(folder: Path, server: list[str], edited: bool) -> tuple[float, float]:
    contract = f"version: 1\nname: bench\nserver:\n  command: {server[0]}\n  args: {json.dumps(server[1:])}\n"
    (folder / "server.mcp.yml").write_text(contract)
    (folder / "results.json").write_text(json.dumps(results(edited=False)))
    times: dict[Path, list[float]] = {CANARY: [], PEER: []}
    for program in times:
        timed(program, ["mcp-snapshot", "server.mcp.yml", "-o", f"{program.name}.json"], folder)
    (folder / "results.json").write_text(json.dumps(results(edited)))
    for _ in range(ROUNDS):
        for program, seen in times.items():
            words = ["mcp-check", "server.mcp.yml", "--baseline", f"{program.name}.json"]
            seen.append(timed(program, words, folder, status=int(edited)))
    return statistics.median(times[CANARY]), statistics.median(times[PEER])


def main() -> None:
    print("| Server | Change | Canary | claude-code-canary | Ratio |\n|---|---|---|---|---|")
    for name, edited in (("Python", False), ("Python", True), ("Node", False)):
        with tempfile.TemporaryDirectory() as folder:
            ours, theirs = measure(Path(folder), SERVERS[name], edited)
        change = "one schema" if edited else "none"
        print(f"| {name} | {change} | {ours:.0f} ms | {theirs:.0f} ms | {ours / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
