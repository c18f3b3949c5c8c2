"""Build and test on a real GPU, and pass only if the tests were seen to use it."""

from __future__ import annotations

from pathlib import Path
from typing import NoReturn

from nox_native.base import report
from nox_native.base.errors import NoxNativeError, SkippedError, UsageError
from nox_native.diagnose.codes import finding
from nox_native.diagnose.compatibility import Demand, Graphics, gpu_findings
from nox_native.diagnose.probes import probe_ort
from nox_native.diagnose.render import render
from nox_native.engines import proof
from nox_native.host import platforms
from nox_native.model.findings import Finding
from nox_native.plan import planner as planning
from nox_native.plan.planner import Plan
from nox_native.project import features, selection
from nox_native.project.cargo import Graph
from nox_native.run import launch, pipeline

_SKIP = "--skip-if-no-gpu"
_HELP = f"""usage: nox -s gpu -- [{_SKIP}] [ARGUMENTS OF cargo test]

{__doc__}
With no usable GPU the session fails; with {_SKIP}, nox reports it as skipped."""


def main(arguments: list[str]) -> int:
    if arguments[:1] in (["-h"], ["--help"]):
        report.show(_HELP)
        return 0
    may_skip = _SKIP in arguments
    arguments = [each for each in arguments if each != _SKIP]
    graphics = Graphics.here()
    _require(gpu_findings(Demand("this session", platforms.host().system), graphics), may_skip)
    trial = proof.try_gpu()
    if trial.error:
        _no_usable_gpu(
            finding("gpu-missing", f"CUDA cannot open the GPU ({graphics}): {trial.error}"),
            may_skip,
        )

    arguments = [*_feature_flags(arguments), *arguments]
    chosen = selection.of_cargo("test", arguments)
    plan = planning.plan(chosen)
    _refuse_mock(plan.graph)
    _require(
        [each for demand in _demands(plan) for each in gpu_findings(demand, graphics)], may_skip
    )
    ready = pipeline.realise(plan, chosen)
    if plan.tool("onnxruntime-gpu"):
        env = ready.environ()
        _require(
            list(probe_ort(Path(env["ORT_DYLIB_PATH"]), "cuda", env=env).findings), may_skip=False
        )

    command = ["cargo", "test", *ready.cargo_arguments, *arguments]
    report.say(" ".join(command))
    # Built first, so that what else uses the GPU during a long build is not taken for the tests.
    if not {"--doc", "--no-run"} & set(arguments) and (
        code := launch.run(ready, [*command[:2], "--no-run", *command[2:]])
    ):
        return code
    code, evidence = proof.observe(trial, lambda env: launch.run(ready, command, env=env))
    if code == 0 and not evidence:
        raise _unproven(trial)
    if code == 0:
        report.say(f"passed on a GPU ({graphics}): {evidence}")
    return code


def _feature_flags(arguments: list[str]) -> list[str]:
    chosen = selection.of_cargo("test", arguments)
    project, cargo = planning.require_cargo(chosen, "the gpu session needs a Cargo project")
    _refuse_mock(cargo.graph(chosen))
    names = project.config.gpu_features or features.gpu_features(cargo, chosen)
    return [f"--features={','.join(names)}"] if names else []


def _refuse_mock(graph: Graph) -> None:
    if mocks := sorted(
        name for crate in graph if crate.name == "trtx" for name in crate.features if "mock" in name
    ):
        raise UsageError(
            f"these features switch on trtx's `{mocks[0]}`, so the tests would not run on the GPU",
            "leave out the mock feature and --all-features, or run `nox -s mock`",
        )


def _demands(plan: Plan) -> list[Demand]:
    return [
        Demand(
            tool.label,
            plan.host.system,
            str(tool.entry.cuda) if tool.entry else "",
            rtx=tool.name == "tensorrt-rtx",
        )
        for tool in plan.tools
        if tool.want.source.cuda
    ]


def _require(findings: list[Finding], may_skip: bool) -> None:
    errors = [each for each in findings if each.severity == "error"]
    if others := [each for each in findings if each not in errors[:1]]:
        report.say(render(others))
    if errors:
        _no_usable_gpu(errors[0], may_skip)


def _no_usable_gpu(cause: Finding, may_skip: bool) -> NoReturn:
    if may_skip:
        raise SkippedError(f"no test ran: {cause.message}")
    raise NoxNativeError(f"no usable GPU [{cause.code}]: {cause.message}", cause.fix)


def _unproven(trial: proof.Trial) -> NoxNativeError:
    if trial.listed or trial.memory > 0:
        return NoxNativeError(
            "cargo found no failure, but no test used the GPU",
            "check that a test runs an inference under these features, and is neither ignored nor filtered out",
        )
    return NoxNativeError(
        "cargo found no failure, but this driver reports neither processes nor memory, so GPU use cannot be shown",
        "run `nox -s test` with the GPU features, which asks for no proof",
    )
