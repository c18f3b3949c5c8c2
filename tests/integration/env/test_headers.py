"""Which C++ headers the real libclang gets."""

import pytest
from support import program

pytestmark = pytest.mark.usefixtures("real_tools")


def test_they_are_those_of_the_builds_compiler(project, tmp_path):
    """doctor parses as bindgen does. This compiler's <vector> is in no folder that libclang knows."""
    project.crate("autocxx-engine", folder="engine", main=None, version="0.30.0")
    project.crate(more='[dependencies]\nautocxx-engine = { path = "engine" }\n')
    project.configure('platforms = ["linux-x86_64"]\n[tools]\nllvm = { always = true }\n')
    project.cli("setup")
    for header in ("vector", "string", "memory", "cstddef", "cstdint"):
        project.write(f"my gcc/include/c++/14/{header}", "#error the headers of my compiler\n")
    folder = project.root / "my gcc/include/c++/14"
    compiler = project.write(
        "my gcc/c++", f'#!/bin/sh\nexec {program("c++")} -isystem "{folder}" "$@"\n'
    )
    compiler.chmod(0o755)

    assert "my compiler" not in project.cli("doctor").stdout
    said = project.cli("doctor", env={"CXX": compiler}, code=1).stdout
    assert "the headers of my compiler" in said
