"""Solve several conda tools together, so that they agree on every package that they share."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection

from rattler import RepoDataRecord, SparseRepoData, exceptions

from nox_native.model import conda_rules
from nox_native.model.lockfile import Archive, LockedTool
from nox_native.model.needs import Build
from nox_native.model.versions import name_in
from nox_native.sources import conda
from nox_native.sources.errors import ClashError, NotPublishedError


class GroupSolver:
    def __init__(
        self,
        group: list[Build],
        preferred: Collection[Archive],
        package_lists: list[SparseRepoData],
    ) -> None:
        self._group = group
        self._lists = package_lists
        self._rules = conda_rules.read()
        self._main_packages = [name_in(build.source.specs[0]) for build in group]
        records = (conda.record_of(archive, package_lists) for archive in preferred)
        self._preferred = [record for record in records if record]

    def solve(self) -> list[LockedTool]:
        """Lock each tool of one platform with the packages that it uses, out of one solution."""
        specs = []
        for build in self._group:
            own_specs = _specs_of(build)
            self._check_published(build, own_specs)
            specs += own_specs
        try:
            solution = self._solve(specs)
        except exceptions.SolverError as error:
            raise ClashError(str(error).strip(), "") from None
        solution = self._with_headers(specs, solution)
        return [self._lock(build, solution) for build in self._group]

    def _builds_of(self, spec: str) -> list[RepoDataRecord]:
        return conda.matching(spec, self._lists)

    def _check_published(self, build: Build, specs: list[str]) -> None:
        for spec in specs:
            if not self._builds_of(spec):
                releases = [str(build.version) for build in self._builds_of(name_in(spec))]
                raise NotPublishedError(build, releases)

    def _solve(self, specs: list[str]) -> dict[str, RepoDataRecord]:
        # A user's own tool is free of the limits that the catalogue's crates need.
        is_catalogued = any(not build.package.user_defined for build in self._group)
        constraints = list(self._rules.constraints_on_all)
        constraints += self._rules.constraints if is_catalogued else ()
        records = conda.solve(specs, constraints, self._group, self._lists, self._preferred)
        return {record.name.normalized: record for record in records}

    def _with_headers(
        self, specs: list[str], solution: dict[str, RepoDataRecord]
    ) -> dict[str, RepoDataRecord]:
        """Add the packages that hold the headers and pkg-config files of those in a solution.

        A package's dependencies are what it needs to run, and its `.pc` file asks for more.
        """
        # The solver must not go back to an older release of a tool for the sake of headers.
        specs = [*specs, *(f"{name} =={solution[name].version}" for name in self._main_packages)]
        tried: set[str] = set()
        while wanted := self._headers_missing_from(solution) - tried:
            tried |= wanted
            published = sorted(name for name in wanted if self._builds_of(name))
            batches = [published] if published else []
            while batches:
                batch = batches.pop(0)
                try:
                    solution = self._solve([*specs, *batch])
                    specs = [*specs, *batch]
                except exceptions.SolverError:  # an older release has them in the one package
                    batches += [[name] for name in batch if len(batch) > 1]
        return solution

    def _headers_missing_from(self, solution: dict[str, RepoDataRecord]) -> set[str]:
        used: set[str] = set()
        for build in self._group:
            used |= self._packages_of(build, solution)
        return {header for name in used for header in self._headers_of(name)} - solution.keys()

    def _headers_of(self, package: str) -> list[str]:
        return self._rules.headers_of(package, is_named=package in self._main_packages)

    def _packages_of(self, build: Build, solution: dict[str, RepoDataRecord]) -> set[str]:
        """Name the packages of a solution that one tool uses."""

        def dependencies(name: str) -> set[str]:
            return {name_in(spec) for spec in solution[name].depends} & solution.keys()

        def needed_to_build(name: str) -> set[str]:
            headers = solution.keys() & self._headers_of(name)
            return (dependencies(name) | headers) - self._rules.left_out_of(name)

        used = {name_in(spec) for spec in build.source.specs}
        if build.package.user_defined:  # its programs may need every dependency
            used = _reachable(used, dependencies)
        return _reachable(used, needed_to_build)

    def _lock(self, build: Build, solution: dict[str, RepoDataRecord]) -> LockedTool:
        main = solution[name_in(build.source.specs[0])]
        records = [solution[name] for name in self._packages_of(build, solution)]
        return conda.locked(build, str(main.version), main, records)


def _reachable(start: set[str], leads_to: Callable[[str], set[str]]) -> set[str]:
    reached = set(start)
    pending = list(start)
    while pending:
        added = leads_to(pending.pop()) - reached
        reached |= added
        pending += added
    return reached


def _specs_of(build: Build) -> list[str]:
    """List a tool's packages, with its versions as a limit on the first."""
    specs = list(build.source.specs)
    if build.constraint:
        limits = re.sub(r"==([\d.]+\*)", r"\1", build.constraint)  # conda writes 7.1.*
        specs.append(f"{name_in(specs[0])} {limits}")
    return specs
