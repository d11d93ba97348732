"""What test/isolated does from outside, done from within for a plain `pytest`."""

import atexit
import ctypes
import os
import shutil
import socket
import struct
import sys
import tempfile
from pathlib import Path

_MARK = "CANARY_TEST_ISOLATED"
_KEPT = ("PYTEST_", "COLUMNS", "NO_COLOR", "FORCE_COLOR")
_TOOLS = ("node", "npm", "npx", "git", "tmux", "gpg", "gpgv", "actionlint", "ssh-keygen", "openssl")
_SYSTEM = ("/usr/bin", "/bin", "/usr/sbin", "/sbin")
_NEW_USER = 0x10000000
_NEW_NETWORK = 0x40000000
_SET_INTERFACE_FLAGS = 0x8914
_UP = 1


def is_isolated():
    return "CANARY_TEST_CACHE" in os.environ or _MARK in os.environ


def isolate_this_process():
    """A clean environment, a throwaway home, no `claude` on the PATH, and on Linux no network but loopback."""
    scratch = Path(tempfile.mkdtemp(prefix="canary-tests-"))
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    (scratch / "home").mkdir()
    env = {name: value for name, value in os.environ.items() if name.startswith(_KEPT)}
    env.update(HOME=str(scratch / "home"), PATH=_path(scratch / "bin"), LANG="C.UTF-8", TERM="xterm-256color")
    os.environ.clear()
    os.environ.update({**env, _MARK: "1"})
    if sys.platform == "linux":
        _leave_the_network()


def _path(links):
    links.mkdir()
    for name in ("python", "python3"):
        (links / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
        (links / name).chmod(0o755)
    programs = [Path(found) for found in map(shutil.which, _TOOLS) if found]
    folders = [links]
    for folder in map(Path, _SYSTEM):
        if (folder / "claude").exists():
            programs += [program for program in folder.iterdir() if program.name != "claude"]
        else:
            folders.append(folder)
    for program in programs:
        if not os.path.lexists(links / program.name):
            (links / program.name).symlink_to(program)
    return os.pathsep.join(map(str, folders))


def _leave_the_network():
    import fcntl

    user = os.getuid()
    group = os.getgid()
    if ctypes.CDLL(None).unshare(_NEW_NETWORK if user == 0 else _NEW_NETWORK | _NEW_USER):
        return  # this system gives no network namespace
    if user:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
