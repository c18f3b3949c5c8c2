"""Let plain cargo and rust-analyzer compile with the toolchain."""

import re
import subprocess

from nox_native.base import report
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.cli import options
from nox_native.plan import planner as planning
from nox_native.project.cargo import Cargo
from nox_native.run import launch, pipeline
from nox_native.run import plain_cargo as plain

_FIRST_WITH_INCLUDE = (1, 94)


def main(arguments: list[str]) -> int:
    chosen = options.selection(options.parser("cargo-config", __doc__).parse_args(arguments))
    plan = planning.plan(chosen, every_feature=options.means_everything(chosen))
    if plan.cargo is None:
        raise UsageError(
            "this project has no Cargo.toml", "use `nox-native env` for other build systems"
        )
    _check_version(plan.cargo)
    ready = pipeline.realise(plan, chosen)
    launch.stage(ready)
    config = plain.include_generated(plan.project.root)
    pipeline.refresh_plain_cargo(plan)
    for action, name, _ in ready.edits:
        if action == "set" and plan.user_config.variable(name):
            report.warn(
                f"your own cargo config sets {name}; in {config}, that wins over the toolchain's value"
            )
    report.say(f"wrote {plain.generated_path(plan.project.root)}, which git ignores")
    return 0


def _check_version(cargo: Cargo) -> None:
    said = subprocess.run(
        [cargo.program, "--version"], env=cargo.env, capture_output=True, text=True
    ).stdout
    version = re.search(r"(\d+)\.(\d+)", said)
    if version and (int(version[1]), int(version[2])) < _FIRST_WITH_INCLUDE:
        raise NoxNativeError(
            f"cargo {version[0]} cannot include one config file in another; that takes 1.94",
            "update Rust, or start your editor from a shell that has run `nox-native env`",
        )
