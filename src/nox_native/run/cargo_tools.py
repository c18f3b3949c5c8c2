"""Build the tools that come as crates, once for all projects."""

from __future__ import annotations

from nox_native.base import file_locks, processes, report, settings
from nox_native.base.errors import NoxNativeError
from nox_native.env import edits, variables, wrappers
from nox_native.host import activation
from nox_native.model.tool import Tool
from nox_native.plan.plans import Plan
from nox_native.run import provisioning
from nox_native.sources import crates
from nox_native.store import folders, marker, staging

# These are meant for the project. Under them the tool might not run here, or on the next project.
_NOT_FOR_TOOLS = ("RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "CARGO_BUILD_TARGET")
_LINES_OF_A_FAILURE = 30


def build_missing(plan: Plan, *, verify: bool = False) -> list[Tool]:
    """Build those that are missing or, with `verify`, damaged. The other tools must be there."""
    built = []
    for tool in plan.tools:
        if tool.is_built_by_cargo and not provisioning.hold_and_check(tool, verify=verify):
            with file_locks.acquire(folders.install_lock(tool.root)):
                if not tool.installed or marker.damaged_files(tool.root):
                    _build(plan, tool)
            built.append(tool)
    return built


def _build(plan: Plan, tool: Tool) -> None:
    assert tool.locked
    (archive,) = tool.locked.archives
    if settings.offline():
        problem = f"{tool.label} must be downloaded and built, but NOX_NATIVE_OFFLINE is set"
        raise NoxNativeError(problem, "run `nox-native setup` once with a network")
    report.say(f"building {tool.label} with cargo, which can take minutes; this happens once")
    cargo = provisioning.cargo_for_tools(plan.project)
    # cargo checks the download against its registry's hash, so it is enough to check that one.
    offered = crates.newest(cargo, archive.package, archive.version, plan.project.working_folder)
    if offered.sha256 != archive.sha256:
        raise NoxNativeError(
            f"cargo's registry has another {archive.file} than the lock: its SHA-256 is {offered.sha256}",
            f"check your registry's mirror; if the lock is wrong, run `nox -s lock -- {tool.name}`",
        )

    with staging.folder_for(tool.root) as staged:
        target = staged.with_name("target")
        command = [cargo, "install", archive.package, f"--version=={archive.version}", "--locked"]
        command += ["--no-track", f"--root={staged}", f"--target-dir={target}"]
        env = _environment(plan, cargo) | {"CARGO_BUILD_BUILD_DIR": str(target)}
        finished = processes.capture_log(command, env=env, cwd=plan.project.working_folder)
        if not finished.ok:
            from nox_native.run import failures

            report.say("\n".join(finished.output.splitlines()[-_LINES_OF_A_FAILURE:]))
            failures.explain(finished.output, (tool.name for tool in plan.tools))
            fix = f'choose another `version`, or a built one with conda = "{archive.package}"'
            raise NoxNativeError(f"cargo could not build {tool.label}", fix)
        staging.put_in_place(staged, tool.root, tool.label, checksums={})


def _environment(plan: Plan, cargo: str) -> dict[str, str]:
    """Give the build our compiler, if the project uses that, and nothing else of the project's."""
    compilers = [tool for tool in plan.tools if tool.package.is_compiler]
    compilers = [tool for tool in compilers if not tool.need.cross_triple]
    wrappers.of_tools(plan, compilers).write_scripts()
    changes = variables.edits_of_tools(plan, compilers)
    users = activation.users_variables()
    users = {name: value for name, value in users.items() if name not in _NOT_FOR_TOOLS}
    tools_folder = str(folders.tools_folder())
    env = edits.merge(
        users, edits.apply(changes, users, tools_folder, "", windows=plan.host.windows)
    )
    return crates.with_rust_first(cargo, env)
