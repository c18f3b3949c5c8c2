"""Published wheels, scanned. The GPU and the driver are stated, never real."""

import shutil

import pytest

CAPI = "onnxruntime/capi"
PROVIDER = {"windows": "onnxruntime_providers_{}.dll", "linux": "libonnxruntime_providers_{}.so"}
SYSTEMS = ["windows", pytest.param("linux", marks=pytest.mark.large)]


@pytest.fixture
def old_tensorrt_provider(wheel):
    return (
        wheel("onnxruntime-gpu==1.16.3", "windows") / CAPI / PROVIDER["windows"].format("tensorrt")
    )


@pytest.mark.slow
def test_ort_1_16_needs_tensorrt_8(old_tensorrt_provider, diagnose):
    report = diagnose("--library", old_tensorrt_provider)
    assert report.codes() == ["library-missing"]
    assert "nvinfer.dll (TensorRT 8), which is not found" in report.text("library-missing")
    assert "CUDA 11, TensorRT 8, cuDNN 8" in report.text("gpu-stack")
    assert not any(
        name in report.text("library-missing").lower() for name in ("kernel32", "api-ms", "msvcp")
    )


@pytest.mark.slow
def test_tensorrt_rtx_cannot_stand_in_even_renamed(
    old_tensorrt_provider, wheel, diagnose, tmp_path
):
    rtx = wheel("tensorrt-rtx-cu13-libs==1.6.1.120", "windows") / "tensorrt_rtx_libs"
    assert "cannot stand in for it" in diagnose(
        "--library", old_tensorrt_provider, "--search", rtx
    ).text("library-missing")
    shutil.copy(rtx / "tensorrt_onnxparser_rtx_1_6.dll", tmp_path / "nvonnxparser.dll")
    report = diagnose("--library", old_tensorrt_provider, "--search", tmp_path)
    assert "really tensorrt_onnxparser_rtx_1_6.dll (TensorRT-RTX 1.6)" in report.text(
        "library-renamed"
    )


def test_tensorrt_rtx_says_which_cuda_it_is_built_for(wheel, diagnose):
    rtx = wheel("tensorrt-rtx-cu13-libs==1.6.1.120", "windows")
    assert diagnose("--library", rtx, "--gpu", "RTX 2070", "--driver", "581.15").codes() == []
    assert diagnose("--library", rtx, "--gpu", "RTX 2070", "--driver", "576.02").codes() == [
        "driver-too-old"
    ]


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.slow
def test_ort_1_23_0_cannot_serve_rtx_50_but_1_23_2_can(system, wheel, diagnose):
    def refusal(version, gpu):
        provider = (
            wheel(f"onnxruntime-gpu=={version}", system) / CAPI / PROVIDER[system].format("cuda")
        )
        return diagnose("--library", provider, "--gpu", gpu).text("gpu-arch-unsupported")

    assert "no kernel image is available" in refusal("1.23.0", "12.0")
    assert "1.23.2" in refusal("1.23.0", "12.0")
    runtime = next(wheel("onnxruntime-gpu==1.23.0", system).glob(f"{CAPI}/*onnxruntime.[ds]*"))
    assert "gpu-arch-unsupported" in diagnose("--library", runtime, "--gpu", "RTX 5090").codes()
    assert refusal("1.23.2", "12.0") == refusal("1.23.0", "8.6") == ""


@pytest.mark.parametrize(
    ("requirement", "system"),
    [
        ("onnxruntime==1.29.0", "windows"),
        ("onnxruntime==1.29.0", "linux"),
        ("libclang-ng==20.1.8.2", "linux"),
    ],
)
def test_a_healthy_wheel(requirement, system, wheel, diagnose):
    report = diagnose("--library", wheel(requirement, system))
    assert report.codes() == report.codes("warning") == []


@pytest.mark.large
@pytest.mark.parametrize("system", ["linux", "windows"])
@pytest.mark.parametrize("version", ["1.23.2", "1.29.0"])
def test_a_whole_healthy_cuda_stack(version, system, cuda_stack, diagnose):
    stack = cuda_stack(version, system)
    assert diagnose("--library", stack).codes() == []
    search = [
        f"--search={each}"
        for each in {
            file.parent
            for file in stack.glob("nvidia/**/*cu*")
            if file.suffix != ".h" and file.is_file()
        }
    ]
    provider = stack / CAPI / PROVIDER[system].format("cuda")
    report = diagnose("--library", provider, *search, "--gpu", "8.9", "--driver", "580.95")
    assert report.codes() == report.codes("warning") == []


@pytest.mark.large
@pytest.mark.parametrize(("system", "folder"), [("linux", "lib"), ("windows", "bin")])
@pytest.mark.parametrize(("version", "other"), [("1.23.2", "1.29.0"), ("1.29.0", "1.23.2")])
def test_cudnn_built_for_another_cuda(version, other, system, folder, cuda_stack, diagnose):
    cudnn = cuda_stack(other, system) / "nvidia/cudnn" / folder
    report = diagnose("--library", cuda_stack(version, system), "--search", cudnn)
    assert "cudnn_graph" in report.text("cuda-major-mismatch")
