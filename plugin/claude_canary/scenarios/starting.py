"""Writing the starter scenarios into a project."""

from __future__ import annotations

import shlex
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.report import Report
from claude_canary.scenarios import starters
from claude_canary.scenarios.scenario import DEFAULT_PATH
from claude_canary.system import files


def write_starters(scripted: Path, *, force: bool) -> Report:
    if scripted.suffix not in (".yml", ".yaml"):
        raise CanaryError(
            "USAGE", f"{scripted}: the starter is YAML", hint="name a file that ends in .canary.yml"
        )
    if scripted.exists() and not force:
        raise CanaryError(
            "FILE_EXISTS",
            f"{scripted} exists",
            hint="choose another name, or replace it with --force",
        )
    texts = {scripted: starters.SCRIPTED}

    live = scripted.with_name("live.canary.yml")
    renews_both = force and scripted.name == DEFAULT_PATH.name
    if live != scripted and (renews_both or not live.exists()):
        texts[live] = starters.LIVE

    ignore = scripted.with_name(".gitignore")
    if scripted.absolute().parent.name == ".canary" and not ignore.exists():
        texts[ignore] = "results/\n"

    for path, text in texts.items():
        files.write_text(path, text)
    command = "canary run"
    if scripted != DEFAULT_PATH:
        command += f" {shlex.quote(str(scripted))}"
    summary = [f"Wrote {path}" for path in texts]
    summary.append(f"Next: `{command}`, which needs no key and costs nothing.")
    return Report("init", "pass", summary, data={"files": [path.as_posix() for path in texts]})
