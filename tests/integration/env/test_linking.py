"""Which copy of a library a program gets. The libraries are real but tiny, from a channel on loopback."""

import json
import shutil

import pytest
from support import run
from support.archives import tar
from support.catalogue import install_on_host, publish, sys_crate

ARM = "aarch64-unknown-linux-gnu"
ZLIB = {"module": "zlib", "soname": "libz.so.9"}  # Python itself loads the real libz.so.1
ZLIB_MAIN = """
extern "C" { fn z_version() -> *const std::ffi::c_char; }
fn main() {
    let zlib = unsafe { std::ffi::CStr::from_ptr(z_version()) }.to_str().unwrap();
    print!("{} {zlib}", dav1d_sys::version());
}"""
# Like the cc crate, this does not watch the compiler's own search path.
READS_HEADER = """
fn main() {
    let script = "echo '#include <dav1d.h>\nVERSION' | cc -E -P - | tail -n 1 >>$OUT_DIR/version";
    assert!(std::process::Command::new("sh").args(["-c", script]).status().unwrap().success());
    println!("cargo:rerun-if-changed=build.rs");
}"""
PRINTS_BOTH = """
fn main() { print!("{}{}", include_str!(concat!(env!("OUT_DIR"), "/version")), dav1d_sys::version()) }
"""


def emitting(*lines):
    return "fn main() {" + "".join(f'println!("cargo:{line}");' for line in lines) + "}"


def vendor(project, name):
    (project.root / "vendor").mkdir()
    code = f'const char *{name}_version(void) {{ return "vendored"; }}'
    run(["cc", "-fPIC", "-c", "-xc", "-", "-o", "vendor/a.o"], input=code, cwd=project.root)
    run(["ar", "rc", f"vendor/lib{name}.a", "vendor/a.o"], cwd=project.root)
    return project.root / "vendor"


@pytest.fixture
def brings_zlib(app, server, library):
    """The program also links zlib by name, which comes along with our dav1d."""
    zlib = library("z", "ours", **ZLIB)
    publish(server, "libzlib", "1.3", {"lib/libz.so.9": zlib.pop("lib/libz.so.9")})
    publish(server, "zlib", "1.3", zlib, ["libzlib"])
    dav1d = library("dav1d", "1.6")
    dav1d["lib/pkgconfig/dav1d.pc"] += "Requires.private: zlib >= 1.2\n"
    publish(server, "dav1d", "1.6", dav1d, ["libzlib"])
    app.crate(more=app.dependencies, main=ZLIB_MAIN)
    return app


@pytest.mark.parametrize("config", ["", '[tools.mine]\nconda = "dav1d"'])
def test_a_vendored_library_wins_over_one_that_came_along(brings_zlib, tmp_path, config):
    outside = shutil.move(vendor(brings_zlib, "z"), tmp_path / "outside")
    brings_zlib.configure(config)
    ours = brings_zlib.env()["LIBRARY_PATH"]  # as pkg-config would name it for dav1d
    searches = [f"rustc-link-search=native={folder}" for folder in (ours, outside)]
    brings_zlib.write("build.rs", emitting(*searches, "rustc-link-lib=z"))
    assert brings_zlib.nox("run").stdout == "1.6 vendored"


def test_one_that_came_along_serves_where_there_is_no_other(brings_zlib):
    brings_zlib.write("build.rs", emitting("rustc-link-lib=z"))
    assert brings_zlib.nox("run").stdout == "1.6 ours"


def test_a_crates_own_copy_wins_even_over_one_that_was_asked_for(app):
    app.write("build.rs", emitting(f"rustc-link-search=native={vendor(app, 'dav1d')}"))
    assert app.nox("run").stdout == "vendored"


@pytest.mark.parametrize("config", ["", '[tools.mine]\nconda = "dav1d"\n'])
def test_false_wins_over_a_library_that_came_along(brings_zlib, host, library, config):
    brings_zlib.configure(f"[tools]\nzlib = false\n{config}")
    brings_zlib.cli("exec", "pkg-config", "--exists", "zlib", code=1)
    brings_zlib.cli("exec", "pkg-config", "--cflags", "--libs", "dav1d")

    install_on_host(host, library("z", "the host's", **ZLIB))
    brings_zlib.write("build.rs", emitting("rustc-link-lib=z"))
    env = {"LIBRARY_PATH": host / "lib", "LD_LIBRARY_PATH": host / "lib"}
    assert brings_zlib.nox("run", env=env).stdout == "1.6 the host's"


@pytest.mark.parametrize("cargo", ["current", "nightly", "old"])
def test_after_a_library_changes_the_next_build_equals_a_clean_one(
    app, server, host, library, tmp_path, cargo
):
    def files(version):
        return library("dav1d", version) | {"include/dav1d.h": f"#define VERSION {version}\n"}

    env = dict.fromkeys(("LIBRARY_PATH", "LD_LIBRARY_PATH"), host / "lib")
    env["C_INCLUDE_PATH"] = host / "include"
    if cargo != "current":  # those cannot be told by the wrapper, and get another folder
        stated = {"nightly": "cargo 1.96.0-nightly", "old": "cargo 1.75.0"}[cargo]
        script = f'#!/bin/sh\n[ "$1" = --version ] && exec echo {stated}\nexec {shutil.which("cargo")} "$@"'
        app.write("../bin/cargo", script).chmod(0o755)
        env["PATH"] = f"{tmp_path / 'bin'}:{app.env()['PATH']}"
    install_on_host(host, files("1.3"))
    for version in ("1.6", "1.7"):
        publish(server, "dav1d", version, files(version))
    app.write("build.rs", READS_HEADER)
    app.write("src/main.rs", PRINTS_BOTH)
    for config, version in (("", "1.3"), ('"1.6"', "1.6"), ('"1.7"', "1.7"), ("", "1.3")):
        app.configure(config and f"[tools]\ndav1d = {config}")
        assert app.nox("run", env=env).stdout == f"{version}\n{version}"
    assert bool(list(app.root.glob("target/libs-*"))) == (cargo != "current")


def test_each_side_of_a_cross_build_gets_only_its_own_libraries(app, library, tmp_path):
    install_on_host(tmp_path / "arm pq", library("pq", "17", module="libpq"))
    app.configure(f'[tools]\nlibpq = {{ path = "{tmp_path}/arm pq" }}\ngcc-aarch64 = false')
    for_build_script = app.dependencies.replace("[dependencies]", "[build-dependencies]")
    app.crate(more=f"{for_build_script}[dependencies]\n{sys_crate(app, 'pq-sys', 'pq')}")
    app.write("build.rs", 'fn main() { panic!("linked {}", dav1d_sys::version()) }')

    tools = app.tools("--target", ARM)
    assert (tools["dav1d"]["target"], tools["libpq"]["target"]) == ("x86_64-unknown-linux-gnu", ARM)
    env = app.env("--target", ARM)
    assert not {"PKG_CONFIG_PATH", "C_INCLUDE_PATH", "LIBRARY_PATH", "LD_RUN_PATH"} & set(env)
    for name in ("PKG_CONFIG_PATH", "CFLAGS"):
        here, there = (
            env[f"{name}_x86_64_unknown_linux_gnu"],
            env[f"{name}_aarch64_unknown_linux_gnu"],
        )
        assert tools["dav1d"]["path"] in here and "arm pq" not in here
        assert "arm pq" in there and tools["dav1d"]["path"] not in there
    # The build script runs before anything is compiled for the target.
    app.crate(more=for_build_script)
    assert "linked 1.5" in app.nox("check", "--target", ARM, code=1).stderr


def test_every_target_is_planned_and_a_variable_that_cannot_serve_both_is_named(project, server):
    archive = tar({"lib/libonnxruntime.so": ""})
    project.crate("ort", folder="../ort", main=None, version="2.0.0-rc.10")
    project.crate(more='[dependencies]\nort = { path = "../ort" }')
    more = 'lib = "lib"\nenv = { ORT_DYLIB_PATH = "{root}/lib/libonnxruntime.so" }'
    project.configure(
        "[tools]\ngcc-aarch64 = false\n" + server.tool(archive, "onnxruntime", more=more)
    )
    targets = ("--target", ARM, "--target", "x86_64-unknown-linux-gnu")
    listed = json.loads(project.cli("list", "--json", *targets).stdout)["tools"]
    assert [tool["platform"] for tool in listed] == ["linux-aarch64", "linux-x86_64"]
    said = project.cli("env", *targets).stderr
    assert "ORT_DYLIB_PATH" in said and f"so only {ARM} is served" in said


def test_a_build_sees_exactly_its_own_libraries(app, server, library):
    publish(server, "x264", "164", library("x264", "164"))
    optional = sys_crate(app, "x264-sys", "x264").replace(" }", ", optional = true }")
    app.write("Cargo.toml", (app.root / "Cargo.toml").read_text() + optional)
    app.cli("setup")
    offline = {"NOX_NATIVE_OFFLINE": "1"}
    app.cli("exec", "pkg-config", "--exists", "x264", env=offline, code=1)
    app.cli("exec", "--features=x264-sys", "pkg-config", "--exists", "x264", env=offline)

    # One generated config serves every feature, so then sessions have its libraries too.
    app.cli("cargo-config")
    run(["cargo", "build"], cwd=app.root)
    assert "Compiling" not in app.nox("build").stderr
    app.cli("exec", "pkg-config", "--exists", "x264")
