"""The one door to git."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.system.background import meanwhile

TIMEOUT = 600
_NAMES_IN_A_COMMAND = 100

# Inside a git hook the others point at the user's repository, index or objects.
_HARMLESS = (
    "GIT_ASKPASS",
    "GIT_AUTHOR_",
    "GIT_COMMITTER_",
    "GIT_CONFIG_",
    "GIT_EXEC_PATH",
    "GIT_SSH",
    "GIT_SSL_",
)

_CLONE_SETTINGS = "[user]\n\tname = Canary\n\temail = canary@example.invalid\n[gc]\n\tauto = 0\n"


def without_repository(environment: Mapping[str, str]) -> dict[str, str]:
    """An environment in which git finds its repository from the working directory alone."""
    return {
        name: value
        for name, value in environment.items()
        if not name.startswith("GIT_") or name.startswith(_HARMLESS)
    }


def run(folder: Path, *args: str) -> str:
    """What git prints; a file name in it is spelt as `os.listdir` would."""
    done = _run(folder, args)
    if done.returncode:
        raise _failed(args, done)
    return os.fsdecode(done.stdout)


def paths(folder: Path, command: str, *args: str) -> list[str]:
    """What a command that takes -z lists."""
    return run(folder, command, "-z", *args).split("\0")[:-1]


def root(folder: Path) -> Path | None:
    """The top of the work tree that holds `folder`, if there is one."""
    folder = folder.resolve()
    return next((place for place in (folder, *folder.parents) if (place / ".git").exists()), None)


def head(repository: Path) -> str | None:
    """None before the first commit."""
    return _commit(repository, "HEAD")


def commit(repository: Path, ref: str) -> str:
    found = _commit(repository, ref)
    if found is None:
        raise CanaryError(
            "UNKNOWN_REF",
            f'"{ref}" names no commit in {repository}',
            hint="fetch it, or check the name",
        )
    return found


def merge_base(repository: Path, one: str, other: str) -> str | None:
    """Where two commits parted. None if the history at hand does not reach that far."""
    done = _run(repository, ["merge-base", one, other])
    if done.returncode:
        return None
    return done.stdout.decode().strip()


def shares_history(repository: Path, ref: str) -> bool:
    """With HEAD."""
    return _run(repository, ["merge-base", "HEAD", ref]).returncode == 0


def uncommitted(repository: Path) -> list[str]:
    """The paths that differ from HEAD: edited, staged, deleted or untracked, but not ignored."""
    entries = paths(repository, "status", "--porcelain", "--no-renames", "--untracked-files=all")
    return sorted({entry[3:] for entry in entries})


def hidden_edits(repository: Path) -> list[str]:
    """The edited files that `git status` was told to overlook, by --skip-worktree or --assume-unchanged."""
    staged = {}
    for entry in paths(repository, "ls-files", "-v", "--stage"):
        if entry[0] == "S" or entry[0].islower():
            details, _, path = entry.partition("\t")
            if os.path.isfile(repository / path) and not os.path.islink(repository / path):
                staged[path] = details.split()[2]
    names = list(staged)
    found: list[str] = []
    for start in range(0, len(names), _NAMES_IN_A_COMMAND):
        found += run(
            repository, "hash-object", "--", *names[start : start + _NAMES_IN_A_COMMAND]
        ).split()
    return [name for name, blob in zip(names, found) if blob != staged[name]]


def refs(repository: Path) -> str:
    """The branches and tags, as the file packed-refs lists them."""
    kinds = ("refs/heads", "refs/tags", "refs/remotes")
    return run(repository, "for-each-ref", "--format=%(objectname) %(refname)", *kinds)


def ignored(repository: Path, *pathspecs: str) -> list[str]:
    return paths(
        repository, "ls-files", "--others", "--ignored", "--exclude-standard", "--", *pathspecs
    )


def is_ignored(repository: Path, path: str) -> bool:
    """Whether or not it is there."""
    return not _run(repository, ["check-ignore", "--quiet", "--no-index", "--", path]).returncode


def content(repository: Path, revision: str, path: str) -> bytes | None:
    done = _run(repository, ["cat-file", "blob", f"{revision}:{path}"])
    if done.returncode:
        return None
    return done.stdout


def clone(repository: Path, revision: str | None, target: Path) -> None:
    """A private repository with the same history and refs, detached at `revision`.

    It reads the user's objects in place and has no remote and no hard link, so nothing done in it can reach back.
    """
    listed = meanwhile(lambda: refs(repository))
    source = common_folder(repository)
    private = target / ".git"
    object_format = "sha256" if len(revision or "") == 64 else "sha1"
    run(target, "init", "--quiet", "--template=", f"--object-format={object_format}")
    (private / "objects" / "info").mkdir(exist_ok=True)
    (private / "objects" / "info" / "alternates").write_bytes(
        os.fsencode(source / "objects") + b"\n"
    )
    for folder in ("hooks", "info"):
        (private / folder).mkdir(exist_ok=True)
    for name in ("shallow", "info/exclude"):
        if (source / name).is_file():
            shutil.copyfile(source / name, private / name)
    with (private / "config").open("a", encoding="utf-8") as settings:
        settings.write(_CLONE_SETTINGS)
    if revision:
        (private / "packed-refs").write_bytes(os.fsencode(listed()))
        (private / "HEAD").write_bytes(f"{revision}\n".encode())
        _check_out(repository, revision, target)


def start_empty(folder: Path, branch: str) -> None:
    """A repository whose branch has one empty commit. None of the user's git hooks runs for it."""
    run(folder, "init", "--quiet", "--template=", f"--initial-branch={branch}")
    with (folder / ".git" / "config").open("a", encoding="utf-8") as settings:
        settings.write(_CLONE_SETTINGS)
    unhooked = ("-c", f"core.hooksPath={os.devnull}")
    run(folder, *unhooked, "commit", "--quiet", "--allow-empty", "--no-gpg-sign", "--message=Start")


def _check_out(repository: Path, revision: str, target: Path) -> None:
    args = [
        "read-tree",
        "--reset",
        "-u",
        "HEAD",
    ]  # unlike checkout, this runs no post-checkout hook
    done = _run(target, args)
    if not done.returncode:
        return
    if not any((common_folder(repository) / "objects" / "pack").glob("*.promisor")):
        raise _failed(args, done)
    # Fetching them is the user's choice: it uses their network and login, and writes to their repository.
    message = f"{repository} is a partial clone, and has not fetched all the files of commit {revision[:12]}"
    hint = f"fetch them with `git archive {revision[:12]} > /dev/null`"
    raise CanaryError("PARTIAL_CLONE", message, hint=hint, unmeasured=True)


def common_folder(repository: Path) -> Path:
    """Where the objects are: in a linked work tree or a submodule, only git knows."""
    if (repository / ".git" / "objects").is_dir():
        return (repository / ".git").resolve()
    return (repository / run(repository, "rev-parse", "--git-common-dir").rstrip("\n")).resolve()


def _commit(repository: Path, ref: str) -> str | None:
    args = ["rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}"]
    done = _run(repository, args)
    if done.returncode > 1:
        raise _failed(args, done)
    if done.returncode:
        return None
    return done.stdout.decode().strip()


def _run(folder: Path, args: Sequence[str]) -> subprocess.CompletedProcess[bytes]:
    # Without the lock, `git status` leaves the user's index as it is. Git LFS has no remote to ask in a clone.
    env = {**without_repository(os.environ), "GIT_OPTIONAL_LOCKS": "0", "GIT_LFS_SKIP_SMUDGE": "1"}
    env["GIT_DEFAULT_REF_FORMAT"] = (
        "files"  # `clone` writes refs as files, whatever the user's default is
    )
    argv = ["git", "-C", str(folder), "-c", "core.fsmonitor=", *args]
    try:
        return subprocess.run(
            argv, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT
        )
    except FileNotFoundError as error:
        raise CanaryError(
            "NO_GIT", "git is not on the PATH", hint="install git", unmeasured=True
        ) from error
    except subprocess.TimeoutExpired as error:
        raise CanaryError(
            "GIT_FAILED", f"git {args[0]} took over {TIMEOUT} s", unmeasured=True
        ) from error


def _failed(args: Sequence[str], done: subprocess.CompletedProcess[bytes]) -> CanaryError:
    reason = done.stderr.decode(errors="replace").strip()[-1000:]
    return CanaryError("GIT_FAILED", f"git {args[0]} failed: {reason}", unmeasured=True)
