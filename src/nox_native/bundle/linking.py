"""Have cargo link what a bundle ships so that it finds its libraries and data wherever it lies."""

from __future__ import annotations

import os
import posixpath
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nox_native.base import files, processes
from nox_native.base.errors import NoxNativeError
from nox_native.bundle import libraries, library_data, runtimes, rustc_front
from nox_native.bundle.job import Job
from nox_native.env import wrappers
from nox_native.host import programs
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
_AS_AN_OBJECT = (
    *("--edition=2021", "--crate-type=lib", "--crate-name=bundle_start", "--emit=obj"),
    *("--cap-lints=allow", "-Copt-level=2", "-Cpanic=abort", "-Ccodegen-units=1"),
)


@dataclass(frozen=True)
class Linking:
    folder: Path
    """cargo's target folder for this bundle."""
    variables: dict[str, str]


def prepare(job: Job, environment: Environment, users_target_folder: str) -> Linking:
    plan = job.plan
    assert plan.target_folder
    source = _start_code(job)
    settings = _settings(job, environment)
    front = Path(rustc_front.__file__).read_text("utf-8")
    linked = [
        tool.root for tool in plan.tools if tool.package.is_compiler or libraries.folders_of(tool)
    ]
    name = target_folder.for_bundle(ascii([linked, source, {**settings, "next": ""}, front]))

    folder = plan.project.working_folder / (users_target_folder or plan.target_folder.path) / name
    build = plan.target_folder.separate_build
    if source:
        flags = [_compile(job, environment, source, folder)]
        settings["flags"] = [
            *settings["flags"],
            *flags,
            *(["-ldl"] if job.target.has_glibc else []),
        ]

    # The cc crate goes by a wrapper's name to tell whether it caches C too.
    stem = Path(settings["next"][0]).stem if settings["next"] else "rustc-bundle"
    text = f"{front}\n\nmain({settings!a})\n"
    script = Script(stem + plan.host.exe, text, python=scripts.lasting_python())
    stored_scripts.write(script, wrapper := stored_scripts.path_of(script))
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
        "flags": flags,
        "library-flags": _LIBRARY_FLAGS.get(target.system, []),
        "dlls": dlls if is_msvc else None,
        "our-folders": tuple(str(tool.root) for tool in job.tools),
    }


def _start_code(job: Job) -> str:
    """Write the code that sets the libraries' variables. Returns "" if there is nothing to do."""
    settings = []
    opened = [tool for tool in job.tools if tool.package.is_runtime]
    for tool in opened:
        for name, path in runtimes.variables_of(tool).items():
            settings.append(_setting(job, name, job.in_lib(path.name), overrides_user=True))
    for data in library_data.of_tools(job.tools):
        for place in data.places:
            settings.append(_setting(job, data.variable, place, overrides_user=False))
    values = {"settings": "".join(settings), "opens-libraries-by-name": str(bool(opened)).lower()}
    return scripts.shipped("bundle-start.rs", values).text if settings or opened else ""


def _setting(job: Job, variable: str, place: str, *, overrides_user: bool) -> str:
    if job.is_for_windows:
        texts = [variable, place.replace("/", "\\")]
        name, path = (list(memoryview(text.encode("utf-16-le")).cast("H")) for text in texts)
    else:
        name, path = list(variable.encode()), list(posixpath.join("..", place).encode())
    fields = f"variable: {[*name, 0]}.as_ptr(), path: {[*path, 0]}.as_ptr()"
    return f"Setting {{ {fields}, overrides_user: {str(overrides_user).lower()} }},\n"


def _compile(job: Job, environment: Environment, source: str, folder: Path) -> str:
    path = folder / job.target.triple / "bundle-start.o"
    if path.exists():  # the folder is named after the source
        return str(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    env = environment.variables()
    rustc = programs.require(env.get("RUSTC") or "rustc", env["PATH"])
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        made = Path(scratch, path.name)
        command = [rustc, "-", *_AS_AN_OBJECT, f"--target={job.target}", "-o", str(made)]
        finished = processes.capture_log(
            command, env=env, cwd=environment.working_folder, stdin=source
        )
        if not finished.ok:
            problem = f"rustc cannot compile for {job.target}:\n{finished.output.strip()}"
            raise NoxNativeError(problem, "run `nox-native doctor` with the same --target")
        files.replace(made, path)
    return str(path)
