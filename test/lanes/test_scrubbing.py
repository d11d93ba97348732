import bz2
import gzip
import io
import json
import lzma
import os
import tarfile
import zipfile
from pathlib import Path

import pytest

from claude_canary.sharing.scrub import scanning
from rig import git
from rig.lanes import KEY_LIKE, SECRET, case, write_lanes

LEAK = f"first line\nusing {KEY_LIKE}\n".encode()


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("inner/trace", content)
    return buffer.getvalue()


def tarred(content):
    buffer, entry = io.BytesIO(), tarfile.TarInfo("member")
    entry.size = len(content)
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


FORMS = {
    "plain": lambda content: content,
    "binary": lambda content: b"\xff\x00word\x00" + content,
    "UTF-16": lambda content: content.decode().encode("utf-16"),
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zip": zipped,
    "zip in tar.gz": lambda content: tarred(zipped(content)),
}


@pytest.fixture
def out(project):
    (project / "out").mkdir()
    return project / "out"


@pytest.mark.parametrize("form", FORMS)
def test_a_secret_is_found_in_each_form_of_file(tmp_path, form):
    path = tmp_path / "file"
    path.write_bytes(FORMS[form](LEAK))
    findings, problem = scanning.scan(path, {})
    assert ([found[:2] for found in findings], problem) == ([("API key", 2)], None)
    path.write_bytes(FORMS[form](b"nothing here\n"))
    assert scanning.scan(path, {}) == ([], None)


def test_a_secret_across_two_chunks_is_found_at_its_line(tmp_path):
    lines = 2 * 1024 * 1024 - 5
    (tmp_path / "file").write_text("\n" * lines + SECRET)
    assert scanning.scan(tmp_path / "file", {"V": SECRET}).findings == [("the value of V", lines + 1, "")]


def test_by_default_it_reports_and_changes_nothing(canary, project, out):
    write_lanes(project, auth=[case("a", "true", required_env=["LOGIN", "SHORT"])])
    (out / "a.log").write_bytes(LEAK + SECRET.encode())
    (out / f"{KEY_LIKE}.txt").write_text("")
    done = canary("scrub", "out", cwd=project, env={"LOGIN": SECRET, "SHORT": "abc"})
    assert done.returncode == 0
    for told in ("the value of LOGIN", "on line 3", "API key", "on line 2", "in its name", "SHORT has under 6"):
        assert told in done.stdout
    assert SECRET not in done.stdout and KEY_LIKE not in done.stdout
    assert (out / "a.log").read_bytes() == LEAK + SECRET.encode()


def test_strict_prunes_only_exact_copies_of_the_commit(ask, project, out):
    (project / "fixture").write_bytes(LEAK)
    (out / "tracked").write_bytes(LEAK)
    git(project, "add", ".")
    git(project, "commit", "-qm", "Add a fixture")
    (project / "fixture").write_bytes(LEAK + b"edited")
    contents = {"copy": LEAK, "edited": LEAK + b"edited", "crlf": LEAK.replace(b"\n", b"\r\n"), "ok": b"# A project\n"}
    for name, content in contents.items():
        (out / name).write_bytes(content)
    assert ask("scrub", "out")[1]["pruned"] == ask("scrub", "out", "--strict", "--commit", "HEAD~1")[1]["pruned"] == []
    status, report = ask("scrub", "out", "--strict")
    assert (status, report["pruned"], report["clean"]) == (1, ["copy"], False)
    assert sorted(os.listdir(out)) == ["crlf", "edited", "ok", "tracked"]


def test_a_lane_run_names_its_commit_and_variables(ask, project, monkeypatch):
    (project / "fixture").write_bytes(LEAK)
    git(project, "add", ".")
    git(project, "commit", "-qm", "Add a fixture")
    leaks = 'cp fixture "$CANARY_ARTIFACTS"; echo "$LOGIN" > "$CANARY_ARTIFACTS/dump"'
    manifest = write_lanes(project, auth=[case("a", leaks, required_env=["LOGIN"])])
    monkeypatch.setenv("LOGIN", SECRET)
    folder = Path(ask("lane", "run", "auth")[1]["artifactsDirectory"])
    manifest.unlink()
    git(project, "rm", "-q", "fixture")
    git(project, "commit", "-qm", "Remove it")
    status, report = ask("scrub", folder, "--strict")
    assert (status, report["pruned"]) == (1, ["cases/a/attempt-1/fixture"])
    assert [found["kind"] for found in report["findings"]] == ["the value of LOGIN"]
    monkeypatch.delenv("LOGIN")
    status, report = ask("scrub", folder, "--strict")
    assert (status, report["results"][0]["name"]) == (3, "LOGIN")


def test_strict_fails_closed_on_what_it_cannot_search(ask, project, out, monkeypatch):
    monkeypatch.setattr(scanning, "MOST_BYTES", 100_000)
    nested = b"deep"
    for _ in range(scanning.MOST_DEPTH + 1):
        nested = gzip.compress(nested)
    unsearchable = {"cut": zipped(b"x")[:40], "zstd": b"\x28\xb5\x2f\xfd", "nested": nested}
    unsearchable["bomb"] = gzip.compress(bytes(200_000))
    for name, content in {**unsearchable, "fine": b"fine"}.items():
        (out / name).write_bytes(content)
    (out / "outside").symlink_to(project / "README.md")
    (out / "inside").symlink_to("fine")
    os.mkfifo(out / "pipe")
    status, report = ask("scrub", "out", "--strict")
    assert (status, report["pruned"]) == (3, [])
    assert {one["file"] for one in report["unsearched"]} == {*unsearchable, "outside", "pipe"}
    assert ask("scrub", "absent", "--strict")[0] == 2


def test_without_strict_a_secret_is_no_pass_though_the_exit_status_is_0(ask, out):
    (out / "log").write_bytes(LEAK)
    status, report = ask("scrub", "out")
    assert (status, report["verdict"], report["passed"]) == (0, "fail", False)


def test_a_clean_folder_passes(ask, out):
    (out / "results.json").write_text(json.dumps({"totalTokens": 12345678, "log": "Password:\nattempt-12345"}))
    status, report = ask("scrub", "out", "--strict")
    assert (status, report["clean"], report["files"]) == (0, True, 1)


def test_a_secret_of_the_projects_env_file_is_found_unless_it_is_a_plain_word(canary, project, out):
    (project / ".env").write_text("DOT_TOKEN=madeupDOT111\nDB_PASSWORD=postgres\n")
    (out / "log").write_text("using postgres")
    assert canary("scrub", "out", "--strict", cwd=project).returncode == 0
    (out / "log").write_text("using madeupDOT111")
    done = canary("scrub", "out", "--strict", cwd=project)
    assert (done.returncode, "madeupDOT111" in done.stdout) == (1, False)


def test_a_folder_with_no_file_is_not_called_clean(canary, project, out):
    (out / "cases").mkdir()
    (out / ".gitignore").write_text("*")
    assert canary("scrub", "out", "--strict", cwd=project).returncode == 3
    (out / "cases" / "a.log").write_text("fine")
    assert canary("scrub", "out", "--strict", cwd=project).returncode == 0
