"""One small real case of each thing that the README promises of a hermetic build."""

import os
import re
import shutil
import zipfile

import pytest
from support import CACHE, Project, program, run

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_tools", "hostile_host")]

AARCH64 = "aarch64-unknown-linux-gnu"
SOURCE = """\
#include <cstdio>
#include <gnu/libc-version.h>
#include <string>
extern "C" void report() {
  std::printf("%s: gcc %d, glibc 2.%d\\n", std::string(__FILE__).c_str(), __GNUC__, __GLIBC_MINOR__);
}
"""
BUILD = """
fn main() {
    let source = std::env::current_dir().unwrap().join("report.cpp");
    cc::Build::new().cpp(true).file(source).compile("report");
}
"""
MAIN = """
extern "C" { fn report(); }
fn main() { println!("{} on {}", file!(), std::env::consts::ARCH); unsafe { report() } }
"""


@pytest.fixture
def small(project):
    """A program in Rust and C++, both of which name their source files."""
    project.crate(more='[build-dependencies]\ncc = "1"', main=MAIN)
    project.write("build.rs", BUILD)
    project.write("report.cpp", SOURCE)
    project.configure('platforms = ["linux-x86_64"]\nhermetic = true')
    return project


def test_two_release_builds_are_the_same_bytes_wherever_they_are_made(small, real_tools, tmp_path):
    assert small.nox("run", "--release").stdout.endswith("gcc 14, glibc 2.28\n")

    second = Project(tmp_path / "somewhere else/second")
    shutil.copytree(small.root, second.root, ignore=lambda *_: ["target"], dirs_exist_ok=True)
    for tool in small.tools().values():
        copy = tmp_path / "other tools" / os.path.relpath(tool["path"], real_tools)
        shutil.copytree(tool["path"], copy, symlinks=True)
    elsewhere = {"NOX_NATIVE_HOME": tmp_path / "other tools", "CARGO_HOME": tmp_path / "crates"}
    second.nox("build", "--release", env=elsewhere)
    first_bytes, second_bytes = (
        (checkout.root / "target/release/app").read_bytes() for checkout in (small, second)
    )
    assert first_bytes == second_bytes


def test_a_build_for_aarch64_runs_under_qemu(small):
    program("qemu-aarch64")
    said = small.nox("run", "--target", AARCH64).stdout
    assert said.startswith("src/main.rs on aarch64\n") and said.endswith("gcc 14, glibc 2.28\n")


def test_a_wheel_suits_manylinux_2_28_and_names_no_folder_of_ours(small, tmp_path):
    small.nox("wheel")
    (path,) = small.root.glob("dist/*.whl")
    assert min(map(int, re.findall(r"manylinux_2_(\d+)_x86_64", path.name))) <= 28
    with zipfile.ZipFile(path) as wheel:
        contents = b"".join(wheel.read(name) for name in wheel.namelist() if "/sboms/" not in name)
        wheel.extractall(tmp_path / "unpacked")
    for unwanted in (CACHE, tmp_path, ".cargo/registry", "libstdc++.so"):
        assert os.fsencode(unwanted) not in contents
    (app,) = tmp_path.glob("unpacked/*.data/scripts/app")
    app.chmod(0o755)
    assert run(["env", "-i", app]).stdout.endswith("gcc 14, glibc 2.28\n")
