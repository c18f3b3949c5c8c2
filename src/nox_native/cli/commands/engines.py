"""Build TensorRT-RTX engines from ONNX files: those named, else those under [[engine]]. No GPU is needed."""

from __future__ import annotations

import argparse
import functools
import os
from dataclasses import replace
from pathlib import Path

from nox_native.base import report
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.cli import options
from nox_native.engine_cache import caches
from nox_native.engines import making
from nox_native.engines.builder import Builder, Job, bindings_of
from nox_native.plan import planner as planning
from nox_native.plan.planner import Plan
from nox_native.project import engine_config as tables
from nox_native.project.discovery import Project
from nox_native.project.selection import Selection
from nox_native.run import pipeline

_TOOL = "tensorrt-rtx"


def main(arguments: list[str]) -> int:
    given = _parser().parse_intermixed_args(arguments)
    chosen = options.selection(given)
    jobs = _jobs(planning.find_project(chosen), given)
    plan = _plan(chosen)
    tool = plan.tools[0]

    @functools.cache
    def builder() -> Builder:
        planning.install(plan.tools)
        return Builder(
            tool.label, bindings_of(tool), pipeline.describe(plan, chosen).environ(), given.timeout
        )

    code = 0
    for job in jobs:
        try:
            built = making.make(job, caches.library_build(tool), builder, force=given.force)
        except NoxNativeError as error:
            if len(jobs) == 1 or not tool.installed:
                raise
            report.say(f"error: {error}")
            code = max(code, error.exit_code)
        else:
            size = report.size(job.engine.stat().st_size)
            report.show(f"built {job.engine}, {size}" if built else f"{job.engine} is up to date")
    return code


def _parser() -> argparse.ArgumentParser:
    parser = options.parser("engines", __doc__)
    add = parser.add_argument
    add("models", nargs="*", metavar="MODEL.onnx")
    add(
        "--sm",
        action="extend",
        type=_sm,
        metavar="LIST",
        help="compute capabilities, as 75,89; default: 80 and later",
    )
    add("--out", metavar="DIR", help="where engines go; default: beside each model")
    add(
        "--shape",
        action="append",
        default=[],
        type=_shape,
        metavar="NAME=SHAPE",
        help="1x3x8x8, or MIN:OPT:MAX",
    )
    add("--force", action="store_true", help="also build engines that are up to date")
    add(
        "--timeout",
        type=_seconds,
        default=3600.0,
        metavar="SECONDS",
        help="for each model; default: an hour",
    )
    return parser


def _sm(text: str) -> tuple[int, ...]:
    try:
        if targets := tables.parse_sm(text):
            return targets
        raise ValueError("is empty")
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"the list {error}; {tables.SM_FIX}") from None


def _shape(text: str) -> tuple[str, tables.ShapeRange]:
    name, _, shape = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"{text!r} names no input; write NAME=1x3x224x224")
    try:
        return name, tables.parse_shape_range(shape)
    except ValueError as error:
        raise argparse.ArgumentTypeError(
            f"the shape of `{name}` {error}; {tables.SHAPE_FIX}"
        ) from None


def _seconds(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or not 0 < float(text) <= 1e6:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds up to a million")
    return float(text)


def _jobs(project: Project, given: argparse.Namespace) -> list[Job]:
    """A named model keeps what [[engine]] says about it, except where a flag says otherwise."""
    listed = [(_absolute(project.root, engine.model), engine) for engine in project.config.engines]
    wanted = []
    for model in (_absolute(Path.cwd(), name) for name in given.models):
        wanted += [pair for pair in listed if pair[0] == model] or [
            (model, tables.Engine(str(model)))
        ]
    jobs: dict[Path, Job] = {}
    for model, engine in wanted or listed:
        if not model.is_file():
            raise UsageError(f"there is no model file {model}", "correct its name")
        out = _absolute(project.root, engine.out) if engine.out else model.parent
        target = (_absolute(Path.cwd(), given.out) if given.out else out) / f"{model.stem}.engine"
        job = Job(
            model,
            target,
            tuple(sorted(set(given.sm or engine.sm))),
            {**engine.shapes, **dict(given.shape)},
        )
        if target == model or target.is_dir():
            raise UsageError(
                f"the engine of {model} would replace {target}", "choose another folder with --out"
            )
        if jobs.setdefault(target, job) != job:
            raise UsageError(
                f"the engines of {jobs[target].model} and {model} would both be {target}",
                "build them into different folders, with --out or `out` in [[engine]]",
            )
    if not jobs:
        raise UsageError(
            "no model was named",
            "run `nox -s engines -- MODEL.onnx`, or list models under [[engine]]",
        )
    return list(jobs.values())


def _absolute(base: Path, path: str) -> Path:
    return Path(os.path.abspath(base / os.path.expanduser(path)))


def _plan(chosen: Selection) -> Plan:
    """A plan of TensorRT-RTX, first, and what it requires. Its release is the one that the project's programs load."""
    plan = planning.plan(chosen, (_TOOL,), every_feature=options.means_everything(chosen))
    releases = sorted({tool.version for tool in plan.tools if tool.name == _TOOL})
    if len(releases) != 1:  # the usual features may settle it; where there is none, this says why
        plan = planning.plan(chosen, () if releases else (_TOOL,))
    tool = plan.tool(_TOOL)
    if tool is None and releases:
        raise UsageError(
            f"this project's features call for TensorRT-RTX {' and '.join(releases)}, and an engine suits only one",
            "name the features that will load the engine, with --features",
        )
    if tool is None or tool.want.platform != plan.host:
        raise UsageError(
            f"engines are built with this machine's TensorRT-RTX, and this selection has none for {plan.host.name}",
            f"leave out --target, and check `platforms` under [tools.{_TOOL}]",
        )
    return replace(
        plan, tools=(tool, *(each for each in plan.tools if each.name in tool.want.source.requires))
    )
