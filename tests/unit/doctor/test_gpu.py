from collections import Counter

import pytest

from nox_native.base.errors import UsageError
from nox_native.binaries.fatbin import KernelTarget
from nox_native.diagnose.compatibility import GpuDemand, gpu_findings
from nox_native.diagnose.gpu_setup import GpuSetup, parse_gpu_setup


def verdict(demand, gpu, driver):
    return [
        (each.code, each.severity)
        for each in gpu_findings(demand, parse_gpu_setup([gpu] if gpu else [], driver))
    ]


@pytest.mark.parametrize(
    ("system", "cuda", "gpu", "driver", "expected"),
    [
        ("linux", "13", "8.9", "580.65.06", []),
        ("linux", "13", "8.9", "575.57.08", [("driver-too-old", "error")]),
        ("linux", "12", None, "525.60.13", []),
        ("windows", "12", None, "525.60", [("driver-too-old", "error")]),
        ("linux", "13", "6.1", None, [("gpu-arch-unsupported", "error")]),
        ("windows", "13", "6.1", "581.15", [("gpu-arch-unsupported", "error")]),
        ("linux", "11", "12.0", None, [("gpu-arch-unsupported", "warning")]),
        ("linux", "12", None, "none", [("driver-missing", "error")]),
        (
            "windows",
            "12",
            None,
            "none",
            [("driver-missing", "error"), ("directml-suggested", "info")],
        ),
        (
            "windows",
            "12",
            "3.0",
            "474.30",
            [
                ("driver-too-old", "error"),
                ("gpu-arch-unsupported", "error"),
                ("directml-suggested", "info"),
            ],
        ),
    ],
)
def test_cuda_against_driver_and_gpu(system, cuda, gpu, driver, expected):
    assert verdict(GpuDemand("x", system, cuda), gpu, driver) == expected


def test_the_fix_offers_the_cuda_that_the_driver_runs():
    (found,) = gpu_findings(GpuDemand("x", "linux", "13"), parse_gpu_setup(["8.6"], "550.54"))
    assert "580" in found.fix
    assert "CUDA 12" in found.fix


def test_a_few_specialised_kernels_do_not_decide():
    kernels = Counter(
        {frozenset({KernelTarget(False, 80)}): 50, frozenset({KernelTarget(False, 90, "a")}): 3}
    )
    assert verdict(GpuDemand("x", "linux", "12", kernels=kernels), "8.6", None) == []
    assert verdict(GpuDemand("x", "linux", "12", kernels=kernels), "9.0", None) == [
        ("gpu-arch-unsupported", "error")
    ]


@pytest.mark.parametrize(
    ("gpu", "severities"), [("RTX 2070", []), ("GTX 1080", ["error"]), ("H100", ["warning"])]
)
def test_tensorrt_rtx_has_its_own_list(gpu, severities):
    assert [
        severity
        for _, severity in verdict(GpuDemand("x", "linux", "12", compiles_engines=True), gpu, "580")
    ] == severities


def test_a_driver_with_no_gpu():
    assert [each.code for each in gpu_findings(GpuDemand("x", "linux"), GpuSetup("580.1", ()))] == [
        "gpu-missing"
    ]


@pytest.mark.parametrize(
    ("text", "sm"),
    [
        ("12.0", 120),
        ("sm_86", 86),
        ("75", 75),
        ("NVIDIA GeForce RTX 5070 Ti", 120),
        ("rtx4090", 89),
        ("RTX A4000", 86),
        ("Quadro RTX 5000", 75),
        ("A100-SXM4", 80),
    ],
)
def test_ways_to_name_a_gpu(text, sm):
    assert parse_gpu_setup([text], None).gpus[0].sm == sm


@pytest.mark.parametrize(
    ("gpu", "driver"),
    [("Radeon", None), ("12", None), ("5090", None), ("8.6", "12.4"), ("8.6", "")],
)
def test_nonsense_is_refused(gpu, driver):
    with pytest.raises(UsageError):
        parse_gpu_setup([gpu], driver)
