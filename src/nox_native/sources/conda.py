"""Packages from conda-forge or its mirror. rattler solves; our own client fetches, so proxies work as elsewhere."""

from __future__ import annotations

import asyncio
import atexit
import functools
import logging
import os
import shutil
import tempfile
from pathlib import Path

import rattler
import zstandard
from rattler import exceptions

from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.host.platforms import Platform
from nox_native.model import versions
from nox_native.model.lockfile import Archive, Want
from nox_native.sources.download import download
from nox_native.sources.network import Network, NotFoundError
from nox_native.sources.resolve import NotPublishedError

logging.getLogger("asyncio").setLevel(logging.WARNING)  # nox prints every record

_CHANNEL = "conda-forge"
# The oldest systems that a lock must serve. glibc 2.28 is manylinux_2_28's.
_SYSTEMS = {
    "linux": {"__unix": "0", "__linux": "4.18", "__glibc": "2.28"},
    "macos": {"__unix": "0", "__osx": "13.0"},
    "windows": {"__win": "10"},
}
_RELEASES_TRIED = 5


def addresses(file: str) -> list[str]:
    """A mirror's address may be the channel's own, or that of the folder above it."""
    mirror = os.environ.get("NOX_NATIVE_CONDA_MIRROR", "").rstrip("/")
    bases = (
        [mirror, f"{mirror}/{_CHANNEL}"]
        if mirror
        else [rattler.Channel(_CHANNEL).base_url.rstrip("/")]
    )
    return [f"{base}/{file}" for base in bases]


def resolve(want: Want, network: Network) -> tuple[str, tuple[Archive, ...], str]:
    source = want.source
    repodata = [
        each
        for subdir in (want.platform.conda_subdir, "noarch")
        if (each := _repodata(subdir, network))
    ]
    first = (source.specs or source.conda_alone)[0]
    releases = {
        source.tool_version(str(each.version)): str(each.version)
        for each in _matching(first, repodata)
    }
    releases.pop("", None)
    problem = ""
    for version in [each for each in reversed(releases) if want.fits(each)][:_RELEASES_TRIED]:
        try:
            records = _records(want, releases[version], repodata)
        except (exceptions.SolverError, LookupError) as error:
            problem = problem or str(error).strip()
            continue
        archives = tuple(
            _archive(record) for record in sorted(records, key=lambda record: record.file_name)
        )
        main = next(
            record for record in records if record.name == _spec(first).name.as_package_name()
        )
        return version, archives, main.license or ""
    raise NotPublishedError(want, releases, problem)


def _records(
    want: Want, release: str, repodata: list[rattler.SparseRepoData]
) -> list[rattler.RepoDataRecord]:
    source, fields = want.source, versions.fields(release)
    specs = [versions.fill(spec, fields) for spec in source.specs]
    records = []
    if specs:
        specs.append(f"{_spec(specs[0]).name.normalized} =={release}")
        try:
            records = _solve(
                specs, [f"{name} <0a0" for name in source.conda_without], want.platform, repodata
            )
        except exceptions.SolverError:
            records = _solve(specs, [], want.platform, repodata)
    for spec in (versions.fill(each, fields) for each in source.conda_alone):
        matching = [each for each in _matching(spec, repodata) if str(each.version) == release]
        if not matching:
            raise LookupError(f"there is no {spec} {release}")
        records.append(matching[-1])
    return records


def _solve(
    specs: list[str],
    constraints: list[str],
    platform: Platform,
    repodata: list[rattler.SparseRepoData],
) -> list[rattler.RepoDataRecord]:
    system = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in _SYSTEMS[platform.system].items()
    ]
    wanted = [_spec(spec) for spec in specs]
    return asyncio.run(
        rattler.solve_with_sparse_repodata(
            wanted, repodata, virtual_packages=system, constraints=constraints
        )
    )


def _spec(text: str) -> rattler.MatchSpec:
    try:
        return rattler.MatchSpec(text)
    except exceptions.InvalidMatchSpecError as error:
        raise UsageError(
            f"{text!r} is not a conda package: {error}", 'write conda = "NAME"'
        ) from None


def _matching(text: str, repodata: list[rattler.SparseRepoData]) -> list[rattler.RepoDataRecord]:
    records = [record for each in repodata for record in each.load_matching_records([_spec(text)])]
    return sorted(
        records, key=lambda record: (record.version, record.build_number, record.file_name)
    )


def _archive(record: rattler.RepoDataRecord) -> Archive:
    if not record.sha256:
        raise NoxNativeError(
            f"the channel states no SHA-256 for {record.file_name}", "choose a newer version"
        )
    file = f"{record.subdir}/{record.file_name}"
    return Archive(
        record.name.normalized, str(record.version), file, record.size or 0, record.sha256.hex()
    )


@functools.cache
def _repodata(subdir: str, network: Network) -> rattler.SparseRepoData | None:
    scratch = Path(tempfile.mkdtemp(prefix="nox-native-"))
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    plain, packed = scratch / "repodata.json", scratch / "repodata.json.zst"
    try:
        try:
            download(network, addresses(f"{subdir}/{packed.name}"), packed)
            with packed.open("rb") as source, plain.open("wb") as target:
                zstandard.ZstdDecompressor().copy_stream(source, target)
        except (NotFoundError, zstandard.ZstdError):
            plain.unlink(missing_ok=True)
            download(network, addresses(f"{subdir}/{plain.name}"), plain)
    except NotFoundError:
        return None
    try:
        return rattler.SparseRepoData(rattler.Channel(_CHANNEL), subdir, plain)
    except (OSError, exceptions.IoError):
        raise NoxNativeError(
            f"the conda channel's {subdir}/repodata.json is not a package list",
            "check NOX_NATIVE_CONDA_MIRROR, and any proxy or login page in the way",
        ) from None
