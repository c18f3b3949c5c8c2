"""Let plain cargo and rust-analyzer compile with the toolchain."""

import re

from nox_native.base import report
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.cli import here, options
from nox_native.env import wrappers
from nox_native.env.edits import Edit, PrependPath, SetVariable
from nox_native.host import activation
from nox_native.plan.plans import Plan
from nox_native.project.cargo import Cargo
from nox_native.run import launch, pipeline, plain_cargo, project_files, provisioning

_FIRST_CARGO_WITH_INCLUDE = (1, 94)


def main(arguments: list[str]) -> int:
    given = options.selecting_parser("cargo-config", __doc__).parse_args(arguments)
    request = here.wide_request(options.selection(given))
    cargo = provisioning.find_cargo(request.project, request.selection)
    if cargo is None:
        fix = "use `nox-native env` for other build systems"
        raise UsageError("this project has no Cargo.toml", fix)
    _check_version(cargo)
    plain_cargo.check_may_write(request.project)

    plan, _ = pipeline.plan_and_download(request, verify=False)
    for note in plan.skipped:
        report.say(f"not installed: {note}")
    environment = pipeline.install(plan)
    launch.place_dlls(environment)

    generated = plan.project.generated_cargo_config
    if not generated.exists():  # installing has renewed one that does
        pipeline.refresh_plain_cargo(plan)
    project_files.include_generated_config(plan.project.root)
    for edit in environment.edits:
        if where := _where_user_sets(edit, plan):
            report.warn(f"{where} sets {edit.name}; for plain cargo, that wins over our value")
    if names := plain_cargo.not_passed_on(plan.project.variables_over({})):
        report.warn(
            f"plain cargo does not get {', '.join(names)} from [env], since cargo's config cannot "
            "pass that on; use cargo's own settings, or `nox-native shell`"
        )
    names = [tool.label for tool in plan.tools if wrappers.is_found_only_on_path(tool)]
    if names and plan.host.windows:
        report.warn(
            f"plain cargo does not get {', '.join(names)}, since its config cannot add to PATH; "
            "start your editor from `nox-native shell`"
        )
    report.say(f"wrote {generated}, which git ignores")
    return 0


def _where_user_sets(edit: Edit, plan: Plan) -> str:
    is_search_path = isinstance(edit, PrependPath) and plain_cargo.is_passed_to_cargo(edit)
    if is_search_path and activation.users_variables().get(edit.name):
        return "this shell"
    if is_search_path or isinstance(edit, SetVariable):
        return "your own cargo config" if plan.cargo_settings.variable(edit.name) else ""
    return ""


def _check_version(cargo: Cargo) -> None:
    version = re.search(r"(\d+)\.(\d+)", cargo.version())
    if version and (int(version[1]), int(version[2])) < _FIRST_CARGO_WITH_INCLUDE:
        raise NoxNativeError(
            f"cargo {version[0]} cannot include one config file in another; that takes 1.94",
            "update Rust, or start your editor from a shell that has run `nox-native env`",
        )
