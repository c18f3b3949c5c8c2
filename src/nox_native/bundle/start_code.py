"""Write and compile the code that tells a bundle's libraries where the bundle is."""

from __future__ import annotations

import posixpath
import tempfile
from pathlib import Path

from nox_native.base import files, processes
from nox_native.base.errors import NoxNativeError
from nox_native.binaries.binary import Binary
from nox_native.bundle import library_data, runtimes
from nox_native.bundle.job import Job
from nox_native.diagnose.catalog import identify
from nox_native.diagnose.scan.loaders.choice import unseen_loader
from nox_native.diagnose.scan.opens import opened_by_name
from nox_native.host import programs
from nox_native.model import scripts
from nox_native.model.tool import Tool
from nox_native.run.environment import Environment

_AS_AN_OBJECT = (
    *("--edition=2021", "--crate-type=lib", "--crate-name=bundle_start", "--emit=obj"),
    *("--cap-lints=allow", "-Copt-level=2", "-Cpanic=abort", "-Ccodegen-units=1"),
)


def source(job: Job) -> str:
    """Write the Rust source of the start-up code, or return "" if the bundle needs none."""
    settings = []
    opened = [tool for tool in job.tools if tool.package.is_runtime]
    for tool in opened:
        for name, path in runtimes.variables_of(tool).items():
            settings.append(_setting(job, name, job.in_lib(path.name), overrides_user=True))
    for data in library_data.of_tools(job.tools):
        for place in data.places:
            settings.append(_setting(job, data.variable, place, overrides_user=False))
    preloaded = _out_of_reach(job, opened) if job.target.system == "linux" else []
    values = {
        "settings": "".join(settings),
        "preloaded": ", ".join(_path(job, job.in_lib(name)) for name in preloaded),
        "opens-libraries-by-name": str(bool(opened)).lower(),
    }
    return scripts.shipped("bundle-start.rs", values).text if settings or opened else ""


def _out_of_reach(job: Job, tools: list[Tool]) -> list[str]:
    """List the libraries that another needs without searching its own folder, the needed first."""
    paths = {path.name: path for tool in tools for path in runtimes.libraries_of(tool)}
    paths = {name: path for name, path in paths.items() if not job.rule_that_leaves_out(name)}
    loader = unseen_loader("linux")
    found: list[str] = []
    visited = set()

    def visit(name: str) -> None:
        visited.add(name)
        binary = job.binaries.read(paths[name])
        if not isinstance(binary, Binary):
            return
        searched = [place.path.resolve() for place in loader.folders([binary])]
        for wanted in (*binary.imports, *opened_by_name(binary, loader, is_root=False)):
            if wanted.name not in paths or identify(wanted.name).role == "provider-bridge":
                continue
            if wanted.name not in visited:
                visit(wanted.name)
            if binary.path.parent.resolve() not in searched and wanted.name not in found:
                found.append(wanted.name)

    for name, path in paths.items():
        if name not in visited and not path.is_symlink():
            visit(name)
    return found


def _setting(job: Job, variable: str, place: str, *, overrides_user: bool) -> str:
    fields = f"variable: {_text(job, variable)}, path: {_path(job, place)}"
    return f"Setting {{ {fields}, overrides_user: {str(overrides_user).lower()} }},\n"


def _path(job: Job, place: str) -> str:
    """Spell a place as seen from a program or library."""
    return _text(
        job, place.replace("/", "\\") if job.is_for_windows else posixpath.join("..", place)
    )


def _text(job: Job, text: str) -> str:
    """Spell a C string as numbers, which need no quoting."""
    units = memoryview(text.encode("utf-16-le")).cast("H") if job.is_for_windows else text.encode()
    return f"{[*units, 0]}.as_ptr()"


def compiled(job: Job, environment: Environment, source: str, folder: Path) -> str:
    """Compile the code, and return the object file."""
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
