"""Ask cargo about a project.

Only `cargo tree` shows the features that one particular build turns on. Cargo.lock holds no
features, and `cargo metadata` merges those of every member.
"""

from __future__ import annotations

import contextlib
import functools
import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nox_native.base import patience, processes, report
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.base.toml_files import read_foreign_toml
from nox_native.model import versions
from nox_native.model.crates import Crate, Graph
from nox_native.project.cargo_settings import CargoSettings
from nox_native.project.selection import TOOLCHAIN, Selection
from nox_native.project.spare_lock import SpareLock
from nox_native.project.workspaces import workspace_root

_QUESTIONS_AT_ONCE = 4
_WHY_IT_IS_SLOW = "waiting for cargo to resolve the crate graph, which may download crates"
_FIRST_WITH_NEW_LAYOUT = (1, 100)
_FLAGS_OF_EVERY_QUESTION = (TOOLCHAIN, "--manifest-path", "--locked", "--frozen", "--offline")
# As in "app v1.0.0 (proc-macro) (/path/to/app)|default,std (*)".
_TREE_LINE = re.compile(
    r"(?P<name>\S+) v(?P<version>\S+?)(?: \(proc-macro\))?(?: \((?P<source>.*)\))?"
    r"\|(?P<features>[^|]*?)(?: \(\*\))?"
)
_ABSOLUTE_PATH = re.compile(r"/|\\\\|[A-Za-z]:\\")
_WRONG_SELECTION = re.compile(
    r"does not (contain|have) (this|these|the|a) feature|contains? (this|these) feature"
    r"|did not match any packages|not found in workspace|target specification"
    r"|cannot specify features|can only be used together"
)


@dataclass(frozen=True)
class Cargo:
    """One cargo program, aimed at one manifest. It remembers its answers."""

    program: str
    manifest: Path
    working_folder: Path
    env: dict[str, str]
    common_flags: tuple[str, ...] = ()
    """Flags for every question, such as --offline."""
    spare_lock: SpareLock | None = None
    """Set if Cargo.lock must be left as it is."""
    _answers: dict[tuple[str, ...], str] = field(default_factory=dict)

    @functools.cached_property
    def workspace(self) -> Path:
        return workspace_root(self.manifest)

    @property
    def lock_path(self) -> Path:
        return self.workspace / "Cargo.lock"

    @property
    def target_folder(self) -> Path:
        """Where plain cargo builds, under the user's variables and config."""
        return Path(self.metadata()["target_directory"])

    @property
    def build_folder(self) -> Path:
        """Where it keeps tests and build scripts' output. Before 1.91, that is the same folder."""
        return Path(self.metadata().get("build_directory", self.target_folder))

    def has_folder_for_each_test(self, settings: CargoSettings) -> bool:
        """Tell whether the newer build layout is in force. No command of cargo's reports that."""
        variable = self.env.get("CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT") == "true"
        is_asked_for = variable or bool(settings.get("unstable", "build-dir-new-layout"))
        return is_asked_for or versions.numbers(self.version())[:2] >= _FIRST_WITH_NEW_LAYOUT

    def graph(self, selection: Selection) -> Graph:
        """List the crates that a selection builds, with their features."""
        edges = "no-dev" if selection.dev is False else "normal,build,dev"
        arguments = ["tree", "--prefix=none", "--format={p}|{f}", f"--edges={edges}"]
        for flag in selection.without(*_FLAGS_OF_EVERY_QUESTION).flags:
            arguments.append(re.sub(r"^-Z=", "-Z", flag))  # cargo takes no `=` after -Z
        return parse_tree(self._ask(*arguments))

    def graphs(self, selections: list[Selection]) -> list[Graph]:
        """Ask about several selections side by side."""
        doing = f"asking cargo about {report.counted(len(selections), 'more build')}"
        with patience.announce_if_slow(doing), ThreadPoolExecutor(_QUESTIONS_AT_ONCE) as pool:
            return list(pool.map(self.graph, selections))

    def metadata(self) -> dict[str, Any]:
        """Describe the workspace's members, without resolving their dependencies."""
        return self._metadata

    @functools.cached_property
    def _metadata(self) -> dict[str, Any]:
        answer: dict[str, Any] = json.loads(
            self._ask("metadata", "--no-deps", "--format-version=1")
        )
        return answer

    def locked_packages(self) -> list[dict[str, Any]]:
        """Read the packages in Cargo.lock, which covers every feature."""
        lock = self.spare_lock.read() if self.spare_lock else read_foreign_toml(self.lock_path)
        packages: list[dict[str, Any]] = lock.get("package", [])
        return packages

    def dependents_of(self, names: set[str]) -> set[str] | None:
        """Name these crates and all that can lead to them, or return None for lack of a lock.

        Call this after `graph`, which brings Cargo.lock up to date.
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
        command = [self.program, "--version", "--verbose"]
        return processes.capture(command, env=self.env, cwd=self.working_folder).output

    def _ask(self, *arguments: str) -> str:
        if arguments not in self._answers:
            command = [self.program, *arguments, f"--manifest-path={self.manifest}"]
            command += ["--color=never", *self.common_flags]
            if self.spare_lock:
                self._answers[arguments] = self._run_without_writing(command, self.spare_lock)
            else:
                self._answers[arguments] = self._run(command)
        return self._answers[arguments]

    def _run_without_writing(self, command: list[str], spare_lock: SpareLock) -> str:
        if "--locked" in command or "--frozen" in command:
            return self._run(command)
        if spare_lock.may_be_unneeded():
            with contextlib.suppress(NoxNativeError):
                return self._run([*command, "--locked"])
        # Cargo.lock is missing or out of date, and cargo cannot answer without writing it.
        with spare_lock.in_place():
            return self._run(command)

    def _run(self, command: list[str]) -> str:
        with patience.announce_if_slow(_WHY_IT_IS_SLOW):
            cargo = processes.capture(command, env=self.env, cwd=self.working_folder)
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


def parse_tree(text: str) -> Graph:
    """Parse the output of `cargo tree`, dropping repeats."""
    crates = []
    for line in dict.fromkeys(text.splitlines()):
        match = _TREE_LINE.fullmatch(line)
        if not match:
            continue
        source = match["source"] or ""
        folder = source if _ABSOLUTE_PATH.match(source) else ""
        features = frozenset(match["features"].split(",")) - {""}
        commit = "" if folder else source.partition("#")[2]
        crates.append(Crate(match["name"], match["version"], features, folder, commit))
    return tuple(dict.fromkeys(crates))
