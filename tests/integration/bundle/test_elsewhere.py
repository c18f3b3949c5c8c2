"""Bundles of real libraries, used where there is no toolchain and no network."""

import os
import re
import shutil
import sys

import pytest
from support import CACHE, Project, program, run
from support.bundles import made, read_sbom, snapshot
from support.docker import run_in
from support.wine import OUR_RUST, TRIPLE, windows_path

from nox_native.binaries.reader import read_binary

AARCH64 = "aarch64-unknown-linux-gnu"
ONLY_LINUX = 'platforms = ["linux-x86_64"]\n'
RESULT = "ONNX Runtime: [303.0, 348.0, 483.0, 528.0]"
# As a host would. With winmode=0, Python leaves Windows' usual search order alone.
LOAD_PLUGIN = "import ctypes, sys; ctypes.CDLL(sys.argv[1], winmode=0).report()"


def in_new_container(archive, script, mounts=()):
    """Unpack an archive into `/a b`, and run a script in `/`. Returns its lines."""
    unpack = 'mkdir "/a b" && tar -xf /bundle.tar.gz -C "/a b" --strip-components=1\n'
    everything = {archive: "/bundle.tar.gz:ro", **dict(mounts)}
    return run_in("bare", unpack + script, mounts=everything, network=False).stdout.splitlines()


@pytest.mark.docker
def test_libraries_find_their_data_and_the_systems_certificates(shipped, real_tools):
    shipped.configure(ONLY_LINUX)
    done = shipped.nox("bundle", "--features=postgres,magic,fonts,tls")
    folder, archive = made(done)
    script = f"""
    export CERTIFICATE=/etc/ssl/certs/ISRG_Root_X1.pem
    "/a b/bin/shipped"
    python3 -c '{LOAD_PLUGIN}' "/a b/lib/libplugin.so"
    """
    lines = [
        "fonts: /a b/etc/fonts/fonts.conf",
        "magic: application/pdf",
        "postgres: shop",
        "tls: true",
    ]
    assert in_new_container(archive, script) == lines * 2

    store = os.fsencode(real_tools)
    assert [name for name in snapshot(folder) if store in (folder / name).read_bytes()] == []
    components, edges = read_sbom((folder / "sbom.cdx.json").read_text())
    assert "krb5" in edges["libpq"] and "pq-sys" in edges["shipped"] and "cc" not in components
    assert components["libpq"]["licenses"][0]["license"]["id"] == "PostgreSQL"
    assert components["pq-sys"]["hashes"] and (folder / "licenses/libpq/COPYRIGHT").is_file()
    assert "copyleft licences:\n  keyutils" in done.stderr


@pytest.mark.docker
@pytest.mark.long
def test_proj_finds_its_database(shipped):
    shipped.configure(ONLY_LINUX + '[tools]\nproj = { conda = "proj" }')
    _, archive = made(shipped.nox("bundle", "--features=proj", "--bins"))
    assert in_new_container(archive, '"/a b/bin/shipped"') == ["proj: WGS 84"]


@pytest.mark.docker
@pytest.mark.long
def test_the_example_infers(example, tmp_path):
    _, archive = made(
        example.nox("bundle", "--features=onnx-runtime", "--profile=dev", "--out", tmp_path)
    )
    assert RESULT in in_new_container(archive, 'ORT_DYLIB_PATH=/stale "/a b/bin/inference"')


@pytest.mark.slow
@pytest.mark.long
def test_tensorrt_rtx_is_carried_only_on_request_and_unchanged(shipped):
    tools = '[tools]\ntensorrt-rtx = { version = "1.6", always = true }\n'
    shipped.configure(ONLY_LINUX + tools)
    folder, _ = made(shipped.cli("bundle"))
    assert not list(folder.rglob("*tensorrt*"))
    assert "libtensorrt_rtx.so.1.6.1" in (folder / "SYSTEM-REQUIREMENTS.txt").read_text()

    shipped.configure(ONLY_LINUX + tools + '[bundle]\nredistribute = ["tensorrt-rtx"]')
    done = shipped.cli("bundle")
    carried = snapshot(made(done)[0] / "lib")
    del carried["libplugin.so"]
    assert carried == snapshot(shipped.root / shipped.tools()["tensorrt-rtx"]["path"] / "lib")
    assert "makers' own terms" in done.stderr


@pytest.mark.docker
@pytest.mark.long
def test_an_aarch64_bundle_runs_under_qemu(shipped):
    shipped.configure(ONLY_LINUX + OUR_RUST)
    arguments = ("--features=sqlite", f"--target={AARCH64}")
    _, archive = made(shipped.nox("bundle", *arguments))
    glibc = shipped.env(*arguments)["QEMU_LD_PREFIX"]
    mounts = {program("qemu-aarch64-static"): "/qemu:ro", glibc: "/glibc:ro"}
    assert in_new_container(archive, '/qemu -L /glibc "/a b/bin/shipped"', mounts) == ["sqlite: 3"]


@pytest.mark.slow
@pytest.mark.long
def test_a_macos_bundle_names_its_libraries_from_its_own_folder(shipped):
    shipped.configure(OUR_RUST)
    done = shipped.nox("bundle", "--features=archive", "--target=aarch64-apple-darwin")
    folder, _ = made(done)
    assert "nothing was started" in done.stderr and (folder / "lib/libarchive.13.dylib").is_file()
    assert read_binary(folder / "bin/shipped").rpath == ("@loader_path/../lib",)
    assert read_binary(folder / "lib/libplugin.dylib").own_name == "@rpath/libplugin.dylib"


def check_on_windows(wine, archive, place, lines):
    shutil.unpack_archive(archive, place)
    (folder,) = place.iterdir()
    assert wine.run(folder / "shipped.exe").stdout.splitlines() == lines
    loaded = wine.run("python", "-c", LOAD_PLUGIN, windows_path(folder / "plugin.dll"))
    assert loaded.stdout.splitlines() == lines
    return folder


@pytest.mark.wine
def test_on_windows_a_program_and_a_plug_in_get_their_own_dlls(shipped, stale, tmp_path):
    """ort refuses the ONNX Runtime in System32. libarchive imports DLLs that import further ones."""
    shipped.configure(OUR_RUST)
    _, archive = made(stale.cross("bundle", "--features=archive,onnx", cwd=shipped.root))
    folder = check_on_windows(stale, archive, tmp_path / "a b", ["archive: 3", "onnx: true"])
    assert not list(folder.glob("*140*.dll"))
    assert "Visual C++ Redistributable" in (folder / "SYSTEM-REQUIREMENTS.txt").read_text()


@pytest.mark.wine
@pytest.mark.long
@pytest.mark.parametrize("built_on", ["linux", "windows"])
def test_the_visual_cpp_runtime_is_carried_on_request(shipped, stale, tmp_path, built_on):
    shipped.configure(OUR_RUST + '[bundle]\nredistribute = ["msvc-runtime"]')
    session = stale.cross if built_on == "linux" else stale.nox
    here = {"cwd": shipped.root, "env": {"CARGO_TARGET_DIR": "target"}}
    session("bundle", "--features=onnx", **here)
    (archive,) = shipped.root.glob(f"dist/*-{TRIPLE}.zip")
    folder = check_on_windows(stale, archive, tmp_path / "a b", ["onnx: true"])
    assert (folder / "msvcp140.dll").is_file()
    assert "Redistributable" not in (folder / "SYSTEM-REQUIREMENTS.txt").read_text()


@pytest.mark.wine
@pytest.mark.long
def test_windows_bundles_for_linux(shipped, wine, tmp_path):
    here = {"cwd": shipped.root, "env": {"CARGO_TARGET_DIR": "target"}}
    wine.nox("bundle", "--features=sqlite,onnx", "--target=x86_64-unknown-linux-gnu", **here)
    run(["tar", "-xf", *shipped.root.glob("dist/*.tar.gz"), "-C", tmp_path, "--strip-components=1"])
    assert run(["env", "-i", tmp_path / "bin/shipped"]).stdout == "onnx: true\nsqlite: 3\n"


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.parametrize(
    "arguments",
    [["--features=magic,fonts,postgres"], ["--features=sqlite", f"--target={TRIPLE}", "--no-run"]],
)
def test_two_hermetic_bundles_have_the_same_bytes(shipped, tmp_path, arguments):
    """The checkouts and the toolchain directories both differ, also in length."""
    shipped.configure("hermetic = true\n" + OUR_RUST)
    own_target = {"CARGO_TARGET_DIR": None}
    folder, archive = made(shipped.cli("bundle", *arguments, env=own_target))
    ignore = shutil.ignore_patterns("target", "dist")
    other = Project(shutil.copytree(shipped.root, tmp_path / "another checkout", ignore=ignore))
    env = {**own_target, "NOX_NATIVE_HOME": CACHE / "a-second-toolchain-directory"}
    others_folder, others_archive = made(other.cli("bundle", *arguments, env=env))
    assert snapshot(folder) == snapshot(others_folder)
    assert archive.read_bytes() == others_archive.read_bytes()


@pytest.mark.docker
@pytest.mark.large
def test_every_library_of_the_cuda_bundle_resolves(shipped, tmp_path):
    shipped.configure(ONLY_LINUX)
    folder, _ = made(shipped.nox("bundle", "--features=cuda"))
    provider = read_binary(folder / "lib/libonnxruntime_providers_cuda.so")
    empty_driver = "".join(
        f"void {name}() {{}}" for name in provider.undefined if re.fullmatch(r"cu[A-Z]\w+", name)
    )
    run(["cc", "-shared", "-xc", "-", "-o", tmp_path / "driver"], input=empty_driver)
    script = f"""
    /b/bin/shipped
    python3 -c '{LOAD_PLUGIN}' /b/lib/libplugin.so
    LD_LIBRARY_PATH=/b/lib ldd /b/lib/*.so*
    """
    mounts = {folder: "/b:ro", tmp_path / "driver": "/usr/lib/libcuda.so.1:ro"}
    said = run_in("bare", script, mounts=mounts, network=False).stdout
    assert said.splitlines()[:4] == ["onnx: true", "cuda: loaded"] * 2
    assert "not found" not in said
    carried = snapshot(folder / "lib")
    del carried["libplugin.so"]
    ours = shipped.tools("--features=cuda")["onnxruntime-gpu"]["path"]
    assert carried == snapshot(shipped.root / ours / "lib")


@pytest.mark.slow
def test_a_wheel_holds_its_libraries_data_and_lists_them(project, real_tools, tmp_path):
    project.configure(ONLY_LINUX + '[tools]\nlibmagic = "default"')
    sniffing = """
#[link(name = "magic")]
extern "C" { fn magic_open(flags: i32) -> usize; fn magic_load(magic: usize, file: usize) -> i32; }
fn main() { print!("{} {}", unsafe { magic_load(magic_open(0), 0) }, std::env::var("MAGIC").unwrap()); }"""
    project.crate(main=sniffing)
    project.nox("wheel", "--profile=dev")
    (wheel,) = project.root.glob("dist/*.whl")
    site = tmp_path / "site"
    run([sys.executable, "-m", "pip", "install", "-q", "--target", site, wheel])
    said = run(["env", "-i", f"PYTHONPATH={site}", site / "bin/app"]).stdout
    assert said == f"0 {site}/_app_native/share/misc/magic.mgc"
    components, _ = read_sbom((site / "app-0.1.0.dist-info/sboms/nox-native.cdx.json").read_text())
    assert {"libmagic", "zstd"} <= components.keys()
