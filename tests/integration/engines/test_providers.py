"""The real runtimes of ort's provider features, as far as a machine with no GPU allows."""

import json
import shutil

import pytest
from support import CACHE, copy_example, program, run

pytestmark = pytest.mark.slow

VERSION = """
fn main() {
    let version = unsafe { std::ffi::CStr::from_ptr(((*SYS::OrtGetApiBase()).GetVersionString.unwrap())()) };
    print!("{}", version.to_str().unwrap());
}
"""
FOR_LINUX = 'platforms = ["linux-x86_64"]'


def depend_on_ort(project, *features, main="fn main() {}"):
    features = json.dumps(["std", "api-24", *features])
    ort = f'{{ version = "=2.0.0-rc.15", default-features = false, features = {features} }}'
    project.crate(more=f"[dependencies]\nort = {ort}\n", main=main)
    project.configure(FOR_LINUX)


def codes(done):
    return {found["code"] for found in json.loads(done.stdout)["findings"]}


def test_openvino_computes_and_gpu_does_not_claim_a_gpu(project, real_tools):
    depend_on_ort(project, "load-dynamic", "openvino", "directml")
    assert "warning" not in project.cli("setup").stderr
    assert project.tools()["onnxruntime-openvino"]["providers"] == ["cpu", "openvino"]
    assert "providers of onnxruntime-openvino: cpu, openvino" in project.cli("list").stdout
    assert "it lists OpenVINO, CPU" in project.cli("doctor").stdout
    assert "provider-missing" in codes(project.cli("doctor", "--json", "--provider=webgpu", code=1))
    said = project.nox("gpu", env={"CARGO_TARGET_DIR": CACHE / "target"}).stderr
    assert "openvino can compute here" in said and "passed on a GPU" not in said


def test_webgpu_is_there_and_doctor_says_whether_it_can_compute(project, real_tools):
    depend_on_ort(project, "load-dynamic", "webgpu")
    project.cli("setup")
    done = project.cli("doctor", code=None)
    assert "it lists WebGpu, CPU" in done.stdout and "provider-missing" not in done.stdout
    assert (done.returncode == 0) == ("did not run a convolution" not in done.stdout)


def test_a_provider_that_no_wheel_has_is_left_to_ort(project, real_tools):
    depend_on_ort(project, "download-binaries", "tls-rustls", "migraphx")
    for _ in ("cold", "warm"):
        done = project.cli("env", "--json")
        assert "onnxruntime is left to the crate's own download" in done.stderr
        assert not [name for name in json.loads(done.stdout)["env"] if name.startswith("ORT_")]
    assert "tool-left-to-host" in codes(project.cli("doctor", "--json"))
    refused = project.cli("env", env={"NOX_NATIVE_OFFLINE": 1}, code=1).stderr
    assert "no maker's wheel for linux-x86_64 has migraphx" in refused


def test_onnx_runtime_loads_nvidias_plugin(tmp_path, real_tools, driver):
    example = copy_example(tmp_path / "plugin", "plugin")
    env = {"CARGO_TARGET_DIR": CACHE / "target", "NOX_NATIVE_LOCKED": 1}
    assert "warning" not in example.cli("setup", env=env).stderr
    if not shutil.which("nvidia-smi"):
        assert "driver-missing" in codes(example.cli("doctor", "--json", env=env, code=1))

    (driver() / "libcuda.so.1").symlink_to("libnvidia-ml.so.1")
    done = example.nox("run", "model.onnx", env=env, code=1)
    assert "registered NvTensorRTRTXExecutionProvider" in done.stdout
    assert "finds no GPU" in done.stderr
    assert "it loaded the plugin" in example.cli("doctor", env=env, code=1).stdout


@pytest.mark.parametrize(
    ("dependency", "main"),
    [
        ('ort-sys = "=2.0.0-rc.9"', VERSION.replace("SYS", "ort_sys")),
        pytest.param(
            'ort = "=2.0.0-rc.9"', VERSION.replace("SYS", "ort::sys"), marks=pytest.mark.long
        ),
    ],
)
def test_older_crates_download_nothing(project, real_tools, dependency, main):
    # ort rc.9 does not limit its own ort-sys, and cannot be built with a later one.
    pinned = "" if "-sys" in dependency else 'ort-sys = "=2.0.0-rc.9"'
    project.crate(more=f"[dependencies]\n{dependency}\n{pinned}\n", main=main)
    project.configure(FOR_LINUX)
    env = {"CARGO_TARGET_DIR": CACHE / "target"}
    project.cli("setup", env=env)
    run(["cargo", "fetch"], cwd=project.root)
    with_no_network = [program("unshare"), "--user", "--map-root-user", "--net"]
    command = ["exec", "--", *with_no_network, "cargo", "run", "--offline"]
    assert project.cli(*command, env=env).stdout == "1.29.0"
