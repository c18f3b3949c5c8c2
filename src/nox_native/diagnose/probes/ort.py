"""Prove that ONNX Runtime can compute on a provider."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Mapping
from pathlib import Path

from nox_native.diagnose.binaries.reader import numbers
from nox_native.diagnose.codes import finding
from nox_native.diagnose.explain.logs import explain_lines
from nox_native.diagnose.probes import conv
from nox_native.diagnose.probes.failures import TIMEOUT, brief, died, not_loaded
from nox_native.diagnose.render import Check
from nox_native.host import hardware
from nox_native.host.isolated import run_isolated
from nox_native.model.findings import Finding

# Providers with an exported function of their own, and those that ONNX Runtime takes by name.
_OWN_FUNCTION = {"cuda": "CUDA", "tensorrt": "Tensorrt", "directml": "DML", "dml": "DML"}
_BY_NAME = {
    "cpu": "",
    "tensorrt-rtx": "NvTensorRtRtx",
    "coreml": "CoreML",
    "webgpu": "WebGPU",
    "openvino": "OpenVINO",
}


def probe_ort(
    library: Path,
    provider: str = "cpu",
    *,
    env: Mapping[str, str] | None = None,
    least: str = "1.12",
    timeout: float = TIMEOUT,
) -> Check:
    """Run a convolution through `library`, ONNX Runtime's C library, with fallback to the CPU switched off.

    `least` is the oldest acceptable release. The provider's own file is never loaded directly: that always fails.
    """
    request = {
        "library": str(library.absolute()),
        "provider": (_OWN_FUNCTION | _BY_NAME).get(provider.lower(), provider),
        "own_function": provider.lower() in _OWN_FUNCTION,
        "model": conv.model().hex(),
        "input": conv.INPUT,
        "shape": conv.SHAPE,
        "outputs": len(conv.EXPECTED),
    }
    quiet = {**(os.environ if env is None else env), "ORT_DISABLE_TELEMETRY": "1"}
    outcome = run_isolated(
        Path(__file__).with_name("ort_child.py"), request, timeout=timeout, env=quiet
    )
    subject, answer = f"ONNX Runtime on {provider}", outcome.value
    if outcome.failure:
        stage = ["load", *re.findall(r"probe stage: (\w+)", outcome.output)][-1]
        doing = f"loading {library}" if stage == "load" else f"{subject}, at the {stage} step,"
        code = "library-init-failed" if stage == "load" else "probe-failed"
        return Check(subject, outcome.failure, tuple(died(outcome, doing, code)))
    version = answer["version"]
    findings: list[Finding] = []
    if not version:
        findings += not_loaded(library, answer["error"])
    elif numbers(version) < numbers(least):
        findings = [
            finding(
                "ort-too-old", f"{library} is version {version}, but {least} or newer is needed"
            )
        ]
    elif answer["error"]:
        causes = explain_lines([*outcome.output.splitlines(), answer["error"]])
        code = "cpu-fallback" if request["provider"] else "probe-failed"
        message = f"ONNX Runtime {version} cannot run a convolution on {provider}\nit said: {brief(answer['error'])}"
        causes = [_no_driver_at_all(each) for each in causes if each.code != code]
        fix = (
            "mend the errors above"
            if causes
            else f"use a build of ONNX Runtime that can run on {provider}"
        )
        findings = [*causes, finding(code, message, fix)]
    elif not _correct(answer["output"]):
        findings = [
            finding("probe-failed", f"{subject} computed {answer['output']}, not {conv.EXPECTED}")
        ]
    return Check(
        subject,
        f"{version} {'did not run' if findings else 'ran'} a convolution".strip(),
        tuple(findings),
    )


def _no_driver_at_all(cause: Finding) -> Finding:
    """CUDA calls a driver that is not there "insufficient" too."""
    if cause.code == "driver-too-old" and hardware.detect() is None:
        return finding("driver-missing", "CUDA found no NVIDIA driver")
    return cause


def _correct(output: list[float]) -> bool:
    # GPUs may compute in 16 bits, or in TF32.
    pairs = zip(output, conv.EXPECTED, strict=False)
    return len(output) == len(conv.EXPECTED) and all(
        math.isclose(*pair, rel_tol=0.01) for pair in pairs
    )
