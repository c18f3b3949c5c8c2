import os
import shutil

import pytest
from support import REPOSITORY, Project

FAILS = '#!/bin/sh\necho "the host\'s ${0##*/} was run" >&2\nexit 1\n'


@pytest.fixture
def host_programs(tmp_path, monkeypatch):
    """Puts scripts in front of this machine's programs. By default they fail."""
    folder = tmp_path / "host-programs"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)

    def replace(*names, script=FAILS):
        for name in names:
            (folder / name).write_text(script)
            (folder / name).chmod(0o755)
        return folder

    return replace


@pytest.fixture
def hostile_host(host_programs, monkeypatch):
    """A machine on which every build tool fails, and whose variables lead to those tools."""
    names = ("cc", "c++", "gcc", "g++", "ld", "ar", "as", "make", "pkg-config", "cargo", "rustc")
    folder = host_programs(*names)
    (folder / "stdio.h").write_text("#error the host's header was read\n")
    for variable, name in {"CC": "cc", "CXX": "c++", "AR": "ar", "RUSTC": "rustc"}.items():
        monkeypatch.setenv(variable, str(folder / name))
    monkeypatch.setenv("CC_x86_64-unknown-linux-gnu", str(folder / "cc"))
    monkeypatch.setenv("CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER", str(folder / "cc"))
    monkeypatch.setenv("CPATH", str(folder))
    return folder


@pytest.fixture
def every_route(tmp_path, real_tools):
    """A crate that compiles through cc, cxx, CMake, autotools and bindgen, and says with what."""
    shutil.copytree(REPOSITORY / "tests/projects/compilers", tmp_path / "every route")
    project = Project(tmp_path / "every route")
    project.configure('platforms = ["linux-x86_64"]\nhermetic = true')
    return project
