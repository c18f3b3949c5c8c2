"""The steps from a request to an environment: get cargo, plan, write the lock, install."""

from __future__ import annotations

import contextlib
from collections.abc import Collection

from nox_native.base import file_locks, report, settings
from nox_native.base.errors import NoxNativeError, UnavailableError, UsageError
from nox_native.base.records import replace
from nox_native.engine_cache import caches
from nox_native.env import clang, linkage, wrappers
from nox_native.model import catalogue_files, lockfile
from nox_native.model.targets import Target
from nox_native.model.tool import Tool
from nox_native.plan import older_locks, planner
from nox_native.plan.locking import Locker, LockUpdate
from nox_native.plan.plans import Plan, Request
from nox_native.plan.resolve import Resolver
from nox_native.project import config
from nox_native.project.cargo import Cargo
from nox_native.project.discovery import Project
from nox_native.project.selection import Selection
from nox_native.run import (
    cargo_tools,
    clang_runtime,
    glibc_floor,
    plain_cargo,
    provisioning,
    rustup,
    system_libraries,
)
from nox_native.run.environment import Environment
from nox_native.sources.resolve import Indexes
from nox_native.store import folders, library_records
from nox_native.windows import linking


def preview(request: Request, *, ask_cargo: bool = True, say_findings: bool = True) -> Plan:
    """Plan without installing anything, and leave every lock file as it is."""
    planner.check_host_is_covered(request.project)
    cargo = None
    if ask_cargo:
        cargo = provisioning.find_cargo(request.project, request.selection, read_only=True)
    indexes = provisioning.indexes(request.project, read_only=True)
    plan = planner.make_plan(request, cargo, indexes, extend_lock=False)
    report.warn_once(*(plan.warnings if say_findings else plan.notes))
    return plan


def plan_and_download(request: Request, *, verify: bool) -> tuple[Plan, list[Tool]]:
    """Plan, lock and download, going on without an optional feature's tool that cannot be had.

    With `verify`, damaged tools are repaired. Also returns the tools that were downloaded.
    """
    while True:
        plan = plan_and_lock(request)
        try:
            downloaded = provisioning.install_missing(plan.tools, plan.project, verify=verify)
            clang_runtime.build_missing(plan)
            return plan, [*downloaded, *cargo_tools.build_missing(plan, verify=verify)]
        except UnavailableError as error:
            request = plan.request.without(error)


def plan_and_lock(request: Request, *, write_lock: bool = True) -> Plan:
    """Plan, and extend the lock to hold the plan's tools. Installs Rust if that is needed first."""
    project = request.project
    planner.check_host_is_covered(project)
    cargo = provisioning.find_cargo(
        project, request.selection, along_with=lambda: _compilers_for_linking(request)
    )
    if cargo:
        rustup.add_missing_targets(project, cargo, request.selection)
    indexes = provisioning.indexes(project)
    while True:
        plan = planner.make_plan(request, cargo, indexes, extend_lock=write_lock)
        if plan.lock_update is None:
            break
        if _write_lock(project, plan.lock_update):
            report.say(f"wrote {project.lock_path}")
            break
    report.say_once(*plan.why_not_the_hosts)
    report.warn_once(*plan.warnings)
    if not write_lock:
        _warn_of_unlocked(plan)
    if plan.local_lock is not None:
        try:
            lockfile.write(folders.local_lock(project.root), plan.local_lock)
        except OSError as error:
            report.warn(f"the versions for {config.LOCAL_FILE} cannot be remembered: {error}")
    return replace(plan, tools=tuple(provisioning.unpack_own_archive(tool) for tool in plan.tools))


def _compilers_for_linking(request: Request) -> list[Tool]:
    """List the locked compilers that a build needs whatever its crates are."""
    try:
        plan = preview(request, ask_cargo=False, say_findings=False)
    except NoxNativeError:  # the whole plan reports it
        return []
    lock = lockfile.read(request.project.lock_path) or []
    return [tool for tool in plan.tools if tool.package.is_compiler and tool.need.find_in(lock)]


def _warn_of_unlocked(plan: Plan) -> None:
    lock = lockfile.read(plan.project.lock_path) or []
    parts = [part for tool in plan.tools for part in tool.parts]
    if names := [part.label for part in parts if part.locked and not part.need.find_in(lock)]:
        report.warn_once(
            f"{plan.project.lock_path.name} does not hold {', '.join(names)}, and is left as it is; "
            "run `nox -s lock` in the project, and commit the result"
        )


def relock(project: Project, renew: Collection[str], targets: Collection[str] = ()) -> LockUpdate:
    """Make the lock cover exactly what the project requires. A locked run only checks it."""
    cargo = provisioning.find_cargo(project, Selection())
    for target in targets:
        if cargo is None or Target(target).is_custom or not cargo.cfg(target):
            problem = (
                f"there is nothing to lock for {target}, which this project's Rust does not know"
            )
            raise UsageError(problem, "`rustc --print target-list` names the targets")
    while True:
        update = _relocked(project, cargo, provisioning.indexes(project), renew, targets)
        if settings.locked() or _write_lock(project, update):
            return update


def preview_update(project: Project) -> LockUpdate:
    """Work out what choosing every version anew would give. Installs and writes nothing."""
    if not project.lock_path.exists():
        raise UsageError(f"{project.lock_path} is missing", "run `nox -s lock`")
    cargo = provisioning.find_cargo(project, Selection(), read_only=True)
    if project.manifest and cargo is None:
        raise UsageError("the crates cannot be read before Rust is installed", "run `nox -s setup`")
    indexes = provisioning.indexes(project, read_only=True)
    return _relocked(project, cargo, indexes, project.shared_config.packages, ())


def _relocked(
    project: Project,
    cargo: Cargo | None,
    indexes: Indexes,
    renew: Collection[str],
    targets: Collection[str],
) -> LockUpdate:
    as_known = older_locks.as_its_lock_knows_it(project)
    before = lockfile.read(project.lock_path)
    reusable = [tool for tool in before or () if tool.name not in renew]
    # Only the channel can tell a locked run whether what the lock lacks could be had.
    is_older = older_locks.older_revision(project) is not None
    resolver = Resolver(indexes, as_known.shared_config, reusable, keeps_to_lock=is_older)
    return Locker(as_known, cargo, resolver).relock(before, targets)


def install(plan: Plan) -> Environment:
    """Install a plan's tools, and make them ready for use."""
    provisioning.install_missing(plan.tools, plan.project)
    clang_runtime.build_missing(plan)
    cargo_tools.build_missing(plan)
    for tool in plan.tools:
        system_libraries.choose(tool)
    glibc_floor.check(plan)
    if plan.cargo:
        linking.make_import_libraries(plan.tools, plan.cargo)
        linking.withdraw_copies(plan, linkage.of_this_machine(plan).copy_beside)
    if short := plan.short_target_folder:
        report.say(
            f"paths under this project are too long for link.exe, so cargo builds in {short}"
        )
    if not plan.request.to_ship and plain_cargo.is_in_use(plan):
        refresh_plain_cargo(plan)
    setup = wrappers.for_sessions(plan)
    setup.write_scripts()
    report.warn_once(*setup.warnings)
    return describe(plan, setup)


def describe(plan: Plan, setup: wrappers.Setup) -> Environment:
    """Work out how to use a plan's tools. Installs nothing."""
    tools_folder = folders.tools_folder()
    our_folders = [tool.root for tool in plan.tools if tool.locked]
    for root in (tool.root for tool in plan.tools if not tool.locked):
        if root.is_relative_to(tools_folder):  # the user's own SDK, deep in its archive
            our_folders.append(tools_folder / root.relative_to(tools_folder).parts[0])
    our_folders += [compiler.runtime_folder for compiler in clang.among(plan)]
    dlls = wrappers.dlls_to_place(plan, linkage.of_each_machine(plan, plan.tools))
    locked = lockfile.read(plan.project.lock_path) or []
    return Environment(
        project_root=str(plan.project.root),
        working_folder=str(plan.project.working_folder),
        tools_folder=str(tools_folder),
        short_targets_folder=str(folders.short_targets_folder()),
        folder_names=[folder.name for folder in our_folders],
        tools={part.name: str(part.root) for tool in plan.tools[::-1] for part in tool.parts},
        programs={tool.name: str(tool.program) for tool in plan.tools if tool.program},
        projects_tools=sorted({*plan.project.config.tools, *(tool.name for tool in locked)}),
        usage_locks=[str(folders.usage_lock(folder)) for folder in our_folders],
        edits=setup.edits,
        scripts=[str(path) for path in setup.script_files],
        cargo_arguments=plan.cargo_arguments,
        dll_placement=linking.dll_placement(plan, dlls),
        engine_caches=caches.inputs_of(plan),
        warnings=[*plan.warnings, *setup.warnings],
        variables_read=plan.machine.seen.variables,
        programs_found=plan.machine.seen.programs,
    )


def refresh_plain_cargo(plan: Plan) -> None:
    """Give plain cargo every installed tool of the project.

    Where tools compete for a variable, those of this plan win.
    """
    wide = plan.selection.widened().plus(*(f"--target={target}" for target in plan.targets))
    try:
        request = Request(plan.project, wide, every_feature=True)
        everything = preview(request, say_findings=False)
        installed = [tool for tool in everything.tools if tool.installed]
    except NoxNativeError:
        installed = []
    # cargo applies the file to this plan's own build too. So the runtime, the compiler and the
    # libraries must be the plan's, which has those of every feature for that reason.
    decided = {left.need.package.family for left in plan.not_supplied}
    others = []
    for tool in installed:
        is_decided = tool.package.is_compiler or library_records.may_be_linked(tool)
        if not (is_decided or tool.package.family in decided):
            others.append(tool)
    setup = wrappers.for_plain_cargo(plan, [*others, *plan.tools])
    setup.write_scripts()
    plain_cargo.write_generated(plan, setup.edits, setup.cargo_tables)


def _write_lock(project: Project, update: LockUpdate) -> bool:
    """Write an update. Returns False if another process has changed the lock since it was read."""
    with contextlib.ExitStack() as held:
        # Without the file lock, as in a read-only toolchain directory, the write is still atomic.
        with contextlib.suppress(OSError):
            held.enter_context(file_locks.acquire(folders.project_lock(project.root)))
        if lockfile.read(project.lock_path) != update.before:
            return False
        # An older release refuses today's format, so a file that says the same is left as it is.
        revision = catalogue_files.revision()
        if update.changes_anything or lockfile.read_revision(project.lock_path) != revision:
            lockfile.write(project.lock_path, update.after, revision)
    return True
