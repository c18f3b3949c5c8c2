"""Install what the project needs, and repair what is damaged. With no flags, for every feature."""

from nox_native.base import report
from nox_native.cli import here, options
from nox_native.run import pipeline, saved_result
from nox_native.store import marker


def main(arguments: list[str]) -> int:
    given = options.selecting_parser("setup", __doc__).parse_args(arguments)
    request = here.wide_request(options.selection(given))
    saved_result.forget(str(request.project.root))
    plan, _ = pipeline.plan_and_download(request, verify=True)
    pipeline.install(plan)
    for note in plan.left_out:
        report.say(f"not installed: {note}")
    labels = ", ".join(tool.label for tool in plan.tools)
    report.say(f"ready: {labels or 'this project needs no tools'}")
    for tool in plan.tools:
        inventory = marker.read(tool.root) if tool.locked else None
        if inventory and inventory.checksums is None:
            problem = f"only the sizes of {tool.name} were checked: an earlier release installed it"
            report.say(f"{problem}. To get checksums, delete {tool.root} and run this again")
    return 0
