"""Suites in tests, and a stand-in for Claude Code where only the bookkeeping around a run is tested."""

import json

from rig.scenarios import stand_in, write_scenario

PASSING = {"script": []}
FAILING = {"script": [], "expect": {"files_exist": ["never.txt"]}}


def write_suite(project, scenarios, /, **fields):
    """.canary/release.suite.yml, over a scenario for each name=keys."""
    for name, keys in scenarios.items():
        write_scenario(project / ".canary" / f"{name}.canary.yml", name=name, **keys)
    path = project / ".canary" / "release.suite.yml"
    path.write_text(json.dumps({"version": 1, "name": "release", "include": [".canary/*.yml"], **fields}, indent=2))
    return path


def quick_host(folder, cost=0.25):
    """It answers at once, and notes each run as a line of `folder / "runs"`."""
    body = f"""
if "--version" in sys.argv: sys.exit(print("2.1.358 (Claude Code)"))
print(*sys.argv[1:], file=open({str(folder / "runs")!r}, "a"))
end(result="Done.", total_cost_usd={cost}, usage={{"input_tokens": 10, "output_tokens": 1}})"""
    return stand_in(folder / "host", body)
