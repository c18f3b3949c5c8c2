"""Windows wheels, built, repaired and used under Wine, with an old ONNX Runtime in System32."""

import re
import sys

import pytest
from support import NOXFILE, run
from support.wine import FOR_WINDOWS, windows_path

pytestmark = pytest.mark.wine

MANIFEST = """
[lib]
crate-type = ["cdylib"]
[dependencies]
ort = { version = "=2.0.0-rc.15", default-features = false, features = ["std", "load-dynamic", "api-29"] }
pyo3-ffi = { version = "0.30", features = ["abi3-py311"] }
[profile.dev]
debug = false
"""
# PyO3's bare layer, since its macros take minutes to compile under Wine. ort panics on a runtime older than 1.29.
EXTENSION = """
use pyo3_ffi::*;
#[no_mangle]
pub unsafe extern "C" fn PyInit_probe() -> *mut PyObject {
    let definition = PyModuleDef { m_base: PyModuleDef_HEAD_INIT, m_name: c"probe".as_ptr(), ..std::mem::zeroed() };
    let module = PyModule_Create(Box::leak(Box::new(definition)));
    PyModule_AddStringConstant(module, c"runtime".as_ptr(), std::ffi::CString::new(ort::info()).unwrap().as_ptr());
    module
}
"""
LOADED = """
import ctypes, probe
path, kernel = ctypes.create_unicode_buffer(999), ctypes.windll.kernel32
kernel.GetModuleHandleW.restype = ctypes.c_void_p
kernel.GetModuleFileNameW(ctypes.c_void_p(kernel.GetModuleHandleW("onnxruntime.dll")), path, 999)
print(probe.runtime, path.value)
"""
PROGRAM = """
use std::ffi::{c_char, CStr};
#[link(name = "onnxruntime", kind = "raw-dylib")]
extern "C" { fn OrtGetApiBase() -> *const [extern "C" fn() -> *const c_char; 2]; }
#[link(name = "answer", kind = "raw-dylib")]
extern "C" { fn answer() -> i32; }
fn main() {
    unsafe { println!("{:?} {} {:?}", CStr::from_ptr((*OrtGetApiBase())[1]()), answer(), std::env::args().nth(1)) };
}
"""
SHOWS_VARIABLES = """
fn main() {
    let now = std::env::var("ORT_DYLIB_PATH").unwrap();
    println!("{}, built with {}, runs with {now}", env!("MINE"), env!("ORT_DYLIB_PATH"));
}
"""
MATRIX = """
[build-system]
requires = ["maturin"]
build-backend = "maturin"
[tool.cibuildwheel]
build = "cp312-*"
build-frontend = "build[uv]"
dependency-versions = "latest"
environment = { MINE = "kept" }
test-command = "app"
"""


def installed(wine, folder, wheel, required=()):
    wine.run("python", "-m", "venv", "--without-pip", windows_path(folder))
    pip = ["python", "-m", "pip", "--python", windows_path(folder), "install", "-q", "--no-compile"]
    wine.run(*pip, "--no-deps", windows_path(wheel), *required)
    return folder / "Scripts"


@pytest.mark.parametrize(
    ("flags", "home"),
    [
        ([], r"onnxruntime\capi"),
        pytest.param(["--bundle"], r"_probe_native\lib", marks=pytest.mark.long),
    ],
)
def test_an_extension_gets_the_locked_runtime(
    stale, project, tmp_path, members, requirements, flags, home
):
    project.crate("probe", MANIFEST, main=None)
    project.write("src/lib.rs", EXTENSION)
    target = {"CARGO_TARGET_DIR": windows_path(stale.folder / "wheel-target")}
    stale.nox("wheel", "--profile=dev", *flags, cwd=project.root, env=target)
    (wheel,) = project.root.glob("dist/probe-0.1.0-cp311-abi3-win_amd64.whl")
    assert "_probe_native/lib/msvcp140.dll" in members(wheel)
    python = installed(stale, tmp_path / "env", wheel, requirements(wheel)) / "python.exe"
    said = stale.run(
        windows_path(python), "-c", LOADED, env={"TEST_OVERRIDES": "msvcp140,msvcp140_1=n"}
    ).stdout
    assert "ORT Build Info" in said
    assert said.strip().endswith(rf"site-packages\{home}\onnxruntime.dll")


def test_a_program_gets_its_linked_libraries(stale, project, tmp_path):
    project.crate("ort", folder="ort", main=None, version="2.0.0-rc.15")
    project.crate(more='[dependencies]\nort = { path = "ort" }\n', main=PROGRAM)
    library = project.write("sdk/answer.dll", "")
    run(
        ["x86_64-w64-mingw32-gcc", "-shared", "-xc", "-", "-o", library],
        input="int answer(void) { return 42; }",
    )
    options = {"cwd": project.root, "path": windows_path(library.parent)}
    stale.nox("wheel", "--profile=dev", **options)
    refused = stale.nox("wheel", "--profile=dev", "--no-bundle", code=1, **options).stderr
    assert "app.exe links onnxruntime.dll, so System32's old one would be loaded" in refused
    library.unlink()
    (wheel,) = project.root.glob("dist/app-0.1.0-py3-none-win_amd64.whl")
    program = installed(stale, tmp_path / "env", wheel) / "app.exe"
    assert (
        stale.run(windows_path(program), "two words").stdout.strip()
        == '"1.29.0" 42 Some("two words")'
    )


@pytest.mark.long
def test_a_wheel_for_directml_depends_on_the_build_that_has_it(stale, project, requirements):
    features = "[features]\ndirectml = []\nload-dynamic = []\n"
    project.crate("ort", features, folder="ort", main=None, version="2.0.0-rc.15")
    ort = 'ort = { path = "ort", features = ["directml", "load-dynamic"] }'
    project.crate(more=f"[dependencies]\n{ort}\n")
    said = stale.nox("wheel", "--profile=dev", "--no-bundle", cwd=project.root).stderr
    assert "its ONNX Runtime has directml" in said
    (wheel,) = project.root.glob("dist/*")
    assert [text.partition("==")[0] for text in requirements(wheel)] == ["onnxruntime-windowsml"]


@pytest.mark.long
def test_cibuildwheel_gets_the_toolchain_through_the_environment(stale, project, tmp_path):
    """cibuildwheel would download this Python, so its cache is given Wine's; uv spares it another download."""
    project.crate("ort", folder="ort", main=None, version="2.0.0-rc.15")
    project.crate(more='[dependencies]\nort = { path = "ort" }\n', main=SHOWS_VARIABLES)
    project.write("pyproject.toml", MATRIX)
    cached = tmp_path / "cache/nuget-cpython/python.3.12.10/tools"
    cached.parent.mkdir(parents=True)
    cached.symlink_to(stale.prefix / "drive_c/Python")
    run(
        [
            sys.executable,
            "-m",
            "pip",
            "install",
            "-q",
            *FOR_WINDOWS,
            "--target",
            tmp_path / "uv",
            "uv",
        ]
    )
    options = {
        "env": {"CIBW_CACHE_PATH": windows_path(tmp_path / "cache")},
        "path": windows_path(tmp_path / "uv/bin"),
    }
    said = stale.nox("cibuildwheel", cwd=project.root, **options).stdout
    assert re.search(
        r"kept, built with \S+\\tools\\onnxruntime-\S+, runs with \S+\\_app_native\\lib\\", said
    )
    assert [path.name for path in project.root.glob("dist/*")] == [
        "app-0.1.0-py3-none-win_amd64.whl"
    ]


def test_sccache_compiles(wine, project, free_port):
    project.crate("part", folder="part", main=None)
    project.crate(more='[dependencies]\npart = { path = "part" }\n')
    project.configure("sccache = true")
    script = "cargo build && sccache --show-stats"
    env = {"SCCACHE_DIR": windows_path(project.root / "cache"), "SCCACHE_SERVER_PORT": free_port()}
    assert re.search(
        r"Cache misses \(Rust\) +1",
        wine.cli("exec", "--", "cmd", "/c", script, cwd=project.root, env=env).stdout,
    )


@pytest.mark.long
def test_develop_and_a_python_program_in_a_task(project, wine, stale):
    project.crate("probe", more=MANIFEST, main=None)
    project.write("src/lib.rs", EXTENSION)
    project.write("python/mixed/__init__.py", "from .probe import runtime")
    layout = '[tool.maturin]\npython-source = "python"\nmodule-name = "mixed.probe"'
    project.write("pyproject.toml", f"{MATRIX}{layout}")
    project.configure('platforms = ["windows-x86_64"]\n[tools.mkdocs]\npypi = "mkdocs"')
    task = '@nox_native.session\ndef task(session):\n    session.run("mkdocs", "new", "a & b")'
    project.write("noxfile.py", NOXFILE + task)
    options = {"cwd": project.root, "env": {"VIRTUAL_ENV": None}}

    wine.nox("task", **options)
    assert (project.root / "a & b/mkdocs.yml").exists()
    wine.nox("develop", **options)
    code = "import mixed; print(mixed.runtime)"
    assert "ORT Build Info" in wine.run(".venv/Scripts/python.exe", "-c", code, **options).stdout
