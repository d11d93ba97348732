"""The Windows side of Canary's Python. test/windows/run runs this under wine; it runs on Windows as it is."""

import json
import os
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

PLUGIN = Path(__file__).resolve().parents[2] / "plugin"
sys.path.insert(0, str(PLUGIN))

from claude_canary.host import managed, sandbox  # noqa: E402
from claude_canary.trials import trust  # noqa: E402

STAND_IN = """
import json, os, sys, time
if "--version" in sys.argv:
    sys.exit(print("2.1.358 (Claude Code)"))
if "Linger." in sys.stdin.readline():
    while True:
        print(time.time(), file=open(os.environ["BEAT"], "a"))
        time.sleep(0.1)
print(json.dumps({"type": "result", "subtype": "success", "result": json.dumps(dict(os.environ))}), flush=True)
"""
CANARY = [sys.executable, "-c", f"import sys; sys.path.insert(0, {str(PLUGIN)!r}); import claude_canary.__main__"]


class Windows(unittest.TestCase):
    def setUp(self):
        self.assertEqual(sys.platform, "win32")
        self.folder = Path(tempfile.mkdtemp(prefix="my project "))
        (self.folder / "stand_in.py").write_text(STAND_IN)
        self.host = self.folder / "claude.cmd"
        self.host.write_text(f'@"{sys.executable}" "%~dp0stand_in.py" %*\r\n')

    def command(self, **fields):
        scenario = {"version": 1, "name": "a", "prompt": "Go.", "script": [], **fields}
        (self.folder / "a.json").write_text(json.dumps(scenario))
        return [*CANARY, "run", "a.json", "-e", str(self.host), "--json"]

    def verdicts(self, *commands, **fields):
        argv = self.command(verify={"commands": commands}, **fields)
        done = subprocess.run(argv, cwd=self.folder, capture_output=True, stdin=subprocess.DEVNULL)
        return [check["verdict"] for check in json.loads(done.stdout)["checks"][1:]]

    def test_quotes_reach_cmd_as_they_were_written(self):
        commands = ['python -c "assert(1==2)"', 'python -c "assert(1==1)"', f'"{sys.executable}" -c "print(\'a b\')"']
        self.assertEqual(self.verdicts(*commands), ["fail", "pass", "pass"])

    def test_a_later_line_of_a_command_counts(self):
        """Wine 8 goes on after && whatever came of the first part, so a first line that fails cannot be shown."""
        passes = 'python -c "pass"'
        fails = 'python -c "exit(1)"'
        self.assertEqual(self.verdicts(f"{passes}\n{fails}", f"{passes}\n{passes}"), ["fail", "pass"])

    def test_a_scripted_run_has_the_folders_and_the_shell_that_programs_look_for(self):
        os.environ["CLAUDE_CODE_GIT_BASH_PATH"] = r"C:\Git\bin\bash.exe"
        env = sandbox.environment(self.folder, "http://127.0.0.1:0")
        self.assertEqual(env["CLAUDE_CODE_GIT_BASH_PATH"], r"C:\Git\bin\bash.exe")
        for name in ("TEMP", "TMP", "APPDATA", "LOCALAPPDATA"):
            self.assertTrue(Path(env[name]).is_dir() and Path(env[name]).is_relative_to(self.folder), name)

    def test_paths_are_spelt_as_claude_code_spells_them(self):
        sandbox.skip_onboarding(self.folder, Path(r"C:\work\app"))
        self.assertEqual(list(json.loads((self.folder / ".claude.json").read_text())["projects"]), ["C:/work/app"])
        rules = trust.anchored({"allow": ["Edit(/src/**)"]}, Path(r"C:\work\app"))
        self.assertEqual(rules, {"allow": ["Edit(//c/work/app/src/**)"]})

    @unittest.skipUnless(
        "WINELOADERNOEXEC" in os.environ or "WINEHOMEDIR" in os.environ,
        "it writes to the registry, which only wine throws away",
    )
    def test_managed_settings_in_the_registry_are_found(self):
        import winreg

        name = r"SOFTWARE\Policies\ClaudeCode"
        with winreg.CreateKey(winreg.HKEY_CURRENT_USER, name) as key:
            self.addCleanup(winreg.DeleteKey, winreg.HKEY_CURRENT_USER, name)
            winreg.SetValueEx(key, "Settings", 0, winreg.REG_SZ, '{"forceLoginMethod": "claudeai"}')
        self.assertEqual([found.settings for found in managed.read_all()], [{"forceLoginMethod": "claudeai"}])

    def test_claude_code_ends_when_canary_is_killed(self):
        beat = self.folder / "beat"
        argv = self.command(prompt="Linger.", claude={"env": {"BEAT": str(beat)}, "timeout_seconds": 60})
        with subprocess.Popen(argv, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as canary:
            while not beat.exists() and canary.poll() is None:
                time.sleep(0.1)
            canary.kill()
        time.sleep(2)
        size = beat.stat().st_size
        time.sleep(1)
        self.assertEqual(beat.stat().st_size, size)

    def test_doctor_reports_without_sh(self):
        argv = [*CANARY, "doctor", "-e", str(self.host), "--json"]
        done = subprocess.run(argv, cwd=self.folder, capture_output=True, stdin=subprocess.DEVNULL)
        self.assertEqual(json.loads(done.stdout).get("kind"), "doctor", done.stdout)


if __name__ == "__main__":
    unittest.main()
