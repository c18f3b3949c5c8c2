"""Real builds with our GCC and our Rust."""

import hashlib
import re
import shutil
import zipfile

import pytest
from support import CACHE, Project, copy_example, program, run

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_tools")]

AARCH64 = "aarch64-unknown-linux-gnu"
INFERENCE = "ONNX Runtime: [303.0, 348.0, 483.0, 528.0]"
HERMETIC = {"NOX_NATIVE_HERMETIC": 1}
OURS = 'platforms = ["linux-x86_64"]\n[tools]\ngcc = { always = true }\n'
THREADS = """\
#include <iostream>
#include <thread>
int main() {
#pragma omp single
  std::thread([] { std::cout << "ran"; }).join();
}
"""


def seen_by_every_route(flag):
    routes = [f"{route}: gcc 14, glibc 2.28, flag {flag}" for route in ("cc", "cxx")]
    routes += [f"{route}: gcc 14, glibc 2.28, flag {flag}" for route in ("cmake", "autotools")]
    return [*routes, "bindgen: gcc 14, glibc 2.28"]


def dynamic_section(path):
    return run([program("readelf"), "--wide", "--dynamic", "--version-info", path]).stdout


@pytest.mark.long
def test_a_hermetic_build_takes_nothing_from_a_hostile_host(every_route, hostile_host):
    flags = f"-DUSERS_FLAG=7 -I{hostile_host}"
    done = every_route.nox("run", env={"CFLAGS": flags, "CXXFLAGS": flags})
    assert done.stdout.splitlines() == seen_by_every_route(flag=7)

    needs = dynamic_section(every_route.root / "target/debug/compilers")
    assert "PATH" not in needs and "libstdc++" not in needs
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", needs))) <= 28


@pytest.mark.long
def test_the_example_built_for_aarch64_computes_under_qemu(tmp_path):
    program("qemu-aarch64")
    checkout = copy_example(tmp_path / "app")
    checkout.configure('platforms = ["linux-x86_64"]\nhermetic = true')
    done = checkout.nox("run", "--target", AARCH64, "--features", "onnx-runtime")
    assert INFERENCE in done.stdout
    header = run([program("readelf"), "-h", checkout.root / f"target/{AARCH64}/debug/inference"])
    assert "AArch64" in header.stdout


@pytest.mark.long
def test_every_route_agrees_on_the_cross_compiler(every_route, hostile_host):
    program("qemu-aarch64")
    said = every_route.nox("run", "--target", AARCH64).stdout
    assert said.splitlines() == seen_by_every_route(flag=0)


@pytest.mark.long
def test_our_rust_builds_for_wasm32(project):
    project.crate()
    project.configure('platforms = ["linux-x86_64"]\nhermetic = true')
    project.nox("build", "--target", "wasm32-unknown-unknown")
    module = project.root / "target/wasm32-unknown-unknown/debug/app.wasm"
    assert module.read_bytes().startswith(b"\0asm")


def test_a_project_with_no_rust_builds_on_a_hostile_host(tmp_path, hostile_host):
    checkout = copy_example(tmp_path / "app", "cmake")
    script = "cmake -G Ninja -B build && cmake --build build && build/greeting"
    said = checkout.cli("exec", "sh", "-c", script, env=HERMETIC).stdout
    assert "GNU 14.3.0" in said and "built with CMake" in said


@pytest.mark.parametrize("flag", ["-fopenmp", "-fsanitize=undefined", "-flto"])
def test_programs_need_none_of_the_compilers_libraries(project, flag):
    project.configure(OURS)
    project.write("main.cpp", THREADS)
    project.cli("exec", "c++", flag, "main.cpp", "-o", "main")
    assert run(["env", "-i", project.root / "main"]).stdout == "ran"
    assert not re.search(r"PATH|lib(stdc\+\+|gomp|ubsan)", dynamic_section(project.root / "main"))


def test_plain_cargo_gets_our_compiler_and_rebuilds_nothing(project, host_programs):
    host_programs("cc", "c++", "gcc", "ld", "ar")
    main = 'extern "C" { fn gcc() -> i32; }\nfn main() { print!("{}", unsafe { gcc() }) }'
    project.crate(more='[build-dependencies]\ncc = "1"', main=main)
    project.write("gcc.c", "int gcc(void) { return __GNUC__; }")
    project.write("build.rs", 'fn main() { cc::Build::new().file("gcc.c").compile("a"); }')
    project.configure('platforms = ["linux-x86_64"]')
    project.cli("cargo-config")
    assert run(["cargo", "run"], cwd=project.root).stdout == "14"
    assert "Compiling" not in project.nox("build").stderr


@pytest.mark.long
def test_a_hermetic_wheel_is_manylinux_2_28_and_names_no_folder_of_ours(tmp_path, hostile_host):
    checkout = copy_example(tmp_path / "app")
    checkout.nox("wheel", "--features", "onnx-runtime", env=HERMETIC)
    (path,) = checkout.root.glob("dist/*.whl")
    assert path.name.endswith("manylinux_2_28_x86_64.whl")
    with zipfile.ZipFile(path) as wheel:
        names = [name for name in wheel.namelist() if "/sboms/" not in name]
        contents = b"".join(map(wheel.read, names))
    for folder in (CACHE, tmp_path, ".cargo/registry"):
        assert str(folder).encode() not in contents
    assert b"libstdc++.so" not in contents


@pytest.mark.long
def test_two_hermetic_release_builds_are_the_same_bytes(tmp_path, real_tools):
    first = copy_example(tmp_path / "first")
    first.configure('platforms = ["linux-x86_64"]\nhermetic = true')
    first.cli("setup", "--features", "onnx-runtime")
    second = Project(shutil.copytree(first.root, tmp_path / "somewhere else/second"))
    elsewhere = {"NOX_NATIVE_HOME": tmp_path / "other tools", "CARGO_HOME": tmp_path / "crates"}

    digests = []
    for checkout, env in ((first, {}), (second, elsewhere)):
        checkout.nox("build", "--release", "--features", "onnx-runtime", env=env)
        files = [
            checkout.root / "target/release" / name for name in ("inference", "libinference.so")
        ]
        digests.append([hashlib.sha256(file.read_bytes()).hexdigest() for file in files])
    assert digests[0] == digests[1]
