"""Run TensorRT-RTX's builder in a child process, and put its failures into words."""

from __future__ import annotations

import re
from pathlib import Path

from msgspec import Struct

from nox_native.base import report
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.engines.targets import Engine
from nox_native.host import hardware
from nox_native.host.isolated import Outcome, run_isolated

# A fault of portable builds, which building for one real GPU avoids.
_ASSERTION = re.compile(r"target_sm\W+\w+\W+does not have arch kind assigned")
_TURING_LIMIT = re.compile(r"Cannot compile operation .* for Turing \(SM75\): .*? supported")


class Builder(Struct, frozen=True):
    label: str
    bindings: Path
    env: dict[str, str]
    timeout: float

    def build(self, engine: Engine, output: Path) -> bool:
        """Build an engine into `output`. Returns False if it suits only this machine's GPU."""
        outcome = self._attempt(engine, output, this_gpu=engine.is_for_this_gpu)
        if _succeeded(outcome):
            return not engine.is_for_this_gpu
        detail = outcome.value["detail"] if outcome.value else ""
        assertion = _ASSERTION.search(f"{outcome.output}\n{detail}")
        if not assertion or engine.is_for_this_gpu:
            raise self._error(engine, outcome)

        problem = f'{self.label} cannot build a portable engine of {engine.model}: it fails with "{assertion[0]}"'
        driver = hardware.detect()
        if not (driver and driver.gpus):
            raise NoxNativeError(
                f"{problem}. Building for one real GPU avoids that fault, but this machine has none",
                "use `--sm current` on the machine that will run it, or try other targets or a newer release",
            )
        report.warn(f"{problem}; building for this machine's GPU instead")
        outcome = self._attempt(engine, output, this_gpu=True)
        if not _succeeded(outcome):
            raise self._error(engine, outcome)
        return False

    def _attempt(self, engine: Engine, output: Path, *, this_gpu: bool) -> Outcome:
        request = {
            "bindings": str(self.bindings),
            "model": str(engine.model),
            "engine": str(output),
            "sm": engine.sm,
            "shapes": engine.shapes,
            "this_gpu": this_gpu,
        }
        script = Path(__file__).with_name("builder_child.py")
        return run_isolated(script, request, timeout=self.timeout, env=self.env)

    def _error(self, engine: Engine, outcome: Outcome) -> NoxNativeError:
        label, model = self.label, engine.model
        last_lines = outcome.output.strip().splitlines()[-6:]
        log = "".join(f"\n    {line[:600]}" for line in last_lines)
        if outcome.failure:
            fix = (
                "raise --timeout"
                if outcome.timed_out
                else "check the free memory, or try another release"
            )
            return NoxNativeError(f"the builder of {label} {outcome.failure} on {model}{log}", fix)

        detail = outcome.value["detail"]
        match outcome.value["problem"]:
            case "sm":
                fix = "choose from those, with --sm or `sm` in [[engine]]"
                return UsageError(f"{label} {detail}", fix)
            case "shape":
                fix = "give each as --shape NAME=1x3x224x224 or NAME=MIN:OPT:MAX, or under `shapes` in [[engine]]"
                return UsageError(f"{model} {detail}", fix)
            case "parse":
                fix = "export the model again, with operators that this release supports"
                return NoxNativeError(f"{label} cannot read {model}: {detail or log}", fix)
            case "load":
                return NoxNativeError(f"{label} does not load: {detail}", "run `nox -s doctor`")
            case "write":
                fix = "free some space, or choose another --out"
                return NoxNativeError(f"cannot write {engine.path}: {detail}", fix)
        if limit := _TURING_LIMIT.search(outcome.output):
            fix = "convert the model to FP16, or leave 75 out of the targets"
            return NoxNativeError(f"{label} cannot build {model}: {limit[0]}", fix)
        fix = "change the model or its shapes as the message says"
        return NoxNativeError(f"{label} cannot build an engine of {model}: {detail}{log}", fix)


def _succeeded(outcome: Outcome) -> bool:
    """Tell whether the child both finished and reported no problem."""
    return not outcome.failure and not outcome.value
