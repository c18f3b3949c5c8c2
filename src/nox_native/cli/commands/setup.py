"""Install what the project needs, and repair what is damaged. With no flags, prepare for every feature."""

from nox_native.base import report
from nox_native.cli import options
from nox_native.plan import planner as planning
from nox_native.run import pipeline


def main(arguments: list[str]) -> int:
    chosen = options.selection(options.parser("setup", __doc__).parse_args(arguments))
    plan = planning.plan(chosen, every_feature=options.means_everything(chosen))
    pipeline.realise(plan, chosen, verify=True)
    for note in plan.left_out:
        report.say(f"not installed: {note}")
    report.say(
        f"ready: {', '.join(tool.label for tool in plan.tools) or 'this project needs no tools'}"
    )
    return 0
