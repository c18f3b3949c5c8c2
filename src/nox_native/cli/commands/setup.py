"""Install what the project needs, and repair what is damaged. With no flags, for every feature."""

from __future__ import annotations

from collections.abc import Iterator

from nox_native.base import report
from nox_native.base.errors import NoxNativeError
from nox_native.cli import here, options
from nox_native.env import hermetic
from nox_native.model.tool import Tool
from nox_native.plan import older_locks
from nox_native.plan.plans import Plan
from nox_native.run import cache, pipeline
from nox_native.store import folders, marker


def main(arguments: list[str]) -> int:
    selection = options.selection(options.selecting_parser("setup", __doc__).parse_args(arguments))
    request = here.wide_request(selection)
    cache.forget(str(request.project.root))
    plan, _ = pipeline.plan_and_download(request, verify=True)
    pipeline.install(plan)
    for line in _summary(plan):
        report.say(line)
    return 0


def _summary(plan: Plan) -> Iterator[str]:
    for note in plan.skipped:
        yield f"not installed: {note}"
    yield from map(str, plan.not_supplied)
    if from_host := [copy.need.name for copy in plan.from_host]:
        yield f"the host has {', '.join(from_host)}"
    yield from map(str, plan.unknown_crates)
    if note := plan.project.note_on_crates_below:
        yield note
    for part in hermetic.still_the_hosts(plan):
        yield f"still the host's: {part}"
    yield _verdict(plan)
    if names := [tool.name for tool in plan.tools if _lacks_checksums(tool)]:
        yield (
            f"only the sizes of {', '.join(names)} were checked, since an earlier release kept no "
            f"checksums; to get them, delete a tool from {folders.tools_folder()} and run this again"
        )


def _verdict(plan: Plan) -> str:
    essential = [missing for missing in plan.missing if missing.is_essential]
    lacking = f"the build lacks {', '.join(missing.need.with_askers for missing in essential)}"
    # A newer nox-native never fails a locked run for what an older lock could not hold.
    is_excused = older_locks.older_revision(plan.project) is not None
    if any(missing.is_failure or not is_excused for missing in essential):
        raise NoxNativeError(lacking, "see the warnings above")

    labels = ", ".join(tool.label for tool in plan.tools)
    if essential:
        return f"not ready: {lacking}"
    if labels:
        return f"ready: {labels}"
    if plan.skipped or plan.not_supplied or plan.from_host or plan.missing or plan.unknown_crates:
        return "ready: nothing else to install"
    return "ready: this project needs no tools"


def _lacks_checksums(tool: Tool) -> bool:
    inventory = marker.read(tool.root) if tool.locked else None
    return inventory is not None and inventory.checksums is None
