"""Released versions of nox-native, from this repository's history."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile

from support import CACHE, REPOSITORY, as_another_user, program, run, unavailable


def variables_for(commit):
    """The variables under which `python -m nox_native` is a release, with its own dependencies."""
    folder = CACHE / "releases" / f"{commit}-{sys.implementation.cache_tag}"
    if not folder.exists():
        _install(commit, folder)
    variables = {"PYTHONPATH": folder}
    code = "import nox_native; print(nox_native.__file__)"
    assert run([sys.executable, "-c", code], env=variables).stdout.startswith(str(folder))
    return variables


def _install(commit, folder):
    archive = subprocess.run(
        [program("git"), "archive", commit], cwd=REPOSITORY, capture_output=True
    )
    if archive.returncode:
        unavailable(f"this checkout's history lacks {commit}")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
            tar.extractall(f"{scratch}/source", filter="data")
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-compile"]
        run([*pip, "--target", f"{scratch}/installed", f"{scratch}/source"])
        if not folder.exists():  # another worker may have been quicker
            os.rename(f"{scratch}/installed", folder)


def run_read_only(project, home, *arguments, env):
    """Run `nox-native ARGUMENTS` as a user who cannot write to the toolchain directory."""
    run(["chmod", "-R", "a-w", home])
    try:
        command = [*as_another_user(), sys.executable, "-m", "nox_native", *arguments]
        return run(command, cwd=project.root, env=env).stdout
    finally:
        run(["chmod", "-R", "u+w", home])
