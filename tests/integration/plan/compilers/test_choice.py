"""Whose compiler and Rust a build gets. Nothing is installed here."""

import json
import shutil

import pytest
from support import Project, program, run, unavailable

AARCH64 = "aarch64-unknown-linux-gnu"
SUCCEEDS = "#!/bin/sh\n"


@pytest.fixture
def app(project, host_programs):
    """A Rust project on a machine whose compilers work."""
    host_programs("cc", "c++", script=SUCCEEDS)
    project.crate()
    project.configure('platforms = ["linux-x86_64"]')
    return project


def listed(project, *arguments, **options):
    return json.loads(project.cli("list", "--json", *arguments, **options).stdout)


def depend_on(project, name):
    Project(project.root.parent / name).crate(name, main=None)
    project.crate(more=f'[dependencies]\n{name} = {{ path = "../{name}" }}')


def test_a_working_compiler_is_left_alone(app):
    assert app.tools() == {}
    assert not [name for name in app.env() if name.startswith(("CC", "CXX", "CARGO_TARGET"))]


def test_ours_stands_in_for_one_that_fails(app, host_programs):
    host_programs("cc")
    assert app.tools()["gcc"]["needed_by"] == ["this machine, which has no working cc"]


def test_a_failing_cxx_matters_only_to_crates_that_need_it(app, host_programs):
    host_programs("c++")
    assert app.tools() == {}
    depend_on(app, "cxx")
    assert app.tools()["gcc"]["needed_by"] == ["this machine, which has no working c++"]


@pytest.mark.parametrize(
    ("file", "text", "env"),
    [
        (".cargo/config.toml", '[target.x86_64-unknown-linux-gnu]\nlinker = "clang"', {}),
        (".cargo/config.toml", "", {"RUSTFLAGS": "-C linker=clang"}),
        (".cargo/config.toml", "", {"CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER": "clang"}),
        ("nox-native.toml", "[tools]\ngcc = false", {}),
    ],
)
def test_the_users_choice_stands(app, host_programs, file, text, env):
    host_programs("cc")
    host_programs("clang", script=SUCCEEDS)
    app.write(file, text)
    assert app.tools(env=env) == {}


def test_a_project_with_no_rust_gets_ours_only_with_a_build_system(project, host_programs):
    host_programs("cc", "c++")
    project.configure('[tools]\nprotoc = "default"')
    assert set(project.tools()) == {"protoc"}
    project.configure('[tools]\ncmake = "default"')
    assert set(project.tools()) == {"cmake", "gcc"}


def test_a_locked_run_with_an_older_lock_goes_on_and_warns(app, host_programs):
    app.write("nox-native.lock", "version = 1\n")
    host_programs("cc")
    done = app.cli("exec", "echo", "ran", env={"NOX_NATIVE_LOCKED": 1})
    assert done.stdout == "ran\n"
    assert "no working cc" in done.stderr and "nox -s lock" in done.stderr


def test_doctor_names_a_cross_compiler_that_the_lock_lacks(app, host_programs):
    app.write("nox-native.lock", "version = 1\n")
    host_programs("aarch64-linux-gnu-gcc")
    arguments = ("doctor", "--json", "--target", AARCH64)
    said = app.cli(*arguments, env={"NOX_NATIVE_LOCKED": 1}, code=None).stdout
    fixes = {found["code"]: found["fix"] for found in json.loads(said)["findings"]}
    assert f"nox -s lock -- --target {AARCH64}" in fixes["cross-compiler-missing"]


def test_the_users_own_gcc_is_named_to_every_route(app, host_programs):
    folder = host_programs("gcc-13", "g++-13", script=SUCCEEDS)
    app.configure(f'[tools]\ngcc = {{ path = "{folder}/gcc-13" }}')
    env = app.env()
    assert env["CC_x86_64_unknown_linux_gnu"] == f"{folder}/gcc-13"
    assert env["CXX_x86_64_unknown_linux_gnu"] == f"{folder}/g++-13"
    assert env["CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER"] == f"{folder}/gcc-13"


@pytest.mark.parametrize(
    ("config", "variable", "expected"),
    [("true", None, True), ("false", "1", True), ("true", "0", False), ("false", None, False)],
)
def test_the_variable_overrides_the_key(app, config, variable, expected):
    app.configure(f"hermetic = {config}")
    said = listed(app, env={"NOX_NATIVE_HERMETIC": variable})
    assert said["hermetic"] is expected
    assert {tool["name"] for tool in said["tools"]} == ({"rust", "gcc"} if expected else set())
    assert bool(said["still_the_hosts"]) is expected


def test_list_and_doctor_say_what_is_still_the_hosts(app):
    app.configure("hermetic = true\n[tools]\ngcc = false")
    for command in ("list", "doctor"):
        said = app.cli(command, env={"CFLAGS": "-O1"}, code=None).stdout
        assert "still the host's: the C and C++ compiler, and the linker" in said
        assert "still the host's: the flags in your CFLAGS" in said


def test_rustups_pinned_toolchain_counts_as_locked(app):
    installed = run([program("rustup"), "toolchain", "list"]).stdout.split()
    versions = [name.partition("-")[0] for name in installed if name[0].isdigit()]
    if not versions:
        pytest.skip("rustup has no toolchain that is named by its version")
    app.configure("hermetic = true")
    app.write("rust-toolchain.toml", f'[toolchain]\nchannel = "{versions[0]}"')
    assert set(app.tools()) == {"gcc"}
    app.write("rust-toolchain.toml", '[toolchain]\nchannel = "stable"')
    assert set(app.tools()) == {"gcc", "rust"}


def test_a_cross_build_gets_the_hosts_cross_compiler_or_ours(app, host_programs):
    folder = host_programs("aarch64-linux-gnu-gcc")
    assert set(app.tools("--target", AARCH64)) == {"gcc-aarch64"}
    host_programs("aarch64-linux-gnu-gcc", script=SUCCEEDS)
    linker = app.env("--target", AARCH64)["CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER"]
    assert linker == f"{folder}/aarch64-linux-gnu-gcc"


def test_a_target_that_rustup_lacks_is_answered_with_the_command(app):
    if not shutil.which("rustup"):
        unavailable("no rustup here")
    toolchain = run(["rustup", "show", "active-toolchain"], cwd=app.root).stdout.split()[0]
    target = "riscv32imc-unknown-none-elf"
    command = f"`rustup target add --toolchain {toolchain} {target}`"
    assert command in app.nox("check", "--target", target, code=1).stderr
    assert command in app.cli("doctor", "--target", target, code=1).stdout


def test_a_lock_keeps_the_targets_that_it_was_told_of(app):
    app.cli("lock", "--target", AARCH64)
    app.cli("lock")
    assert 'name = "gcc-aarch64"' in (app.root / "nox-native.lock").read_text()
