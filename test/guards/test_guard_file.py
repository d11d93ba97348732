import pytest

from claude_canary.errors import CanaryError
from claude_canary.guards import guard_file


@pytest.mark.parametrize("name", ["guards.yaml", ".canary/guards.yaml", ".guards.yml"])
def test_the_file_is_found_under_a_name_that_is_nearly_the_usual_one(tmp_path, name):
    (tmp_path / ".canary").mkdir()
    (tmp_path / name).touch()
    assert guard_file.find(tmp_path) == tmp_path / name


def command_of(tmp_path, *lines):
    path = tmp_path / "guards.yml"
    path.write_text("version: 1\nrefused:\n  - command: " + "\n      ".join(lines) + "\n")
    return guard_file.GUARDS.load(path).refused[0].target


@pytest.mark.parametrize(
    "lines",
    [
        ["rm -rf build", "git push --force"],
        [">", "git push --force", "terraform destroy"],
        ['"deploy prod', 'deploy staging"'],
        ["rm -rf build", "- shred key"],
    ],
)
def test_two_commands_that_yaml_folds_into_one_are_refused(tmp_path, lines):
    with pytest.raises(CanaryError, match=r"guards.yml:3: .*YAML joins"):
        command_of(tmp_path, *lines)


@pytest.mark.parametrize(
    "lines",
    [
        [">", "git push", "--force", "origin main"],
        ["cd web &&", "git push"],
        ["echo build | xargs", "rm -rf"],
        ["|", "cd web", "git push"],
        ["|", "cat > a <<END", "git push", "END"],
    ],
)
def test_one_command_may_take_several_lines(tmp_path, lines):
    assert lines[-1] in command_of(tmp_path, *lines)


@pytest.mark.parametrize("lines", [["rm -rf build", "git push"], ["deploy prod", "deploy staging"]])
def test_a_block_that_lists_commands_is_refused(tmp_path, lines):
    with pytest.raises(CanaryError, match="is one call"):
        command_of(tmp_path, "|", *lines)
