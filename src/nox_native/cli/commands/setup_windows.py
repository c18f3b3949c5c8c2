"""Install the project's tools, turn on long paths, and check what the host must provide. Works with no project too."""

import sys
from pathlib import Path

from nox_native.base import report, settings
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.cli import options
from nox_native.plan import planner as planning
from nox_native.plan.planner import Plan
from nox_native.project.discovery import NoProjectError
from nox_native.project.selection import Selection
from nox_native.run import pipeline
from nox_native.store import folders as store
from nox_native.windows import checklist, long_paths
from nox_native.windows.verdicts import Item


def main(arguments: list[str]) -> int:
    parser = options.parser("setup-windows", __doc__)
    parser.add_argument("--dry-run", action="store_true", help="only say what would be done")
    parser.add_argument(
        "--undo", action="store_true", help="restore the settings that this command changed"
    )
    given = parser.parse_args(arguments)
    if sys.platform != "win32":
        raise UsageError(
            "setup-windows is for Windows", "use `nox -s setup` or `nox-native setup` here"
        )
    record = long_paths.UndoRecord(settings.home())
    record.read()  # a record that cannot be read stops everything before anything changes
    switches: list[long_paths.Setting] = [long_paths.GitSetting(), long_paths.RegistrySetting()]
    if given.undo:
        items = [long_paths.undo(each, record, dry_run=given.dry_run) for each in switches]
        report.show(checklist.render(items))
        return int(any(item.state == "needs you" for item in items))
    chosen = options.selection(given)
    try:
        planning.find_project(chosen)  # a mistake in the configuration also does
        has_project = True
    except NoProjectError:
        has_project = False
    # Long paths come first, since reading the crate graph may clone git dependencies.
    items = [long_paths.turn_on(each, record, dry_run=given.dry_run) for each in switches]
    plan, code = None, 0
    if has_project:
        there = set(store.tools_folder(settings.home()).glob("*"))
        try:
            plan = planning.plan(
                chosen, every_feature=options.means_everything(chosen), read_only=given.dry_run
            )
            items += _tools(plan, chosen, there, dry_run=given.dry_run)
        except NoxNativeError as error:
            items.append(Item("needs you", "tools", error.message, error.fix))
            code = error.exit_code
    report.show(checklist.render([*items, *checklist.host_items(plan)]))
    if record.read():
        report.say("`nox-native setup-windows --undo` restores the settings that were changed")
    return code


def _tools(plan: Plan, chosen: Selection, there_before: set[Path], *, dry_run: bool) -> list[Item]:
    if dry_run:
        fresh = [tool for tool in plan.tools if not tool.installed]
    else:
        fresh = planning.install(plan.tools, verify=True)
        fresh += [
            tool for tool in plan.tools if tool.entry and tool.root not in there_before
        ]  # planning installs Rust
        pipeline.realise(plan, chosen)
    items = [
        Item(
            "already fine" if tool not in fresh else "would do" if dry_run else "done",
            tool.label,
            f"in {tool.root}",
        )
        for tool in plan.tools
    ]
    if plan.project.manifest and not plan.cargo:
        items.append(
            Item(
                "would do",
                "other tools",
                "whichever the crates call for, once Rust is there to ask",
            )
        )
    for note in plan.left_out:
        report.say(f"not installed: {note}")
    return items
