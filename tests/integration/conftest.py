import shutil
import sys
import sysconfig
import zipfile

import pytest
from support import CACHE, REPOSITORY, Project, program, run, unavailable
from support.archives import script, tar
from support.catalogue import library_files, publish, sys_crate
from support.docker import run_in
from support.server import Server
from support.wine import FOR_WINDOWS, Wine

HOST_PROGRAMS = (
    *("cargo", "rustc", "rustdoc", "cargo-fmt", "rustfmt", "cargo-clippy", "clippy-driver"),
    "pkg-config",
    *("cc", "c++", "gcc", "g++", "ld", "ar", "nm", "objcopy", "ranlib", "readelf", "strip"),
)


@pytest.fixture(scope="session", autouse=True)
def _rust_and_compiler(_own_home, tmp_path_factory):
    """A machine that lacks these gets ours once, and the tests then treat them as its own."""
    lacking = [name for name in HOST_PROGRAMS if not shutil.which(name)]
    with pytest.MonkeyPatch.context() as patch:
        if not {"cargo", "cc"}.isdisjoint(lacking):
            env = Project(REPOSITORY).env("--no-default-features")
            links = tmp_path_factory.mktemp("host-programs")
            for name in lacking:
                if ours := shutil.which(name, path=env["PATH"]):
                    (links / name).symlink_to(ours)
            patch.setenv("PATH", str(links), prepend=":")
        yield


@pytest.fixture
def project(tmp_path):
    """A folder with the two-line noxfile."""
    return Project(tmp_path / "project")


@pytest.fixture
def real_tools(monkeypatch):
    """Use the toolchain directory that all tests share, so that real tools are downloaded once. Never damage it."""
    monkeypatch.setenv("NOX_NATIVE_HOME", str(CACHE / "home"))
    return CACHE / "home"


@pytest.fixture
def example(real_tools, monkeypatch):
    """This repository, whose noxfile builds examples/inference. Build output is shared; change no file."""
    monkeypatch.setenv("CARGO_TARGET_DIR", str(CACHE / "target"))
    monkeypatch.setenv("NOX_NATIVE_LOCKED", "1")
    return Project(REPOSITORY)


@pytest.fixture
def server(monkeypatch):
    """A real HTTP server on loopback, which is also the package index and the conda mirror."""
    with Server() as running:
        monkeypatch.setenv("NOX_NATIVE_PYPI_INDEX", f"{running.url}/simple")
        monkeypatch.setenv("NOX_NATIVE_CONDA_MIRROR", f"{running.url}/conda")
        yield running


@pytest.fixture
def small_protoc(server, tmp_path):
    """The config of a tiny protoc, which sets PROTOC_HOME; and, beside the project, a crate that calls for it."""
    Project(tmp_path / "prost").crate("prost-build", main=None)
    archive = tar({"bin/protoc": script("ours")})
    return server.tool(archive, "protoc", "protoc.tgz", more='env = { PROTOC_HOME = "{root}" }')


@pytest.fixture(scope="session")
def wine():
    if not (CACHE / "wine" / "env.sh").exists():
        unavailable("Wine is not set up: run ci/wine/bootstrap.sh")
    return Wine(CACHE / "wine")


@pytest.fixture(scope="module")
def stale(wine, tmp_path_factory):
    """Wine, with an old ONNX Runtime in System32."""
    folder, dll = tmp_path_factory.mktemp("old"), wine.system32 / "onnxruntime.dll"
    run(
        [
            sys.executable,
            "-m",
            "pip",
            "download",
            "-q",
            "--dest",
            folder,
            *FOR_WINDOWS,
            "onnxruntime==1.20.1",
        ]
    )
    dll.write_bytes(
        zipfile.Path(next(folder.iterdir()), "onnxruntime/capi/onnxruntime.dll").read_bytes()
    )
    yield wine
    dll.unlink()


@pytest.fixture
def host(tmp_path, monkeypatch):
    """The only folder in which this machine's pkg-config looks. It starts empty."""
    program("pkg-config")
    (tmp_path / "host/lib/pkgconfig").mkdir(parents=True)
    monkeypatch.setenv("PKG_CONFIG_LIBDIR", str(tmp_path / "host/lib/pkgconfig"))
    monkeypatch.delenv("PKG_CONFIG_PATH", raising=False)
    return tmp_path / "host"


@pytest.fixture
def library(tmp_path):
    return lambda *arguments, **options: library_files(tmp_path / "built", *arguments, **options)


@pytest.fixture
def app(project, server, host, library):
    """A program that prints the version of dav1d, which the channel has and the host lacks."""
    extras = {"bin/dav1d": "#!/bin/sh", "share/doc/dav1d/README": "long"}
    publish(server, "dav1d", "1.5", library("dav1d", "1.5") | extras)
    project.dependencies = "[dependencies]\n" + sys_crate(project, "dav1d-sys", "dav1d")
    project.crate(
        more=project.dependencies, main='fn main() { print!("{}", dav1d_sys::version()); }'
    )
    return project


@pytest.fixture(scope="session")
def in_bare_container(worker_id):
    """Runs a script in a project, on a machine that has only Python, this checkout, and by default g++.

    To save time, Python's packages are this machine's, and downloads and build output are kept.
    """
    if sys.version_info[:2] != (3, 11):
        unavailable("the container's Python 3.11 cannot use this Python's packages")
    kept = CACHE / "catalogue"
    mounts = {
        REPOSITORY: "/checkout:ro",
        sysconfig.get_path("purelib"): "/packages:ro",
        kept / "cargo": "/root/.cargo",
        kept / "home": "/tools",
        kept / worker_id: "/target",
    }
    env = {
        "PYTHONPATH": "/checkout/src:/packages",
        "PYTHONPYCACHEPREFIX": "/target/pycache",
        "NOX_NATIVE_HOME": "/tools",
        "CARGO_TARGET_DIR": "/target",
        "TERM": "xterm",  # the ncurses crate starts a terminal while it builds
        "CARGO_PROFILE_DEV_DEBUG": "false",
    }
    prelude = 'if command -v cargo make pkg-config; then exit 1; fi\nnn() { python3 -m nox_native "$@"; }\n'

    def run_script(project, script, image="cxx", more_mounts=(), **options):
        everything = {**mounts, project.root: "/app", **dict(more_mounts)}
        return run_in(
            image, prelude + script, mounts=everything, env=env, workdir="/app", **options
        )

    return run_script
