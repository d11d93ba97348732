"""Measures `canary upgrade-check` on real releases. Start it with ./upgrades, which isolates it.

regressions   names each of eleven real regressions, among at most 12 differences
noise         finds no difference between a release and itself, in 20 runs
consecutive   finds few differences from each of 20 releases to the next
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from setups import REGRESSIONS, TEAM, Link, Regression

CANARY = Path(__file__).resolve().parents[2] / "bin" / "canary"
MOST_DIFFERENCES = 12
NOISE_RUNS = 20
NUMBERS = (330, 331, 332, 337, 339, 340, 341, *range(345, 359))
CONSECUTIVE = [f"2.1.{number}" for number in NUMBERS]


@contextmanager
def laid_out(files: Mapping[str, object]) -> Iterator[Path]:
    """A folder with a project and a home in it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def place(path: str) -> Path:
            if path.startswith("~/"):
                return folder / "home" / path[2:]
            return folder / "project" / path

        (folder / "home").mkdir()
        subprocess.run(["git", "init", "-q", str(folder / "project")], check=True)
        for path, content in files.items():
            place(path).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Link):
                place(path).symlink_to(place(content.target))
            elif isinstance(content, str):
                place(path).write_text(content)
            else:
                place(path).write_text(json.dumps(content))
        yield folder


def check(folder: Path, old: str, new: str) -> dict[str, Any]:
    done = subprocess.run(
        [CANARY, "upgrade-check", "--from", old, "--to", new, "--json"],
        cwd=folder / "project",
        env={**os.environ, "HOME": str(folder / "home")},
        capture_output=True,
    )
    if done.returncode not in (0, 1):
        sys.exit(f"{old} to {new} could not be measured: {done.stdout.decode()}")
    report: dict[str, Any] = json.loads(done.stdout)
    counts = ", ".join(f"{len(report[key])} {key}" for key in ("differences", "changes", "unconfirmed"))
    print(f"{old} to {new}: {counts}", flush=True)
    return report


def show(entries: list[dict[str, Any]], sign: str) -> None:
    for entry in entries:
        print(f"  {sign} {entry['message']}", flush=True)


def regressions(cases: Sequence[Regression]) -> bool:
    named = 0
    for case in cases:
        print(f"\n{case.name} ({case.source})")
        with laid_out(case.files) as folder:
            found = check(folder, case.old, case.new)["differences"]
        naming = [one for one in found if all(word in one["message"] for word in case.words)]
        show(naming, "-")
        if naming and len(found) <= MOST_DIFFERENCES:
            named += 1
        else:
            print("  NOT NAMED")
    print(f"\n{named} of {len(cases)} were named, among at most {MOST_DIFFERENCES} differences.")
    return named == len(cases)


def noise(runs: int) -> bool:
    quiet = 0
    with laid_out(TEAM) as folder:
        for _ in range(runs):
            report = check(folder, CONSECUTIVE[-1], CONSECUTIVE[-1])
            show(report["differences"], "-")
            show(report["unconfirmed"], "?")
            show(report["changes"], "~")
            quiet += not report["differences"]
    print(f"\n{quiet} of {runs} runs found no difference.")
    return quiet == runs


def consecutive() -> bool:
    counts = []
    with laid_out(TEAM) as folder:
        for old, new in zip(CONSECUTIVE, CONSECUTIVE[1:]):
            report = check(folder, old, new)
            show(report["differences"], "-")
            show(report["unconfirmed"], "?")
            counts.append(len(report["differences"]))
    median = statistics.median(counts)
    print(f"\n{len(counts)} pairs: {sum(counts)} differences, median {median:g}, at most {max(counts)}.")
    return median <= 1


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", nargs="?", choices=("regressions", "noise", "consecutive"), default="regressions")
    parser.add_argument("--case", type=int, choices=range(1, len(REGRESSIONS) + 1), help="only this regression")
    parser.add_argument("--runs", type=int, default=NOISE_RUNS, help="of the test of noise")
    parser.add_argument("--releases", action="store_true", help="only name the releases that it needs")
    args = parser.parse_args()
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    return args


def main() -> int:
    args = arguments()
    cases: Sequence[Regression] = REGRESSIONS
    if args.case:
        cases = [REGRESSIONS[args.case - 1]]
    measures = {
        "regressions": partial(regressions, cases),
        "noise": partial(noise, args.runs),
        "consecutive": consecutive,
    }
    releases = {
        "regressions": sorted({version for case in cases for version in (case.old, case.new)}),
        "noise": CONSECUTIVE[-1:],
        "consecutive": CONSECUTIVE,
    }
    if args.releases:
        print(*releases[args.measure])
        return 0
    return int(not measures[args.measure]())


if __name__ == "__main__":
    sys.exit(main())
