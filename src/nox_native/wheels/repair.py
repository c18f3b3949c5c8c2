"""Copy linked libraries into a wheel and give it its true platform tag, with the system's usual tool."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path

from nox_native.base import report
from nox_native.base.errors import NoxNativeError
from nox_native.wheels.job import REPAIRERS, Job

_DRIVER = {
    "linux": ["libcuda.so*", "libnvidia-*"],
    "windows": ["nvcuda.dll", "nvml.dll"],
    "macos": [],
}


def command(job: Job) -> list[str]:
    """All but the last three words: `-w FOLDER WHEEL`. The driver and the run-time libraries are left out."""
    host = job.plan.host
    tool = REPAIRERS[host.system]
    names = [
        *_DRIVER[host.system],
        *(name for runtime in job.runtimes for name in runtime["names"]),
    ]
    excluded = [f"--exclude={name}" for name in names]
    if host.system == "macos":
        return [
            *job.python_command(tool, "delocate.cmd.delocate_wheel"),
            f"--require-archs={host.arch}",
            *excluded,
        ]
    if host.windows:
        more = ["--analyze-existing-exes"] if job.subject.is_program(job.plan.graph) else []
    else:
        policy = job.subject.maturin.get("compatibility", "") or job.subject.maturin.get(
            "manylinux", ""
        )
        more = [f"--plat={policy}_{host.arch}"] if re.match(r"(many)?linux", policy) else []
    return [*job.python_command(tool, tool), "repair", *excluded, *more]


def repair(job: Job, wheel: Path, linked_folders: list[str]) -> Path:
    tool, out, env = (
        REPAIRERS[job.plan.host.system],
        job.scratch / "repaired" / wheel.stem,
        job.ready.environ(),
    )
    report.say(f"repairing with {tool}")
    variable = job.plan.host.loader_variable
    env[variable] = os.pathsep.join(filter(None, [env.get(variable), *linked_folders]))
    done = subprocess.run(
        [*command(job), "-w", str(out), str(wheel)],
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    made = sorted(out.glob("*.whl"))
    if done.returncode or not made:
        said = [
            line
            for line in done.stdout.splitlines()
            if not re.match(r"INFO|Traceback|usage:|\s|$", line)
        ]
        missing = re.search(
            r"could not be located|Unable to find library|Could not find all dep", done.stdout
        )
        raise NoxNativeError(
            f"{tool} cannot repair {wheel.name}: " + "\n  ".join(said[-5:]),
            f"add that library's folder to {variable}, or make it a tool with `lib` under [tools]"
            if missing
            else "if the wheel needs a newer system than `compatibility` allows, build it with `nox -s cibuildwheel`",
        )
    return made[0]
