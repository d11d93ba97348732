"""What is installed from a project's own folders, and so leads back to them from anywhere."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.system import files, lazy, linked_programs

SEARCH_PATHS = ("PYTHONPATH", "NODE_PATH", "RUBYLIB", "PERL5LIB")

_POINTER = lazy.pattern(r".*\.pth|.*\.egg-link|(?:__editable__|_editable_impl_).*\.py")
_NEVER_IMPORTED = ("test", "sitecustomize")
_SITES = ("lib/*/site-packages", "lib/*/dist-packages", "Lib/site-packages")


def redirected(env: Mapping[str, str], project: Path, copy: Path) -> dict[str, str]:
    """With which programs find the copy's code, where they would have found the project's."""

    def moved(entry: str) -> str:
        if Path(entry).is_relative_to(project) and not Path(entry).is_relative_to(copy):
            return str(copy / Path(entry).relative_to(project))
        return entry

    found = dict(env)
    every_root = import_roots(env.get("PATH", ""), project)
    if roots := [str(root) for root in every_root if not standard_module_in(root)]:
        found["PYTHONPATH"] = os.pathsep.join(filter(None, [env.get("PYTHONPATH"), *roots]))
    for name in found.keys() & SEARCH_PATHS:
        entries = found[name].split(os.pathsep)
        # What git ignores, such as vendored packages, is only there.
        kept = [entry for entry in entries if not os.path.exists(moved(entry))]
        found[name] = os.pathsep.join(dict.fromkeys([*map(moved, entries), *kept]))
    if "PATH" in found:  # a tracked folder of programs may hold built ones too
        pairs = [(moved(entry), entry) for entry in found["PATH"].split(os.pathsep)]
        found["PATH"] = os.pathsep.join(dict.fromkeys(entry for pair in pairs for entry in pair))
        if starters := linked_programs.starters(env["PATH"], project, copy):
            found["PATH"] = f"{starters}{os.pathsep}{found['PATH']}"
    return found


def editable(environment: Path, project: Path) -> Iterator[Path]:
    """The project's packages and folders of packages in a Python installation, as by `pip -e`."""
    spelled = re.compile(rf"{re.escape(str(project))}(?![\w.-])[^'\"\n]*")
    sites = [site for pattern in _SITES for site in environment.glob(pattern)]
    for site in sites:
        with suppress(OSError):
            for name in filter(_POINTER.fullmatch, sorted(os.listdir(site))):
                with suppress(CanaryError):
                    for text in spelled.findall(files.read_text(site / name, files.MIB)):
                        yield Path(text.strip().removesuffix("/__init__.py"))


def workspaces(modules: Path, project: Path) -> Iterator[tuple[str, Path]]:
    """The project's own packages that a `node_modules` links to, each with its name there."""
    for link in (*modules.glob("*"), *modules.glob("@*/*"), *modules.glob(".bin/*")):
        if not link.is_symlink():
            continue
        target = Path(os.path.realpath(link))
        for folder in (target, *target.parents):
            if project not in folder.parents or "node_modules" in folder.relative_to(project).parts:
                break
            if os.path.isfile(folder / "package.json"):
                yield link.name, folder
                break


def standard_module_in(root: Path) -> Path | None:
    """PYTHONPATH, unlike an editable install, would put it before Python's own."""
    standard = Path(os.__file__).parent
    packages = [marker.parent for marker in root.glob("*/__init__.py")]
    for module in sorted([*root.glob("*.py"), *packages]):
        names = (f"{module.stem}.py", f"{module.stem}/__init__.py")
        if module.stem not in _NEVER_IMPORTED and any((standard / one).is_file() for one in names):
            return module
    return None


@cache
def import_roots(search_path: str, project: Path) -> list[Path]:
    """The project's folders from which its editable installs are imported."""
    programs = [Path(entry) for entry in search_path.split(os.pathsep) if os.path.isabs(entry)]
    environments = [folder.parent for folder in programs if _has_python(folder)][:1]
    environments += [project / ".venv", project / "venv"]
    roots = []
    for environment in dict.fromkeys(environments):
        for path in editable(environment, project):
            is_a_package = os.path.isfile(path / "__init__.py") or os.path.isfile(f"{path}.py")
            root = path.parent if is_a_package else path
            if root.is_relative_to(project) and not root.is_relative_to(environment / "src"):
                roots.append(root)
    return list(dict.fromkeys(roots))


def _has_python(folder: Path) -> bool:
    return any(os.path.exists(folder / name) for name in ("python", "python3", "python.exe"))
