"""Wheels from a Python package index: choose them for a lock, and find them again at install time."""

from __future__ import annotations

import functools
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pypi_simple
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from pypi_simple import DistributionPackage

from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.host.platforms import Platform
from nox_native.model import versions
from nox_native.model.lockfile import Archive, Want
from nox_native.sources.download import download
from nox_native.sources.network import Network, NotFoundError, shown
from nox_native.sources.resolve import NotPublishedError

_TAGS = {
    "linux-x86_64": r"(many)?linux.*_x86_64",
    "linux-aarch64": r"(many)?linux.*_aarch64",
    "windows-x86_64": r"win_amd64",
    "macos-arm64": r"macosx_.*_(arm64|universal2)",
}
_PYTHONS = [f"cp3{minor}-" for minor in range(11, 30)]
_OLD_MANYLINUX = {"manylinux1": "2_5", "manylinux2010": "2_12", "manylinux2014": "2_17"}


def indexes(network: Network) -> list[str]:
    return [
        network.options.index or pypi_simple.PYPI_SIMPLE_ENDPOINT,
        *network.options.extra_indexes,
    ]


def addresses(archive: Archive, network: Network) -> Iterator[str]:
    """Where the user's indexes serve a locked wheel."""
    found = False
    for index in indexes(network):
        for file in _files(index, archive.package, network):
            if file.filename == archive.file:
                found = True
                yield file.url
    if not found:
        raise NoxNativeError(
            f"{shown(indexes(network)[0])} does not have {archive.file}",
            "use an index that has it (NOX_NATIVE_PYPI_INDEX), or run `nox -s lock -- --update`",
        )


def resolve(want: Want, network: Network) -> tuple[str, tuple[Archive, ...], str]:
    first, *others = want.source.specs
    releases = _releases(first, want.platform, network)
    by_tool_version = {want.source.tool_version(release): release for release in releases}
    by_tool_version.pop("", None)
    version = next((each for each in reversed(by_tool_version) if want.fits(each)), None)
    if version is None:
        raise NotPublishedError(want, by_tool_version)
    release = by_tool_version[version]
    wheels = [releases[release]]
    others = [versions.fill(other, versions.fields(release)) for other in others]
    if want.source.dependencies:
        from nox_native.sources.uv import dependencies

        exact = f"{re.split('[<>=!~]', first)[0]}=={release}"
        others += dependencies("\n".join([exact, *others]), want, network)
    for spec in others:
        if not (found := _releases(spec, want.platform, network)):
            raise NotPublishedError(want, detail=f"the index has no wheel of {spec}")
        wheels.append(found[next(reversed(found))])
    for package in want.source.per_python:
        for python in _PYTHONS:
            wheels += _releases(f"{package}=={release}", want.platform, network, python).values()
    return (
        version,
        tuple(
            _archive(wheel, network) for wheel in {each.filename: each for each in wheels}.values()
        ),
        "",
    )


@functools.cache
def _files(index: str, package: str, network: Network) -> list[DistributionPackage]:
    url = f"{index.rstrip('/')}/{canonicalize_name(package)}/"

    def attempt() -> list[DistributionPackage]:
        with network.get(url, {"Accept": pypi_simple.ACCEPT_JSON_PREFERRED}) as response:
            response.content  # noqa: B018 - a cut connection must show here, to be retried
            try:
                return pypi_simple.ProjectPage.from_response(response, package).packages
            except (ValueError, pypi_simple.UnsupportedRepoVersionError):
                raise NoxNativeError(
                    f"{shown(url)} is not a page of a package index",
                    "check the index; most end in /simple",
                ) from None

    try:
        return network.retrying(url, attempt)
    except NotFoundError:
        return []


def _releases(
    spec: str, platform: Platform, network: Network, python: str = ""
) -> dict[str, DistributionPackage]:
    """The best wheel of each release, oldest release first. Pre-releases count only where there is nothing else."""
    try:
        requirement = Requirement(spec)
    except InvalidRequirement:
        raise UsageError(
            f"{spec!r} is not a Python requirement", 'write pypi = "NAME" or "NAME==1.2"'
        ) from None
    ranked = [
        (rank, file)
        for index in indexes(network)
        for file in _files(index, requirement.name, network)
        if not file.is_yanked
        and f"-{python}" in file.filename
        and (rank := _rank(file.filename, platform))
    ]
    best: dict[str, DistributionPackage] = {}
    for _, file in sorted(ranked, key=lambda pair: pair[0]):
        best.setdefault(str(parse_wheel_filename(file.filename)[1]), file)
    return {
        each: best[each] for each in sorted(requirement.specifier.filter(best), key=versions.parse)
    }


def _rank(filename: str, platform: Platform) -> tuple[object, ...] | None:
    """Lower is better: built for the platform, for its oldest systems. We take files, so any Python's wheel will do."""
    try:
        tags = parse_wheel_filename(filename)[3]
    except InvalidWheelFilename:
        return None
    ranks = []
    for tag in tags:
        if tag.platform == "any" or re.fullmatch(_TAGS[platform.name], tag.platform):
            spelled = _OLD_MANYLINUX.get(tag.platform.partition("_")[0], tag.platform)
            oldest = [int(number) for number in re.findall(r"\d+", spelled)[:2]]
            ranks.append(
                (
                    tag.platform == "any",
                    oldest,
                    tag.interpreter not in ("py3", "cp312"),
                    tag.abi,
                    filename,
                )
            )
    return min(ranks, default=None)


def _archive(wheel: DistributionPackage, network: Network) -> Archive:
    name, version, *_ = parse_wheel_filename(wheel.filename)
    sha256, size = wheel.digests.get("sha256", "").lower(), wheel.size or 0
    if not sha256:  # an index need not state one
        with tempfile.TemporaryDirectory() as scratch:
            sha256 = download(network, [wheel.url], Path(scratch, "wheel"))
            size = Path(scratch, "wheel").stat().st_size
    return Archive(name, str(version), wheel.filename, size or network.size_of(wheel.url), sha256)
