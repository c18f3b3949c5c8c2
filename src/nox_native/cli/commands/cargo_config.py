"""Let plain cargo and rust-analyzer compile with the toolchain."""

import re

from nox_native.base import report
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.cli import here, options
from nox_native.model.edits import SetVariable
from nox_native.project.cargo import Cargo
from nox_native.run import launch, pipeline, plain_cargo, project_files

_FIRST_CARGO_WITH_INCLUDE = (1, 94)


def main(arguments: list[str]) -> int:
    given = options.selecting_parser("cargo-config", __doc__).parse_args(arguments)
    plan = pipeline.plan_and_lock(here.wide_request(options.selection(given)))
    if plan.cargo is None:
        fix = "use `nox-native env` for other build systems"
        raise UsageError("this project has no Cargo.toml", fix)
    _check_version(plan.cargo)
    plain_cargo.check_may_write(plan.project.root)
    environment = pipeline.install(plan)
    launch.place_dlls(environment)

    generated = plain_cargo.generated_path(plan.project.root)
    if not generated.exists():  # installing has renewed one that does
        pipeline.refresh_plain_cargo(plan)
    users_config = project_files.include_generated_config(plan.project.root)
    for edit in environment.edits:
        if isinstance(edit, SetVariable) and plan.cargo_settings.variable(edit.name):
            problem = f"your own cargo config sets {edit.name}"
            report.warn(f"{problem}; in {users_config}, that wins over the toolchain's value")
    report.say(f"wrote {generated}, which git ignores")
    return 0


def _check_version(cargo: Cargo) -> None:
    version = re.search(r"(\d+)\.(\d+)", cargo.version())
    if version and (int(version[1]), int(version[2])) < _FIRST_CARGO_WITH_INCLUDE:
        raise NoxNativeError(
            f"cargo {version[0]} cannot include one config file in another; that takes 1.94",
            "update Rust, or start your editor from a shell that has run `nox-native env`",
        )
