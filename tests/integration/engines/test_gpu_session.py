"""The `gpu` session. Only the test marked `gpu` has a real driver; the others have a stand-in, or none."""

import pytest

from nox_native.host import hardware

TESTS = """
fn main() {}

#[link(name = "dl")]
extern "C" {
    fn dlopen(name: *const std::ffi::c_char, flags: i32) -> *mut u8;
    fn dlsym(library: *mut u8, name: *const std::ffi::c_char) -> extern "C" fn(*mut usize, i32) -> i32;
}

#[test]
#[cfg(feature = "gpu")]
fn on_the_gpu() {
    let retain = unsafe { dlsym(dlopen(c"libcuda.so.1".as_ptr(), 2), c"cuDevicePrimaryCtxRetain".as_ptr()) };
    assert_eq!(retain(&mut 0, 0), 0);
    std::thread::sleep(std::time::Duration::from_millis(700));
    assert!(std::env::var("FAIL").is_err());
}

#[test]
fn on_the_cpu() {}
"""


@pytest.fixture
def app(uses_trtx):
    uses_trtx.write("src/main.rs", TESTS)
    return uses_trtx


@pytest.fixture
def gpu(driver):
    def install(**values):
        (driver(**values) / "libcuda.so.1").symlink_to("libnvidia-ml.so.1")

    return install


def failure(project, *arguments, **options):
    said = project.nox("gpu", *arguments, code=1, **options).stderr
    assert "passed on a GPU" not in said
    return said


def test_with_no_driver_it_fails_or_is_skipped_and_never_passes(app):
    if hardware.detect():
        pytest.skip("needs a machine with no NVIDIA driver")
    assert "no usable GPU [driver-missing]" in failure(app)
    said = app.nox("gpu", "--skip-if-no-gpu").stderr
    assert "skipped: no test ran: no NVIDIA driver" in said
    assert "successful" not in said


@pytest.mark.parametrize(
    ("machine", "env", "cause"),
    [
        ({"count": 0}, {}, "shows no GPU"),
        ({}, {"CUDA_VISIBLE_DEVICES": ""}, "cuInit fails with CUDA_ERROR_NO_DEVICE"),
        ({"version": "470.82", "cuda": 11}, {}, "needs driver 525.60.13, not 470.82"),
        ({"name": "GTX 1080", "sm": 61}, {}, "not for GTX 1080"),
    ],
)
@pytest.mark.slow
def test_it_says_why_a_gpu_is_unusable(app, gpu, machine, env, cause):
    gpu(**machine)
    assert cause in failure(app, env=env)
    assert not (app.root / "target/debug").exists()


@pytest.mark.slow
def test_it_passes_only_when_a_passing_test_used_the_gpu(app, gpu):
    gpu()
    said = app.nox("gpu").stderr
    assert "cargo test --features=gpu" in said
    assert (
        "passed on a GPU (driver 580.65.06, RTX 4070 (compute capability 8.9)): the driver listed process"
        in said
    )
    assert "no test used the GPU" in failure(app, "--skip-if-no-gpu", "--", "on_the_cpu")
    assert "test failed" in failure(app, env={"FAIL": 1})
    assert "switch on trtx's `mock`" in failure(app, "-F", "trtx/mock")


@pytest.mark.slow
def test_memory_is_the_evidence_where_the_driver_lists_no_processes(app, gpu, driver):
    gpu(lists=0)
    assert "GPU memory in use rose by 200.0 MB" in app.nox("gpu").stderr
    driver(lists=0, memory=0)
    assert "GPU use cannot be shown" in failure(app)


@pytest.mark.large
def test_a_cuda_provider_that_cannot_compute_fails_before_any_test(project, real_tools, gpu):
    gpu()
    ort = '{ version = "=2.0.0-rc.15", default-features = false, features = ["std", "load-dynamic", "cuda"] }'
    project.crate(more=f"[dependencies]\nort = {ort}\n")
    said = failure(project, "--skip-if-no-gpu")
    assert "cannot run a convolution on cuda" in said
    assert "cargo test" not in said


@pytest.mark.slow
@pytest.mark.long
def test_without_the_gpu_feature_the_example_builds_an_engine_and_ignores_the_inference(example):
    said = example.nox("test", "-F", "trtx-runtime,onnx-runtime", "--test", "tensorrt").stdout
    assert "an_engine_for_turing_builds_with_no_gpu ... ok" in said
    assert "the_gpu_agrees_with_onnx_runtime_on_the_cpu ... ignored, needs a GPU" in said


@pytest.mark.gpu
def test_the_example_agrees_with_the_cpu_on_a_real_gpu(example):
    if not hardware.detect():
        pytest.skip("needs an NVIDIA GPU")
    done = example.nox("gpu")
    assert "the_gpu_agrees_with_onnx_runtime_on_the_cpu ... ok" in done.stdout
    assert "passed on a GPU" in done.stderr
