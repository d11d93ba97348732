import pytest

from claude_canary.guards import guard_file


@pytest.mark.parametrize("name", ["guards.yaml", ".canary/guards.yaml", ".guards.yml"])
def test_the_file_is_found_under_a_name_that_is_nearly_the_usual_one(tmp_path, name):
    (tmp_path / ".canary").mkdir()
    (tmp_path / name).touch()
    assert guard_file.find(tmp_path) == tmp_path / name
