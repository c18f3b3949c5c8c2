"""The makers' real libraries, reached in the ways that the example does not use.

A local crate of the same name and features stands in for ort and trtx, which take minutes to compile.
"""

import pytest
from support import run

pytestmark = pytest.mark.usefixtures("real_tools")

OPENS_TENSORRT = """
use std::ffi::{c_char, c_void};
extern "C" {
    fn dlopen(name: *const c_char, flags: i32) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> Option<extern "C" fn() -> i32>;
}
pub fn minor() -> i32 {
    unsafe {
        assert!(!dlopen(c"libtensorrt_onnxparser_rtx.so.1.6.1".as_ptr(), 2).is_null());
        let library = dlopen(c"libtensorrt_rtx.so.1.6.1".as_ptr(), 2);
        assert!(!library.is_null());
        dlsym(library, c"getInferLibMinorVersion".as_ptr()).unwrap()()
    }
}
"""
OPENS_PLUGIN = """
extern "C" { fn dlopen(name: *const std::ffi::c_char, flags: i32) -> usize; }
fn main() {
    let plugin = std::ffi::CString::new(std::env::var("ORT_NVRTX_PLUGIN_PATH").unwrap()).unwrap();
    println!("{}", unsafe { dlopen(plugin.as_ptr(), 1) } != 0);
}
"""
LINKS_ORT = """
use std::ffi::{c_char, CStr};
#[link(name = "onnxruntime")]
extern "C" { fn OrtGetApiBase() -> *const [extern "C" fn() -> *const c_char; 2]; }
fn main() {
    println!("{:?}", unsafe { CStr::from_ptr((*OrtGetApiBase())[1]()) });
    std::env::args().skip(1).for_each(|argument| println!("{argument}"));
}
"""
EXTENSION = """
use pyo3_ffi::*;
#[link(name = "onnxruntime")]
extern "C" { fn OrtGetApiBase() -> *const [extern "C" fn() -> *const std::ffi::c_char; 2]; }
#[no_mangle]
pub unsafe extern "C" fn PyInit__core() -> *mut PyObject {
    let definition = PyModuleDef { m_base: PyModuleDef_HEAD_INIT, m_name: c"_core".as_ptr(), ..std::mem::zeroed() };
    let module = PyModule_Create(Box::leak(Box::new(definition)));
    PyModule_AddStringConstant(module, c"version".as_ptr(), (*OrtGetApiBase())[1]());
    module
}
"""
MIXED = """
[build-system]
requires = ["maturin"]
build-backend = "maturin"
[project]
name = "My.Mix"
version = "1"
dependencies = ["onnxruntime>=1.20"]
[tool.maturin]
python-source = "python"
module-name = "mix._core"
profile = "dev"
"""
SEARCHES = 'fn main() { println!("cargo:rustc-link-search={}", env!("ORT_LIB_PATH")); }'


@pytest.mark.slow
def test_a_mixed_package_that_links_onnx_runtime(project, install, requirements):
    project.crate("ort", folder="ort", main=None, version="2.0.0-rc.15")
    more = '[lib]\ncrate-type = ["cdylib"]\n[dependencies]\npyo3-ffi = "0.30"\nort = { path = "ort" }\n'
    project.crate(more=more, main=None)
    project.write("src/lib.rs", EXTENSION)
    project.write("build.rs", SEARCHES)
    project.write("pyproject.toml", MIXED)
    project.write(
        "python/mix/__init__.py",
        '"""Doc."""\nfrom __future__ import annotations\nfrom ._core import version',
    )
    project.nox("wheel")
    project.nox("wheel", env={"NOX_NATIVE_OFFLINE": "1", "NOX_NATIVE_LOCKED": "1"})
    (wheel,) = project.root.glob("dist/*")
    assert sorted(requirements(wheel)) == ["onnxruntime==1.29.0", "onnxruntime>=1.20"]
    user = install(wheel, "--no-deps", "onnxruntime==1.29.0")
    assert (
        user.run("python", "-c", "import mix; print(mix.__doc__, mix.version)").stdout
        == "Doc. 1.29.0\n"
    )


@pytest.mark.slow
def test_tensorrt_is_found_by_a_name_that_nvidias_wheel_lacks(
    project, install, members, requirements
):
    project.crate("trtx", "[features]\nv_1_6 = []\n", folder="trtx", main=None, version="0.8.0")
    project.write("trtx/src/lib.rs", OPENS_TENSORRT)
    uses = '[dependencies]\ntrtx = { path = "trtx", features = ["v_1_6"] }\n'
    project.crate(more=uses, main='fn main() { println!("{}", trtx::minor()); }')
    project.configure("cuda = 13")
    project.nox("wheel", "--profile=dev", "--try-with=")
    (wheel,) = project.root.glob("dist/*")
    assert requirements(wheel) == ["tensorrt-rtx-cu13-libs==1.6.1.120"]
    assert max(len(data) for name, data in members(wheel).items() if "tensorrt" in name) < 100_000
    user = install(wheel)
    assert user.run("app").stdout == "6\n"
    # What an extension's package does when it is imported.
    code = "import _app_native, ctypes; _app_native.load()\n"
    code += "print(ctypes.CDLL('libtensorrt_rtx.so.1.6.1').getInferLibMinorVersion())"
    assert user.run("python", "-c", code).stdout == "6\n"


@pytest.mark.parametrize("form", ["--bundle", "--no-bundle"])
@pytest.mark.slow
def test_a_program_that_links_onnx_runtime(project, install, members, form):
    project.crate("ort", folder="ort", main=None, version="2.0.0-rc.15")
    project.crate(more='[dependencies]\nort = { path = "ort" }\n', main=LINKS_ORT)
    project.write("build.rs", SEARCHES)
    project.nox("wheel", "--profile=dev", form)
    (wheel,) = project.root.glob("dist/*")
    assert sum("libonnxruntime" in name and "providers" not in name for name in members(wheel)) == (
        form == "--bundle"
    )
    user = install(wheel, "--no-deps", *(["onnxruntime==1.29.0"] if form == "--no-bundle" else []))
    assert user.run("app", "two words", "$HOME").stdout == '"1.29.0"\ntwo words\n$HOME\n'


def ask_for_provider(project, provider, main="fn main() {}"):
    features = f"[features]\n{provider} = []\nload-dynamic = []\n"
    project.crate("ort", features, folder="ort", main=None, version="2.0.0-rc.15")
    ort = f'ort = {{ path = "ort", features = ["{provider}", "load-dynamic"] }}'
    project.crate(more=f"[dependencies]\n{ort}\n", main=main)
    project.configure('cuda = 13\nplatforms = ["linux-x86_64"]')


@pytest.mark.slow
@pytest.mark.parametrize("form", ["--bundle", "--no-bundle"])
@pytest.mark.parametrize("provider", ["webgpu", pytest.param("openvino", marks=pytest.mark.long)])
def test_a_wheel_keeps_its_provider(project, requirements, provider, form):
    ask_for_provider(project, provider)
    assert f"its ONNX Runtime has {provider}" in project.nox("wheel", "--profile=dev", form).stderr
    (wheel,) = project.root.glob("dist/*")
    names = [requirement.partition("==")[0] for requirement in requirements(wheel)]
    assert names == ([] if form == "--bundle" else [f"onnxruntime-{provider}"])


@pytest.mark.slow
@pytest.mark.long
def test_a_program_can_open_nvidias_plugin(project, install, requirements, tmp_path):
    ask_for_provider(project, "nvrtx", OPENS_PLUGIN)
    project.nox("wheel", "--profile=dev")
    (wheel,) = project.root.glob("dist/*")
    assert requirements(wheel) == ["onnxruntime-ep-nv-tensorrt-rtx-cu13==0.5.0"]
    for name in ("libcuda.so.1", "libnvidia-ml.so.1"):  # empty stand-ins for the driver
        run(["cc", "-shared", "-xc", "-", "-o", tmp_path / name])
    assert install(wheel).run("app", variables=[f"LD_LIBRARY_PATH={tmp_path}"]).stdout == "true\n"


@pytest.mark.large
def test_the_cuda_build_and_nvidias_wheels_load(project, requirements):
    """Verification does the loading: it installs the dependencies, opens each library and runs a convolution."""
    ask_for_provider(project, "cuda")
    project.nox("wheel", "--profile=dev")
    (wheel,) = project.root.glob("dist/*")
    assert "onnxruntime-gpu==1.29.0" in requirements(wheel)
    assert any(each.startswith("nvidia-cudnn") for each in requirements(wheel))
