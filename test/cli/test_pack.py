import hashlib
import json

import pytest

from rig.reports import in_process, save_json
from rig.scenarios import document

FILES = {"a b/é.canary.yml": json.dumps(document(setup={"commands": ["make all"]})), "hook.sh": "#!/bin/sh\n"}


def make(folder, files=FILES, **fields):
    for path, text in FILES.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    (folder / "hook.sh").chmod(0o755)
    (folder / "unlisted").touch()
    listed = [{"path": path, "sha256": hashlib.sha256(text.encode()).hexdigest()} for path, text in files.items()]
    save_json(
        folder / "canary-pack.yml", {"schemaVersion": 1, "name": "p", "version": "1.0", "files": listed, **fields}
    )
    return folder


def install(pack, *more):
    return in_process("pack", "install", pack, "--target", pack.with_name("target"), *more)


def test_inspecting_shows_what_would_run_and_installing_copies_only_the_listed_files(tmp_path):
    pack, target = make(tmp_path / "pack"), tmp_path / "target"
    done = in_process("pack", "inspect", pack)
    assert done.returncode == 0
    assert "a b/é.canary.yml runs: make all\na b/é.canary.yml uses a live model" in done.stdout
    assert install(pack).returncode == 0
    assert {str(path.relative_to(target)): path.read_text() for path in target.rglob("*") if path.is_file()} == FILES
    assert (target / "hook.sh").stat().st_mode & 0o100


@pytest.mark.parametrize("fault", ["changed", "missing", "linked", "linked folder"])
def test_a_file_that_is_not_as_listed_installs_nothing(tmp_path, fault):
    pack = make(tmp_path / "pack")
    place = pack / ("a b" if fault == "linked folder" else "hook.sh")
    place.rename(tmp_path / "moved")
    if fault == "changed":
        place.write_text("other")
    elif fault != "missing":
        place.symlink_to(tmp_path / "moved")
    assert in_process("pack", "inspect", pack).returncode == install(pack).returncode == 1
    assert not (tmp_path / "target").exists()


def test_declared_capabilities_need_consent(tmp_path):
    pack = make(tmp_path / "pack", capabilities={"network": True})
    assert in_process("pack", "inspect", pack).returncode == install(pack).returncode == 1
    assert not (tmp_path / "target").exists()
    assert install(pack, "--allow-unsafe").returncode == 0


@pytest.mark.parametrize("path", ["../x", "a/../../x", "/x", "..\\x", "C:/x", ".git/hooks/x", "a/.GIT./x", "."])
def test_a_path_that_leads_out_is_refused(tmp_path, path):
    done = install(make(tmp_path / "pack", {path: ""}))
    assert (done.returncode, "canary-pack.yml:7:" in done.stderr) == (2, True)


def test_nothing_is_replaced_without_force_nor_written_through_a_link(tmp_path):
    pack, target = make(tmp_path / "pack"), tmp_path / "target"
    target.mkdir()
    (target / "hook.sh").write_text("mine")
    assert install(pack).returncode == 2
    assert [path.read_text() for path in target.iterdir()] == ["mine"]
    (tmp_path / "outside").mkdir()
    (target / "a b").symlink_to(tmp_path / "outside")
    assert install(pack, "--force").returncode == 2
    assert not list((tmp_path / "outside").iterdir())
    (target / "a b").unlink()
    assert install(pack, "--force").returncode == 0
    assert (target / "hook.sh").read_text() == FILES["hook.sh"]


def test_a_scenario_that_cannot_be_read_fails_the_pack(tmp_path):
    files = {**FILES, "bad.canary.yml": "prompt: [", "notes.canary.md": "# Notes"}
    pack = make(tmp_path / "pack", files)
    for name in ("bad.canary.yml", "notes.canary.md"):
        (pack / name).write_text(files[name])
    done = in_process("pack", "inspect", pack, "--json")
    failed = [one["name"] for one in json.loads(done.stdout)["results"] if not one["passed"]]
    assert (done.returncode, failed) == (1, ["bad.canary.yml"])
