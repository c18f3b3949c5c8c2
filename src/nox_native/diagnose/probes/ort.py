"""Prove that ONNX Runtime can compute on a provider."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from nox_native.diagnose.codes import finding
from nox_native.diagnose.explain.logs import explain_lines
from nox_native.diagnose.probes import conv, failures
from nox_native.host import hardware
from nox_native.host.isolated import Outcome, run_isolated
from nox_native.model.findings import Check, Finding
from nox_native.model.versions import numbers

OLDEST_RELEASE = "1.12"
"""The first that has every function that the probe calls."""


class _Provider(Struct, frozen=True):
    """ONNX Runtime's names for one provider."""

    listed: str
    """Its name in the list of providers, without "ExecutionProvider"."""
    function: str = ""
    """The ending of the exported function that turns it on."""
    name: str = ""
    """What the general function takes, where there is no such function."""


_DIRECTML = _Provider("Dml", function="DML")
_TENSORRT_RTX = _Provider("NvTensorRTRTX", name="NvTensorRtRtx")
_PROVIDERS = {
    "cpu": _Provider("CPU"),
    "cuda": _Provider("CUDA", function="CUDA"),
    "tensorrt": _Provider("Tensorrt", function="Tensorrt"),
    "directml": _DIRECTML,
    "dml": _DIRECTML,
    "nvrtx": _TENSORRT_RTX,
    "tensorrt-rtx": _TENSORRT_RTX,
    "coreml": _Provider("CoreML", function="CoreML", name="CoreML"),
    "webgpu": _Provider("WebGpu", name="WebGPU"),
    "openvino": _Provider("OpenVINO", name="OpenVINO"),
    "migraphx": _Provider("MIGraphX", function="MIGraphX"),
    "rocm": _Provider("ROCM", function="ROCM"),
    "onednn": _Provider("Dnnl", function="Dnnl"),
    "xnnpack": _Provider("Xnnpack", name="XNNPACK"),
    "vitis": _Provider("VitisAI", name="VitisAI"),
    "qnn": _Provider("QNN", name="QNN"),
}


def probe_ort(
    library: Path,
    provider: str = "cpu",
    *,
    plugins: Mapping[str, Path] | None = None,
    env: Mapping[str, str] | None = None,
    oldest: str = OLDEST_RELEASE,
    timeout: float = failures.DEFAULT_TIMEOUT,
) -> Check:
    """Run a convolution through ONNX Runtime's C library, with fallback to the CPU turned off.

    `oldest` is the oldest acceptable release. The provider's own file is never loaded directly,
    since that fails even on a healthy install. If it is among `plugins`, it is registered.
    """
    names = _names_of(provider)
    files = [path for name, path in (plugins or {}).items() if _names_of(name) == names]
    request = {
        "library": str(library.absolute()),
        "provider": None if names.listed == "CPU" else asdict(names),
        "plugin": str(files[0]) if files else "",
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
    evidence = f"{version} {verb} a convolution".strip()
    if request["provider"] and outcome.value["providers"]:
        evidence += f"\nit lists {', '.join(outcome.value['providers'])}"
    if outcome.value["registered"]:
        evidence += f"\nit loaded the plugin {request['plugin']}"
    return Check(subject, evidence, findings)


def _names_of(provider: str) -> _Provider:
    return _PROVIDERS.get(provider.lower(), _Provider(provider, provider, provider))


def _explain_crash(outcome: Outcome, library: Path, subject: str) -> tuple[Finding, ...]:
    stages = re.findall(r"probe stage: (\w+)", outcome.output)
    if not stages or stages[-1] == "load":
        return failures.explain_crash(outcome, f"loading {library}", "library-init-failed")
    return failures.explain_crash(outcome, f"{subject}, at the {stages[-1]} step,", "probe-failed")


def _explain_refusal(outcome: Outcome, provider: str, code: str) -> tuple[Finding, ...]:
    version, error = outcome.value["version"], outcome.value["error"]
    causes = []
    if outcome.value["lacks_provider"]:
        listed = ", ".join(outcome.value["providers"])
        message = f"this ONNX Runtime {version} has no {provider} provider, only {listed}"
        causes.append(finding("provider-missing", message))
    for cause in explain_lines([*outcome.output.splitlines(), error], in_session=True):
        # CUDA calls a driver "insufficient" even if there is none.
        if cause.code == "driver-too-old" and hardware.detect() is None:
            causes.append(finding("driver-missing", "CUDA found no NVIDIA driver"))
        elif cause.code not in (code, "provider-missing"):
            causes.append(cause)
    message = f"ONNX Runtime {version} cannot run a convolution on {provider}"
    fix = "correct the errors above"
    if not causes:
        fix = f"check that this machine has a device and a driver for {provider}"
    return (*causes, finding(code, f"{message}\nit said: {failures.shorten(error)}", fix))


def _is_correct(output: list[float]) -> bool:
    if len(output) != len(conv.EXPECTED):
        return False
    # The tolerance is wide, since GPUs may compute in 16 bits or in TF32.
    pairs = zip(output, conv.EXPECTED, strict=True)
    return all(math.isclose(computed, expected, rel_tol=0.01) for computed, expected in pairs)
