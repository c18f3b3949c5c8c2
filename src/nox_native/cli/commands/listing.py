"""Show the project's tools and which crate asked for each. With no flags, those of every feature."""

import json

from nox_native.base import report
from nox_native.cli import options
from nox_native.plan import planner as planning
from nox_native.store.folders import Tool


def main(arguments: list[str]) -> int:
    parser = options.parser("list", __doc__)
    parser.add_argument("--json", action="store_true")
    given = parser.parse_args(arguments)
    chosen = options.selection(given)
    plan = planning.plan(chosen, every_feature=options.means_everything(chosen), read_only=True)
    for note in plan.left_out:
        report.say(f"not shown: {note}")
    if plan.project.manifest and not plan.cargo:
        report.say(
            "the crates' tools are not shown until Rust is installed: run `nox-native setup`"
        )
    tools = [_describe(tool) for tool in plan.tools]
    if given.json:
        print(json.dumps({"version": 1, "tools": tools}, indent=2))
        return 0
    rows = [("tool", "version", "publisher", "licence", "download", "installed", "asked for by")]
    for tool, about in zip(plan.tools, tools, strict=True):
        version = tool.label.removeprefix(tool.name).strip()
        size = report.size(tool.entry.size) if tool.entry else "-"
        state = "yes" if tool.installed else "no"
        rows.append(
            (
                tool.name,
                version,
                str(about["publisher"]),
                str(about["license"]),
                size,
                state,
                tool.want.need.asked_by,
            )
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    report.show("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))
    return 0


def _describe(tool: Tool) -> dict[str, object]:
    entry = tool.entry
    return {
        "name": tool.name,
        "version": tool.version,
        "platform": tool.want.platform.name,
        "cuda": (entry and entry.cuda) or None,
        "publisher": entry.publisher if entry else "your own copy",
        "license": entry.license if entry else tool.want.source.license or "unknown",
        "size": entry.size if entry else 0,
        "installed": tool.installed,
        "path": str(tool.root),
        "needed_by": list(dict.fromkeys(reason.who for reason in tool.want.need.reasons)),
    }
