import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from claude_canary.host.releases import own_platform
from claude_canary.report import Report
from rig.reports import in_process, load, peer, run, save, save_json


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def claim(release, verdict="pass", *more, component="p", **fields):
    name = f"{len(list(Path().iterdir()))}"
    save(Path(f"{name}.json"), run(verdict=verdict, release=release, **fields))
    done = in_process(
        "compat", "manifest", f"{name}.json", "--component", component, "-o", f"{name}.compat.json", *more
    )
    assert done.returncode == 0, done.stderr
    return f"{name}.compat.json"


def ask(question, *more):
    done = in_process("compat", question, "registry.json", *more)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def merge(*files):
    assert in_process("compat", "merge", *files, "--output", "registry.json").returncode == 0


def test_a_manifest_takes_its_facts_from_the_evidence_and_changes_with_it():
    first, same, other = (load(claim("2.1.9", ms=ms, model="live")) for ms in (1, 1, 2))
    assert (first["claudeCode"], first["platform"], first["result"]) == ("2.1.9", own_platform(), "pass")
    assert first["metadata"]["model"] == "live"
    assert first["suiteHash"] == same["suiteHash"] == other["suiteHash"]
    assert first["evidenceHash"] != other["evidenceHash"]
    assert load(claim("2.1.9", data={"scenarioHash": "1" * 64}))["suiteHash"] != first["suiteHash"]
    assert len(load(claim("2.1.9", "fail"))["failureFingerprints"]) == 1


def test_a_claim_cannot_say_more_than_its_evidence():
    def status(file, *more):
        return in_process("compat", "manifest", file, "--component", "p", *more).returncode

    failed, lost = save(Path("f.json"), run(verdict="fail")), save(Path("e.json"), run(verdict="error"))
    planned = save_json(Path("plan.json"), Report("plan", "pass").to_json())
    assert status(failed, "--result", "pass") == status(failed, "--claude", "2.1.358") == 2
    assert status(failed, "--output", failed) == 2
    assert status(lost) == status(planned, "--claude", "2.1.9") == 3
    assert status(save_json(Path("empty.json"), {}), "--claude", "2.1.9", "--result", "pass") == 3
    assert not Path("p.compat.json").exists()
    assert status(lost, "--result", "unsupported") == 0


def test_a_matrix_backs_one_claim_for_each_release():
    save(Path("m.json"), run(release="2.1.9"), run("b", release="2.1.9", model="live"), run("a", "fail", "2.1.10"))
    assert "say which one with --claude" in in_process("compat", "manifest", "m.json", "--component", "p").stderr
    for release in ("2.1.9", "2.1.10"):
        in_process("compat", "manifest", "m.json", "--component", "p", "--claude", release, "-o", release)
    merge("2.1.10", "2.1.9", "2.1.9")
    claims = [(one["claudeCode"], one["result"], one["metadata"]["model"]) for one in ask("query")]
    assert claims == [("2.1.9", "pass", "mixed"), ("2.1.10", "fail", "scripted")]


def test_the_questions():
    merge(claim("2.1.9"), claim("2.1.10"), claim("2.1.100", "fail"), claim("2.1.99", "fail", model="live"))
    merge("registry.json", claim("2.1.200", "error", "--result", "unsupported", component="q"))
    about = ("--component", "p")
    assert ask("latest-good", *about)["claudeCode"] == "2.1.10"
    assert ask("first-bad", *about)["claudeCode"] == "2.1.99"
    assert ask("first-bad", *about, "--model", "scripted")["claudeCode"] == "2.1.100"
    assert ask("first-bad", *about, "--to", "2.1.98") is ask("latest-good", *about, "--model", "live") is None
    assert len(ask("query", "--result", "fail", "--claude", "2.1.99")) == 1
    assert ask("explain", *about)["status"] == "regression-known"
    assert ask("explain", *about, "--to", "2.1.10")["status"] == "compatible"
    assert ask("explain", "--component", "q")["status"] == "no-evidence"
    edges = ask("graph", *about)["edges"]
    assert (len(edges), {edge["model"] for edge in edges}) == (12, {"live", "scripted"})
    merge("registry.json", claim("2.1.10", "fail"))
    assert (ask("latest-good", *about)["claudeCode"], ask("explain", *about)["status"]) == ("2.1.9", "mixed")


def test_with_json_an_answer_comes_inside_a_report():
    merge(claim("2.1.9"))
    for question, key in (("query", "manifests"), ("latest-good", "manifest"), ("first-bad", "manifest")):
        report = ask(question, "--component", "p", "--json")
        assert (report["kind"], report[key]) == (f"compat-{question}", ask(question, "--component", "p"))
    for question in ("explain", "graph"):
        report = ask(question, "--component", "p", "--json")
        assert report.items() >= {"schemaVersion": 1, "passed": True, **ask(question, "--component", "p")}.items()


def test_the_badge_is_a_local_svg_that_names_the_model_and_the_evidence():
    manifest = claim("2.1.9", "fail", component="<b>&\x01")
    svg = in_process("compat", "badge", manifest).stdout
    text = "".join(ElementTree.fromstring(svg).itertext())
    assert all(part in text for part in ("<b>&", "fail, scripted model", load(manifest)["evidenceHash"]))
    assert svg.count("http") == 1  # its namespace
    assert "(docs/a%20b.svg)" in in_process("compat", "badge", manifest, "-o", "docs/a b.svg").stdout
    assert Path("docs/a b.svg").read_text() == svg


@pytest.mark.parametrize(
    ("change", "message"),
    [({"schemaVersion": 2}, ":2: schemaVersion 2 is newer"), ({"evidenceHash": "x"}, '"evidenceHash" must be a SHA')],
)
def test_a_bad_manifest_is_refused_at_its_line(change, message):
    done = in_process("compat", "badge", save_json(Path("bad.json"), {**load(claim("2.1.9")), **change}))
    assert (done.returncode, message in done.stderr) == (2, True)


def test_a_lock_is_checked_against_what_is_installed(releases, monkeypatch):
    def check(*more):
        return in_process("lock", "check", *more).returncode

    manifest = claim("2.1.358")
    assert in_process("lock", "create", manifest).returncode == 0
    assert load("canary.lock")["suites"][0]["model"] == "scripted"
    assert (check(), check("--claude", "2.1.358"), check("--claude", "2.1.9")) == (3, 0, 1)
    monkeypatch.setenv("PATH", str(releases / "2.1.179"), prepend=":")
    assert check() == check("--claude", "2.1.358") == 1
    right = ("-e", releases / "2.1.358" / "claude")
    assert (check(*right), check(*right, "--platform", "other"), check(*right, "--manifests", manifest)) == (0, 1, 0)
    edited = save_json(Path("edited.json"), {**load(manifest), "result": "fail"})
    for other in (claim("2.1.358", ms=5), claim("2.1.358", component="q"), edited):
        assert check(*right, "--manifests", other) == 1


@pytest.mark.parametrize(("year", "status"), [(2000, 1), (3000, 0)])
def test_a_failure_on_the_locked_release_fails_unless_it_came_before_the_pass(year, status):
    passing = save_json(Path("pass.json"), {**load(claim("2.1.9")), "createdAt": f"{year}-01-01T00:00:00.000Z"})
    in_process("lock", "create", passing)
    merge(passing, claim("2.1.9", "fail"), claim("2.1.10", "fail"))
    done = in_process("lock", "check", "--release", "2.1.9", "--manifests", "registry.json")
    assert (done.returncode, done.stdout.count("contradicts the lock")) == (status, 1)


def test_only_passes_on_one_release_can_be_locked():
    assert in_process("lock", "create", claim("2.1.9"), claim("2.1.10")).returncode == 2
    assert in_process("lock", "create", claim("2.1.9", "fail")).returncode == 2
    assert not Path("canary.lock").exists()


@pytest.mark.long
def test_the_manifests_registries_and_locks_of_claude_code_canary_load(tools, tmp_path):
    keys = dict.fromkeys(("b", "B", "a_b", "a-b", "aB", "ab", "a1", "10", "9", "a b", "a.b", "a/b"), 1)
    numbers = [1.0, 0.00001234, 1e-7, 1e21, 1e16, -0.0, 0.30000000000000004]
    save_json(Path("e.json"), {"passed": True, "suite": "é\n\x7f", "keys": keys, "numbers": numbers})
    line = ("compat", "manifest", "e.json", "--component", "p", "--claude", "2.1.9", "--platform", "linux-x64")
    assert peer(tools, *line, "--output", "theirs.json", cwd=tmp_path).returncode == 0
    assert peer(tools, "lock", "create", "theirs.json", cwd=tmp_path).returncode == 0
    assert in_process(*line).returncode == 0
    stated = ("--claude", "2.1.9", "--platform", "linux-x64")
    done = in_process("lock", "check", *stated, "--manifests", "p.compat.json")
    assert done.returncode == 0, done.stdout
    merge("theirs.json", claim("2.1.10", "fail"))
    assert peer(tools, "compat", "merge", "registry.json", "--output", "registry.json", cwd=tmp_path).returncode == 0
    assert [one["metadata"]["model"] for one in ask("query")] == ["unknown", "scripted"]
    assert "pass, unknown model" in in_process("compat", "badge", "theirs.json").stdout


@pytest.mark.parametrize("data", [{"incompatibleVersions": ["2.1.9"]}, {"untestedPlugins": ["p"]}])
def test_a_plugin_suite_that_passes_backs_no_claim_for_what_it_excused(data):
    save_json(Path("r.json"), Report("plugin-suite", "pass", [], [run(release="2.1.9")], data).to_json())
    done = in_process("compat", "manifest", "r.json", "--component", "p", "--result", "pass")
    assert done.returncode == 2 and "r.json s" in done.stderr


def test_a_merge_says_when_it_drops_what_the_registry_held():
    first, second = claim("2.1.9"), claim("2.1.10")
    merge(first)
    assert "warning" not in in_process("compat", "merge", "registry.json", second, "-o", "registry.json").stdout
    assert "1 claim of" in in_process("compat", "merge", second, "-o", "registry.json").stdout
