"""What a clone needs, so that it can stand in for a project that is installed as editable."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from claude_canary.system import git, installed, lazy

# Not every module that git ignores, as local_settings.py holds secrets.
_BUILT = lazy.pattern(r"_*version_*\.py|.+_pb2(?:_grpc)?\.py|.+\.(?:so|pyd|dylib)")


def copy_built_modules(project: Path, clone: Path) -> None:
    """Those that the install wrote among the sources, without which a package does not import."""
    roots = [str(root.relative_to(project)) for root in _roots(project) if ".." not in root.parts]
    if not roots:
        return
    listing = ("ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
    for path in git.paths(project, *listing, "--", *roots):
        source = project / path
        target = clone / path
        is_built = _BUILT.fullmatch(source.name) and source.is_file()
        has_room = target.parent.is_dir() and target.parent.resolve() == target.parent
        if is_built and has_room and not os.path.lexists(target):
            shutil.copy(source, target)


def not_redirected(project: Path) -> Iterator[str]:
    for module in filter(None, map(installed.standard_module_in, _roots(project))):
        yield (
            f"your editable install still leads to your own checkout, as {module.name} "
            "is named like a module of Python; install the clone in setup"
        )


def _roots(project: Path) -> list[Path]:
    return installed.import_roots(os.environ.get("PATH", ""), project)
