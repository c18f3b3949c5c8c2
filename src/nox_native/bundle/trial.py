"""Use a bundle as its user would: start each program, and load each cdylib as a plug-in."""

from __future__ import annotations

import os
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from msgspec import Struct

from nox_native.base import files, processes, report
from nox_native.binaries.reader import read_binary
from nox_native.bundle import artefacts, runtimes
from nox_native.bundle.contents import Contents
from nox_native.bundle.linking import Linking
from nox_native.diagnose import knowledge
from nox_native.diagnose.catalog import identify
from nox_native.diagnose.explain.logs import explain_lines
from nox_native.model import families, scripts
from nox_native.model.findings import errors_in
from nox_native.run.environment import Environment

_SECONDS_TO_FINISH = 300
_SECONDS_FOR_HELP = 20
_PANICKED_OR_NOT_STARTED = (101, 126, 127)
# Wine gives the last byte of Windows' status: for a bad access, an abort, and the loader's errors.
_CRASHED_UNDER_WINE = (0x05, 0x09, 0x35, 0x39, 0x42)
_KEPT_VARIABLES = re.compile(
    r"HOME|USERPROFILE|LANG|LC_ALL|TMPDIR|TE?MP|SYSTEMROOT|(LOCAL)?APPDATA|DISPLAY|XDG_RUNTIME_DIR"
    r"|WINE(?!PATH).*|QEMU_.*"
)
_HOSTS_MANIFEST = '[package]\nname = "host"\nversion = "1.0.0"\nedition = "2021"\n[workspace]\n'
_LINES_SHOWN = 20


class BundleTrial(Struct, frozen=True):
    contents: Contents
    root: Path
    environment: Environment
    linking: Linking

    def faults(self, arguments: list[str] | None) -> list[str]:
        """With `arguments`, programs get those in place of `--help`, and must succeed."""
        job = self.contents.job
        family = families.of(job.target)
        runner = []
        if job.plan.is_cross and not family.runs_by_itself_on(job.plan.host):
            runner = [job.plan.machine.program(family.runner) if family.runner else ""]
            if not runner[0]:
                how = f"install {family.runner.split('|')[0]}" if family.runner else "bundle there"
                report.warn(
                    f"nothing was started, since {job.target} cannot run here; for that, {how}"
                )
                return []
        found: list[str] = []
        before = set(self.root.rglob("*"))
        for place in self.contents.programs:
            found += self._start(place, runner, arguments)
        for place in self.contents.cdylibs:
            found += self._load(place, runner)
        for path in sorted(set(self.root.rglob("*")) - before, reverse=True):  # such as a log
            if path.is_dir() and not path.is_symlink():
                path.rmdir()
            else:
                path.unlink()
        return found

    def _start(self, place: str, runner: list[str], arguments: list[str] | None) -> Iterator[str]:
        words = ["--help"] if arguments is None else arguments
        seconds = _SECONDS_FOR_HELP if arguments is None else _SECONDS_TO_FINISH
        finished = self._run([*runner, str(self.root / place), *words], seconds)
        if finished.ok or self._lacks_a_requirement(place, finished):
            return
        is_explained = errors_in(explain_lines(finished.output.splitlines()))
        if arguments is not None or self._crashed(finished.code, runner) or is_explained:
            yield _failure(f"`{' '.join([place, *words])}`", finished)
        else:
            report.warn(
                f"{place} starts, but does not take --help; name arguments that must succeed with --try-with"
            )

    def _crashed(self, code: int | None, runner: list[str]) -> bool:
        if code is None:
            return False  # a program that is still running has started
        is_under_wine = bool(runner) and self.contents.job.is_for_windows
        if is_under_wine and code in _CRASHED_UNDER_WINE:
            return True
        return code in _PANICKED_OR_NOT_STARTED or not 0 <= code <= 255

    def _load(self, place: str, runner: list[str]) -> Iterator[str]:
        job = self.contents.job
        binary = read_binary(self.root / place)
        from_host = re.compile(knowledge.load("systems")["linux"]["from-host"])
        imports_host = any(identify(wanted.name).role == "host" for wanted in binary.imports)
        if imports_host or any(map(from_host.fullmatch, binary.undefined)):
            report.warn(f"{place} was not loaded, since it takes symbols from a particular host")
            return
        tools = [tool for tool in job.tools if tool.package.is_runtime and not tool.package.plugin]
        variables = [name for tool in tools for name in runtimes.variables_of(tool)]
        path = str(self.root / place)
        if runner and job.is_for_windows:
            path = str(PureWindowsPath("Z:", path))  # Wine's drive for `/`
        finished = self._run([*runner, self._host(), path, *variables], _SECONDS_TO_FINISH)
        if not finished.ok and not self._lacks_a_requirement(place, finished):
            yield _failure(f"loading {place} from another folder", finished)

        carried = {name.lower() for name in self.contents.libraries}
        modules = list(map(PureWindowsPath, re.findall(r"(?m)^module (.*?)\r?$", finished.output)))
        for module in modules:
            is_in_bundle = module.parent.name == self.root.name
            is_hosts_too = identify(module.name).role == "msvc"
            if module.name.lower() in carried and not (is_in_bundle or is_hosts_too):
                yield f"as a plug-in, {place} gets {module} in place of the bundle's copy"

    def _host(self) -> str:
        """Build the program that loads a plug-in."""
        folder = self.linking.folder / "plugin-host"
        files.write_atomically(folder / "Cargo.toml", _HOSTS_MANIFEST)
        files.write_atomically(folder / "src/main.rs", scripts.shipped("plugin-host.rs").text)
        arguments = [f"--manifest-path={folder / 'Cargo.toml'}", f"--target-dir={folder}"]
        arguments += [
            "--quiet",
            "--offline",
            *(f"--target={one}" for one in self.contents.job.plan.targets),
        ]
        variables = {**self.linking.variables, "CARGO_BUILD_BUILD_DIR": str(folder)}
        messages = artefacts.build(self.environment, Linking(folder, variables), arguments)
        return str(next(one["executable"] for one in messages if one.get("executable")))

    def _run(self, command: list[str], seconds: int) -> processes.Finished:
        job = self.contents.job
        everything = self.environment.variables()
        env = {name: value for name, value in everything.items() if _KEPT_VARIABLES.fullmatch(name)}
        is_windows = sys.platform == "win32"
        env["PATH"] = os.path.join(env["SYSTEMROOT"], "System32") if is_windows else os.defpath
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            # The build's copies stand in for what the user will have installed.
            stand_ins, empty_folder = Path(scratch, "system"), Path(scratch, "empty")
            stand_ins.mkdir()
            empty_folder.mkdir()
            folders = sorted({str(path.parent) for path in self.contents.left_out.values() if path})
            if job.is_for_windows:
                for name, path in self.contents.left_out.items():
                    if path:
                        files.link_or_copy(path, stand_ins / name)
                variable = "PATH" if is_windows else "WINEPATH"
                env[variable] = ";".join(filter(None, [env.get(variable), str(stand_ins)]))
            elif folders:
                env[job.plan.host.loader_variable] = os.pathsep.join(folders)
            return processes.capture_log(command, env=env, cwd=empty_folder, timeout=seconds)

    def _lacks_a_requirement(self, place: str, finished: processes.Finished) -> bool:
        """Tell whether a failure is for want of what the user must install. If so, say that."""
        job = self.contents.job
        for name, copy in self.contents.left_out.items():
            if copy is None and job.rule_that_leaves_out(name) and name in finished.output:
                report.warn(f"{place} cannot be tried on this machine, which has no {name}")
                return True
        return False


def _failure(activity: str, finished: processes.Finished) -> str:
    ending = "did not end" if finished.code is None else f"ended with status {finished.code}"
    lines = [line for line in finished.output.splitlines() if not line.startswith("module ")]
    return "\n    ".join([f"{activity} {ending} in a clean environment", *lines[-_LINES_SHOWN:]])
