"""A target's libraries, and programs for an older glibc."""

import re
import shutil

import pytest
from support import REPOSITORY, Project, copy_example, program, run
from support.catalogue import publish, sys_crate, write_case
from support.wine import windows_path

AARCH64 = "aarch64-unknown-linux-gnu"
ONE_PLATFORM = 'platforms = ["linux-x86_64"]\n'
WITH_EVERY_STD = '[tools]\nrust = { version = "1.93.1", always = true }\n'
OLD = ONE_PLATFORM + 'glibc = "2.17"\n'


def newest_glibc(path):
    needs = run([program("readelf"), "--wide", "--version-info", path]).stdout
    return max(map(int, re.findall(r"GLIBC_2\.(\d+)", needs)))


@pytest.mark.docker
def test_four_libraries_run_for_aarch64_on_a_machine_with_only_python_and_qemu(
    tmp_path, in_bare_container
):
    project = Project(
        shutil.copytree(REPOSITORY / "tests/projects/target-libraries", tmp_path / "p")
    )
    project.write("rust-toolchain.toml", '[toolchain]\nchannel = "1.93.1"')
    qemu = {program("qemu-aarch64-static"): "/usr/bin/qemu-aarch64-static:ro"}
    script = f"python3 -m nox -s run -- --target {AARCH64}"
    assert in_bare_container(project, script, "bare", qemu).stdout.splitlines() == [
        "on aarch64, built with SQLite 3 on x86_64",
        "SQLite: 2 rows",
        "OpenSSL: [ba, 78]",
        "cairo: ffff00ff",
        'D-Bus: "Ping"',
    ]


@pytest.mark.wine
def test_windows_builds_for_aarch64_linux_with_its_sqlite(project, wine):
    write_case(project, "sqlite")
    wine.nox("build", "--target", AARCH64, cwd=project.root)
    assert run_from_windows(wine, project, "app") == "called"


@pytest.mark.wine
@pytest.mark.long
def test_on_windows_every_route_works_for_linux_and_macos(sample, wine):
    here = {"cwd": sample.root, "env": {"CARGO_TARGET_DIR": "target"}}
    wine.nox("build", "--all-features", "--target", AARCH64, **here)
    said = run_from_windows(wine, sample, "targets").splitlines()
    assert said == ["C: 7.0", "C++: 42, caught in a thread", "CMake: found strdup", "bindgen: true"]

    others = ("--target=x86_64-unknown-linux-gnu", "--target=aarch64-apple-darwin")
    wine.nox("build", "--features", "cxx", *others, **here)
    built = sample.root / "target/x86_64-unknown-linux-gnu/debug/targets"
    built.chmod(0o755)
    assert run([built]).stdout.splitlines() == said[:2] and newest_glibc(built) <= 28
    assert (sample.root / "target/aarch64-apple-darwin/debug/targets").read_bytes()[
        :4
    ] == b"\xcf\xfa\xed\xfe"


def run_from_windows(wine, project, name):
    """Run under qemu what Windows has built, with the sysroot and libraries that it was linked with."""
    listed = wine.cli("list", "--json", "--target", AARCH64, cwd=project.root).stdout
    folders = [
        one
        for one in wine.tools.glob("tools/*")
        if windows_path(one).replace("\\", "\\\\") in listed
    ]
    (sysroot,) = (one for one in folders if one.name.startswith("sysroot-"))
    libraries = [one / "lib" for one in folders if one.name.startswith("libraries-")]
    path = ":".join(map(str, [*libraries, *sysroot.glob("gcc/*/*")]))
    built = project.root / f"target/{AARCH64}/debug/{name}"
    built.chmod(0o755)
    return run(
        [program("qemu-aarch64"), "-L", sysroot, "-E", f"LD_LIBRARY_PATH={path}", built]
    ).stdout.strip()


@pytest.mark.parametrize("triple", ["x86_64-unknown-linux-musl", "wasm32-wasip1"])
def test_where_no_package_exists_the_crates_own_copy_is_named_before_the_build(project, triple):
    project.crate("openssl-sys", folder="../openssl-sys", main=None, version="0.9.109")
    project.crate(more='[dependencies]\nopenssl-sys = { path = "../openssl-sys" }')
    said = project.cli("exec", "--target", triple, "--", "true").stderr
    assert f"there is no openssl (for openssl-sys 0.9.109) for the target {triple}" in said
    assert "`cargo add openssl-sys --features vendored`" in said


def test_a_listed_target_gets_its_libraries_and_leaves_this_machines_build_as_it_is(app):
    plain = app.env()
    app.configure(f'targets = ["{AARCH64}"]\n[tools]\ngcc-aarch64 = false')
    listed = app.env()
    assert listed["PKG_CONFIG_PATH"] == plain["PKG_CONFIG_PATH"]
    assert listed["PKG_CONFIG_PATH_aarch64_unknown_linux_gnu"].endswith("share/pkgconfig")
    assert app.nox("run").stdout == "1.5"


def test_a_lock_covers_a_listed_targets_libraries_beyond_its_platforms(app):
    app.configure(ONE_PLATFORM + f'targets = ["{AARCH64}"]')
    app.cli("lock")
    tools = app.cli("list", "--json", "--target", AARCH64, env={"NOX_NATIVE_LOCKED": 1}).stdout
    assert '"platform": "linux-aarch64"' in tools and '"missing": []' in tools


def test_a_lock_from_before_other_targets_gets_no_library_for_them(app):
    app.configure("[tools]\ngcc-aarch64 = false")
    app.write("nox-native.lock", "version = 1\nrecipes = 2\n")
    said = app.cli("list", "--target", AARCH64, env={"NOX_NATIVE_OFFLINE": 1}).stderr
    assert "dav1d (for dav1d-sys" in said and "the lock is older" in said


@pytest.mark.slow
def test_programs_need_no_newer_glibc_than_is_named_although_the_host_has_a_compiler(sample):
    built = sample.root / "target/debug/targets"
    sample.nox("build", "--features", "cxx")
    assert newest_glibc(built) > 28
    sample.configure(OLD)
    said = sample.nox("run", "--features", "cxx", env={"CC": "gcc", "CXX": "g++"})
    assert said.stdout == "C: 7.0\nC++: 42, caught in a thread\n" and "warning" not in said.stderr
    assert newest_glibc(built) <= 17


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.parametrize("target", [(), ("--target", AARCH64)], ids=["native", "aarch64"])
def test_a_library_is_chosen_for_that_glibc(project, real_tools, target):
    write_case(project, "sqlite")
    project.configure(OLD + WITH_EVERY_STD)
    assert project.nox("run", *target).stdout.strip() == "called"
    assert newest_glibc(next(project.root.glob("target/**/debug/app"))) <= 17


@pytest.mark.slow
@pytest.mark.long
def test_a_runtime_that_needs_a_newer_glibc_is_an_error(tmp_path, real_tools):
    checkout = copy_example(tmp_path / "app")
    checkout.configure(OLD)
    said = checkout.nox("build", "--features", "onnx-runtime", code=1).stderr
    assert re.search(r"of onnxruntime .* needs glibc 2\.2\d, but `glibc` is 2\.17", said)


def test_a_library_that_cannot_meet_the_glibc_is_an_error_that_names_it(
    project, server, host, library
):
    publish(server, "dav1d", "1.5", library("dav1d", "1.5"), depends=["__glibc >=2.28"])
    project.crate(more="[dependencies]\n" + sys_crate(project, "dav1d-sys", "dav1d"))
    project.configure(OLD + "[tools]\ngcc = false")
    said = project.cli("setup", code=1).stderr
    assert re.search(r"dav1d \(for dav1d-sys \S+\) cannot be had for glibc 2\.17", said)

    # This one is built here, and does not say what it needs.
    source = "#include <stdlib.h>\nvoid *grow(void) { return reallocarray(0, 1, 1); }\n"
    publish(server, "dav1d", "1.4", library("dav1d", "1.4", source=source))
    said = project.cli("setup", code=1).stderr
    assert "libdav1d.so.1 of dav1d 1.4" in said and "needs glibc 2.26, but `glibc` is 2.17" in said
    assert "since our compiler does not make them" in said
