"""Show the project's tools and which crate asked for each. With no flags, for every feature."""

import json

from nox_native.base import report
from nox_native.cli import here, options
from nox_native.env import hermetic
from nox_native.model import recipe_files
from nox_native.model.needs import Need
from nox_native.model.tool import Tool
from nox_native.plan.plans import Plan
from nox_native.run import pipeline

_HEADINGS = (
    *("tool", "version", "from", "publisher", "licence", "download", "installed", "asked for by"),
)


def main(arguments: list[str]) -> int:
    parser = options.selecting_parser("list", __doc__)
    parser.add_argument("--json", action="store_true")
    given = parser.parse_args(arguments)
    plan = pipeline.preview(here.wide_request(options.selection(given)))
    for note in plan.skipped:
        report.say(f"not shown: {note}")
    for entry in plan.not_supplied:
        report.say(str(entry))
    if plan.project.manifest and not plan.cargo:
        report.say(
            "the crates' tools are not shown until Rust is installed: run `nox-native setup`"
        )
    tools = [part for tool in plan.tools for part in tool.parts]
    report.say_once(*plan.why_not_the_hosts)
    if given.json:
        print(json.dumps(_json_document(plan, tools), indent=2))
        return 0

    rows = [_row(tool, plan) for tool in tools]
    rows += [
        _row_of_others(copy.need, copy.found.version, "host", "yes") for copy in plan.from_host
    ]
    rows += [_row_of_others(missing.need, "", "nowhere", "no") for missing in plan.missing]
    if rows:
        report.show(_align([_HEADINGS, *rows]))
    elif plan.skipped or plan.not_supplied or plan.unknown_crates:
        report.show("there is nothing else to install")
    else:
        report.show("this project needs no tools")
    for tool in tools:
        if providers := _providers(tool):
            report.show(f"providers of {tool.name}: {', '.join(providers)}")
    for part in hermetic.still_the_hosts(plan):
        report.show(f"still the host's: {part}")
    for unknown in plan.unknown_crates:
        report.show(str(unknown))
    for note in filter(None, (plan.note_on_unread_crates, plan.project.note_on_crates_below)):
        report.show(note)
    return 0


def _json_document(plan: Plan, tools: list[Tool]) -> dict[str, object]:
    return {
        "version": 1,
        "tools": [_json_object(tool) for tool in tools],
        "not_supplied": [
            _json_of_need(one.need, name=one.need.package.family, left_to=one.left_to)
            for one in plan.not_supplied
        ],
        "from_host": [
            _json_of_need(one.need, version=one.found.version, found_by=one.found.by)
            for one in plan.from_host
        ],
        "missing": [
            _json_of_need(one.need, why=report.redact(one.finding.message), fix=one.finding.fix)
            for one in plan.missing
        ],
        "unknown_crates": [
            {"name": one.crate.name, "version": one.crate.version, "why": one.why}
            for one in plan.unknown_crates
        ],
        "hermetic": plan.is_hermetic,
        "still_the_hosts": hermetic.still_the_hosts(plan),
    }


def _json_object(tool: Tool) -> dict[str, object]:
    return {
        "name": tool.name,
        "version": tool.version,
        "platform": tool.need.platform.name,
        "target": tool.need.target.triple,
        "cuda": tool.locked.cuda if tool.locked and tool.locked.cuda else None,
        "publisher": _publisher(tool),
        "license": _license(tool),
        "size": tool.locked.size if tool.locked else 0,
        "installed": tool.installed,
        "path": str(tool.root),
        "needed_by": tool.need.askers,
        "providers": _providers(tool),
    }


def _json_of_need(need: Need, **facts: str) -> dict[str, object]:
    return {"name": need.name, **facts, "needed_by": need.askers, "target": need.target.triple}


def _providers(tool: Tool) -> list[str]:
    """List the execution providers of our own build of a runtime, or of its plugin."""
    family = recipe_files.shipped().get(tool.package.family)
    if not (family and family.provider_features) or tool.own_copy or tool.package.user_defined:
        return []
    providers = list(tool.need.source.providers)
    return providers if tool.package.plugin else ["cpu", *providers]


def _row(tool: Tool, plan: Plan) -> tuple[str, ...]:
    return (
        tool.name if plan.runs_here(tool) else f"{tool.name} ({tool.need.target})",
        tool.label.removeprefix(tool.name).strip(),
        "nox-native" if tool.locked else "you",
        _publisher(tool),
        _license(tool),
        report.size(tool.locked.size) if tool.locked and tool.locked.size else "-",
        "yes" if tool.installed else "no",
        tool.need.asked_by,
    )


def _row_of_others(need: Need, version: str, origin: str, installed: str) -> tuple[str, ...]:
    return need.name, version or "-", origin, "-", "-", "-", installed, need.asked_by


def _publisher(tool: Tool) -> str:
    return tool.locked.publisher if tool.locked else "your own copy"


def _license(tool: Tool) -> str:
    if tool.locked:
        return tool.locked.license
    return tool.need.source.license or "unknown"


def _align(rows: list[tuple[str, ...]]) -> str:
    widths = [max(len(cell) for cell in column) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)
