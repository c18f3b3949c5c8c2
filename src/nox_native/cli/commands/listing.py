"""Show the project's tools and which crate asked for each. With no flags, for every feature."""

import json

from nox_native.base import report
from nox_native.cli import here, options
from nox_native.model import recipe_files
from nox_native.model.tool import Tool
from nox_native.plan.stepping_aside import NotSupplied
from nox_native.run import pipeline

_HEADINGS = ("tool", "version", "publisher", "licence", "download", "installed", "asked for by")


def main(arguments: list[str]) -> int:
    parser = options.selecting_parser("list", __doc__)
    parser.add_argument("--json", action="store_true")
    given = parser.parse_args(arguments)
    plan = pipeline.preview(here.wide_request(options.selection(given)))
    for note in plan.left_out:
        report.say(f"not shown: {note}")
    for entry in plan.not_supplied:
        report.say(str(entry))
    if plan.project.manifest and not plan.cargo:
        report.say(
            "the crates' tools are not shown until Rust is installed: run `nox-native setup`"
        )
    if given.json:
        tools = [_json_object(tool) for tool in plan.tools]
        others = [_json_object_of_absent(entry) for entry in plan.not_supplied]
        print(json.dumps({"version": 1, "tools": tools, "not_supplied": others}, indent=2))
    else:
        report.show(_align([_HEADINGS, *(_row(tool) for tool in plan.tools)]))
        for tool in plan.tools:
            if providers := _providers(tool):
                report.show(f"providers of {tool.name}: {', '.join(providers)}")
    return 0


def _json_object(tool: Tool) -> dict[str, object]:
    return {
        "name": tool.name,
        "version": tool.version,
        "platform": tool.requirement.platform.name,
        "cuda": tool.locked.cuda if tool.locked and tool.locked.cuda else None,
        "publisher": _publisher(tool),
        "license": _license(tool),
        "size": tool.locked.size if tool.locked else 0,
        "installed": tool.installed,
        "path": str(tool.root),
        "needed_by": tool.requirement.askers,
        "providers": _providers(tool),
    }


def _json_object_of_absent(entry: NotSupplied) -> dict[str, object]:
    requirement = entry.requirement
    return {
        "name": requirement.recipe.family,
        "left_to": entry.source,
        "needed_by": requirement.askers,
    }


def _providers(tool: Tool) -> list[str]:
    """List the execution providers of our own build of a runtime, or of its plugin."""
    family = recipe_files.shipped().get(tool.recipe.family)
    if not (family and family.provider_features) or tool.own_copy or tool.recipe.user_defined:
        return []
    providers = list(tool.requirement.source.providers)
    return providers if tool.recipe.plugin else ["cpu", *providers]


def _row(tool: Tool) -> tuple[str, ...]:
    return (
        tool.name,
        tool.label.removeprefix(tool.name).strip(),
        _publisher(tool),
        _license(tool),
        report.size(tool.locked.size) if tool.locked else "-",
        "yes" if tool.installed else "no",
        tool.requirement.asked_by,
    )


def _publisher(tool: Tool) -> str:
    return tool.locked.publisher if tool.locked else "your own copy"


def _license(tool: Tool) -> str:
    if tool.locked:
        return tool.locked.license
    return tool.requirement.source.license or "unknown"


def _align(rows: list[tuple[str, ...]]) -> str:
    widths = [max(len(cell) for cell in column) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)
