"""The libraries that the built programs load, and the GPU that they run on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from nox_native.base.errors import UsageError
from nox_native.diagnose.binaries.reader import looks_native, numbers
from nox_native.diagnose.catalog import identify
from nox_native.diagnose.codes import finding
from nox_native.diagnose.compatibility import Graphics
from nox_native.diagnose.probes import probe_load, probe_ort
from nox_native.diagnose.render import Check
from nox_native.diagnose.scan.faults import same_content
from nox_native.diagnose.scan.scanner import scan
from nox_native.diagnose.scan.walk import Load
from nox_native.doctor.context import Setting
from nox_native.model.findings import Finding
from nox_native.store.folders import Tool

# The features of the ort crate that are named after a provider, where each can exist.
_PROVIDERS = {
    "linux": ("cuda", "tensorrt"),
    "windows": ("cuda", "tensorrt", "directml"),
    "macos": ("coreml",),
}
_MACHINE_CODES = ("driver-missing", "driver-too-old", "gpu-missing", "gpu-arch-unsupported")


def driver(setting: Setting) -> list[Check]:
    if setting.providers and not any(
        "ORT_DYLIB_PATH" in tool.exports.env for tool in setting.plan.tools
    ):
        raise UsageError(
            "--provider needs ONNX Runtime, which this build does not use",
            "name the feature that does",
        )
    return [
        Check(
            "GPU", f"{setting.graphics} (as stated)" if setting.graphics else str(Graphics.here())
        )
    ]


def check(setting: Setting, tool: Tool, env: dict[str, str]) -> list[Check]:
    ort = Path(env["ORT_DYLIB_PATH"]) if "ORT_DYLIB_PATH" in tool.exports.env else None
    providers = _providers(setting, tool) if ort else []
    named = [ort] if ort else [tool.path(each) for each in tool.exports.provides]
    local = tool.want.platform == setting.plan.host
    search = [] if local else [each for each in map(tool.path, tool.exports.lib) if each.is_dir()]
    lines: list[str] = []
    findings: list[Finding] = []
    for target in filter(looks_native, named or _libraries(tool)):
        graphics = setting.graphics or (Graphics.here() if local else None)
        scanned = scan(target, search, env=env, graphics=graphics, providers=providers)
        findings += scanned.findings
        for load in scanned.loads:
            ours = load.root.path
            chosen = ours if ort or not local else _resolved(setting, load)
            lines += [
                f"{'ORT_DYLIB_PATH' if ours == ort else ours.name} => {chosen}",
                *_dependencies(load),
            ]
            findings += _shadowed(ours, chosen, load)
    if not setting.required(tool):  # a machine with no GPU is fine for the other features
        findings = [
            replace(each, severity="warning") if each.code in _MACHINE_CODES else each
            for each in findings
        ]
    checks = [Check(tool.label, "\n".join(lines) or f"in {tool.root}", tuple(findings))]
    if local and ort:
        checks += [
            probe_ort(ort, each, env=env, least=_least(tool), timeout=setting.timeout)
            for each in providers
        ]
    elif local and tool.want.need.recipe.runtime:
        checks += [probe_load(Path(each.name), env=env, timeout=setting.timeout) for each in named]
    return checks


def _providers(setting: Setting, tool: Tool) -> list[str]:
    graph = setting.build.graph if setting.required(tool) else ()
    features = {feature for crate in graph if crate.name == "ort" for feature in crate.features}
    enabled = [each for each in _PROVIDERS[setting.plan.host.system] if each in features]
    return list(dict.fromkeys(["cpu", *(setting.providers or enabled)]))


def _libraries(tool: Tool) -> list[Path]:
    """Of a tool that names none: each library in its folders, once."""
    paths = [path for folder in tool.exports.lib for path in sorted(tool.path(folder).glob("*"))]
    return list(
        {
            path.resolve(): path
            for path in paths
            if path.suffix == ".dll" or ".so" in path.suffixes
        }.values()
    )


def _least(tool: Tool) -> str:
    floors = [
        reason.versions[2:] for reason in tool.want.need.reasons if reason.versions.startswith(">=")
    ]
    return max(floors, default="1.12", key=numbers)


def _resolved(setting: Setting, load: Load) -> Path:
    """The file that a program in cargo's output folder gets, when it asks for this library by name."""
    program = replace(load.root, path=setting.output_folder / "program", rpath=(), runpath=())
    return next(
        (each.path for each in load.machine.candidates(load.root.path.name, [program])),
        load.root.path,
    )


def _dependencies(load: Load) -> Iterator[str]:
    for edge in load.edges:
        found = edge.found
        if (
            edge.first
            and found.place
            and (identify(edge.name).role not in ("", "glibc") or found.place.origin != "system")
        ):
            yield f"  {edge.name} => {found.place.path}"


def _shadowed(ours: Path, chosen: Path, load: Load) -> Iterator[Finding]:
    # The system's Visual C++ runtime is meant to win: ours is for machines that have none.
    if identify(ours.name).role != "msvc" and not same_content(ours, chosen):
        message = f"{ours.name} resolves to {chosen}, which hides {ours}"
        yield finding(
            "library-shadowed",
            message,
            f"delete {chosen}: it comes before {load.machine.variable}",
            "error",
        )
