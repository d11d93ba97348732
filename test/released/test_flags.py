"""Every released command line is still accepted, and the Action keeps its inputs and outputs."""

import json
import re
import subprocess

from released.command_lines import command_lines
from released.recordings import ROOT, recorded

UNKNOWN = "--no-such-flag"


def complaint(user, line):
    """With an unknown flag at its end, a line is read and nothing runs."""
    done = user.run(f"{line} {UNKNOWN}")
    assert done.status == 2, f"canary {line} {UNKNOWN}\n{done.stdout}{done.stderr}"
    if done.stdout:
        return "canary: " + json.loads(done.stdout)["message"]
    return done.stderr.strip()


def test_every_command_takes_its_flags_choices_and_positional_arguments(user):
    refused = []
    for command, lines in recorded("command-lines", lambda: command_lines(user)).items():
        # A line is accepted if it gets the complaint that the shortest line gets, which is of the unknown flag alone.
        expected = complaint(user, f"{command} {lines[0]}")
        if UNKNOWN not in expected or any(word in expected.split() for word in lines[0].split()):
            refused.append(f"canary {command} {lines[0]}: {expected}")
        for line in lines[1:]:
            message = complaint(user, f"{command} {line}")
            if message != expected:
                refused.append(f"canary {command} {line}: {message}")
    assert not refused, "\n".join(refused)


def test_the_version_and_the_help_are_asked_for_as_before(user):
    for line in ("--version", "-V", "run -V", "rules -v", "rules --version"):
        done = user.run(line)
        assert done.status == 0
        assert re.fullmatch(r"\d+\.\d+\.\d+\S*\n", done.stdout), line
    for line in ("", "help", "-h", "--help", "run -h", "monitor set --help"):
        done = user.run(line)
        assert done.status == 0
        assert "canary" in done.stdout


def test_the_launchers_keep_their_names(tmp_path):
    for name in ("canary", "claude-canary", "claudemd-check"):
        done = subprocess.run([ROOT / "bin" / name, "--version"], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0
        assert re.match(r"\d+\.\d+\.\d+", done.stdout)


def action():
    """The default of each input, and the outputs."""
    text = (ROOT / "action.yml").read_text(encoding="utf-8")
    found = {}
    for section in ("inputs", "outputs"):
        body = re.search(rf"^{section}:\n(.*?)^\w", text, re.MULTILINE | re.DOTALL)[1]
        found[section] = {}
        for name, details in re.findall(r"^  ([\w-]+):\n((?:    .*\n)*)", body, re.MULTILINE):
            default = re.search(r"^    default: (.*)", details, re.MULTILINE)
            found[section][name] = default and default[1].strip("\"'")
    return found


def test_the_action_keeps_its_inputs_their_defaults_and_its_outputs():
    released = recorded("action", action)
    today = action()
    assert released["inputs"].keys() - today["inputs"].keys() == set()
    assert released["outputs"].keys() - today["outputs"].keys() == set()
    changed = {name for name, default in released["inputs"].items() if today["inputs"][name] != default}
    # Setting up Node by default replaced the job's own for all later steps, which is a fault.
    assert changed - {"node-version"} == set()


def test_the_skills_keep_their_names():
    def skills():
        return {"skills": sorted(path.parent.name for path in ROOT.glob("skills/*/SKILL.md"))}

    assert set(recorded("skills", skills)["skills"]) <= set(skills()["skills"])
