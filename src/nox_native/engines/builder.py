"""Run TensorRT-RTX's builder in a child process, and put its failures into words."""

from __future__ import annotations

import re
import sys
from dataclasses import dataclass
from pathlib import Path

from nox_native.base import report
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.host import hardware
from nox_native.host.isolated import Outcome, run_isolated
from nox_native.project.engine_config import ShapeRange
from nox_native.store.folders import Tool

_ASSERTION = re.compile(r"target_sm\W+\w+\W+does not have arch kind assigned")
_TURING_LIMIT = re.compile(r"Cannot compile operation .* for Turing \(SM75\): .*? supported")


@dataclass(frozen=True)
class Job:
    model: Path
    engine: Path
    sm: tuple[int, ...]
    """Empty for TensorRT-RTX's default targets."""
    shapes: dict[str, ShapeRange]


@dataclass(frozen=True)
class Builder:
    label: str
    bindings: Path
    env: dict[str, str]
    timeout: float

    def build(self, job: Job, target: Path) -> bool:
        """Write an engine to `target`. False if it had to be built for this machine's GPU alone."""
        outcome = self._attempt(job, target, this_gpu=False)
        failed = outcome.failure or outcome.value
        assertion = (
            _ASSERTION.search(f"{outcome.output}\n{(outcome.value or {}).get('detail')}")
            if failed
            else None
        )
        if assertion:
            problem = f'{self.label} cannot build a portable engine of {job.model}: it fails with "{assertion[0]}"'
            driver = hardware.detect()
            if not (driver and driver.gpus):
                raise NoxNativeError(
                    f"{problem}. Building for one real GPU avoids that fault, but this machine has none",
                    "run this on the machine that will use the engine, or try other --sm targets or a newer release",
                )
            report.warn(f"{problem}; building for this machine's GPU instead")
            outcome = self._attempt(job, target, this_gpu=True)
        if outcome.failure or outcome.value:
            raise self._error(job, outcome)
        return not assertion

    def _attempt(self, job: Job, target: Path, *, this_gpu: bool) -> Outcome:
        request = {"bindings": str(self.bindings), "model": str(job.model), "engine": str(target)}
        choices = {"sm": job.sm, "shapes": job.shapes, "this_gpu": this_gpu}
        script = Path(__file__).with_name("builder_child.py")
        return run_isolated(script, {**request, **choices}, timeout=self.timeout, env=self.env)

    def _error(self, job: Job, outcome: Outcome) -> NoxNativeError:
        said = "".join(f"\n    {line[:600]}" for line in outcome.output.strip().splitlines()[-6:])
        if outcome.failure:
            fix = (
                "raise --timeout"
                if outcome.timed_out
                else "check the free memory, or try another release"
            )
            return NoxNativeError(
                f"the builder of {self.label} {outcome.failure} on {job.model}{said}", fix
            )
        detail = outcome.value["detail"]
        match outcome.value["problem"]:
            case "sm":
                return UsageError(
                    f"{self.label} {detail}", "choose from those, with --sm or `sm` in [[engine]]"
                )
            case "shape":
                fix = "give each as --shape NAME=1x3x224x224 or NAME=MIN:OPT:MAX, or under `shapes` in [[engine]]"
                return UsageError(f"{job.model} {detail}", fix)
            case "parse":
                fix = "export the model again, with operators that this release supports"
                return NoxNativeError(
                    f"{self.label} cannot read {job.model}: {detail or said}", fix
                )
            case "load":
                return NoxNativeError(
                    f"{self.label} does not load: {detail}", "run `nox -s doctor`"
                )
            case "write":
                return NoxNativeError(
                    f"cannot write {job.engine}: {detail}",
                    "free some space, or choose another --out",
                )
        if limit := _TURING_LIMIT.search(outcome.output):
            fix = "convert the model to FP16, or leave 75 out of the targets"
            return NoxNativeError(f"{self.label} cannot build {job.model}: {limit[0]}", fix)
        fix = "change the model or its shapes as the message says"
        return NoxNativeError(
            f"{self.label} cannot build an engine of {job.model}: {detail}{said}", fix
        )


def bindings_of(tool: Tool) -> Path:
    """The folder of an installed tool that holds NVIDIA's bindings for this Python."""
    if tool.entry is None:
        raise UsageError(
            f"engines are built with NVIDIA's Python bindings, which are not taken from your own SDK at {tool.root}",
            f"remove the `path` of `{tool.name}` from {tool.want.need.setting.file}, or use that SDK's tensorrt_rtx",
        )
    folder = tool.root / "python" / f"cp3{sys.version_info.minor}"
    if not folder.is_dir():
        known = ", ".join(f"3.{path.name[3:]}" for path in sorted(folder.parent.glob("cp3*")))
        raise NoxNativeError(
            f"{tool.label} has no bindings for Python 3.{sys.version_info.minor}",
            f"run nox with one of: Python {known}"
            if known
            else "run `nox -s lock -- --update tensorrt-rtx`",
        )
    return folder
