"""Install the project's tools, turn on long paths, and check what the host must provide.

Also works with no project.
"""

import sys
from pathlib import Path

from nox_native.base import report
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.cli import here, options
from nox_native.model.findings import Check, Finding
from nox_native.model.tool import Tool
from nox_native.plan.plans import Plan, Request
from nox_native.project.discovery import NoProjectError
from nox_native.run import cache, pipeline
from nox_native.store import folders
from nox_native.windows import checklist, long_paths
from nox_native.windows.switches import GitSwitch, RegistrySwitch, Switch


def main(arguments: list[str]) -> int:
    parser = options.selecting_parser("setup-windows", __doc__)
    parser.add_argument("--dry-run", action="store_true", help="only say what would be done")
    parser.add_argument(
        "--undo", action="store_true", help="restore the settings that this command changed"
    )
    given = parser.parse_args(arguments)
    if sys.platform != "win32":
        fix = "use `nox -s setup` or `nox-native setup` here"
        raise UsageError("setup-windows is for Windows", fix)

    # A damaged record, or a mistake in the configuration, must stop us before anything changes.
    record = long_paths.UndoRecord(folders.home())
    record.read()
    if given.undo:
        return _undo(record, dry_run=given.dry_run)
    try:
        request = here.wide_request(options.selection(given))
    except NoProjectError:
        request = None
    return _set_up(request, record, dry_run=given.dry_run)


def _switches() -> list[Switch]:
    return [GitSwitch(), RegistrySwitch()]


def _undo(record: long_paths.UndoRecord, *, dry_run: bool) -> int:
    checks = [long_paths.undo(switch, record, dry_run=dry_run) for switch in _switches()]
    report.show(_render(checks))
    return 1 if any(check.findings for check in checks) else 0


def _set_up(request: Request | None, record: long_paths.UndoRecord, *, dry_run: bool) -> int:
    # Long paths come first, since reading the crate graph may clone git dependencies.
    checks = [long_paths.turn_on(switch, record, dry_run=dry_run) for switch in _switches()]
    plan = None
    code = 0
    if request:
        try:
            plan, changed = _preview_tools(request) if dry_run else _install_tools(request)
            checks += _describe_tools(plan, changed, dry_run=dry_run)
        except NoxNativeError as error:
            failure = Finding("tool-not-installed", "error", error.message, error.fix)
            checks.append(Check.failed("tools", failure))
            code = error.exit_code
    checks += checklist.for_plan(plan) if plan else checklist.without_project(Path.cwd())
    report.show(_render(checks))
    if record.read():
        report.say("`nox-native setup-windows --undo` restores the settings that were changed")
    return code


def _preview_tools(request: Request) -> tuple[Plan, list[Tool]]:
    plan = pipeline.preview(request)
    return plan, [tool for tool in plan.tools if not tool.installed]


def _install_tools(request: Request) -> tuple[Plan, list[Tool]]:
    """Returns the plan, and those of its tools that had to be installed or repaired."""
    folders_before = set(folders.tools_folder().glob("*"))
    cache.forget(str(request.project.root))
    plan, changed = pipeline.plan_and_download(request, verify=True)
    pipeline.install(plan)
    # Rust was installed before the plan was made.
    changed += [tool for tool in plan.tools if tool.locked and tool.root not in folders_before]
    return plan, changed


def _describe_tools(plan: Plan, changed: list[Tool], *, dry_run: bool) -> list[Check]:
    checks = []
    for tool in plan.tools:
        if tool in changed:
            checks.append(
                Check(tool.label, f"in {tool.root}", change="would do" if dry_run else "done")
            )
        else:
            checks.append(Check(tool.label, f"in {tool.root}"))
    if plan.project.manifest and not plan.cargo:
        evidence = "whichever the crates call for, once Rust is there to ask"
        checks.append(Check("other tools", evidence, change="would do"))
    for note in plan.skipped:
        report.say(f"not installed: {note}")
    return checks


def _render(checks: list[Check]) -> str:
    width = max(len(check.subject) for check in checks)
    lines = []
    for check in checks:
        lines.append(f"{check.state:<12}  {check.subject:<{width}}  {check.evidence}")
        if check.fix:
            lines.append(f"{'':<12}  fix: {check.fix}")
    return "\n".join(lines)
