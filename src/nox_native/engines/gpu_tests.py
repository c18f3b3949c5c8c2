"""Run a project's tests on a real GPU, and require evidence that they used it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from nox_native.base import report
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.diagnose.codes import finding
from nox_native.diagnose.compatibility import GpuDemand, gpu_findings
from nox_native.diagnose.gpu_setup import GpuSetup
from nox_native.diagnose.probes.ort import probe_ort
from nox_native.diagnose.render import render
from nox_native.engines import proof
from nox_native.host import platforms
from nox_native.model.crates import Graph
from nox_native.model.findings import Finding, errors_in
from nox_native.plan.plans import Plan, Request
from nox_native.project import features, selection
from nox_native.project.config import Config
from nox_native.project.discovery import Project
from nox_native.run import launch, pipeline, provisioning
from nox_native.run.environment import Environment


class NoUsableGpuError(NoxNativeError):
    """This machine's driver or GPU cannot run the tests. The user may allow a skip for that."""

    def __init__(self, cause: Finding) -> None:
        super().__init__(f"no usable GPU [{cause.code}]: {cause.message}", cause.fix)
        self.cause = cause


def run(project: Project, arguments: list[str]) -> int:
    """Run `cargo test ARGUMENTS` with the GPU features, and return its exit code."""
    try:
        trial = _open_gpu()
    except NoUsableGpuError as no_cuda:
        try:
            arguments = [*_feature_flags(project, arguments), *arguments]
            plan = pipeline.preview(Request(project, selection.of_cargo("test", arguments)))
        except NoxNativeError:
            raise no_cuda from None
        if _uses_cuda(plan):
            raise
        return _run_without_cuda(_plan(project, arguments), arguments)
    arguments = [*_feature_flags(project, arguments), *arguments]
    plan = _plan(project, arguments)
    if _uses_cuda(plan):
        return _run_with_cuda(plan, arguments, trial)
    return _run_without_cuda(plan, arguments)


def _open_gpu() -> proof.Trial:
    """Check that the driver shows a GPU, and that CUDA can open it."""
    setup = GpuSetup.of_this_machine()
    _stop_on_error(gpu_findings(GpuDemand("this session", platforms.host().system), setup))
    trial = proof.try_gpu()
    if trial.error:
        message = f"CUDA cannot open the GPU ({setup}): {trial.error}"
        raise NoUsableGpuError(finding("gpu-missing", message))
    return trial


def _plan(project: Project, arguments: list[str]) -> Plan:
    plan = pipeline.plan_and_lock(Request(project, selection.of_cargo("test", arguments)))
    _refuse_mock(plan.graph, project.config)
    return plan


def _uses_cuda(plan: Plan) -> bool:
    """Tell whether to expect CUDA. It is ruled out only by a runtime of ours for another API."""
    providers = _providers_to_try(plan)
    has_cuda_tool = any(tool.need.source.cuda for tool in plan.tools)
    return has_cuda_tool or not providers or "cuda" in plan.providers_asked_for(plan.host)


def _run_with_cuda(plan: Plan, arguments: list[str], trial: proof.Trial) -> int:
    _check_libraries_suit_gpu(plan)  # before they are downloaded
    environment = pipeline.install(plan)
    try:
        _check_providers(plan, environment)
    except NoUsableGpuError as error:  # the GPU works, so this must never become a skip
        raise NoxNativeError(error.message, error.fix) from None

    cargo_arguments = [*environment.cargo_arguments, *arguments]
    command = ["cargo", "test", *cargo_arguments]
    report.say(" ".join(command))
    # Build first, so that whatever else uses the GPU meanwhile is not taken for the tests.
    if "--doc" not in arguments and "--no-run" not in arguments:
        code, _ = launch.run(environment, ["cargo", "test", "--no-run", *cargo_arguments])
        if code:
            return code
    code, evidence = proof.observe(
        trial, lambda env: launch.run(environment, command, extra_env=env)[0]
    )
    if code:
        return code
    if not evidence:
        raise _no_evidence_error(trial)
    report.say(f"passed on a GPU ({GpuSetup.of_this_machine()}): {evidence}")
    return 0


def _run_without_cuda(plan: Plan, arguments: list[str]) -> int:
    """Prove that each provider computes here. No driver reports who uses it, so that is all."""
    environment = pipeline.install(plan)
    _check_providers(plan, environment)
    command = ["cargo", "test", *environment.cargo_arguments, *arguments]
    report.say(" ".join(command))
    code, _ = launch.run(environment, command)
    if not code:
        report.warn(
            f"the tests passed, and {' and '.join(_providers_to_try(plan))} can compute here; but "
            "only CUDA's use can be watched, so nothing shows that the tests ran on a GPU"
        )
    return code


def _feature_flags(project: Project, arguments: list[str]) -> list[str]:
    selected = selection.of_cargo("test", arguments)
    cargo = provisioning.require_cargo(project, selected, "the gpu session needs a Cargo project")
    _refuse_mock(cargo.graph(selected), project.config)
    names = features.gpu_features(cargo, selected, project.config, platforms.host())
    return selection.feature_flags(names)


def _refuse_mock(graph: Graph, config: Config) -> None:
    mocks = [package.mock for package in config.packages.values() if package.mock]
    for mock in mocks:
        for crate in graph:
            if names := mock.features_that_avoid_the_gpu(crate):
                raise UsageError(
                    f"these features switch on {crate.name}'s `{names[0]}`, so the tests would not run on the GPU",
                    "leave out the mock feature and --all-features, or run `nox -s mock`",
                )


def _check_libraries_suit_gpu(plan: Plan) -> None:
    findings = []
    for tool in plan.tools:
        if not tool.need.source.cuda:
            continue
        cuda = str(tool.locked.cuda) if tool.locked else ""
        compiles_engines = tool.package.engines is not None
        demand = GpuDemand(tool.label, plan.host.system, cuda, compiles_engines=compiles_engines)
        findings += gpu_findings(demand, GpuSetup.of_this_machine())
    _stop_on_error(findings)


def _providers_to_try(plan: Plan) -> list[str]:
    """List the providers that the features ask for, and that the installed runtime should have."""
    present = {name for tool in plan.tools for name in tool.need.source.providers}
    providers = [name for name in plan.providers_asked_for(plan.host) if name in present]
    if plan.tool("onnxruntime-gpu") and "cuda" not in providers:  # the config chose it
        providers.insert(0, "cuda")
    return providers


def _check_providers(plan: Plan, environment: Environment) -> None:
    """Compute on each provider. ort itself would only log a failure, and go on with the CPU."""
    env = environment.variables()
    for provider in _providers_to_try(plan):
        runtime = Path(env["ORT_DYLIB_PATH"])
        _stop_on_error(probe_ort(runtime, provider, plugins=plan.plugins(env), env=env).findings)


def _stop_on_error(findings: Sequence[Finding]) -> None:
    """Raise the first error, after printing every other finding."""
    first_error = errors_in(findings)[:1]
    if others := [other for other in findings if other not in first_error]:
        report.say(render(others))
    if first_error:
        raise NoUsableGpuError(first_error[0])


def _no_evidence_error(trial: proof.Trial) -> NoxNativeError:
    if trial.listed or trial.memory > 0:
        return NoxNativeError(
            "cargo found no failure, but no test used the GPU",
            "check that a test runs an inference under these features, and is neither ignored nor filtered out",
        )
    return NoxNativeError(
        "cargo found no failure, but this driver reports neither processes nor memory, so GPU use cannot be shown",
        "run `nox -s test` with the GPU features, which asks for no proof",
    )
