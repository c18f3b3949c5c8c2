"""Whose copy a build gets. The libraries are real but tiny, and come from a channel on loopback."""

import json
import os
import tomllib
import zipfile

import pytest
from support import run
from support.archives import script, tar
from support.catalogue import install_on_host, publish, sys_crate

DECLARED = """
[features]
v1_4 = []
[build-dependencies]
system-deps = { path = "../system-deps" }
[package.metadata.system-deps]
dav1d = { version = "1.0", v1_4 = { version = "1.4" } }
absent = { version = "1", optional = true }
"""


def listed(project, *arguments, **options):
    return json.loads(project.cli("list", "--json", *arguments, **options).stdout)


def locked(project):
    tools = tomllib.loads((project.root / "nox-native.lock").read_text()).get("tool", [])
    return {(tool["name"], tool["version"], tool["platform"]) for tool in tools}


def run_alone(project):
    return run(["env", "-i", project.root / "target/debug/app"]).stdout


def codes(project, **options):
    findings = json.loads(project.cli("doctor", "--json", **options).stdout)["findings"]
    return {finding["code"]: finding for finding in findings}


def test_a_library_that_the_host_lacks_is_supplied_and_the_program_starts_by_itself(app, home):
    app.nox("build")
    assert run_alone(app) == "1.5"
    env = app.env()
    assert str(home) not in env.get("LD_LIBRARY_PATH", "") + env["PATH"]
    (root,) = home.glob("tools/libraries-*")
    assert not (root / "bin").exists() and not (root / "share/doc").exists()
    assert {entry for entry in locked(app) if entry[0] == "dav1d"} == {
        ("dav1d", "1.5", "linux-x86_64")
    }
    assert app.tools()["dav1d"]["needed_by"] == ["dav1d-sys 1.0.0"]
    assert "no problem found" in app.cli("doctor").stdout


def test_a_machine_that_has_everything_asks_for_nothing_and_changes_nothing(
    app, server, host, library
):
    install_on_host(host, library("dav1d", "1.3"))
    assert set(app.env()) <= {"PATH", "NOX_NATIVE_ACTIVE"}
    assert "the host has dav1d" in app.cli("setup").stderr
    (copy,) = listed(app)["from_host"]
    assert (copy["name"], copy["version"]) == ("dav1d", "1.3")
    assert ["dav1d", "1.3", "host"] in [
        line.split()[:3] for line in app.cli("list").stdout.splitlines()
    ]
    assert server.requests == []


def test_a_warm_command_runs_no_probe_and_still_notices_the_host_changing(app, host, library):
    verbose = {"NOX_NATIVE_VERBOSE": "1"}
    assert "PKG_CONFIG_PATH" in app.env()
    said = app.cli("env", "--json", env=verbose).stderr
    assert "using the cached environment" in said and "running" not in said
    install_on_host(host, library("dav1d", "1.3"))
    assert "PKG_CONFIG_PATH" not in app.env()
    (host / "lib/pkgconfig/dav1d.pc").unlink()
    assert "PKG_CONFIG_PATH" in app.env()


def test_a_crate_outside_the_catalogue_is_served_by_what_it_declares(app, host, library):
    app.crate("system-deps", folder="../system-deps", main=None)
    line = sys_crate(app, "other-sys", "dav1d", more=DECLARED)
    app.crate(
        more=f"[dependencies]\n{line}", main='fn main() { print!("{}", other_sys::version()); }'
    )
    install_on_host(host, library("dav1d", "1.3"))
    assert [copy["name"] for copy in listed(app, "--no-default-features")["from_host"]] == ["dav1d"]
    said = app.nox("build", "--features=other-sys/v1_4").stderr
    assert "the host's dav1d is 1.3, but other-sys 1.0.0 needs >=1.4, so ours is used" in said
    assert run_alone(app) == "1.5"
    assert listed(app)["unknown_crates"] == []


def test_ours_is_linked_although_another_crate_names_the_hosts_folder(app, host, library):
    install_on_host(host, library("dav1d", "1.3", soname="libdav1d.so.0"))
    app.configure('[tools]\ndav1d = "default"')
    app.write("build.rs", f'fn main() {{ println!("cargo:rustc-link-search=native={host}/lib"); }}')
    app.nox("build")
    assert run_alone(app) == "1.5"


def test_native_crates_that_we_know_nothing_about_are_named(project, server):
    project.crate("odd-sys", 'links = "odd"\n', "../odd-sys", main=None)
    project.write("../odd-sys/build.rs", "fn main() {}")
    project.crate(
        more='[dependencies]\nodd-sys = { path = "../odd-sys" }\nlibz-sys = "1"\nlibsystemd-sys = "0.9"'
    )
    assert {crate["name"] for crate in listed(project)["unknown_crates"]} == {
        "odd-sys",
        "libsystemd-sys",
    }
    assert "odd-sys 0.1.0 links odd" in project.cli("list").stdout
    assert "needs no tools" not in project.cli("setup", "--no-default-features").stderr
    assert "crate-not-known" in codes(project)


@pytest.mark.parametrize("setting", ["dav1d = false", 'dav1d = { platforms = ["macos-arm64"] }'])
def test_it_can_be_left_to_the_host(app, server, setting):
    app.configure(f"[tools]\n{setting}")
    assert "PKG_CONFIG_PATH" not in app.env() and server.requests == []


def test_listing_it_asks_for_ours_and_a_path_for_the_users_own(
    app, server, host, library, tmp_path
):
    install_on_host(host, library("dav1d", "1.3"))
    publish(server, "dav1d", "1.4", library("dav1d", "1.4"))
    app.configure('[tools]\ndav1d = "1.4"')
    assert app.nox("run").stdout == "1.4"
    install_on_host(tmp_path / "my copy", library("dav1d", "1.2"))
    app.write("nox-native.local.toml", f'[tools]\ndav1d = {{ path = "{tmp_path}/my copy/lib" }}')
    assert app.nox("run").stdout == "1.2"


def test_a_feature_or_variable_that_gives_the_crate_its_own_copy_cancels_the_need(
    project, server, host
):
    line = sys_crate(project, "hdf5-sys", "hdf5", more="[features]\nstatic = []")
    project.crate(more=f"[dependencies]\n{line}")
    assert listed(project, "--features=hdf5-sys/static")["missing"] == []
    assert (
        listed(project, env={"HDF5_DIR": "/opt/mine"})["from_host"][0]["found_by"]
        == "your HDF5_DIR"
    )
    assert server.requests == []


def test_a_program_gets_onto_path_without_the_others_of_its_packages(project, server):
    server.conda("helper", "1", {"bin/helper": script("helper")})
    server.conda("capnproto", "1.2", {"bin/capnp": script("our capnp")}, ["helper"])
    project.crate("capnpc", folder="../capnpc", main=None)
    project.crate(more='[build-dependencies]\ncapnpc = { path = "../capnpc" }')
    project.write(
        "build.rs", 'fn main() { std::process::Command::new("capnp").output().unwrap(); }'
    )
    project.configure("[tools]\ncapnp = { always = true }")
    assert project.cli("exec", "capnp").stdout == "our capnp\n"
    project.cli("exec", "helper", code=127)
    project.cli("cargo-config")
    run(["cargo", "build"], cwd=project.root)


def test_a_released_definition_under_a_catalogued_name_is_still_always_installed(project, server):
    server.conda("nasm", "2.16", {"bin/nasm": script("nasm"), "bin/ndisasm": script("ndisasm")})
    project.crate()
    project.configure('[tools.nasm]\nconda = "nasm"')
    assert project.cli("exec", "ndisasm").stdout == "ndisasm\n"
    assert "PKG_CONFIG_PATH" not in project.env()


def test_a_users_archive_that_shows_builds_its_libraries_is_not_hidden_by_ours(
    app, server, library
):
    env = 'lib = "lib"\nenv = { LIBRARY_PATH = "{root}/lib" }'
    app.configure(server.tool(tar(library("dav1d", "1.1")), "mine", more=env))
    assert app.nox("run").stdout == "1.1"
    assert "dav1d (for dav1d-sys 1.0.0) is left to your tool mine" in app.cli("list").stderr


def test_libraries_share_one_folder_and_one_build_of_what_they_both_use(app, server, library, home):
    for version in ("1", "2"):
        publish(server, "common", version, library("common", version))
    publish(server, "dav1d", "1.6", library("dav1d", "1.6"), ["common"])
    publish(server, "x264", "164", library("x264", "164"), ["common <2"])
    optional = sys_crate(app, "x264-sys", "x264").replace(" }", ", optional = true }")
    app.crate(
        more=app.dependencies + optional, main='fn main() { print!("{}", dav1d_sys::version()); }'
    )
    app.cli("setup")
    (root,) = home.glob("tools/libraries-*")
    assert "Version: 1\n" in (root / "lib/pkgconfig/common.pc").read_text()
    # A build with fewer features uses the packages that `setup` installed.
    assert app.nox("run", env={"NOX_NATIVE_OFFLINE": "1"}).stdout == "1.6"
    assert len(list(home.glob("packages/common-*"))) == 1


def test_a_library_of_the_hosts_gives_way_when_ours_brings_it(app, server, host, library):
    publish(server, "x264", "164", library("x264", "164"))
    publish(server, "dav1d", "1.6", library("dav1d", "1.6"), ["x264"])
    install_on_host(host, library("x264", "150"))
    app.crate(more=app.dependencies + sys_crate(app, "x264-sys", "x264"))
    assert listed(app)["from_host"] == [] and app.tools()["x264"]["version"] == "164"


def test_a_users_conda_library_is_found_and_runs_at_the_version_that_was_linked(
    project, server, host, library, tmp_path, monkeypatch
):
    monkeypatch.setenv("NOX_NATIVE_HOME", str(tmp_path / "Zoë's tools"))
    for version in ("1", "2"):
        publish(server, "common", version, library("common", version))
    publish(server, "mine", "2.0", library("mine", "2.0"), ["common"])
    publish(server, "other", "1.0", library("other", "1.0"), ["common <2"])
    install_on_host(host, library("mine", "1.0"))
    project.configure('[tools.mine]\nconda = "mine"\n[tools.other]\nconda = "other"')
    line = sys_crate(project, "mine-sys", "mine")
    project.crate(
        more=f"[dependencies]\n{line}", main='fn main() { print!("{}", mine_sys::version()); }'
    )
    assert "warning" not in project.nox("build").stderr
    assert (
        run([project.root / "target/debug/app"], env={"LD_LIBRARY_PATH": host / "lib"}).stdout
        == "2.0"
    )
    assert "LD_LIBRARY_PATH" not in project.env()
    assert "common-2" not in (project.root / "nox-native.lock").read_text()

    project.write(
        "main.c", "#include <mine.h>\n#include <stdio.h>\nint main() { puts(mine_version()); }"
    )
    project.cli(
        "exec",
        "sh",
        "-c",
        'eval "cc main.c $(pkg-config --cflags --libs mine)"',
        env={"LC_ALL": "C"},
    )
    assert run(["env", "-i", project.root / "a.out"]).stdout == "2.0\n"

    project.configure('[tools.mine]\nconda = "mine"\nlibrary = false')
    assert "PKG_CONFIG_PATH" not in project.env()


def test_plain_cargo_an_activated_shell_doctests_and_prune(app, home):
    app.write(
        "src/lib.rs",
        '/// ```\n/// assert_eq!(dav1d_sys::version(), "1.5");\n/// ```\npub fn f() {}',
    )
    activated = app.cli("env", "--shell=sh").stdout + "\ncargo test -q --doc"
    assert "1 passed" in run(["sh", "-ec", activated], cwd=app.root).stdout
    app.cli("cargo-config")
    assert run(["cargo", "run", "-q"], cwd=app.root).stdout == "1.5"
    assert "1 passed" in run(["cargo", "test", "-q", "--doc"], cwd=app.root).stdout

    app.cli("prune", "--older-than=0d")
    assert run_alone(app) == "1.5"
    (app.root / ".cargo/nox-native.toml").unlink()
    app.cli("prune", "--older-than=0d")
    assert not [*home.glob("tools/*"), *home.glob("package*/*")]


def test_c_that_goes_through_the_users_wrapper_gets_none_of_rusts_flags(app, tmp_path):
    cache = app.write("../sccache", '#!/bin/sh\nexec "$@"\n')
    cache.chmod(0o755)
    wrapper = app.env(env={"RUSTC_WRAPPER": cache})["RUSTC_WRAPPER"]
    assert run([wrapper, "echo", "-c", "a.c"]).stdout == "-c a.c\n"


def test_a_build_for_another_machine_gets_none_of_this_ones_libraries(app, host, library):
    install_on_host(host, library("dav1d", "1.5"))
    assert app.tools("--target=aarch64-unknown-linux-gnu")["dav1d"]["platform"] == "linux-aarch64"
    (entry,) = listed(app, "--target=x86_64-unknown-linux-musl")["not_supplied"]
    assert entry["name"] == "dav1d"


def test_a_library_that_has_gone_is_put_back(app, home):
    app.nox("build")
    next(home.glob("tools/libraries-*/lib/libdav1d.so.1")).unlink()
    assert app.nox("run").stdout == "1.5"


def test_the_lock_covers_every_platform_whatever_this_machine_has(app, host, library):
    install_on_host(host, library("dav1d", "1.3"))
    app.crate(
        more=app.dependencies
        + sys_crate(app, "pam-sys", "pam")
        + sys_crate(app, "x264-sys", "x264")
    )
    said = app.cli("lock", env={"NOX_NATIVE_PYPI_INDEX": None}).stderr
    assert len({entry for entry in locked(app) if entry[0] == "dav1d"}) == 4
    assert "not locked for macos-arm64: x264 (for x264-sys 1.0.0)" in said
    assert "`brew install x264`" in said and "`apt install libpam0g-dev`" in said
    assert "macos-arm64: pam" not in said
    app.cli("lock", env={"NOX_NATIVE_LOCKED": "1"})


def test_a_locked_run_goes_on_when_the_lock_lacks_a_library(app, server, host, library):
    install_on_host(host, library("dav1d", "1.3"))
    app.env()
    (host / "lib/pkgconfig/dav1d.pc").unlink()
    said = app.cli("exec", "true", env={"NOX_NATIVE_LOCKED": "1"}).stderr
    assert "dav1d-sys 1.0.0" in said and "run `nox -s lock`" in said
    assert server.requests == []


def test_package_lists_are_fetched_again_only_when_they_have_changed(app, server, library, home):
    app.cli("list")
    app.cli("list")
    assert server.unchanged == ["/conda/noarch/repodata.json"]
    publish(server, "dav1d", "1.6", library("dav1d", "1.6"))
    assert app.tools()["dav1d"]["version"] == "1.6"
    for path in home.glob("package-lists/noarch-*[!n]"):
        path.write_text("damaged")
    assert app.tools()["dav1d"]["version"] == "1.6"


def test_crates_that_need_clashing_versions_are_both_named(project, server, host, library):
    for version in ("1.12", "1.14"):
        publish(server, "lua", version.replace("1.1", "5."), library("lua", version))
    publish(server, "dav1d", "1.5", library("dav1d", "1.5"), ["lua <5.4"])
    lines = sys_crate(project, "dav1d-sys", "dav1d")
    lines += sys_crate(project, "mlua-sys", "lua", more="[features]\nlua51 = []\nlua54 = []")
    project.crate(more=f"[dependencies]\n{lines}")
    said = project.cli("setup", "--features=mlua-sys/lua54", code=1).stderr
    assert "dav1d (for dav1d-sys 1.0.0) goes together with lua ==5.4.* (for mlua-sys 1.0.0)" in said
    assert "update the older crate" in said and "apt install libdav1d" in said
    said = project.cli("setup", "--features=mlua-sys/lua54,mlua-sys/lua51", code=1).stderr
    assert "mlua-sys 1.0.0 needs ==5.1.*; mlua-sys 1.0.0 needs ==5.4.*" in said


def test_with_no_network_the_crate_and_the_hosts_package_are_named(app, server):
    no_network = {"PIP_RETRIES": "0"}
    server.faults = [503] * 100
    said = app.cli("exec", "true", env=no_network).stderr  # cargo may yet find a way
    assert "dav1d (for dav1d-sys 1.0.0)" in said and "apt install libdav1d-dev" in said
    app.cli("setup", env=no_network, code=1)
    assert codes(app, env=no_network, code=1)["dev-package-missing"]["severity"] == "error"

    server.faults = []
    app.cli("lock", env={"NOX_NATIVE_PYPI_INDEX": None})
    for env in ({"NOX_NATIVE_OFFLINE": "1"}, no_network):
        server.faults = [503] * 100
        said = app.cli("exec", "true", env=env, code=1).stderr
        assert "dav1d-sys 1.0.0 needs dav1d 1.5" in said and "apt install libdav1d-dev" in said
    server.faults = []
    assert app.nox("run").stdout == "1.5"


def test_a_large_download_waits_for_its_feature_and_is_named_before_it_starts(
    project, server, host
):
    server.conda("llvmdev", "20.1", {"bin/llvm-config": script("20.1")})
    for name in ("zlib", "zstd", "libxml2-devel"):
        server.conda(name, "1", {f"include/{name}.h": ""})
    listing = json.loads(server.files["/conda/noarch/repodata.json"])
    listing["packages.conda"]["llvmdev-20.1-0.conda"]["size"] = 10**9
    server.files["/conda/noarch/repodata.json"] = json.dumps(listing).encode()
    line = sys_crate(project, "llvm-sys", "llvm", "201.0.0").replace(" }", ", optional = true }")
    project.crate(more=f"[dependencies]\n{line}")
    assert "name its feature" in project.cli("setup").stderr and server.requests == []
    said = project.cli("setup", "--features=llvm-sys").stderr
    assert "1.0 GB" in said and "large download is for llvm-sys 201.0.0" in said
    assert "apt install llvm-20-dev" in said


def test_a_wheel_bundles_it_with_its_licence_and_no_path_of_ours(app, real_tools, tmp_path):
    app.nox("wheel", "--profile=dev", env={"NOX_NATIVE_PYPI_INDEX": None})
    (wheel,) = app.root.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert members["app-0.1.0.dist-info/licenses/dav1d/COPYING"] == b"of dav1d"
    (bundled,) = (data for name, data in members.items() if name.startswith("app.libs/libdav1d"))
    assert b"//etc/dav1d\0" in bundled
    assert [name for name, data in members.items() if os.fsencode(real_tools) in data] == []
