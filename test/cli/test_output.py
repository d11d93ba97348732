import json

import pytest

from claude_canary.cli.parsing import Parser
from claude_canary.errors import CanaryError
from rig.reports import in_process, load, report_of, run


def judge(handler, *words):
    parser = Parser(prog="canary test")
    parser.runs(handler, example="", judges=True)
    args = parser.parse_args([str(word) for word in words])
    return args.handler(args)


def test_missing_folders_are_made(tmp_path):
    xml, log = tmp_path / "a" / "b" / "j.xml", tmp_path / "c" / "s.sarif"
    judge(lambda args: report_of(run(verdict="fail")), "--junit", xml, "--sarif", log)
    assert 'failures="1"' in xml.read_text()
    assert len(load(log)["runs"][0]["results"]) == 1


@pytest.mark.parametrize("target", [".", "file/j.xml"])
def test_a_place_that_cannot_be_written_is_refused_before_the_run(tmp_path, target):
    (tmp_path / "file").touch()
    with pytest.raises(CanaryError, match="cannot"):
        judge(lambda args: pytest.fail("it ran"), "--junit", tmp_path / target)


def test_a_place_that_is_lost_during_the_run_does_not_lose_the_report(tmp_path, capsys):
    def handler(args):
        (tmp_path / "j.xml").mkdir()
        return report_of(run())

    assert judge(handler, "--junit", tmp_path / "j.xml").verdict == "pass"
    assert "warning: cannot write" in capsys.readouterr().err


def test_a_command_that_stops_early_leaves_no_older_pass(tmp_path, canary):
    judge(lambda args: report_of(run()), "--junit", tmp_path / "j.xml")
    done = canary("run", "absent.yml", "--junit", "j.xml", "--json")
    assert (done.returncode, json.loads(done.stdout)["ok"]) == (2, False)
    assert 'errors="1"' in (tmp_path / "j.xml").read_text()


def test_two_outputs_cannot_share_a_new_file(tmp_path):
    done = in_process("baseline", "update", "-o", tmp_path / "a.json", "--sarif", tmp_path / "a.json")
    assert "name the same file" in done.stderr
