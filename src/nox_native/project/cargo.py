"""Questions to cargo. `cargo tree` is the only view of the features that one particular build enables."""

from __future__ import annotations

import contextlib
import functools
import json
import re
import subprocess
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nox_native.base import report
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.project.discovery import workspace_root
from nox_native.project.selection import Selection

_PATIENCE = 3
_RESTORING = threading.Lock()
_LINE = re.compile(r"(\S+) v(\S+?)(?: \(proc-macro\))?(?: \((.*)\))?\|([^|]*?)(?: \(\*\))?")
_USERS_MISTAKES = re.compile(
    r"does not (contain|have) (this|these|the|a) feature|contains? (this|these) feature|did not match any packages"
    r"|not found in workspace|target specification|cannot specify features|can only be used together"
)


@dataclass(frozen=True)
class Crate:
    name: str
    version: str
    features: frozenset[str]
    folder: str = ""
    """Set for a workspace member or path dependency."""

    def __str__(self) -> str:
        return f"{self.name} {self.version.partition('+')[0]}"


Graph = tuple[Crate, ...]


def parse_tree(text: str) -> Graph:
    crates: dict[Crate, None] = {}
    for line in dict.fromkeys(text.splitlines()):
        if match := _LINE.fullmatch(line):
            name, version, source, features = match.groups()
            folder = source if source and re.match(r"/|\\\\|[A-Za-z]:\\", source) else ""
            crates[Crate(name, version, frozenset(filter(None, features.split(","))), folder)] = (
                None
            )
    return tuple(crates)


@dataclass(frozen=True)
class Cargo:
    program: str
    manifest: Path
    env: dict[str, str]
    common: tuple[str, ...] = ()
    """Flags for every query, such as --offline."""
    read_only: bool = False
    _answers: dict[tuple[str, ...], str] = field(default_factory=dict)

    @property
    def workspace(self) -> Path:
        return workspace_root(self.manifest)

    def graph(self, selection: Selection) -> Graph:
        flags = selection.without("--manifest-path", "--locked", "--frozen", "--offline").flags
        edges = "no-dev" if selection.dev is False else "normal,build,dev"
        spelled = [
            flag.replace("-Z=", "-Z", 1) if flag.startswith("-Z=") else flag for flag in flags
        ]
        return parse_tree(
            self._ask("tree", "--prefix=none", "--format={p}|{f}", f"--edges={edges}", *spelled)
        )

    def metadata(self) -> dict[str, Any]:
        """The workspace's members with their declared features and targets. Nothing is resolved."""
        answer: dict[str, Any] = json.loads(
            self._ask("metadata", "--no-deps", "--format-version=1")
        )
        return answer

    def _ask(self, *arguments: str) -> str:
        if arguments not in self._answers:
            command = [
                self.program,
                *arguments,
                f"--manifest-path={self.manifest}",
                "--color=never",
                *self.common,
            ]
            self._answers[arguments] = (
                self._run_leaving_lock(command) if self.read_only else self._run(command)
            )
        return self._answers[arguments]

    def _run_leaving_lock(self, command: list[str]) -> str:
        """If Cargo.lock is missing or behind, cargo cannot answer without writing it, so put back what was there."""
        with contextlib.suppress(NoxNativeError):
            return self._run(command if "--locked" in command else [*command, "--locked"])
        lock = self.workspace / "Cargo.lock"
        with _RESTORING:
            before = lock.read_bytes() if lock.exists() else None
            try:
                return self._run(command)
            finally:
                if before is None:
                    lock.unlink(missing_ok=True)
                elif lock.read_bytes() != before:
                    lock.write_bytes(before)

    def _run(self, command: list[str]) -> str:
        notice = threading.Timer(_PATIENCE, _say_why_it_is_slow)
        notice.daemon = True
        notice.start()
        try:
            done = subprocess.run(
                command, env=self.env, stdin=subprocess.DEVNULL, capture_output=True
            )
        finally:
            notice.cancel()
        if done.returncode == 0:
            return done.stdout.decode(errors="replace")
        said = done.stderr.decode(errors="replace").strip()
        said = said[max(said.find("error"), 0) :].removeprefix("error: ")
        if _USERS_MISTAKES.search(said):
            raise UsageError(
                f"cargo refused the selection: {said}", "correct the features, package or target"
            )
        raise NoxNativeError(
            f"cargo could not read {self.manifest}: {said}", "mend it until `cargo tree` works"
        )


@functools.cache
def _say_why_it_is_slow() -> None:
    report.say("waiting for cargo to resolve the crate graph, which may download crates")
