"""Copy linked libraries into a wheel and give it its true tag, with the system's usual tool."""

from __future__ import annotations

import os
import re
from pathlib import Path

from nox_native.base import processes, report
from nox_native.base.errors import NoxNativeError
from nox_native.wheels.job import REPAIR_TOOLS, WheelJob, program_name

_DRIVER_LIBRARIES = {
    "linux": ["libcuda.so*", "libnvidia-*"],
    "windows": ["nvcuda.dll", "nvml.dll"],
    "macos": [],
}
_INTEL_DRIVER_LIBRARIES = ["libOpenCL.so*", "OpenCL.dll"]
_NOISE = re.compile(r"INFO|Traceback|usage:|\s|$")
_LIBRARY_NOT_FOUND = re.compile(
    r"could not be located|Unable to find library|Could not find all dep"
)


def command(job: WheelJob) -> list[str]:
    """Make the repair command, short of its last three words: `-w FOLDER WHEEL`."""
    host = job.plan.host
    never_copied = list(_DRIVER_LIBRARIES[host.system])
    for runtime in job.runtimes:
        never_copied += runtime["names"]
    if any("openvino" in tool.need.source.providers for tool in job.plan.tools):
        never_copied += _INTEL_DRIVER_LIBRARIES
    options = [f"--exclude={name}" for name in never_copied]

    if host.system == "macos":
        return [*_program(job), f"--require-archs={host.arch}", *options]
    if host.windows:
        if job.is_program:
            options.append("--analyze-existing-exes")
    else:
        maturin = job.subject.maturin
        policy = maturin.get("compatibility", "") or maturin.get("manylinux", "")
        # As in maturin's backend, an installation from source need not suit other machines.
        if re.match(r"(many)?linux", policy) and not job.request.pyproject:
            options.append(f"--plat={policy}_{host.arch}")
    return [*_program(job), "repair", *options]


def _program(job: WheelJob) -> list[str]:
    tool = REPAIR_TOOLS[job.plan.host.system]
    if job.plan.tool(tool) is None:
        return [program_name(tool)]
    return job.python_command(tool, "delocate.cmd.delocate_wheel" if tool == "delocate" else tool)


def repair(job: WheelJob, wheel: Path, linked_folders: list[str]) -> Path:
    """Repair a wheel, looking for libraries in `linked_folders` too. Returns the new wheel."""
    tool = REPAIR_TOOLS[job.plan.host.system]
    report.say(f"repairing with {tool}")
    env = job.environment.variables()
    variable = job.plan.host.loader_variable
    env[variable] = os.pathsep.join(
        folder for folder in (env.get(variable), *linked_folders) if folder
    )
    out = job.scratch / "repaired" / wheel.stem
    finished = processes.capture_log([*command(job), "-w", out, wheel], env=env)
    repaired = sorted(out.glob("*.whl"))
    if finished.ok and repaired:
        return repaired[0]

    messages = [line for line in finished.output.splitlines() if not _NOISE.match(line)]
    if _LIBRARY_NOT_FOUND.search(finished.output):
        fix = f"add that library's folder to {variable}, or make it a tool with `lib` under [tools]"
    else:
        fix = "if the wheel needs a newer system than `compatibility` allows, build it with `nox -s cibuildwheel`"
    raise NoxNativeError(f"{tool} cannot repair {wheel.name}: " + "\n  ".join(messages[-5:]), fix)
