"""On a cache miss: work out an environment from scratch, and note what it depends on."""

from __future__ import annotations

import time
from collections.abc import Iterable
from pathlib import Path

from nox_native.base import report
from nox_native.base.errors import NoxNativeError
from nox_native.host.stamps import Stamp, Trial, stamp
from nox_native.plan.plans import Plan, Request
from nox_native.project import guesses
from nox_native.project.discovery import find_project
from nox_native.project.exec_line import Guess
from nox_native.project.selection import Selection
from nox_native.run import cache, dependencies, pipeline, provisioning
from nox_native.run.cache import CacheEntry, Key
from nox_native.run.environment import Environment


def prepare(
    key: Key,
    working_folder: str,
    selection: Selection,
    guess: Guess | None,
    extra_tools: tuple[str, ...],
    passed_trials: frozenset[Trial],
) -> Environment:
    """Plan, install, and save the result under `key`."""
    folder = Path(working_folder)
    recorder = _Recorder(key, working_folder)
    warnings: list[str] = []
    if guess:
        selection, warnings = guesses.settle(
            selection, guess, folder, lambda tried: _try_out(folder, tried)
        )
    project = find_project(folder, selection.manifest_path)
    # A command of which we do not know what it builds may start cargo for any listed target.
    request = Request(
        project,
        selection,
        extra_tools,
        every_target=selection.dev is None,
        passed_trials=passed_trials,
    )
    plan = pipeline.plan_and_lock(request)
    recorder.note_plan(plan)
    environment = pipeline.install(plan)
    environment.warnings += warnings
    recorder.save(plan, environment)
    return environment


class _Recorder:
    """Stamps each file as early as it can be, so that a later edit is never missed."""

    def __init__(self, key: Key, working_folder: str) -> None:
        """Call this before anything of the project is read."""
        self._key = key
        self._started = time.time_ns()
        self._stamps = _stamp_all(dependencies.known_before_planning(Path(working_folder)))
        self._read: dict[str, Stamp] = {}

    def note_plan(self, plan: Plan) -> None:
        read = dependencies.read_by_planning(plan)
        self._read |= _stamp_all(path for path in read if str(path) not in self._stamps)
        self._stamps |= _stamp_all(dependencies.written_by_planning(plan)) | self._read

    def save(self, plan: Plan, environment: Environment) -> None:
        """Save the result, unless a file may have been edited between being read and stamped."""
        lacks_part = any(missing.need.part_of_rust for missing in plan.missing)
        has_failure = any(missing.is_failure for missing in plan.missing)
        if has_failure or lacks_part or plan.lacking_standard_libraries:
            return  # the network may be back next time
        for path, file_stamp in self._read.items():
            if file_stamp and self._started < max(file_stamp[:2]) <= time.time_ns():
                report.detail(f"the environment is not cached: {path} changed during this run")
                return
        written = [*dependencies.written_by_installing(plan), *map(Path, environment.scripts)]
        seen_since = [path for path in plan.machine.seen.files if str(path) not in self._stamps]
        stamps = self._stamps | _stamp_all([*seen_since, *written])
        trials = frozenset(plan.machine.seen.passed_trials)
        cache.save(CacheEntry(self._key, stamps, environment, trials))


def _stamp_all(paths: Iterable[Path]) -> dict[str, Stamp]:
    return {str(path): stamp(str(path)) for path in paths}


def _try_out(folder: Path, selection: Selection) -> NoxNativeError | None:
    try:
        project = find_project(folder, selection.manifest_path)
        if cargo := provisioning.find_cargo(project, selection):
            cargo.graph(selection)
    except NoxNativeError as error:
        return error
    return None
