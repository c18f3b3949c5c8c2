"""Any release, standard library and component of Rust, from a channel and a release server on loopback."""

import shutil
import socket
import threading

import pytest
from support import program, run
from support.archives import script
from support.releases import variables_for
from support.rust_server import HOST, of_this_machines_rust, pack

DATE = "2026-03-01"
AARCH64 = "aarch64-unknown-linux-gnu"
RISCV = "riscv32imc-unknown-none-elf"
WASM = "wasm32-unknown-unknown"
OURS = 'platforms = ["linux-x86_64"]\n[tools]\nrust = { always = true }\n'
LOCKED_OFFLINE = {"NOX_NATIVE_LOCKED": 1, "NOX_NATIVE_OFFLINE": 1}


def tiny_compiler(says):
    """Scripts that pass on to this machine's Rust."""
    programs = {
        f"bin/{name}": run([program("rustup"), "which", name]).stdout.strip()
        for name in ("cargo", "rustc")
    }
    return {name: f'#!/bin/sh\nexec "{path}" "$@"\n' for name, path in programs.items()} | {
        "lib/version": says
    }


def std(triple, says):
    return {f"lib/rustlib/{triple}/lib/part": f"{says}\n"}


@pytest.fixture
def app(project, server, rust_server, tmp_path):
    """A project that uses our Rust, with helpers that publish tiny releases."""

    def on_conda(version, *triples):
        server.conda("rust", version, tiny_compiler(f"conda {version}\n"))
        for triple in (HOST, *triples):
            server.conda(f"rust-std-{triple}", version, std(triple, f"conda {triple}"))

    def on_server(channel, date, version, *triples):
        folder, compiler = (
            tmp_path / "packed" / channel / date,
            tiny_compiler(f"server {version} {date}\n"),
        )
        files = {("rust-std", one): std(one, f"server {one}") for one in (HOST, *triples)}
        files["cargo", HOST] = {"bin/cargo": compiler.pop("bin/cargo")}
        files["rustc", HOST] = compiler
        files["miri-preview", HOST] = {"bin/miri": script(f"miri of {date}")}
        files["rust-src", "*"] = {"lib/rustlib/src/rust/library/lib.rs": ""}
        archives = {
            key: pack(folder / "-".join(key), key[0], members) for key, members in files.items()
        }
        rust_server.release(channel, date, version, archives, lacking=[("rust-docs", HOST)])

    def parts(*flags, **options):
        show = 'cd "$(dirname "$(command -v rustc)")/../lib"; cat version rustlib/*/lib/part'
        return project.cli("exec", *flags, "--", "sh", "-c", show, **options).stdout.splitlines()

    project.crate()
    project.configure(OURS)
    project.on_conda, project.on_server, project.parts = on_conda, on_server, parts
    project.pin = lambda keys: project.write("rust-toolchain.toml", f"[toolchain]\n{keys}")
    return project


@pytest.mark.slow
def test_a_dated_beta_installs_and_builds_from_a_server_that_rustup_takes_too(
    project, rust_server, tmp_path
):
    archives = of_this_machines_rust()
    archives["rust-std", RISCV] = pack(tmp_path / "riscv", f"rust-std-{RISCV}", std(RISCV, "added"))
    rust_server.release("beta", DATE, "1.95.0-beta.3", archives)
    project.crate(main='fn main() { print!("{}", env!("CARGO")) }')
    project.write("rust-toolchain.toml", f'[toolchain]\nchannel = "beta-{DATE}"')
    project.configure(OURS)
    assert "/nox-native/tools/rust-" in project.nox("run").stdout
    lock = (project.root / "nox-native.lock").read_text()
    assert f'channel = "beta-{DATE}"' in lock and "127.0.0.1" not in lock
    project.nox("run", env=LOCKED_OFFLINE)

    project.configure('platforms = ["linux-x86_64"]')
    rustups = {"RUSTUP_HOME": tmp_path / "rustup"}
    install = ["toolchain", "install", f"beta-{DATE}", "--profile=minimal", "--no-self-update"]
    run([program("rustup"), *install], env=rustups)
    said = project.cli("exec", "--target", RISCV, "--", "true", env=rustups).stderr
    assert "rustup target add" in said and "warning" not in said
    assert (
        next(tmp_path.glob(f"rustup/toolchains/beta-*/lib/rustlib/{RISCV}/lib/part")).read_text()
        == "added\n"
    )


def test_a_release_that_conda_forge_lacks_comes_from_the_server(app):
    app.on_conda("1.80.0")
    app.on_server("1.97", DATE, "1.97.1", RISCV)
    app.pin('channel = "1.97"')
    assert app.parts("--target", RISCV) == [
        f"server 1.97.1 {DATE}",
        f"server {RISCV}",
        f"server {HOST}",
    ]
    assert app.tools()["rust"]["publisher"] == "The Rust Project"


def test_a_target_keeps_the_version_and_downloads_only_its_standard_library(
    app, server, rust_server
):
    app.on_conda("1.80.0", WASM)
    app.on_conda("1.80.1")
    app.on_server("1.80.1", DATE, "1.80.1", WASM)
    app.pin('channel = "1.80"')
    assert app.parts() == ["conda 1.80.1", f"conda {HOST}"] and not rust_server.requests
    server.requests.clear()
    assert app.parts("--target", WASM) == ["conda 1.80.1", f"server {WASM}", f"conda {HOST}"]
    assert rust_server.downloads == [f"rust-std-1.80.1-{WASM}.tar.zst"]
    assert not [path for path, _ in server.downloads if path.endswith(".conda")]


def test_listed_targets_and_components_are_locked_and_there_for_every_command(app, home):
    app.on_server("nightly", DATE, "1.97.0-nightly", RISCV, WASM)
    app.pin(
        f'channel = "nightly"\ntargets = ["{WASM}"]\ncomponents = ["miri", "rust-src", "clippy"]'
    )
    app.configure(f'targets = ["{RISCV}"]\n{OURS}')
    app.cli("lock")
    home.rename(home.with_name("earlier"))
    app.on_server("nightly", "2026-03-02", "1.97.0-nightly", RISCV, WASM)
    app.cli("setup", env={"NOX_NATIVE_LOCKED": 1})
    stds = [f"server {triple}" for triple in (RISCV, WASM, HOST)]
    assert app.parts(env=LOCKED_OFFLINE) == [f"server 1.97.0-nightly {DATE}", *stds]
    assert app.cli("exec", "miri", env=LOCKED_OFFLINE).stdout == f"miri of {DATE}\n"
    assert list(home.glob("tools/rust-*/lib/rustlib/src/rust/library/lib.rs"))

    app.cli("lock", "rust")
    assert app.parts()[0] == "server 1.97.0-nightly 2026-03-02"


def test_a_part_that_is_added_later_is_of_the_locked_nightly(app):
    app.on_server("nightly", DATE, "1.97.0-nightly", WASM)
    app.configure(OURS.replace("always", 'version = "nightly", always'))
    app.parts()
    app.on_server("nightly", "2026-03-02", "1.97.0-nightly")
    assert app.parts("--target", WASM)[:2] == [f"server 1.97.0-nightly {DATE}", f"server {WASM}"]


def test_a_part_that_the_release_lacks_is_named_and_the_rest_is_installed(app):
    app.on_server("beta", DATE, "1.96.0-beta.1", WASM)
    app.pin(f'channel = "beta"\ntargets = ["{WASM}"]\ncomponents = ["rust-docs"]')
    assert f"has no rust-docs for {HOST}" in app.cli("setup", code=1).stderr
    assert f"server {WASM}" in app.parts()


def test_an_archive_that_differs_from_the_manifest_is_refused(app, tmp_path):
    app.on_server("beta", DATE, "1.96.0-beta.1")
    app.pin('channel = "beta"')
    path = tmp_path / "packed/beta" / DATE / f"cargo-{HOST}"
    path.write_bytes(path.read_bytes()[::-1])
    assert "has the wrong hash" in app.cli("setup", code=1).stderr


@pytest.mark.parametrize("content", ["<html>Log in</html>", "", '[pkg.rust]\nversion = "../../x"'])
def test_a_page_in_place_of_the_manifest_is_named(app, rust_server, content):
    (rust_server.dist / "channel-rust-beta.toml").write_text(content)
    app.pin('channel = "beta"')
    assert "is not the manifest of a Rust release" in app.cli("setup", code=1).stderr


def test_offline_the_server_is_not_asked_and_a_proxy_is_used(app, server, rust_server):
    app.on_server("beta", DATE, "1.96.0-beta.1")
    app.pin('channel = "beta"')
    assert "NOX_NATIVE_OFFLINE" in app.cli("setup", code=1, env={"NOX_NATIVE_OFFLINE": 1}).stderr
    app.cli("setup", code=1, env={"HTTP_PROXY": server.url, "NO_PROXY": None, "no_proxy": None})
    assert ("/dist/channel-rust-beta.toml", 0) in server.downloads and not rust_server.requests


@pytest.fixture
def dead_server(monkeypatch):
    """A server that hangs up on every request, and counts them."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        calls = []

        def hang_up():
            while connection := listener.accept()[0]:
                with connection:
                    if not connection.recv(1):
                        return
                    calls.append(1)

        thread = threading.Thread(target=hang_up, daemon=True)
        thread.start()
        monkeypatch.setenv("RUSTUP_DIST_SERVER", f"http://127.0.0.1:{listener.getsockname()[1]}")
        yield calls
        socket.create_connection(listener.getsockname()).close()
        thread.join()


def test_without_the_server_a_release_with_the_target_serves_unless_one_is_pinned(app, dead_server):
    app.on_conda("1.80.0", WASM)
    app.on_conda("1.80.1")
    app.pin('channel = "1.80.1"')
    app.cli("lock")
    said = app.cli("setup", "--target", WASM, code=1).stderr
    assert f"there is no rust-std-{WASM} for Rust 1.80.1" in said and len(dead_server) == 2

    (app.root / "rust-toolchain.toml").unlink()
    assert "this build gets Rust 1.80.0" in app.cli("setup", "--target", WASM).stderr
    assert app.parts("--target", WASM, env=LOCKED_OFFLINE)[:2] == ["conda 1.80.0", f"conda {WASM}"]
    assert app.parts()[0] == "conda 1.80.1"


def test_a_release_that_no_source_has_is_answered_with_a_way_on(app):
    app.on_conda("1.80.0")
    app.pin('channel = "1.199.0"')
    said = app.cli("setup", code=1).stderr
    assert (
        "the newest there are 1.80.0" in said and "channel-rust-1.199.0.toml does not exist" in said
    )
    assert 'rust = "1.95.0"' in said


def test_a_released_lock_and_store_with_a_lowered_rust_still_serve_offline(app):
    app.on_conda("1.80.1")
    app.on_conda("1.80.0", AARCH64)
    app.configure(
        'platforms = ["linux-x86_64"]\nhermetic = true\n[tools]\ngcc = false\ngcc-aarch64 = false'
    )
    app.pin(f'channel = "1.80"\ncomponents = ["rust-src"]\ntargets = ["{WASM}"]')
    released = variables_for("0dba88b")
    before = [app.parts(env=released), app.parts("--target", AARCH64, env=released)]
    assert [parts[0] for parts in before] == ["conda 1.80.1", "conda 1.80.0"]
    lock = (app.root / "nox-native.lock").read_bytes()
    assert [
        app.parts(env=LOCKED_OFFLINE),
        app.parts("--target", AARCH64, env=LOCKED_OFFLINE),
    ] == before
    assert (app.root / "nox-native.lock").read_bytes() == lock


def test_rust_version_takes_ours_where_the_hosts_is_older(app):
    app.on_conda("1.999.0")
    app.configure('platforms = ["linux-x86_64"]')
    app.crate(more='rust-version = "1.60"')
    assert "rust" not in app.tools()
    app.crate(more='rust-version = "1.999"')
    assert app.parts()[0] == "conda 1.999.0"
    assert app.tools()["rust"]["needed_by"] == ["`rust-version`"]


def test_our_rust_has_the_standard_librarys_source(app, server):
    app.on_conda("1.90.0")
    server.conda("rust-src", "1.90.0", {"lib/rustlib/src/rust/library/lib.rs": "source"})
    app.pin('channel = "1.90"\ncomponents = ["rust-src", "rust-analyzer"]')
    show = 'cat "$(dirname "$(command -v rustc)")/../lib/rustlib/src/rust/library/lib.rs"'
    done = app.cli("exec", "--", "sh", "-c", show)
    assert done.stdout == "source" and "warning" not in done.stderr


def test_the_locked_compiler_is_downloaded_along_with_rust(app, server, home, tmp_path):
    seen = tmp_path / "seen"
    files = tiny_compiler("")
    files["bin/cargo"] = files["bin/cargo"].replace("exec", f'ls "{home}/tools" >> "{seen}"\nexec')
    server.conda("rust", "1.80.0", files)
    server.conda(f"rust-std-{HOST}", "1.80.0", std(HOST, ""))
    names = ("x86_64-conda-linux-gnu-gcc", "x86_64-conda-linux-gnu-g++", "make", "pkgconf")
    server.conda("gxx_impl_linux-64", "9.1.0", {f"bin/{name}": script(name) for name in names})
    for name, version in (("sysroot_linux-64", "2.28"), ("make", "4"), ("pkgconf", "2")):
        server.conda(name, version, {f"share/{name}": ""})
    tools = 'rust = { version = "1.80", always = true }\ngcc = { version = "9", always = true }'
    app.configure(f'platforms = ["linux-x86_64"]\n[tools]\n{tools}')
    app.cli("lock")
    assert not list(home.glob("tools/gcc-*"))

    shutil.rmtree(home)
    seen.unlink()
    app.cli("setup")
    assert seen.read_text().startswith("gcc-")
