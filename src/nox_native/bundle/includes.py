"""Find the project's own files that `[bundle] include` names."""

from __future__ import annotations

from pathlib import Path

from nox_native.base.errors import UsageError
from nox_native.project.config import LOCAL_FILE
from nox_native.project.discovery import Project


def find(project: Project, out: Path) -> dict[str, Path]:
    """List the files by their places, which are the same in the project and in the bundle."""
    found = {}
    real_root, real_out = project.root.resolve(), out.resolve()
    for pattern in project.config.bundle.include:
        paths: list[Path] = []
        for match in project.root.glob(pattern):
            paths += match.rglob("*") if match.is_dir() else [match]
        paths = [path for path in paths if path.is_file()]
        if pattern != LOCAL_FILE:  # which may hold secrets
            paths = [path for path in paths if path.name != LOCAL_FILE]
        if real_out != real_root and real_out.is_relative_to(real_root):  # earlier bundles
            paths = [path for path in paths if not path.resolve().is_relative_to(real_out)]
        if not paths:
            problem = (
                f"`include` under [bundle] has {pattern!r}, which matches no file in {project.root}"
            )
            raise UsageError(problem, "correct it, or make that file first")
        for path in sorted(paths):
            if not path.resolve().is_relative_to(real_root):
                problem = (
                    f"{path} leads out of the project, to {path.resolve()}, so it is not shipped"
                )
                raise UsageError(problem, "replace the symlink with a copy")
            found[path.relative_to(project.root).as_posix()] = path
    return found
