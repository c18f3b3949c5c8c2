"""The onnxruntime-gpu recipe."""

import json
import sys
from pathlib import Path

import pytest

from nox_native.diagnose.probes.ort import probe_ort
from nox_native.host.hardware import detect

ORT = """[features]
cuda = ["ort/cuda"]
[dependencies]
ort = { version = "=2.0.0-rc.15", default-features = false, features = ["std", "load-dynamic"] }
"""


@pytest.fixture
def app(project):
    project.crate(more=ORT)
    return project


def runtime(project, *features):
    (tool,) = (
        tool for name, tool in project.tools(*features).items() if name.startswith("onnxruntime")
    )
    return tool["name"], tool["version"]


def test_the_cuda_feature_or_the_config_chooses_it(app):
    assert runtime(app, "--no-default-features")[0] == "onnxruntime"
    assert runtime(app, "-F", "cuda")[0] == "onnxruntime-gpu"
    app.configure('[tools]\nonnxruntime-gpu = "default"\n')
    assert runtime(app, "--no-default-features")[0] == "onnxruntime-gpu"


def test_it_is_left_out_only_while_a_plain_build_does_without_it(app):
    assert "name its feature to get it" in app.cli("list").stderr
    app.crate(more=ORT.replace("[features]", '[features]\ndefault = ["cuda"]'))
    assert "onnxruntime-gpu" in app.tools()


def test_one_lock_serves_both_drivers_and_the_config_can_force_one(app, driver):
    app.cli("lock")
    locked = {"NOX_NATIVE_LOCKED": 1, "NOX_NATIVE_OFFLINE": 1}
    driver()
    assert app.tools("-F", "cuda", env=locked)["onnxruntime-gpu"]["version"] == "1.29.0"
    driver(version="570.86", cuda=12)
    assert app.tools("-F", "cuda", env=locked)["onnxruntime-gpu"]["version"] == "1.26.0"
    assert "CUDA 13" in app.cli("env", "--json", "-F", "cuda,ort/api-29", env=locked, code=2).stderr
    driver()
    app.write("nox-native.local.toml", "cuda = 12\n")
    assert app.tools("-F", "cuda", env=locked)["onnxruntime-gpu"]["version"] == "1.26.0"


def test_a_version_that_exists_for_one_cuda_only_gets_that_one(app, driver):
    driver()
    app.configure('[tools]\nonnxruntime-gpu = "1.26"\n')
    assert runtime(app, "-F", "cuda") == ("onnxruntime-gpu", "1.26.0")


@pytest.mark.large
@pytest.mark.parametrize("cuda", [12, 13])
def test_every_library_of_the_cuda_provider_is_there_with_no_toolkit(app, real_tools, cuda):
    app.configure(f"cuda = {cuda}\n")
    env = app.env("-F", "cuda")
    library = Path(env["ORT_DYLIB_PATH"])
    assert not probe_ort(library, "cpu", env=env).findings

    provider = library.with_name("libonnxruntime_providers_cuda.so")
    scan = app.cli("doctor", "--library", provider, "--json", env=env, code=None).stdout
    assert {
        each["code"] for each in json.loads(scan)["findings"] if each["severity"] == "error"
    } <= {"driver-missing"}
    cudnn = "import ctypes; print(ctypes.CDLL('libcudnn.so.9').cudnnGetCudartVersion() // 1000)"
    assert app.cli("exec", "-F", "cuda", "--", sys.executable, "-c", cudnn).stdout == f"{cuda}\n"

    codes = {each.code for each in probe_ort(library, "cuda", env=env).findings}
    assert (
        codes == set() if detect() else "cpu-fallback" in codes and "library-missing" not in codes
    )


@pytest.mark.large
@pytest.mark.wine
def test_the_windows_build_has_every_library_too(project, wine):
    project.configure('[tools]\nonnxruntime-gpu = "default"\n')
    env = json.loads(wine.cli("env", "--json", cwd=project.root).stdout)["env"]
    provider = env["ORT_DYLIB_PATH"].replace("onnxruntime.dll", "onnxruntime_providers_cuda.dll")
    doctor = ("python", "-m", "nox_native", "doctor", "--library", provider, "--json")
    scan = wine.cli("exec", "--", *doctor, cwd=project.root, code=None).stdout
    assert {
        each["code"] for each in json.loads(scan)["findings"] if each["severity"] == "error"
    } <= {"driver-missing"}
