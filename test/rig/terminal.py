"""The real terminal UI, under tmux."""

import shlex
import subprocess
import tempfile
import time
from contextlib import contextmanager


def eventually(probe, seconds=60, failure=lambda: "it never happened"):
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, failure()
        time.sleep(0.1)
    return found


class Terminal:
    def __init__(self, socket):
        self._socket = socket

    def tmux(self, *args, **options):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self._socket, *args]
        return subprocess.run(command, capture_output=True, encoding="utf-8", **options).stdout

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def wait_for(self, text):
        eventually(lambda: text in self.screen(), failure=lambda: f"{text!r} is not on the screen:\n{self.screen()}")

    def press(self, *keys):
        for key in keys:
            self.tmux("send-keys", key)
            time.sleep(0.4)  # any quicker and the keys count as a paste

    def type(self, text, then="Enter"):
        self.tmux("send-keys", "-l", "--", text)
        self.wait_for(text)
        time.sleep(0.4)
        self.press(then)


@contextmanager
def terminal(argv, cwd, env, columns=150):
    with tempfile.TemporaryDirectory() as folder:
        window = Terminal(f"{folder}/tmux")
        command = shlex.join(
            ["exec", "env", "-i", *(f"{name}={value}" for name, value in env.items()), *map(str, argv)]
        )
        window.tmux("new-session", "-d", "-x", str(columns), "-y", "60", "-c", str(cwd), command, check=True)
        try:
            window.wait_for("❯")
            yield window
        finally:
            window.tmux("kill-server")
