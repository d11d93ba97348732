"""What `upgrade-check` takes in time and memory as a setup grows, and in shards.

Run as: test/isolated python bench/upgrade_size.py
"""

from __future__ import annotations

import json
import subprocess
import tempfile
from pathlib import Path

from upgrade import ROOT, check, write_setup

RELEASE = "2.1.358"  # against itself, so that both sides run and nothing is confirmed
SHARDS = 3
LARGE = 45  # more skills, commands and agents: this many of each
BODY = "Work on $ARGUMENTS.\n\n" + "- Look at each file that the change touches, and say what should be done.\n" * 60


def add_components(project: Path, count: int) -> None:
    for number in range(count):
        paths = {
            f"guide-{number}": f"skills/guide-{number}/SKILL.md",
            f"task-{number}": f"commands/task-{number}.md",
            f"helper-{number}": f"agents/helper-{number}.md",
        }
        for name, path in paths.items():
            file = project / ".claude" / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"---\nname: {name}\ndescription: Use for the work that is called {name}.\n---\n{BODY}")


def measure(title: str, project: Path, *flags: str) -> None:
    argv = [str(ROOT / "bin" / "canary"), "upgrade-check", "--from", RELEASE, "--to", RELEASE, *flags]
    planned = subprocess.run([*argv, "--dry-run", "--json"], cwd=project, capture_output=True, check=True)
    probes = json.loads(planned.stdout)["probes"]
    with tempfile.TemporaryDirectory() as cache:
        cost = check(project, cache, RELEASE, RELEASE, *flags)
    print(
        f"{title:<12}{probes:6,} probes {cost.seconds:6.1f} s, with {cost.cpu:5.1f} s of CPU time. "
        f"Canary: {cost.own_cpu:4.1f} s and {cost.own_megabytes:3.0f} MB. The largest process: {cost.megabytes:.0f} MB"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        write_setup(project)
        measure("Small", project)
        add_components(project, LARGE)
        measure("Large", project)
        for number in range(1, SHARDS + 1):
            measure(f"Shard {number}/{SHARDS}", project, "--shard", f"{number}/{SHARDS}")


if __name__ == "__main__":
    main()
