"""Choose wheels from a Python package index, and find them again at install time."""

from __future__ import annotations

import functools
import re
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from platform import python_version

import packaging.requirements
from packaging.metadata import RawMetadata
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from nox_native.base.errors import UsageError
from nox_native.host.platforms import Platform
from nox_native.model import versions
from nox_native.model.lockfile import Archive
from nox_native.model.needs import Build
from nox_native.model.versions import admits_python
from nox_native.sources import index_pages, wheel_metadata
from nox_native.sources.download import download
from nox_native.sources.errors import NotFoundError, NotPublishedError
from nox_native.sources.index_pages import DEFAULT_INDEX, IndexFile
from nox_native.sources.network import Network, without_secrets

_PLATFORM_TAGS = {
    "linux-x86_64": r"(many)?linux.*_x86_64",
    "linux-aarch64": r"(many)?linux.*_aarch64",
    "windows-x86_64": r"win_amd64",
    "macos-arm64": r"macosx_.*_(arm64|universal2)",
}
_OLDEST_PYTHON = "3.11"
_PYTHON_TAGS = [f"cp3{minor}" for minor in range(11, 30)]
_GLIBC_OF_OLD_TAGS = {"manylinux1": "2_5", "manylinux2010": "2_12", "manylinux2014": "2_17"}


def addresses(archive: Archive, network: Network) -> Iterator[str]:
    """Yield where the user's indexes serve a locked wheel, asking each only when needed."""
    found = False
    for file in index_pages.everywhere(archive.package, network):
        if file.filename == archive.file:
            found = True
            yield file.url
    if not found:
        _check_indexes_are_on(archive.file, network)
        pools = network.settings.indexes.pools
        urls = [without_secrets(index.url or DEFAULT_INDEX) for pool in pools for index in pool]
        raise NotFoundError(
            f"{' or '.join(urls) or 'the index'} does not have {archive.file}",
            "use an index that has it (NOX_NATIVE_PYPI_INDEX), or run `nox -s lock -- --update`",
        )


def _check_indexes_are_on(wanted: str, network: Network) -> None:
    if setting := network.settings.indexes.no_index:
        raise NotFoundError(
            f"no `find-links` folder has {wanted}, and {setting} rules out every index",
            "put the wheel into such a folder, or name an index with NOX_NATIVE_PYPI_INDEX",
        )


def newest(
    build: Build, network: Network, dependencies_of: Callable[[list[str], str], list[str]]
) -> tuple[str, list[Archive]]:
    """Find the newest release that satisfies a build. Returns its version and wheels.

    `dependencies_of` takes requirements and a version of Python.
    """
    source, platform = build.source, build.platform
    main_spec, *templates = source.specs
    main_wheels = _best_wheels(main_spec, platform, network)
    releases = {}  # the package's version by the tool's, oldest first
    for release in main_wheels:
        if version := source.tool_version(release):
            releases[version] = release
    candidates = [version for version in releases if build.fits(version)]
    if not candidates:
        _check_indexes_are_on(f"a wheel of {build}", network)
        raise NotPublishedError(build, releases)
    version, python = candidates[-1], _OLDEST_PYTHON
    is_python = source.may_be_python and _is_python_package(main_wheels[releases[version]], network)
    if is_python:
        by_version = {one: main_wheels[releases[one]] for one in reversed(candidates)}
        version, python = _newest_that_runs(build, by_version, network)
    release = releases[version]

    wheels = [main_wheels[release]]
    specs = [versions.fill(template, versions.placeholders(release)) for template in templates]
    if source.dependencies or (is_python and _has_dependencies(wheels[0], specs, network)):
        name_with_extras = re.split("[<>=!~]", main_spec)[0]
        everything = dependencies_of([f"{name_with_extras}=={release}", *specs], python)
        specs = everything if is_python else [*specs, *everything]
    for spec in specs:
        found = list(_best_wheels(spec, platform, network).values())
        if not found:
            raise NotPublishedError(build, detail=f"the index has no wheel of {spec}")
        wheels.append(found[-1])
    if is_python:
        for wheel in list(wheels):
            wheels += _for_other_pythons(wheel, platform, network)
    for package in source.per_python:
        for python_tag in _PYTHON_TAGS:
            wheels += _best_wheels(f"{package}=={release}", platform, network, python_tag).values()

    distinct = {wheel.filename: wheel for wheel in wheels}
    return version, [_archive_of(wheel, network) for wheel in distinct.values()]


def _newest_that_runs(
    build: Build, newest_first: dict[str, IndexFile], network: Network
) -> tuple[str, str]:
    """Choose a Python program's version, and the Python for which its dependencies are chosen.

    A release that also runs on the oldest Python is preferred, so that the lock serves everyone.
    """

    def requirement(wheel: IndexFile) -> str:
        stated = wheel.requires_python
        return stated or _look_inside(wheel.url, network)[1].get("requires_python", "")

    running = python_version()
    for python in (_OLDEST_PYTHON, running):
        for version, wheel in newest_first.items():
            if all(admits_python(requirement(wheel), one) for one in (python, running)):
                return version, python
    version, wheel = next(iter(newest_first.items()))
    detail = f"{version} requires Python {requirement(wheel)}, and this is Python {running}"
    raise NotPublishedError(build, detail=detail)


def _is_python_package(wheel: IndexFile, network: Network) -> bool:
    """Tell a package of Python code from a wheel that only carries a program."""
    if "-none-" in wheel.filename and not wheel.filename.endswith("-any.whl"):
        return False  # it is for one platform and any Python, so spare the download
    names, _ = _look_inside(wheel.url, network)
    return any(name.endswith(".py") for name in names)


def _has_dependencies(wheel: IndexFile, others: list[str], network: Network) -> bool:
    _, metadata = _look_inside(wheel.url, network)
    return bool(others) or "requires_dist" in metadata


@functools.cache
def _look_inside(url: str, network: Network) -> tuple[list[str], RawMetadata]:
    """Return the names of a wheel's files, and its METADATA."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "wheel")
        download(network, [url], path)
        if not zipfile.is_zipfile(path):
            return [], {}  # installing it says so
        with zipfile.ZipFile(path) as archive:
            return archive.namelist(), wheel_metadata.read(archive)


def _for_other_pythons(wheel: IndexFile, platform: Platform, network: Network) -> list[IndexFile]:
    """List a release's wheel for each CPython, and any that is for them all."""
    name, release, _, _ = parse_wheel_filename(wheel.filename)
    wheels: list[IndexFile] = []
    for tag in ("py3", "abi3", *(f"{python}-{python}" for python in _PYTHON_TAGS)):
        wheels += _best_wheels(f"{name}=={release}", platform, network, tag).values()
    return wheels


def _best_wheels(
    spec: str, platform: Platform, network: Network, python_tag: str = ""
) -> dict[str, IndexFile]:
    """Map each matching release to its best wheel, oldest release first.

    Pre-releases count only where there is nothing else.
    """
    try:
        wanted = packaging.requirements.Requirement(spec)
    except packaging.requirements.InvalidRequirement:
        fix = 'write pypi = "NAME" or "NAME==1.2"'
        raise UsageError(f"{spec!r} is not a Python requirement", fix) from None

    ranked = []
    for file in index_pages.candidates(wanted.name, network):
        if file.is_yanked or (python_tag and f"-{python_tag}-" not in file.filename):
            continue
        if rank := _rank(file.filename, platform):
            ranked.append((rank, file))

    best: dict[str, IndexFile] = {}
    for _, file in sorted(ranked, key=lambda pair: pair[0]):
        _, release, _, _ = parse_wheel_filename(file.filename)
        best.setdefault(str(release), file)
    matching = sorted(wanted.specifier.filter(best), key=versions.parse)
    return {release: best[release] for release in matching}


def _rank(filename: str, platform: Platform) -> tuple[object, ...] | None:
    """Rank a wheel, lowest first, or return None if it does not run on the platform.

    The best one is built for the platform, and for its oldest systems. We only take files out
    of it, so a wheel for any Python will do.
    """
    try:
        *_, tags = parse_wheel_filename(filename)
    except InvalidWheelFilename:
        return None
    ranks = []
    for tag in tags:
        is_generic = tag.platform == "any"
        if not is_generic and not re.fullmatch(_PLATFORM_TAGS[platform.name], tag.platform):
            continue
        system = _GLIBC_OF_OLD_TAGS.get(tag.platform.partition("_")[0], tag.platform)
        oldest_system = versions.numbers(system)[:2]
        is_unusual_python = tag.interpreter not in ("py3", "cp312")
        ranks.append((is_generic, oldest_system, is_unusual_python, tag.abi, filename))
    return min(ranks, default=None)


def _archive_of(wheel: IndexFile, network: Network) -> Archive:
    name, version, _, _ = parse_wheel_filename(wheel.filename)
    sha256, size = wheel.sha256, wheel.size
    if not sha256:  # an index need not state one
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "wheel")
            sha256 = download(network, [wheel.url], path)
            size = path.stat().st_size
    return Archive(name, str(version), wheel.filename, size or network.size_of(wheel.url), sha256)
