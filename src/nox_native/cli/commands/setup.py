"""Install what the project needs, and repair what is damaged. With no flags, for every feature."""

from nox_native.base import report
from nox_native.cli import here, options
from nox_native.model.tool import Tool
from nox_native.run import pipeline, saved_result
from nox_native.store import folders, marker


def main(arguments: list[str]) -> int:
    given = options.selecting_parser("setup", __doc__).parse_args(arguments)
    request = here.wide_request(options.selection(given))
    saved_result.forget(str(request.project.root))
    plan, _ = pipeline.plan_and_download(request, verify=True)
    pipeline.install(plan)
    for note in plan.left_out:
        report.say(f"not installed: {note}")
    for entry in plan.not_supplied:
        report.say(str(entry))
    labels = ", ".join(tool.label for tool in plan.tools)
    needs_others = plan.left_out or plan.not_supplied
    nothing = "nothing else to install" if needs_others else "this project needs no tools"
    report.say(f"ready: {labels or nothing}")
    if names := [tool.name for tool in plan.tools if _lacks_checksums(tool)]:
        report.say(
            f"only the sizes of {', '.join(names)} were checked, since an earlier release kept no "
            f"checksums; to get them, delete a tool from {folders.tools_folder()} and run this again"
        )
    return 0


def _lacks_checksums(tool: Tool) -> bool:
    inventory = marker.read(tool.root) if tool.locked else None
    return inventory is not None and inventory.checksums is None
