from pathlib import Path

from claude_canary.compare.gateway_file import load_matrix
from rig.scenarios import document
from rig.setups import lay_out


def test_a_packages_matrix_has_the_packages_suite(project, monkeypatch):
    for name, folder in (("top", project), ("web", project / "web")):
        variants = [{"name": "a", "env": {"A": "b"}}]
        files = {
            ".canary/a.canary.yml": document(name=name),
            ".canary/all.suite.yml": {"version": 1, "name": name, "include": [".canary/*.canary.yml"]},
            ".canary/m.yml": {"schemaVersion": 1, "name": name, "suite": ".canary/all.suite.yml", "variants": variants},
        }
        lay_out(folder, files)
    monkeypatch.chdir(project)
    for path, name in ((".canary/m.yml", "top"), ("web/.canary/m.yml", "web")):
        assert [one.scenario.name for one in load_matrix(Path(path)).suite.members] == [name]
