"""Ask cargo about a project.

Only `cargo tree` shows the features that one particular build turns on. Cargo.lock holds no
features, and `cargo metadata` merges those of every member.
"""

from __future__ import annotations

import functools
import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomli
from msgspec import Struct

from nox_native.base import patience, processes, report
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.base.toml_files import read_foreign_toml
from nox_native.host import programs
from nox_native.model import versions
from nox_native.model.crates import Graph
from nox_native.project import crate_trees
from nox_native.project.cargo_settings import CargoSettings
from nox_native.project.selection import TOOLCHAIN, Selection
from nox_native.project.workspaces import workspace_root

if TYPE_CHECKING:
    from nox_native.project.scratch_workspace import ScratchWorkspace

_QUESTIONS_AT_ONCE = 4
_WHY_IT_IS_SLOW = "waiting for cargo to resolve the crate graph, which may download crates"
_FIRST_WITH_NEW_LAYOUT = (1, 100)
_FLAGS_OF_EVERY_QUESTION = (TOOLCHAIN, "--manifest-path", "--locked", "--frozen", "--offline")
_LOCK_IS_OUT_OF_DATE = re.compile(r"--(locked|frozen) was passed")
_WRONG_SELECTION = re.compile(
    r"does not (contain|have) (this|these|the|a) feature|contains? (this|these) feature"
    r"|did not match any packages|not found in workspace|target specification"
    r"|cannot specify features|can only be used together"
)


class Cargo(Struct, dict=True):
    """One cargo program, aimed at one manifest. It remembers its answers, and writes no file."""

    program: str
    manifest: Path
    working_folder: Path
    env: dict[str, str]
    common_flags: tuple[str, ...] = ()
    """Flags for every question, such as --offline."""
    _answers: dict[tuple[str, ...], str] = {}
    _scratch: ScratchWorkspace | None = None
    """Set once Cargo.lock has proved to be missing or out of date."""

    @functools.cached_property
    def workspace(self) -> Path:
        return workspace_root(self.manifest)

    @property
    def lock_path(self) -> Path:
        return self.workspace / "Cargo.lock"

    @property
    def target_folder(self) -> Path:
        """Where plain cargo builds, under the user's variables and config."""
        return Path(self.metadata["target_directory"])

    @property
    def build_folder(self) -> Path:
        """Where it keeps tests and build scripts' output. Before 1.91, that is the same folder."""
        return Path(self.metadata.get("build_directory", self.target_folder))

    def has_folder_for_each_test(self, settings: CargoSettings) -> bool:
        """Tell whether the newer build layout is in force. No command of cargo's reports that."""
        variable = self.env.get("CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT") == "true"
        is_asked_for = variable or bool(settings.get("unstable", "build-dir-new-layout"))
        return is_asked_for or versions.numbers(self.version())[:2] >= _FIRST_WITH_NEW_LAYOUT

    def graph(self, selection: Selection) -> Graph:
        """List the crates that a selection builds, with their features and sides."""
        edges = "no-dev" if selection.dev is False else "normal,build,dev"
        return crate_trees.parse(self._tree(selection, *crate_trees.FLAGS, f"--edges={edges}"))

    def linked_crates(self, selection: Selection) -> list[crate_trees.LinkedCrate]:
        """List the selected members, each with the crates whose code it holds."""
        return crate_trees.parse_linked(self._tree(selection, *crate_trees.LINKED_FLAGS))

    def _tree(self, selection: Selection, *flags: str) -> str:
        return self._ask("tree", *flags, *selection.without(*_FLAGS_OF_EVERY_QUESTION).words)

    def graphs(self, selections: list[Selection]) -> list[Graph]:
        """Ask about several selections side by side."""
        from concurrent.futures import ThreadPoolExecutor

        doing = f"asking cargo about {report.counted(len(selections), 'more build')}"
        with patience.announce_if_slow(doing), ThreadPoolExecutor(_QUESTIONS_AT_ONCE) as pool:
            return list(pool.map(self.graph, selections))

    @functools.cached_property
    def metadata(self) -> dict[str, Any]:
        """Describes the workspace's members, without resolving their dependencies."""
        arguments = ("metadata", "--no-deps", "--format-version=1")
        answer: dict[str, Any] = json.loads(self._output(self._run(arguments, self.manifest)))
        return answer

    def locked_packages(self) -> list[dict[str, Any]]:
        """Read the packages of every feature from Cargo.lock, as `graph` has found it or would."""
        resolved = self._scratch.lock if self._scratch else None
        lock = tomli.loads(resolved.decode()) if resolved else read_foreign_toml(self.lock_path)
        packages: list[dict[str, Any]] = lock.get("package", [])
        return packages

    def dependents_of(self, names: set[str]) -> set[str] | None:
        """Name these crates and all that can lead to them, or return None for lack of a lock.

        Call this after `graph`.
        """
        users: dict[str, list[str]] = {}
        for package in self.locked_packages():
            for dependency in package.get("dependencies", ()):
                users.setdefault(dependency.partition(" ")[0], []).append(package["name"])
        found, latest = set(names), set(names)
        while latest:
            latest = {user for name in latest for user in users.get(name, ())} - found
            found |= latest
        return found if users else None

    def version(self) -> str:
        """Return what `cargo --version --verbose` prints."""
        return self._ask_program(self.program, "--version", "--verbose")

    def cfg(self, triple: str) -> list[str]:
        """List what `cfg(...)` can know of a target. This needs no standard library for it."""
        return self.ask_rustc("--print=cfg", f"--target={triple}").splitlines()

    def library_folder(self, triple: str) -> Path | None:
        """Say where a target's standard library is, or would be. None for an unknown target."""
        folder = self.ask_rustc("--print=target-libdir", f"--target={triple}").strip()
        return Path(folder) if folder else None

    def ask_rustc(self, *arguments: str) -> str:
        """Return what this cargo's rustc prints, or "" if it fails."""
        rustc = programs.find(self.env.get("RUSTC") or "rustc", self.env["PATH"])
        return self._ask_program(rustc, *arguments) if rustc else ""

    def _ask_program(self, *command: str) -> str:
        if command not in self._answers:
            answer = processes.capture(command, env=self.env, cwd=self.working_folder)
            self._answers[command] = answer.output if answer.ok else ""
        return self._answers[command]

    def _ask(self, *arguments: str) -> str:
        """Ask a question for which cargo must resolve the dependencies."""
        if arguments not in self._answers:
            self._answers[arguments] = self._output(self._run_without_writing(arguments))
        return self._answers[arguments]

    def _run_without_writing(self, arguments: tuple[str, ...]) -> processes.Finished:
        """A Cargo.lock that we had renewed would let a later `cargo build --locked` pass."""
        if "--locked" in self.common_flags or "--frozen" in self.common_flags:
            return self._run(arguments, self.manifest)
        if self._scratch is None and self.lock_path.exists():
            answer = self._run((*arguments, "--locked"), self.manifest)
            if answer.ok or not _LOCK_IS_OUT_OF_DATE.search(answer.errors):
                return answer
        if self._scratch is None:
            from nox_native.project.scratch_workspace import ScratchWorkspace

            members = [Path(one["manifest_path"]).parent for one in self.metadata["packages"]]
            settings = CargoSettings(self.working_folder)
            self._scratch = ScratchWorkspace(self.workspace, members, settings)
        with self._scratch.written() as copy:
            code, output, errors = self._run((*arguments, *copy.flags), copy.of(self.manifest))
        return processes.Finished(code, copy.with_real_paths(output), copy.with_real_paths(errors))

    def _run(self, arguments: tuple[str, ...], manifest: Path) -> processes.Finished:
        command = [self.program, *arguments, f"--manifest-path={manifest}", "--color=never"]
        with patience.announce_if_slow(_WHY_IT_IS_SLOW):
            return processes.capture(
                [*command, *self.common_flags], env=self.env, cwd=self.working_folder
            )

    def _output(self, cargo: processes.Finished) -> str:
        if cargo.ok:
            return cargo.output
        message = cargo.errors.strip()
        if "error" in message:  # skip the progress lines before it
            message = message[message.index("error") :].removeprefix("error: ")
        if _WRONG_SELECTION.search(message):
            fix = "correct the features, package or target"
            raise UsageError(f"cargo refused the selection: {message}", fix)
        fix = "correct the error above; `cargo tree` shows it too"
        raise NoxNativeError(f"cargo could not read {self.manifest}: {message}", fix)
