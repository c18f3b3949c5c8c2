"""The steps from a request to bundles: plan, build, gather, write, verify, pack and publish."""

from __future__ import annotations

import contextlib
import tempfile
from pathlib import Path

from msgspec import Struct

from nox_native.base import report
from nox_native.base.errors import NoxNativeError
from nox_native.bundle import (
    archives,
    artefacts,
    contents,
    includes,
    inspection,
    licenses,
    linking,
    subject,
)
from nox_native.bundle.job import Job, check_can_be_bundled
from nox_native.bundle.publish import publish
from nox_native.bundle.trial import BundleTrial
from nox_native.plan.plans import Request
from nox_native.run import pipeline


class Options(Struct, frozen=True):
    dist: Path
    for_cargo: list[str]
    """Those of cargo's options that do not change the crate graph."""
    target_folder: str
    try_with: list[str] | None
    starts_programs: bool


def make(requests: list[Request], options: Options) -> None:
    """Make a bundle for each request. `dist` gets all of them, or stays as it is."""
    for request in requests:
        check_can_be_bundled(request)
    included = includes.find(requests[0].project, options.dist)
    with contextlib.ExitStack() as scratch_folders:
        made = [_make_one(request, options, included, scratch_folders) for request in requests]
        publish(made, options.dist)


def _make_one(
    request: Request, options: Options, included: dict[str, Path], stack: contextlib.ExitStack
) -> tuple[Path, Path]:
    job = Job(pipeline.plan_and_lock(request))
    environment = pipeline.install(job.plan)
    how = linking.prepare(job, environment, options.target_folder)
    arguments = [*environment.cargo_arguments, *request.selection.words, *options.for_cargo]
    report.say(" ".join(["cargo", "build", *arguments]))
    messages = artefacts.build(environment, how, arguments)
    built = artefacts.collect(messages, set(subject.selected_members(job)))

    held = contents.gather(job, built, included, Path(how.variables["CARGO_BUILD_BUILD_DIR"]))
    scratch = tempfile.TemporaryDirectory(prefix="new-", dir=how.folder, ignore_cleanup_errors=True)
    root = Path(stack.enter_context(scratch), held.name)
    contents.write(held, root)
    archive = root.with_name(root.name + (".zip" if job.is_for_windows else ".tar.gz"))
    report.say(f"verifying {held.name}")
    _refuse(
        held.name,
        inspection.faults(held, root),
        "build that library with our compiler, or take it from a package",
    )
    # It is packed before the trial, since a program may write beside itself.
    archives.pack(root, archive, [root / place for place in (*held.programs, *held.cdylibs)])
    if options.starts_programs:
        faults = BundleTrial(held, root, environment, how).faults(options.try_with)
        fix = "name arguments that work with --try-with; if it cannot run here, add --no-run"
        _refuse(held.name, faults, fix)

    licenses.point_out(held.origins)
    report.say(contents.requirements(held).rstrip())
    return root, archive


def _refuse(name: str, faults: list[str], fix: str) -> None:
    if faults:
        raise NoxNativeError("\n  ".join([f"{name} failed verification:", *faults]), fix)
