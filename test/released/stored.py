"""The files that the released commit stored: keeping them while recording, and putting them back."""

import os
import shutil
import sys
from pathlib import Path

from released.recordings import RECORDED, RECORDING, ROOT

STORED = RECORDED / "stored"

# What stands in the kept files for the places of the machine that recorded them.
CHECKOUT = "/recorded/canary"
HOME = "/recorded/home"
PYTHON = "/recorded/python3"
SERVER = "http://recorded.invalid"

SESSION = "11111111-2222-4333-8444-555555555555"


def keep(source, name):
    """While recording, keep a file or a folder under this name."""
    if not RECORDING:
        return
    source = Path(source)
    if source.is_dir():
        shutil.rmtree(STORED / name, ignore_errors=True)
        for path in source.iterdir():
            keep(path, f"{name}/{path.name}")
    else:
        keep_text(source.read_bytes().decode(), name)


def keep_text(text, name):
    if not RECORDING:
        return
    places = {
        sys.executable: PYTHON,
        str(ROOT): CHECKOUT,
        os.environ["HOME"]: HOME,
        os.environ["CANARY_TEST_CACHE"]: "/recorded/cache",
        str(Path.cwd().parent): "/recorded",
        os.environ["TMPDIR"]: "/recorded/tmp",
    }
    for place, stand_in in places.items():
        text = text.replace(place, stand_in)
    (STORED / name).parent.mkdir(parents=True, exist_ok=True)
    (STORED / name).write_bytes(text.encode())


def restore(name, target=None):
    """Put a kept file or folder into the current folder, by default under its own name."""
    target = Path(target or name)
    target.parent.mkdir(parents=True, exist_ok=True)
    if (STORED / name).is_dir():
        shutil.copytree(STORED / name, target, dirs_exist_ok=True)
    else:
        shutil.copyfile(STORED / name, target)
    return target


def text_of(name):
    return (STORED / name).read_text(encoding="utf-8")


def missing(stored, today, path=""):
    """The paths of a stored JSON value that today's reading of it lacks, or has changed."""
    if isinstance(stored, dict) and isinstance(today, dict):
        found = [f"{path}.{key}" for key in stored if key not in today]
        for key in stored.keys() & today.keys():
            found += missing(stored[key], today[key], f"{path}.{key}")
        return found
    if isinstance(stored, list) and isinstance(today, list) and len(stored) == len(today):
        found = []
        for index, item in enumerate(stored):
            found += missing(item, today[index], f"{path}[{index}]")
        return found
    if stored == today:
        return []
    return [path]
