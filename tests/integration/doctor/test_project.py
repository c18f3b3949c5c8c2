"""`doctor` on projects with real tools. There is no GPU here: it is stated, or NVML is a few lines of C."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from support import copy_example

from nox_native.host import hardware

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="breaks Linux tools")


def found(project, *arguments, code=None, **options):
    done = project.cli("doctor", "--json", *arguments, code=code, **options)
    return {
        (each["code"], each["severity"])
        for each in json.loads(done.stdout)["findings"]
        if each["severity"] != "info"
    }


def errors(project, *arguments, **options):
    return sorted(
        code
        for code, severity in found(project, *arguments, code=1, **options)
        if severity == "error"
    )


@pytest.fixture
def ready(example):
    example.cli("setup")
    return example


def test_the_healthy_example(ready):
    report = ready.nox(
        "doctor", env={"LIBCLANG_PATH": "/stale", "MY_TOKEN": "hunter2hunter2"}
    ).stdout
    for evidence in (
        "linked a Rust program",
        "compiled C++17",
        "parsed a header",
        "ran a convolution",
        "libtensorrt_rtx.so.1.6.1 => ",
    ):
        assert evidence in report
    assert "[FAIL]" not in report
    assert "hunter2" not in report
    findings = json.loads(
        ready.cli("doctor", "--json", "-Fonnx-runtime", env={"LIBCLANG_PATH": "/stale"}).stdout
    )["findings"]
    assert [each["code"] for each in findings] == ["variable-overridden"]


def test_before_set_up_it_says_so_and_changes_nothing(tmp_path, home):
    project = copy_example(tmp_path / "project")
    before = {path: path.stat().st_mtime_ns for path in project.root.rglob("*") if path.is_file()}
    assert found(project, code=1) == {
        ("libclang-missing", "error"),
        ("protoc-missing", "error"),
        ("tool-not-installed", "warning"),
    }
    assert "tool-not-installed" in errors(project, "-Fonnx-runtime")
    assert {
        path: path.stat().st_mtime_ns for path in project.root.rglob("*") if path.is_file()
    } == before
    assert not home.exists()


def test_damaged_tools(ready, tmp_path):
    for tool in ready.tools("-Fonnx-runtime").values():
        shutil.copytree(tool["path"], tmp_path / "tools" / Path(tool["path"]).name, symlinks=True)
    ready.cli("setup", "-Fonnx-runtime", env={"NOX_NATIVE_HOME": tmp_path})  # they have moved
    next(tmp_path.glob("tools/llvm*/resource/include/stddef.h")).unlink()
    next(tmp_path.glob("tools/protoc*/include/google/protobuf/any.proto")).unlink()
    next(tmp_path.glob("tools/onnxruntime*/lib/libonnxruntime.so.1.*")).write_bytes(b"\x7fELF")
    expected = [
        "libclang-headers-missing",
        "library-corrupt",
        "protoc-includes-missing",
        "tool-broken",
    ]
    assert errors(ready, "-Fonnx-runtime", env={"NOX_NATIVE_HOME": tmp_path}) == expected


def test_a_provider_that_would_fall_back(ready):
    assert errors(ready, "-Fonnx-runtime", "--provider=cuda") == [
        "cpu-fallback",
        "provider-missing",
    ]


@pytest.mark.large
def test_orts_cuda_feature_has_its_provider_probed(real_tools, tmp_path):
    project = copy_example(tmp_path / "project")
    project.cli("setup", "-Fonnx-runtime,ort/cuda")
    problems = {code for code, _ in found(project, "-Fonnx-runtime,ort/cuda")}
    assert problems == (set() if hardware.detect() else {"cpu-fallback", "driver-missing"})


def test_a_stated_machine(ready):
    assert found(ready, "-Ftrtx-runtime", "--gpu=RTX 4070", "--driver=580.95", code=0) == set()
    assert errors(ready, "-Ftrtx-runtime", "--driver=none") == ["driver-missing"]
    assert found(ready, "--driver=none", code=0) == {("driver-missing", "warning")}


def test_the_gpu_comes_from_nvml(ready, cc):
    nvml = cc(
        "libnvidia-ml.so.1",
        """int nvmlInitWithFlags() { return 0; }
        int nvmlDeviceGetCount_v2(int *n) { *n = 1; return 0; }
        int nvmlDeviceGetHandleByIndex_v2() { return 0; }
        int nvmlDeviceGetCudaComputeCapability(void *d, int *major, int *minor) { *major = 6; *minor = 1; return 0; }
        int nvmlDeviceGetName(void *d, char *name) { strcpy(name, "GTX 1080"); return 0; }
        int nvmlSystemGetCudaDriverVersion(int *v) { *v = 13000; return 0; }
        int nvmlSystemGetDriverVersion(char *v) { strcpy(v, "580.95.05"); return 0; }""",
    )
    report = ready.cli(
        "doctor", "-Ftrtx-runtime", env={"LD_LIBRARY_PATH": nvml.parent}, code=1
    ).stdout
    assert "driver 580.95.05, GTX 1080 (compute capability 6.1)" in report
    assert "error[gpu-arch-unsupported]" in report


def test_the_hosts_linker_and_compiler(project):
    project.crate()
    assert found(project, code=0) == set()
    assert found(project, env={"CXX": "no-such-c++"}, code=0) == {("compiler-missing", "warning")}
    project.write(".cargo/config.toml", "[target.'cfg(all())']\nlinker = 'no-such-linker'\n")
    assert errors(project) == ["linker-missing"]


def test_a_users_own_library_that_lacks_a_dependency(project, cc):
    library = cc("widget/lib/libwidget.so", "", cc("gone/libgone.so", ""))
    project.configure(f'[tools.widget]\npath = "{library.parents[1]}"\nlib = ["lib"]\n')
    assert errors(project) == ["library-missing"]


@pytest.mark.parametrize(
    "arguments",
    [["--search", "."], ["--library", ".", "-Fx"], ["--provider", "cuda"], ["--timeout", "0"]],
)
def test_wrong_usage(arguments, project):
    project.crate()
    assert project.cli("doctor", *arguments, code=2).stdout == ""
