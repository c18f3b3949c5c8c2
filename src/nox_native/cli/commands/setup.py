"""Install what the project needs, and repair what is damaged. With no flags, for every feature."""

from nox_native.base import report
from nox_native.cli import here, options
from nox_native.run import pipeline


def main(arguments: list[str]) -> int:
    given = options.selecting_parser("setup", __doc__).parse_args(arguments)
    plan = pipeline.plan_and_lock(here.wide_request(options.selection(given)))
    pipeline.install(plan, verify=True)
    for note in plan.left_out:
        report.say(f"not installed: {note}")
    labels = ", ".join(tool.label for tool in plan.tools)
    report.say(f"ready: {labels or 'this project needs no tools'}")
    return 0
