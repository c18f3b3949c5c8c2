"""Have cargo link what a bundle ships so that it finds its libraries and data wherever it lies."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from msgspec import Struct

from nox_native.bundle import libraries, runtimes, rustc_front, start_code
from nox_native.bundle.job import Job
from nox_native.env import wrappers
from nox_native.model import scripts
from nox_native.model.scripts import Script
from nox_native.plan import target_folder
from nox_native.run.environment import Environment
from nox_native.store import scripts as stored_scripts

_FLAGS = {
    # DT_RPATH comes before LD_LIBRARY_PATH, and also serves the libraries that a library opens.
    "linux": ["-Wl,-rpath,$ORIGIN/../lib", "-Wl,--disable-new-dtags"],
    "macos": ["-Wl,-rpath,@loader_path/../lib"],
}
_LIBRARY_FLAGS = {"macos": ["-Wl,-install_name,@rpath/lib{name}.dylib"]}
# Otherwise the linker writes the time, and a hash of debug information that holds folders.
_REPEATABLE_FOR_MSVC = ["/Brepro", "/DEBUG:NONE"]


class Linking(Struct, frozen=True):
    folder: Path
    """cargo's target folder for this bundle."""
    variables: dict[str, str]


def prepare(job: Job, environment: Environment, users_target_folder: str) -> Linking:
    plan = job.plan
    assert plan.target_folder
    source = start_code.source(job)
    settings = _settings(job, environment)
    front = Path(rustc_front.__file__).read_text("utf-8")
    linked = [
        tool.root for tool in plan.tools if tool.package.is_compiler or libraries.folders_of(tool)
    ]
    name = target_folder.for_bundle(ascii([linked, source, {**settings, "next": ""}, front]))

    folder = plan.project.working_folder / (users_target_folder or plan.target_folder.path) / name
    build = plan.target_folder.separate_build
    if source:
        settings["flags"].append(start_code.compiled(job, environment, source, folder))
        if job.target.has_glibc:
            settings["flags"].append("-ldl")

    # The cc crate goes by a wrapper's name to tell whether it caches C too.
    stem = Path(settings["next"][0]).stem if settings["next"] else "rustc-bundle"
    text = scripts.calling_main(rustc_front.__file__, settings)
    script = Script(stem + plan.host.exe, text, python=scripts.lasting_python())
    wrapper = stored_scripts.path_of(script)
    stored_scripts.write(script, wrapper)
    variables = {
        "RUSTC_WRAPPER": str(wrapper),
        "CARGO_TARGET_DIR": str(folder),
        "CARGO_BUILD_BUILD_DIR": os.path.join(build, name) if build else str(folder),
    }
    return Linking(folder, variables)


def _settings(job: Job, environment: Environment) -> dict[str, Any]:
    plan, target = job.plan, job.target
    inner = wrappers.wrapper_in_force(plan, environment.edits)
    is_msvc = target.triple.endswith("-msvc")
    flags = _FLAGS.get(target.system, []) if target.platform else []
    if is_msvc and plan.is_hermetic:
        flags = _REPEATABLE_FOR_MSVC
    dlls = [
        path.name
        for folder in libraries.our_folders(job)
        for path in runtimes.libraries_in(folder)
        if not job.rule_that_leaves_out(path.name)
    ]
    return {
        "next": [inner] if inner else [],
        "names-target": bool(plan.targets),
        "flags": list(flags),
        "library-flags": _LIBRARY_FLAGS.get(target.system, []),
        "dlls": dlls if is_msvc else None,
        "our-folders": tuple(str(tool.root) for tool in job.tools),
    }
