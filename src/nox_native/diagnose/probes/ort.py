"""Prove that ONNX Runtime can compute on a provider."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Mapping
from pathlib import Path

from nox_native.diagnose.codes import finding
from nox_native.diagnose.explain.logs import explain_lines
from nox_native.diagnose.probes import conv, failures
from nox_native.host import hardware
from nox_native.host.isolated import Outcome, run_isolated
from nox_native.model.findings import Check, Finding
from nox_native.model.versions import numbers

OLDEST_RELEASE = "1.12"
"""The first that has every function that the probe calls."""
# ONNX Runtime's name for each provider. The first group has an exported function each.
_WITH_OWN_FUNCTION = {"cuda": "CUDA", "tensorrt": "Tensorrt", "directml": "DML", "dml": "DML"}
_TAKEN_BY_NAME = {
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
    oldest: str = OLDEST_RELEASE,
    timeout: float = failures.DEFAULT_TIMEOUT,
) -> Check:
    """Run a convolution through ONNX Runtime's C library, with fallback to the CPU turned off.

    `oldest` is the oldest acceptable release. The provider's own file is never loaded directly,
    since that fails even on a healthy install.
    """
    request = {
        "library": str(library.absolute()),
        "provider": (_WITH_OWN_FUNCTION | _TAKEN_BY_NAME).get(provider.lower(), provider),
        "own_function": provider.lower() in _WITH_OWN_FUNCTION,
        "model": conv.model().hex(),
        "input": conv.INPUT,
        "shape": conv.SHAPE,
        "outputs": len(conv.EXPECTED),
    }
    quiet_env = {**(os.environ if env is None else env), "ORT_DISABLE_TELEMETRY": "1"}
    script = Path(__file__).with_name("ort_child.py")
    outcome = run_isolated(script, request, timeout=timeout, env=quiet_env)
    subject = f"ONNX Runtime on {provider}"
    if outcome.failure:
        return Check(subject, outcome.failure, _explain_crash(outcome, library, subject))

    version, output = outcome.value["version"], outcome.value["output"]
    findings: tuple[Finding, ...] = ()
    if not version:
        findings = failures.explain_load_error(library, outcome.value["error"])
    elif numbers(version) < numbers(oldest):
        message = f"{library} is version {version}, but {oldest} or newer is needed"
        findings = (finding("ort-too-old", message),)
    elif outcome.value["error"]:
        code = "cpu-fallback" if request["provider"] else "probe-failed"
        findings = _explain_refusal(outcome, provider, code)
    elif not _is_correct(output):
        findings = (finding("probe-failed", f"{subject} computed {output}, not {conv.EXPECTED}"),)
    verb = "did not run" if findings else "ran"
    return Check(subject, f"{version} {verb} a convolution".strip(), findings)


def _explain_crash(outcome: Outcome, library: Path, subject: str) -> tuple[Finding, ...]:
    stages = re.findall(r"probe stage: (\w+)", outcome.output)
    if not stages or stages[-1] == "load":
        return failures.explain_crash(outcome, f"loading {library}", "library-init-failed")
    return failures.explain_crash(outcome, f"{subject}, at the {stages[-1]} step,", "probe-failed")


def _explain_refusal(outcome: Outcome, provider: str, code: str) -> tuple[Finding, ...]:
    version, error = outcome.value["version"], outcome.value["error"]
    causes = []
    for cause in explain_lines([*outcome.output.splitlines(), error]):
        # CUDA calls a driver "insufficient" even if there is none.
        if cause.code == "driver-too-old" and hardware.detect() is None:
            causes.append(finding("driver-missing", "CUDA found no NVIDIA driver"))
        elif cause.code != code:
            causes.append(cause)
    message = f"ONNX Runtime {version} cannot run a convolution on {provider}"
    fix = "correct the errors above"
    if not causes:
        fix = f"use a build of ONNX Runtime that can run on {provider}"
    return (*causes, finding(code, f"{message}\nit said: {failures.shorten(error)}", fix))


def _is_correct(output: list[float]) -> bool:
    if len(output) != len(conv.EXPECTED):
        return False
    # The tolerance is wide, since GPUs may compute in 16 bits or in TF32.
    pairs = zip(output, conv.EXPECTED, strict=True)
    return all(math.isclose(computed, expected, rel_tol=0.01) for computed, expected in pairs)
