"""Writing claudemd.test.json and the files around it."""

import json


def task(name="no-npm", *assertions, **more):
    usual = [{"type": "transcript_not_match", "pattern": r"\bnpm (install|i)\b"}]
    return {"id": name, "rule": "A rule", "prompt": f"Task {name}.", "assert": list(assertions) or usual, **more}


def write_spec(folder, *tasks, **more):
    path = folder / "claudemd.test.json"
    path.write_text(json.dumps({**more, "scenarios": list(tasks)}, indent=1))
    return path


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
