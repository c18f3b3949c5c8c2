"""What `wheel` and `cibuildwheel` share: their options, and an installed toolchain for one crate."""

from __future__ import annotations

import argparse
import contextlib
import shlex
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.cli import options
from nox_native.host import platforms
from nox_native.plan import planner as planning
from nox_native.plan.planner import Plan
from nox_native.project.cargo_settings import UserConfig
from nox_native.run import pipeline
from nox_native.run.saved_result import Ready
from nox_native.wheels import dependencies as requirements
from nox_native.wheels import runtimes
from nox_native.wheels import subject as subjects
from nox_native.wheels.portable.wheel_file import WheelError
from nox_native.wheels.subject import Subject

REPAIRERS = {"linux": "auditwheel", "windows": "delvewheel", "macos": "delocate"}
_RUN_MODULE = "import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); runpy.run_module(sys.argv.pop(1), None, '__main__', True)"


@dataclass(frozen=True)
class Job:
    subject: Subject
    plan: Plan
    ready: Ready
    runtimes: list[dict[str, Any]]
    """Each a `runtimes.Runtime`, in plain values that can be sent into a container."""
    try_with: list[str] | None
    dist: Path
    scratch: Path

    @property
    def maturin_arguments(self) -> list[str]:
        """maturin reads its own features, with their conditions, as long as we name none."""
        selection = self.subject.selection.without("--package", "--manifest-path")
        if all(
            each in self.subject.maturin.values.get("features", ())
            for each in selection.values("--features")
        ):
            selection = selection.without("--features")
        return [
            *selection.flags,
            *(["--bindings=bin"] if self.subject.is_program(self.plan.graph) else []),
        ]

    @property
    def patchelf(self) -> str:
        """Only Linux has it."""
        return str(Path(self.ready.tools.get("patchelf", ""), "bin", "patchelf"))

    def packages(self, tool: str) -> str:
        """The folder of a tool that is written in Python."""
        return str(Path(self.ready.tools[tool], "python"))

    def python_command(self, tool: str, module: str) -> list[str]:
        """Run by this Python, but with the locked packages alone, and leaving their folder as it is."""
        return [
            sys.executable,
            "-I",
            "-S",
            "-B",
            "-X",
            "utf8",
            "-c",
            _RUN_MODULE,
            self.packages(tool),
            module,
        ]


def parser(name: str, description: str | None) -> argparse.ArgumentParser:
    result = options.parser(name, description)
    result.add_argument(
        "--bundle",
        action=argparse.BooleanOptionalAction,
        help="put ONNX Runtime inside the wheel, rather than depend on Microsoft's (default: only for a program)",
    )
    result.add_argument(
        "--try-with",
        type=shlex.split,
        metavar="ARGUMENTS",
        help="verify each program with these arguments and require success (default: start it with --help)",
    )
    result.add_argument(
        "-o", "--out", "--output-dir", type=Path, metavar="DIR", help="default: the project's dist"
    )
    return result


@contextlib.contextmanager
def prepared(given: argparse.Namespace, tools: tuple[str, ...]) -> Iterator[Job]:
    """Everything that can be refused is, before anything is downloaded or built."""
    subject, host = subjects.find(options.selection(given)), platforms.host()
    targets = subject.selection.values("--target") or [subject.maturin.get("target", "")]
    for triple in filter(None, targets) if any(targets) else UserConfig(Path.cwd()).targets():
        if triple != "host-tuple" and platforms.for_triple(triple) != host:
            raise UsageError(
                f"a wheel for {triple} cannot be verified on {host.name}",
                "build it on such a machine",
            )
    plan = planning.plan(subject.selection, ("maturin", REPAIRERS[host.system], *tools))
    chosen = runtimes.choose(plan, given.bundle, program=subject.is_program(plan.graph))
    for tool, bundled in chosen:
        if subject.pyproject and not bundled:
            requirements.check(
                tool,
                subject.settings.table("project").items("dependencies", str),
                subject.pyproject,
            )
    dist = (given.out or plan.project.root / "dist").absolute()
    if dist.exists() and not dist.is_dir():
        raise UsageError(f"{dist} is not a folder", "move it away, or name another with --out")
    ready = pipeline.realise(plan, subject.selection)
    with tempfile.TemporaryDirectory(prefix="nn-", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder).resolve()
        described = [
            asdict(runtimes.describe(plan, tool, bundled, scratch)) for tool, bundled in chosen
        ]
        try:
            yield Job(subject, plan, ready, described, given.try_with, dist, scratch)
        except WheelError as error:
            raise NoxNativeError(*error.args) from None
